"""A study: which profiles meet which workloads, and in what order."""
