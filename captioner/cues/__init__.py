"""Timed words to cues: line and cue breaks, timing, and checks against a preset."""
