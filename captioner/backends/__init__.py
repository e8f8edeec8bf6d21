"""Inference, and the conversion of published weights for it. Nothing here finds or loads another model."""
