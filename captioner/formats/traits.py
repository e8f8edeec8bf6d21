"""What each format asks of a job, so that it can be checked before the long work starts."""

NEEDS_MEDIA = frozenset({"html"})
MAX_CHARS = {"scc": 32}
