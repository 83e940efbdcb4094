"""The stylesheet and the scripts that every site gets."""

from __future__ import annotations

from pathlib import Path

FOLDER = "assets/benchtrail"
STYLESHEET = f"{FOLDER}/benchtrail.css"
SCRIPT = f"{FOLDER}/benchtrail.js"

_SOURCES = Path(__file__).parents[1] / "assets"


def files() -> dict[str, bytes]:
    """By their path in the site. Modules stay apart, since they are loaded only on a click."""
    modules = {f"{FOLDER}/{path.name}": path.read_bytes() for path in _SOURCES.glob("*.mjs")}
    return {STYLESHEET: _joined("*.css"), SCRIPT: _joined("*.js"), **modules}


def _joined(pattern: str) -> bytes:
    return b"\n".join(path.read_bytes() for path in sorted(_SOURCES.glob(pattern)))
