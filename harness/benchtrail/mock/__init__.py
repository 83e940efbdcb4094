"""The simulated server. It says that it is one, so its runs are never taken for measurements."""
