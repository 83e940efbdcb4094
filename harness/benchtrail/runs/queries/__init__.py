"""Questions about selected runs, for the command line and the site alike."""
