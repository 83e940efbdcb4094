"""Holds an entry of a trail against its formula's result, for `verify` and the reader's browser alike."""

from __future__ import annotations

import hashlib
import json
import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from benchtrail.analysis.claims import Test
from benchtrail.analysis.evaluate import Evaluator
from benchtrail.analysis.formula import trail_id
from benchtrail.analysis.value import Value
from benchtrail.errors import CheckFailed, UserError

Entry = Mapping[str, Any]

# The last bits of a logarithm or a tangent differ from one C library to the next.
_TOLERANCE = 1e-11
_MALFORMED = (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError)


def recompute(entry: Entry, evaluator: Evaluator) -> tuple[Value | None, list[str]]:
    """The formula's value, and a sentence for everything in the entry that disagrees with it."""
    try:
        value = evaluator.evaluate(entry["formula"])
        value.require()
        return value, list(_differences(entry, value))
    except UserError as error:
        return None, [f"It cannot be recomputed. {error.where}{': ' if error.where else ''}{error.what}"]
    except _MALFORMED as error:
        return None, [f"It cannot be recomputed: its entry or records are malformed ({error!r:.120})."]


def as_displayed(value: Value, display: Mapping[str, Any]) -> Value:
    """A value with the precision that a page chose for it."""
    if not isinstance(decimals := display["decimals"], int) or abs(decimals) > 40:
        raise CheckFailed(f"A number cannot be shown with {decimals!r} decimal places.")
    return replace(value, decimals=decimals, unit_shown=display["unit"], signed=display.get("signed", False))


def in_browser(encoded_entry: str, files: Mapping[str, bytes]) -> str:
    """What the panel shows after Recompute, as JSON. `files` are the entry's own, as they were fetched."""
    entry = json.loads(encoded_entry)
    entry["formula"] = json.loads(entry["formula"])
    changed = [
        file["path"]
        for file in entry["files"]
        if hashlib.sha256(files[file["path"]]).hexdigest() != file["sha256"]
    ]
    value, differences = recompute(entry, Evaluator(files.__getitem__, files))
    shown = value is not None and as_displayed(value, {**entry["display"], "unit": True}).text
    number = None if value is None else value.number
    return json.dumps({"text": shown, "value": number, "changed": changed, "differences": differences})


def _differences(entry: Entry, value: Value) -> Iterator[str]:
    if entry["id"] != trail_id(entry["formula"]):
        yield "Its formula is not the one that its id stands for."
    if not _close(entry["value"], value.require()):
        yield f"Its value is given as {entry['value']!r}, and the files give {value.number!r}."
        return
    facts = {
        "unit": (entry["unit"], value.unit),
        "sample count": (entry["n"], value.count),
        "origin": (entry["origin"], value.origin),
        "status": (entry.get("status", "ok"), value.status),
    }
    for name, (stated, found) in facts.items():
        if stated != found:
            yield f"Its {name} is given as {stated!r}, and the files give {found!r}."
    if not _same_interval(entry.get("interval"), value):
        yield f"Its interval is not the one that the files give: {value.interval_text or 'none'}."
    text = as_displayed(value, entry["display"]).text
    if "claim" not in entry:
        if entry["text"] != text:
            yield f'It is shown as "{entry["text"]}", and the files give "{text}".'
    elif (test := Test(**entry["claim"])) == Test() or not test.holds(value):
        yield f'The claim "{entry["text"]}" does not hold: {text} is not {test.words(value.unit) or "tested"}.'


def _same_interval(stated: Mapping[str, Any] | None, value: Value) -> bool:
    if stated is None or value.interval is None:
        return stated is None and value.interval is None
    slack = (value.interval.high - value.interval.low) * 1e-9
    ends = (_close(stated[end], getattr(value.interval, end), slack) for end in ("low", "high"))
    return all(ends) and stated["scope"] == value.interval.scope


def _close(stated: float, found: float, slack: float = 0.0) -> bool:
    return math.isclose(stated, found, rel_tol=_TOLERANCE, abs_tol=slack)
