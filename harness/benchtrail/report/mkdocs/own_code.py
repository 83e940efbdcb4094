"""The Python that a project brings, such as its main.py, and what to say when that fails."""

from __future__ import annotations

import functools
import inspect
import os
import sysconfig
import traceback
from collections.abc import Callable, Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.pages import Page
from mkdocs_macros.plugin import MacrosPlugin
from mkdocs_macros.util import import_local_module

from benchtrail.doubts import Doubt
from benchtrail.errors import CheckFailed, UserError
from benchtrail.report.authoring.context import Context
from benchtrail.report.files.output import Output

_ENTRY_POINTS = ("define_env", "on_pre_page_macros", "on_post_page_macros", "on_post_build")
_NOT_OWN = (Path(__file__).resolve().parents[2], Path(sysconfig.get_path("stdlib")).resolve())


class ProjectMacros(MacrosPlugin):
    """The macros plugin loads the project's `extra` variables and its `main.py`. It renders nothing here."""

    current_page: Page | None = None
    _has_own_module = False

    @property
    def page(self) -> Page:
        """`env.page`, for the project's own macros."""
        return self.current_page or super().page

    def load(self, config: MkDocsConfig, project: Path, output: Output) -> None:
        try:
            self.on_config(config)
        except (Exception, SystemExit) as error:
            fault = fault_behind(error)
            remedy = "Correct module_name, modules or include_dir of the benchtrail plugin."
            raise fault or CheckFailed(str(error), remedy, "mkdocs.yml") from error
        if not self._has_own_module:
            self._doubt_a_failed_import(project, output)
        for function in filter(inspect.isfunction, (*self.pre_macro_functions, *self.post_macro_functions)):
            output.warnings.append(_never_called(function))

    def _load_module(self, module: ModuleType, module_name: str) -> None:
        if not any(hasattr(module, name) for name in _ENTRY_POINTS):
            raise CheckFailed(
                "this is loaded for the report's macros, and has no define_env(env).",
                "Add that function. If this is not meant for the report, rename or move it.",
                os.path.relpath(module.__file__) if module.__file__ else module_name,
            )
        super()._load_module(module, module_name)  # type: ignore[no-untyped-call]
        self._has_own_module = module_name == self.config["module_name"]

    def _doubt_a_failed_import(self, project: Path, output: Output) -> None:
        """The macros plugin takes any ImportError within main.py to mean that there is no main.py."""
        name = self.config["module_name"]
        try:
            self._load_module(import_local_module(str(project), name), name)
        except ImportError as error:
            if fault := fault_behind(error):
                remedy = f"{fault.remedy}\nIf this file is not meant for the report, rename or move it."
                output.report(Doubt(fault.what, remedy, fault.where))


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


def _never_called(function: Callable[..., Any]) -> UserError:
    code = function.__code__
    return UserError(
        f"benchtrail does not call {function.__name__}().",
        "Move its work to on_page_markdown() in a file under hooks: in mkdocs.yml, or remove it.",
        f"{os.path.relpath(code.co_filename)}:{code.co_firstlineno}",
    )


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
