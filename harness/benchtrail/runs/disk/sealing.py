"""A manifest's seal: the hash of all its other keys, so that an edited label or status is noticed."""

from __future__ import annotations

import hashlib
import json

from benchtrail.analysis.records.codec import Json


def to_bytes(document: Json) -> bytes:
    """Sealed, unless the run is still running."""
    if document["status"] != "running":
        document = {**document, "seal": _seal(document)}
    return json.dumps(document, indent=2, allow_nan=False).encode() + b"\n"


def is_intact(document: Json) -> bool:
    return bool(document.get("seal") == _seal(document))


def _seal(document: Json) -> str:
    content = {key: value for key, value in document.items() if key != "seal"}
    return hashlib.sha256(json.dumps(content, sort_keys=True, separators=(",", ":")).encode()).hexdigest()
