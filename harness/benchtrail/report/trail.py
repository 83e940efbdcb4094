"""`trail.json`: every value of the site, for programs."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

from benchtrail.analysis.formula import sources
from benchtrail.report.page import SHOWN, Page, Traced

FILE = "trail.json"
FORMAT = 1
"""Covers the grammar of formulas and the definitions of the metrics."""

encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


def facts(traced: Traced) -> dict[str, Any]:
    """The part of an entry that is checked against the formula."""
    value = traced.value
    display = {"decimals": value.places, "unit": value.unit_shown} | (
        {"signed": True} if value.signed else {}
    )
    optional = {
        "interval": value.interval and vars(value.interval),
        "method": value.method,
        "notes": value.notes,
        "status": value.status != "ok" and value.status,
        "claim": traced.claim and {key: x for key, x in vars(traced.claim).items() if x is not None},
    }
    return {
        "text": traced.text,
        "value": value.number,
        "unit": value.unit,
        "n": value.count,
        "origin": value.origin,
        "formula": value.formula,
        "display": display,
        **{key: item for key, item in optional.items() if item},
    }


def entries(page: Page, html: str) -> Iterator[str]:
    """`places` counts the page's traced elements from zero, so that a value cannot be moved unnoticed."""
    places: dict[str, list[int]] = {}
    for place, trail_id in enumerate(SHOWN.findall(html)):
        places.setdefault(trail_id, []).append(place)

    @cache
    def files(*paths: str) -> list[dict[str, str]]:
        return [{"path": path, "sha256": digest} for path, digest in page.store.hashes(paths).items()]

    for (trail_id, _), traced in page.traced.items():
        if trail_id in places:
            location = {"files": files(*sources(traced.value.formula)), "places": places[trail_id]}
            yield encode({"id": trail_id, "page": page.file, **facts(traced), **location})


def write(folder: Path, encoded: Iterable[str]) -> None:
    """One value a line, so that two builds can be compared with any diff tool."""
    with (folder / FILE).open("w", encoding="ascii", newline="\n") as file:
        file.write(f'{{"format": {FORMAT}, "values": [')
        for index, line in enumerate(encoded):
            file.write(f"{',' if index else ''}\n{line}")
        file.write("\n]}\n")
