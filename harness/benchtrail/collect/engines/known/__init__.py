"""One module for each engine, named as a study file names it, which holds its description as `ENGINE`."""

import pkgutil

NAMES = [module.name for module in pkgutil.iter_modules(__path__)]
"""Listed without importing them, so that `--help` stays quick."""
