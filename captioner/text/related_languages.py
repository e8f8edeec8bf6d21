"""Languages that language ID confuses."""

# They sound much the same, so the choice between them is one of spelling or of name.
_SAME_SPEECH = [{"zh", "yue"}, {"hi", "ur"}, {"no", "nn"}, {"id", "ms"}, {"sr", "hr", "bs"}]
# Models confuse the members of each group with confidence.
_RELATIVES = [
    {"zh", "yue"},
    {"hi", "ur", "pa", "mr", "ne", "sa"},
    {"es", "gl"},
    {"pt", "gl"},
    {"no", "nn", "da", "sv"},
    {"id", "ms", "jw", "su"},
    {"sr", "hr", "bs", "sl"},
    {"ru", "be"},
    {"bg", "mk"},
    {"cs", "sk"},
    {"nl", "af"},
    {"de", "lb", "yi"},
    {"th", "lo"},
]
# What Whisper often says of accented English, or of no speech at all.
_LIKE_ENGLISH = {"en", "cy", "la", "haw", "nn", "mi"}
# Language ID tells these apart, but a recogniser that knows only one writes the other as that one.
_NEAR = [{"es", "ca"}, {"it", "ca"}, {"pt", "ca"}, {"fr", "ca"}, {"uk", "be"}, {"pl", "be"}, {"hr", "mk"}]

# fmt: off
WIDELY_TRAINED = frozenset([
    "ar", "cs", "da", "de", "el", "en", "es", "fi", "fr", "he", "hi", "hu", "id", "it", "ja", "ko", "nl",
    "no", "pl", "pt", "ro", "ru", "sv", "th", "tr", "uk", "vi", "zh",
])
# fmt: on
"""Language ID seldom misses these. It often takes any other language for a larger one."""


def related(first: str, second: str) -> bool:
    """Whether language ID cannot tell them apart inside one recording."""
    return _together(first, second, [*_RELATIVES, _LIKE_ENGLISH])


def sound_the_same(first: str, second: str) -> bool:
    return _together(first, second, _SAME_SPEECH)


def neighbours(language: str) -> set[str]:
    """The languages that a recogniser which lacks them may write as this one."""
    return {other for group in (*_RELATIVES, *_NEAR) if language in group for other in group} - {language}


def _together(first: str, second: str, groups: list[set[str]]) -> bool:
    return first == second or any({first, second} <= group for group in groups)
