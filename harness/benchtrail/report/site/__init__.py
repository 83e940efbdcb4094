"""One build of a site, whichever generator turns its Markdown into pages."""
