"""What the sampling process reads from."""
