"""The pages that are generated: runs, tables and trails."""
