"""Traced values: pooling, formulas, operations on them, and their checking."""

import importlib
import pkgutil

from benchtrail.analysis.values import operations

for _module in pkgutil.iter_modules(operations.__path__):
    importlib.import_module(f"{operations.__name__}.{_module.name}")
