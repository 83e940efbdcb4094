"""What differs from one inference engine to the next."""
