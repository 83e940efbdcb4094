"""Readings from the records of requests and their chunks."""
