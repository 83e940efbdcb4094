"""Starts a server or attaches to one, and finds out what it is."""
