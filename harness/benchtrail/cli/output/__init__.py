"""Tables and live displays for the terminal."""
