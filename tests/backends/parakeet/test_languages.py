import pytest

from captioner.models.catalogue import BY_NAME
from captioner.text.language_id import language_shares
from captioner.text.languages import base_language, parse_language

LANGUAGES = BY_NAME["parakeet"].languages

TEXTS = {
    "en": "I don't know what he said, but it was very late and we had to go home.",
    "es": "No sé lo que dijo, pero ya era muy tarde y el tren sale a las siete.",
    "pt": "Eu não sei o que ele disse, mas já era muito tarde e isso foi tudo.",
    "cs": "Nevím, co řekl, protože jsem tam ještě nebyl, a teď už není čas.",
    "sk": "Neviem, čo povedal, pretože som tam ešte nebol, a teraz už nie je čas.",
    "da": "Jeg ved ikke, hvad han sagde, men det var meget sent, og vi skal af sted.",
    "sv": "Jag vet inte vad han sa, men det var mycket sent och vi ska gå.",
    "ru": "Я не знаю, что он сказал, но было уже очень поздно, и мы ушли.",
    "uk": "Я не знаю, що він сказав, але було вже дуже пізно, і ми пішли.",
    "bg": "Не знам какво каза той, но беше много късно и ние трябва да си тръгнем.",
}


@pytest.mark.parametrize("language", TEXTS)
def test_relatives_are_told_apart(language):
    shares = language_shares(TEXTS[language], LANGUAGES)
    assert max(shares, key=shares.get) == language


def test_codes_are_spelled_as_the_pipeline_spells_them():
    assert len(LANGUAGES) == 25
    assert [base_language(parse_language(code)) for code in LANGUAGES] == list(LANGUAGES)
