"""One module for each command, which it holds as `command`.

`benchtrail --help` imports them all, so each imports anything heavy inside its function.
"""
