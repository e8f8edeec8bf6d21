"""Languages that language ID cannot tell apart inside one recording."""

# Models confuse the members of each group with confidence.
_RELATIVES = [
    {"zh", "yue"},
    {"hi", "ur", "pa", "mr", "ne", "sa"},
    {"es", "gl"},
    {"pt", "gl"},
    {"no", "nn", "da", "sv"},
    {"id", "ms", "jv", "su"},
    {"sr", "hr", "bs", "sl"},
    {"ru", "be"},
    {"bg", "mk"},
    {"cs", "sk"},
    {"nl", "af"},
    {"de", "lb", "yi"},
    {"th", "lo"},
    # What Whisper often says of accented English, or of no speech at all.
    {"en", "cy", "la", "haw", "nn", "mi"},
]


def related(first: str, second: str) -> bool:
    return first == second or any({first, second} <= group for group in _RELATIVES)
