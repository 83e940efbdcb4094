"""What an author can call in a page. Every module here registers its own macros."""

from __future__ import annotations

import importlib
import inspect
import pkgutil
from collections.abc import Callable
from typing import Any, TypeVar

from benchtrail.errors import CheckFailed, suggest
from benchtrail.report.page import Page

Macro = TypeVar("Macro", bound=Callable[..., Any])

MACROS: dict[str, Callable[..., Any]] = {}


def macro(function: Macro) -> Macro:
    """Registers a function under its name. Its first parameter is the page, which authors do not pass."""
    MACROS[function.__name__] = function
    return function


class _Altair:
    """`alt` in a page. Altair is slow to import, so that waits until a page uses it."""

    def __getattr__(self, name: str) -> Any:
        return getattr(importlib.import_module("altair"), name)


def bound_to(page: Page) -> dict[str, Any]:
    return {"alt": _Altair(), **{name: _bind(name, function, page) for name, function in MACROS.items()}}


def usage(name: str) -> str:
    parameters = list(inspect.signature(MACROS[name]).parameters.values())[1:]
    spelled = (
        "label=…" if p.kind is p.VAR_KEYWORD else "…" if p.kind is p.VAR_POSITIONAL
        else p.name if p.default is p.empty else f"{p.name}="
        for p in parameters
    )  # fmt: skip
    return f"{name}({', '.join(spelled)})"


def _bind(name: str, function: Callable[..., Any], page: Page) -> Callable[..., Any]:
    def call(*args: Any, **kwargs: Any) -> Any:
        signature = inspect.signature(function)
        try:
            signature.bind(page, *args, **kwargs)
        except TypeError as error:
            unknown = [key for key in kwargs if key not in signature.parameters and repr(key) in str(error)]
            nearest = f"{suggest(unknown[0], list(signature.parameters)[1:])}\n" if unknown else ""
            raise CheckFailed(f"{name}(): {error}.", f"{nearest}It is called as {usage(name)}.") from error
        return function(page, *args, **kwargs)

    return call


for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")
