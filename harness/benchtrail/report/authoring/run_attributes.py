"""`run.name` in a page. A label, note or metric comes before an attribute of the run that has the same name."""

from __future__ import annotations

from collections.abc import Mapping
from copy import copy
from typing import Any

from jinja2 import pass_context

from benchtrail import doubts
from benchtrail.doubts import Doubt
from benchtrail.runs import Run


def attribute_of(run: Run, name: str) -> Any:
    is_own = name in vars(run) or hasattr(type(run), name)
    if not is_own or not run.knows(name):
        return getattr(run, name)
    own = getattr(run, name)
    if isinstance(own, list):
        # A page may loop over it, which would not fail on text, but go through its letters.
        what = f'"{name}" is a column or label of this run, and .{name} is the run\'s own list of that name.'
        doubts.state(Doubt(what, f'Write ["{name}"] for the data. To use the list, rename the column.'))
        return own
    return _also_serving_as(own, run[name])


def _also_serving_as(own: Any, data: Any) -> Any:
    """Keeps `run.value("ttft")` and `run.notes["gpu"]` working beside a column named `value` or `notes`."""
    both = copy(data)
    if callable(own):
        # Jinja calls an instance's own __call__ if it takes the context. To Python it stays plain data.
        vars(both)["__call__"] = pass_context(lambda _, /, *arguments, **options: own(*arguments, **options))
    elif isinstance(own, Mapping) and isinstance(both, str):
        vars(both).update(own)
    return both
