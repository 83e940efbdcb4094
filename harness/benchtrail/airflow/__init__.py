"""The air in a rack server and the heat of the card in it. Only `flow`, `tracer` and `fields` need NumPy."""
