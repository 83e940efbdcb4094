"""The mkdocs-macros plugin, made to say why a project's main.py fails to load."""

from __future__ import annotations

import inspect
import os
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.pages import Page
from mkdocs_macros.plugin import MacrosPlugin
from mkdocs_macros.util import import_local_module

from benchtrail.doubts import Doubt
from benchtrail.errors import CheckFailed, UserError
from benchtrail.report.files.output import Output
from benchtrail.report.mkdocs.own_code import fault_behind

_ENTRY_POINTS = ("define_env", "on_pre_page_macros", "on_post_page_macros", "on_post_build")


class MacrosLoader(MacrosPlugin):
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


def _never_called(function: Callable[..., Any]) -> UserError:
    code = function.__code__
    return UserError(
        f"benchtrail does not call {function.__name__}().",
        "Move its work to on_page_markdown() in a file under hooks: in mkdocs.yml, or remove it.",
        f"{os.path.relpath(code.co_filename)}:{code.co_firstlineno}",
    )
