"""What is said to the model: synthetic prompts, conversations from files, and JSON schemas."""
