"""The macros by name, and how a page calls them."""

from __future__ import annotations

import importlib
import inspect
from collections.abc import Callable
from typing import Any, TypeVar

from benchtrail.errors import CheckFailed, suggest
from benchtrail.report.authoring.context import Context

Macro = TypeVar("Macro", bound=Callable[..., Any])

MACROS: dict[str, Callable[..., Any]] = {}


def macro(function: Macro) -> Macro:
    """Registers a function under its name. Its first parameter is the context, which authors do not pass."""
    MACROS[function.__name__] = function
    return function


class _Altair:
    """`alt` in a page. Altair is slow to import, so that waits until a page uses it."""

    def __getattr__(self, name: str) -> Any:
        return getattr(importlib.import_module("altair"), name)


def bound_to(context: Context) -> dict[str, Any]:
    return {"alt": _Altair(), **{name: _bind(name, function, context) for name, function in MACROS.items()}}


def usage(name: str) -> str:
    parameters = list(inspect.signature(MACROS[name]).parameters.values())[1:]
    spelled = (
        "label=…" if p.kind is p.VAR_KEYWORD else "…" if p.kind is p.VAR_POSITIONAL
        else p.name if p.default is p.empty else f"{p.name}="
        for p in parameters
    )  # fmt: skip
    return f"{name}({', '.join(spelled)})"


def _bind(name: str, function: Callable[..., Any], context: Context) -> Callable[..., Any]:
    def call(*args: Any, **kwargs: Any) -> Any:
        signature = inspect.signature(function)
        try:
            signature.bind(context, *args, **kwargs)
        except TypeError as error:
            unknown = [key for key in kwargs if key not in signature.parameters and repr(key) in str(error)]
            nearest = f"{suggest(unknown[0], list(signature.parameters)[1:])}\n" if unknown else ""
            raise CheckFailed(f"{name}(): {error}.", f"{nearest}It is called as {usage(name)}.") from error
        return function(context, *args, **kwargs)

    return call
