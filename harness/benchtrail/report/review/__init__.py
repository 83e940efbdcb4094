"""What a reviewer does with a built site. It is read as data: nothing of it is run, and no path may leave it."""
