"""Loads, builds and serves a project through MkDocs, with its complaints as our errors."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mkdocs.commands import build as mkdocs_build
from mkdocs.config import load_config
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.exceptions import MkDocsException

from benchtrail.errors import CheckFailed, Problems, UserError
from benchtrail.report.files import full_disk
from benchtrail.report.files.cache import Cache
from benchtrail.report.files.last_site import LastSite
from benchtrail.report.mkdocs import own_code
from benchtrail.report.mkdocs.plugin import BenchtrailPlugin, Stopped
from benchtrail.report.site.site import Site


def load(project: Path, site_url: str = "") -> MkDocsConfig:
    file = project / "mkdocs.yml"
    if not file.is_file():
        raise UserError("There is no mkdocs.yml in this folder.", "Start a project with: benchtrail init DIR")
    with _warnings() as warnings:
        try:
            config = load_config(str(file), strict=True, site_url=site_url or None)
        except MkDocsException as error:
            what = "\n".join(warnings) or error.format_message()
            raise UserError(what, "Correct the file and build again.", "mkdocs.yml") from error
        except Exception as error:
            # Hooks are imported along with the settings.
            if fault := own_code.fault_behind(error):
                raise fault from error
            raise
    if "benchtrail" not in config.plugins:
        raise UserError("the benchtrail plugin is not on.", "Add - benchtrail under plugins:.", "mkdocs.yml")
    return config


def source_folders(config: MkDocsConfig) -> list[Path]:
    """Those of the pages and the data."""
    data = Path(config.config_file_path).parent / _plugin_of(config).config.data_dir
    return [Path(config.docs_dir), data]


def inputs(config: MkDocsConfig) -> list[Path] | None:
    """Every file and folder that a build reads. None if the project runs code that could read anything."""
    plugin = _plugin_of(config)
    settings = Path(config.config_file_path)
    code = plugin.own_code(config)
    if not plugin.reads_only_the_project(config):
        return None
    data = settings.parent / plugin.config.data_dir
    folders: list[Path | str | None] = [
        config.docs_dir,
        data,
        plugin.config.include_dir,
        config.theme.custom_dir,
    ]
    return [settings, *(Path(folder).absolute() for folder in folders if folder), *code]


def build_into(folder: Path, config: MkDocsConfig, cache: Cache, last_site: LastSite | None = None) -> Site:
    """A warning of MkDocs's own, such as a broken link, is a problem like any other."""
    config.site_dir = str(folder)
    plugin = _plugin_of(config)
    config.plugins.on_startup(command="build", dirty=False)
    plugin.cache = cache
    plugin.last_site = last_site
    with _warnings() as warnings:
        try:
            mkdocs_build.build(config)
            return plugin.site
        except (MkDocsException, UnicodeDecodeError) as error:
            if cause := full_disk.cause_of(error):
                raise cause from None
            if isinstance(error, Stopped):
                raise Problems(plugin.problems()) from error
            # MkDocs logs our own list of problems too, which begins with a line break.
            theirs = [CheckFailed(message) for message in warnings if not message.startswith("\n")]
            raise Problems([*plugin.problems(), *theirs] or [CheckFailed(str(error))]) from error
        finally:
            config.plugins.on_shutdown()


@contextmanager
def warnings_noted_on_failure(config: MkDocsConfig) -> Iterator[None]:
    """So that the author hears them along with the error, and not only once it is mended."""
    try:
        yield
    except UserError as error:
        for warning in _plugin_of(config).output.warning_messages():
            error.add_note(warning)
        raise


def serve(project: Path, port: int) -> None:
    from mkdocs.commands import serve as mkdocs_serve

    load(project)
    logging.basicConfig(format="%(message)s")
    logging.getLogger("mkdocs").setLevel(logging.INFO)
    try:
        mkdocs_serve.serve(str(project / "mkdocs.yml"), dev_addr=f"127.0.0.1:{port}", livereload=True)
    except MkDocsException as error:
        raise CheckFailed("The site does not build, so there is nothing to serve yet.") from error


def _plugin_of(config: MkDocsConfig) -> BenchtrailPlugin:
    plugin = config.plugins["benchtrail"]
    assert isinstance(plugin, BenchtrailPlugin)
    return plugin


class _Warnings(logging.Handler):
    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.messages: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.messages.append(record.getMessage())


@contextmanager
def _warnings() -> Iterator[list[str]]:
    logger, handler = logging.getLogger("mkdocs"), _Warnings()
    logger.addHandler(handler)
    try:
        yield handler.messages
    finally:
        logger.removeHandler(handler)
