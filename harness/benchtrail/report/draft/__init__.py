"""New projects, and first pages for a study."""
