"""Whisper sometimes writes a window with no capitals or punctuation. A written example brings them back."""

import re

EXAMPLES = {
    "ar": "حسنًا، لنبدأ الآن. هل أنت مستعد؟",
    "ca": "Bé, comencem. Estàs a punt?",
    "cs": "Dobře, začneme. Jste připraveni?",
    "da": "Godt, lad os begynde. Er du klar?",
    "de": "Gut, fangen wir an. Sind Sie bereit?",
    "el": "Λοιπόν, ας αρχίσουμε. Είστε έτοιμοι;",
    "en": "Well, let us begin. Are you ready? Yes, I am.",
    "es": "Bueno, empecemos. ¿Estás listo? Sí, claro.",
    "fa": "خب، شروع کنیم. آماده‌اید؟",
    "fi": "No niin, aloitetaan. Oletko valmis?",
    "fr": "Bien, commençons. Vous êtes prêts ? Oui, merci.",
    "he": "טוב, בואו נתחיל. אתם מוכנים?",
    "hi": "ठीक है, शुरू करते हैं। क्या आप तैयार हैं?",
    "hu": "Jó, kezdjük el. Készen állsz?",
    "id": "Baik, mari kita mulai. Apakah Anda siap?",
    "it": "Bene, cominciamo. Siete pronti? Sì, certo.",
    "ja": "では、始めましょう。準備はいいですか？",
    "ko": "자, 시작하겠습니다. 준비되셨나요?",
    "nl": "Goed, laten we beginnen. Ben je er klaar voor?",
    "no": "Greit, la oss begynne. Er du klar?",
    "pl": "Dobrze, zaczynajmy. Czy jesteś gotowy?",
    "pt": "Bom, vamos começar. Está pronto? Sim, claro.",
    "ro": "Bine, să începem. Sunteți gata?",
    "ru": "Хорошо, давайте начнём. Вы готовы? Да, конечно.",
    "sv": "Bra, då börjar vi. Är du redo?",
    "tr": "Peki, başlayalım. Hazır mısınız?",
    "uk": "Добре, почнімо. Ви готові?",
    "vi": "Được rồi, chúng ta bắt đầu nhé. Bạn sẵn sàng chưa?",
    "yue": "好，我哋開始啦。你準備好未？",
    "zh": "好，我们开始吧。你准备好了吗？",
}

_MARK = re.compile(r"[.,?!;](?!\w)|[，。、？！،؟।]")
_LONGEST_UNMARKED_BYTES = 200  # In UTF-8, a byte carries about as much speech in any script.
_SHORTEST_BYTES = 60


def is_unpunctuated(text: str) -> bool:
    longest = max(len(part.encode()) for part in _MARK.split(text))
    return longest > _LONGEST_UNMARKED_BYTES or (longest >= _SHORTEST_BYTES and not _MARK.search(text))
