"""An author's page: its Jinja, what its macros work with, and the number check."""
