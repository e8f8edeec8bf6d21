"""Gives every word its time."""
