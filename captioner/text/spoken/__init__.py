"""How written words are said, so that "$5" can be aligned as "five dollars"."""

from captioner.text.spoken.forms import spoken_forms

__all__ = ["spoken_forms"]
