"""Parakeet: a FastConformer encoder, and a transducer that predicts tokens with their durations."""
