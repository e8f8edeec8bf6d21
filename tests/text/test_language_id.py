import subprocess
import sys

import pytest

from captioner.text.language_id import guess_language, language_shares

TEXTS = {
    "en": "I don't know what he said, but it was very late and we had to go home.",
    "fr": "Je ne sais pas ce qui est dans le sac.",
    "nl": "Ik weet niet wat er in de tas zit, maar het is van mij.",
    "es": "No sé lo que dijo, pero ya era muy tarde y el tren sale a las siete.",
    "ca": "No sé què va dir, però ja era molt tard i havíem de tornar a casa.",
    "da": "Jeg ved ikke, hvad han sagde, men det var meget sent, og vi skal af sted.",
    "ru": "Я не знаю, что он сказал, но было уже очень поздно, и мы ушли.",
    "uk": "Я не знаю, що він сказав, але було вже дуже пізно, і ми пішли.",
    "sr": "Не знам шта је рекао, али већ је било касно и морали смо кући.",
    "ar": "لا أعرف ماذا قال، لكن الوقت كان متأخرا وكان علينا العودة إلى البيت.",
    "fa": "نمی‌دانم چه گفت، اما خیلی دیر شده بود و باید به خانه برمی‌گشتیم.",
    "ja": "東京都内の会社に勤務",
    "zh": "我用 Final Cut 剪了三小时",
}


@pytest.mark.parametrize("language", TEXTS)
def test_a_sentence_is_told_from_its_neighbours(language):
    assert guess_language(TEXTS[language]) == language


def test_norwegian_is_told_from_danish_in_a_few_sentences():
    text = (
        "Jeg vet ikke hva han sa, men det var veldig sent, og vi måtte dra hjem etterpå. "
        "Neste dag ringte hun meg og spurte om jeg hadde sett noe. "
        "Jeg svarte at det ble for mørkt, og at vi heller kunne lete igjen etter frokost."
    )
    assert guess_language(text) == "no"


def test_capitals_line_breaks_and_lone_surrogates_do_not_matter():
    assert guess_language(TEXTS["en"].upper().replace(" ", "\n") + "\ud800") == "en"


def test_chinese_characters_without_kana_are_not_japanese():
    assert guess_language("劉備關羽張飛") == "zh"


@pytest.mark.parametrize("text", ["", "1, 2, 3", "Maria, Roberto, Anna", "Kyou wa totemo ii tenki desu ne"])
def test_doubt_gives_no_answer(text):
    assert guess_language(text) is None


def test_shares_cover_just_the_languages_asked_about():
    shares = language_shares(TEXTS["ca"], ["es", "fi"])
    assert shares.keys() == {"es", "fi"} and shares["es"] > 0.9
    assert sum(shares.values()) == pytest.approx(1)
    assert language_shares("", ["es", "fi"]) == {"es": 0.5, "fi": 0.5}


def test_it_imports_neither_numpy_nor_a_downloader():
    code = (
        "import sys; from captioner.text.language_id import guess_language; "
        "print(guess_language('Thank you very much.'), {'numpy', 'requests'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "en set()"
