"""Flags and arguments that take more than a line to read."""
