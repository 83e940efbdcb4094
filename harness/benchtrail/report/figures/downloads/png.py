"""A picture as PNG, for the places that take no SVG."""

from __future__ import annotations

import base64
import math
from collections.abc import Callable

from benchtrail.errors import CheckFailed
from benchtrail.report.authoring.context import Context
from benchtrail.report.figures import renderer
from benchtrail.report.figures.downloads.picture import size_of
from benchtrail.report.files.cache import Cache

# A figure of the usual width gets the 1,200 pixels that link previews ask for.
_SCALE = 1.65
_MOST_PIXELS = 16e6


def publish(context: Context, path: str, picture: str, where: str) -> None:
    """Starts to convert an SVG, and leaves it to the end of the build to wait for that."""
    key = context.cache.key("png", picture)
    context.png_keys[path] = key
    context.output.pending[path] = _begin(picture, context.cache, key, where)


def _begin(picture: str, cache: Cache, key: str, where: str) -> Callable[[], bytes]:
    if cached := cache.get_bytes(key):
        return lambda: cached
    future = renderer.submit_picture(picture, _scale(picture))

    def finish() -> bytes:
        answer = future.result()
        if error := answer.get("error"):
            what = f"This figure cannot be saved as PNG: {error.strip()}"
            raise CheckFailed(what, "Check its size, and any image in it.", where)
        png = base64.b64decode(answer["png"])
        cache.put_bytes(key, png)
        return png

    return finish


def _scale(picture: str) -> float:
    width, height = size_of(picture)
    return min(_SCALE, math.sqrt(_MOST_PIXELS / (width * height)))
