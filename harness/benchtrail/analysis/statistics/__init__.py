"""Percentiles, intervals and verdicts, on plain numbers."""
