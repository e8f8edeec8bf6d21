"""Judges what a recogniser wrote: its language, its faults, and what it left out or made up."""
