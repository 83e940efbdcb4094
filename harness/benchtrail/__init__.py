"""Benchmark reports in which no number is typed by hand.

This module imports nothing, so that the command line starts fast and `analysis` loads in a browser.
For your own analysis, start from `benchtrail.runs.Store`.
"""

__version__ = "0.1.0"
