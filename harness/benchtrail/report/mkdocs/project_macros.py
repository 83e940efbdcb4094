"""The variables, macros and filters that a page gets from mkdocs-macros and, through it, from the project.

That library is slow to import and runs git a dozen times, so it is loaded only when something needs it.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import Files
from mkdocs.structure.nav import Navigation
from mkdocs.structure.pages import Page

from benchtrail.report.authoring.page import Page as OurPage
from benchtrail.report.files.output import Output
from benchtrail.report.mkdocs.own_code import with_faults_placed
from benchtrail.report.mkdocs.settings import PluginKeys

if TYPE_CHECKING:
    from benchtrail.report.mkdocs.macros_loader import MacrosLoader

LIBRARY_NAMES = (
    "config context environment extra files filters filters_builtin fix_url git macros macros_info "
    "navigation now plugin pretty relative_url"
).split()
# What another file uses is not known until it is read.
_NEEDS_LIBRARY = re.compile(rf"\b({'|'.join(LIBRARY_NAMES)}|include|import|extends)\b")
_LIBRARY_KEYS = ("module_name", "modules", "include_dir")


@dataclass(frozen=True)
class PageNames:
    variables: dict[str, Any] = field(default_factory=dict)
    """Macros too."""
    filters: dict[str, Any] = field(default_factory=dict)


class ProjectMacros:
    def __init__(self, config: MkDocsConfig, keys: PluginKeys, project: Path, output: Output) -> None:
        self._config = config
        self._keys = keys
        self._project = project
        self._output = output
        self._loader: MacrosLoader | None = None

    def load(self) -> MacrosLoader:
        from benchtrail.report.mkdocs.macros_loader import MacrosLoader

        if not self._loader:
            self._loader = MacrosLoader()
            self._loader.load_config({key: self._keys[key] for key in _LIBRARY_KEYS})
            self._loader.load(self._config, self._project, self._output)
        return self._loader

    def on_nav(self, navigation: Navigation, files: Files) -> None:
        self._navigation = navigation
        self._files = files

    def names_for(self, page: Page, ours: OurPage) -> PageNames:
        if not self._loader and not ours.has_in_its_jinja(_NEEDS_LIBRARY):
            return PageNames()
        loader = self.load()
        loader.on_nav(self._navigation, self._config, self._files)
        loader.current_page = page
        variables = with_faults_placed({**loader.variables, **loader.macros}, ours.context)
        return PageNames(variables, with_faults_placed(loader.filters, ours.context))

    def on_post_build(self) -> None:
        if self._loader:
            self._loader.on_post_build(self._config)
