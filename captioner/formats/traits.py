"""What each format asks of a job, so that it can be checked before the long work starts."""

KARAOKE_FORMATS = frozenset({"ass", "vtt", "lrc", "html"})
NEEDS_FPS = frozenset({"itt", "fcpxml"})
NEEDS_MEDIA = frozenset({"html"})
MAX_CHARS = {"scc": 32}
