"""Qwen3-ForcedAligner and Qwen3-ASR, which share a front end, a vocabulary and an architecture."""
