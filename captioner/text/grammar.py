"""Sorts words into the classes that a preset's word lists define."""

WORD_CLASSES = ("article", "determiner", "preposition", "conjunction")
