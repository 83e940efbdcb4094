"""The Python that a project brings, such as its main.py, and what to say when that fails."""

from __future__ import annotations

import functools
import inspect
import os
import sysconfig
import traceback
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from benchtrail.errors import CheckFailed, UserError
from benchtrail.report.authoring.context import Context

_NOT_OWN = (Path(__file__).resolve().parents[2], Path(sysconfig.get_path("stdlib")).resolve())


def fault_behind(error: BaseException) -> UserError | None:
    """The error at the last line of the project's own code that it passed through. None if there is none."""
    if isinstance(error, UserError) and error.where:
        return CheckFailed(error.what, error.remedy, error.where)
    if isinstance(error, SyntaxError) and _is_own(error.filename or ""):
        where = f"{os.path.relpath(error.filename or '')}:{error.lineno or 1}"
        return CheckFailed(f"this is not valid Python: {error.msg}.", "Correct it, and build again.", where)
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        if _is_own(frame.filename):
            return _fault(error, f"{os.path.relpath(frame.filename)}:{frame.lineno}")
    # The macros plugin raises an ImportError of its own in place of the project's.
    return fault_behind(error.__context__) if error.__context__ else None


def with_faults_placed(named: Mapping[str, Any], context: Context) -> dict[str, Any]:
    """Macros or filters that name their own line when they fail, and that of the page."""

    def wrap(function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def call(*args: Any, **kwargs: Any) -> Any:
            try:
                return function(*args, **kwargs)
            except UserError:
                raise
            except (Exception, SystemExit) as error:
                if fault := fault_behind(error):
                    remedy = f"{function.__name__}() was called at {context.where()}.\n{fault.remedy}"
                    raise CheckFailed(fault.what, remedy, fault.where) from error
                raise

        return call

    return {name: wrap(thing) if inspect.isfunction(thing) else thing for name, thing in named.items()}


def _fault(error: BaseException, where: str) -> CheckFailed:
    if isinstance(error, UserError):
        return CheckFailed(error.what, error.remedy, where)
    what = f"{type(error).__name__}: {error}".removesuffix(": ").rstrip(".")
    remedy = "Correct your code at this line, and build again."
    if isinstance(error, ModuleNotFoundError):
        remedy = "Install that module where benchtrail is installed, or correct the import."
    return CheckFailed(f"{what}.", remedy, where)


def _is_own(file: str) -> bool:
    path = Path(file).resolve()
    is_installed = "site-packages" in path.parts or "dist-packages" in path.parts
    return path.suffix == ".py" and not is_installed and not any(map(path.is_relative_to, _NOT_OWN))
