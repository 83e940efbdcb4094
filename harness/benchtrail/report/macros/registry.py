"""The macros by name, and how a page calls them."""

from __future__ import annotations

import importlib
import inspect
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from benchtrail.errors import CheckFailed, suggest
from benchtrail.report.authoring.context import Context

Macro = TypeVar("Macro", bound=Callable[..., Any])

MACROS: dict[str, Callable[..., Any]] = {}
_YIELDING = ("plain", "history", "repetition", "commands", "tradeoff")
"""Macros that are newer than some reports. A project that has one of these names itself keeps it."""


def macro(function: Macro) -> Macro:
    """Registers a function under its name. Its first parameter is the context, which authors do not pass."""
    MACROS[function.__name__] = function
    return function


class _Altair:
    """`alt` in a page. Altair is slow to import, so that waits until a page uses it."""

    def __getattr__(self, name: str) -> Any:
        return getattr(importlib.import_module("altair"), name)


def with_macros(variables: Mapping[str, Any], context: Context) -> dict[str, Any]:
    """All the names that a page can use. `variables` are the project's own."""
    macros = {name: _bind(name, function, context) for name, function in MACROS.items()}
    kept = {name: variables[name] for name in _YIELDING if name in variables}
    return {**variables, "alt": _Altair(), **macros, **kept}


def usage(name: str) -> str:
    _context, *parameters = inspect.signature(MACROS[name]).parameters.values()
    spelled = ", ".join(_spell(parameter) for parameter in parameters)
    return f"{name}({spelled})"


def summary(name: str) -> str:
    """The first paragraph of its docstring, on one line."""
    first, _, _ = (inspect.getdoc(MACROS[name]) or "").partition("\n\n")
    return " ".join(first.split())


def _spell(parameter: inspect.Parameter) -> str:
    if parameter.kind is parameter.VAR_KEYWORD:
        return "label=…"
    if parameter.kind is parameter.VAR_POSITIONAL:
        return "…"
    if parameter.default is parameter.empty:
        return parameter.name
    return f"{parameter.name}="


def _bind(name: str, function: Callable[..., Any], context: Context) -> Callable[..., Any]:
    def call(*args: Any, **kwargs: Any) -> Any:
        signature = inspect.signature(function)
        try:
            signature.bind(context, *args, **kwargs)
        except TypeError as error:
            remedy = f"It is called as {usage(name)}."
            _context, *known = signature.parameters
            unknown = [key for key in kwargs if key not in signature.parameters and repr(key) in str(error)]
            if unknown:
                remedy = f"{suggest(unknown[0], known)}\n{remedy}"
            raise CheckFailed(f"{name}(): {error}.", remedy) from error
        return function(context, *args, **kwargs)

    return call
