"""The adapter to MkDocs. Nothing outside this folder imports it."""
