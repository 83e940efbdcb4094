"""One module for each kind of request, named as `api:` names it, which holds its description as `API`."""

import pkgutil

NAMES = tuple(module.name for module in pkgutil.iter_modules(__path__))
"""Listed without importing them, so that `--help` stays quick."""
DEFAULT = "chat"
