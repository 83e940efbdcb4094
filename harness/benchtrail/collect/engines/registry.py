"""The engines, by the name that a study file gives them."""

from __future__ import annotations

import importlib

from benchtrail.collect.engines import known
from benchtrail.collect.engines.engine import Engine

KNOWN: list[Engine] = [importlib.import_module(f"{known.__name__}.{name}").ENGINE for name in known.NAMES]
_BY_NAME = {engine.name: engine for engine in (*KNOWN, Engine())}
NAMES = tuple(_BY_NAME)


def named(name: str | None) -> Engine:
    return _BY_NAME[name or Engine.name]
