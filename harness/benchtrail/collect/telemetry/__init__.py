"""Samples the GPU, the engine and the chassis from a process of its own, and acts on what it sees."""
