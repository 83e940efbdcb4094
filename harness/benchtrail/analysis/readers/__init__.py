"""From the bytes of a run or a table to readings."""
