"""One page of a built site, as files that need no site."""
