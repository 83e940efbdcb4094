"""The number check: finds the numbers that a reader sees and that have no trail."""
