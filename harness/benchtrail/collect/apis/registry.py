"""The kinds of request, by the name that `api:` gives them."""

from __future__ import annotations

import importlib

from benchtrail.collect.apis import kinds
from benchtrail.collect.apis.api import Api

APIS: dict[str, Api] = {name: importlib.import_module(f"{kinds.__name__}.{name}").API for name in kinds.NAMES}
