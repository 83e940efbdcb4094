"""Readings from CSV files, as people really save them."""
