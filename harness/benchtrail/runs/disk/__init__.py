"""Studies and runs as they lie under `data/`, checked against their hashes."""
