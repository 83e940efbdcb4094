"""The kinds of request, and the reading of their replies."""
