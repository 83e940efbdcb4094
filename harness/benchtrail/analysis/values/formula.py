"""Formulas are JSON trees. A leaf reads data or states a number; any other node has `args`.

{"op": "metric", "name": "ttft.p50", "labels": {...}, "sources": ["data/<study>/runs/<id>", ...]}
{"op": "label" | "fact", "name": ..., "labels": {...}, "sources": [...]}
{"op": "given", "value": 8000, "unit": "tok", "why": "..."}
{"op": "number", "value": 2}
{"op": <operation>, "args": [...], <options>}
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator
from typing import Any

Formula = dict[str, Any]


def leaves(formula: Formula) -> Iterator[Formula]:
    if "args" in formula:
        for argument in formula["args"]:
            yield from leaves(argument)
    else:
        yield formula


def sources(formula: Formula) -> list[str]:
    """The run folders and table files that a formula reads, in order of first use."""
    paths: list[str] = []
    for leaf in leaves(formula):
        paths += leaf.get("sources", ())
    return list(dict.fromkeys(paths))


def unconverted(formula: Formula) -> Formula:
    """The formula below any changes of unit."""
    while formula["op"] == "to":
        (formula,) = formula["args"]
    return formula


def metric_name(formula: Formula) -> str:
    """Such as `ttft.p50`, for a formula that only reads a metric. Otherwise it is empty."""
    read = unconverted(formula)
    return str(read["name"]) if read["op"] == "metric" else ""


def trail_id(formula: Formula) -> str:
    """Names what was asked for, not the runs that answered, so it outlives a new attempt."""
    canonical = json.dumps(_without_sources(formula), sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(canonical.encode()).hexdigest()[:12]


def _without_sources(formula: Formula) -> Formula:
    stripped = {key: value for key, value in formula.items() if key != "sources"}
    if "args" in formula:
        stripped["args"] = [_without_sources(argument) for argument in formula["args"]]
    return stripped
