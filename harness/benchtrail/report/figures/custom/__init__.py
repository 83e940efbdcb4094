"""An author's own Altair chart, held against the runs behind it."""
