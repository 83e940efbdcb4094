"""Measuring: studies, engines, load, guards and telemetry."""
