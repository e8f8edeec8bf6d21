"""wav2vec2 models with a CTC head, as int8 graphs."""
