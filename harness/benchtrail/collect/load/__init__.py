"""Workloads, and the client that times them."""
