"""Whisper: our own int8 graphs on the CPU, and CTranslate2 on CUDA or for models published in its format."""
