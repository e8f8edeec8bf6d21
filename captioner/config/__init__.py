"""Presets and overrides to validated options."""
