"""Readings from samples of the GPU, the engine and the chassis."""
