"""Checks of what a server says, since a fast engine can be fast at writing garbage."""
