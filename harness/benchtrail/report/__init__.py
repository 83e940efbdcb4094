"""From values to pages."""
