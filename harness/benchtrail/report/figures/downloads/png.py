"""A picture as PNG, for the places that take no SVG."""

from __future__ import annotations

import base64
from collections.abc import Callable

from benchtrail.errors import CheckFailed
from benchtrail.report.figures import renderer
from benchtrail.report.files.cache import Cache


def begin(picture: str, cache: Cache, where: str) -> Callable[[], bytes]:
    """Starts to convert an SVG. What it gives waits for the PNG."""
    key = cache.key("png", picture)
    if cached := cache.get(key):
        return lambda: base64.b64decode(cached)
    future = renderer.submit_picture(picture)

    def finish() -> bytes:
        answer = future.result()
        if error := answer.get("error"):
            what = f"This figure cannot be saved as PNG: {error.strip()}"
            raise CheckFailed(what, "Check its size, and any image in it.", where)
        cache.put(key, answer["png"])
        return base64.b64decode(answer["png"])

    return finish
