"""From raw bytes to traced values.

Standard library only: these same files recompute a number in the reader's browser.
"""
