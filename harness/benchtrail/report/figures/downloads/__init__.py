"""What a reader can save of a figure or a table: its numbers, and a picture that needs no page."""
