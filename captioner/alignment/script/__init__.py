"""Matches an author's text to timed words. Only `song` needs numpy."""
