"""What a build keeps for the next one, and what it publishes beside its pages."""
