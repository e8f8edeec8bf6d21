"""The wiring: one job from its source to its outputs, and the executor that its model calls share."""
