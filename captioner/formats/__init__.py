"""Cues to files and files to cues. Writers escape and format; they never break lines."""
