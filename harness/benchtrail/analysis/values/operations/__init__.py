"""What can be computed from values. Each module registers its own operations."""
