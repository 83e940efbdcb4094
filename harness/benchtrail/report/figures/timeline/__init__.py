"""A run's telemetry on one time axis."""
