"""Leaves out the files of the theme that no reader's browser asks for."""

from __future__ import annotations

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import Files

_OTHER_LANGUAGES = "assets/javascripts/lunr/"


def remove_unused(files: Files, config: MkDocsConfig) -> None:
    """Source maps, and what search needs for other languages than English. The project's own files all stay."""
    if config.theme.name != "material":
        return
    search = config.plugins.get("material/search")
    is_english = search is not None and list(search.config["lang"]) == ["en"]
    own_folders = (config.docs_dir, config.theme.custom_dir)
    for file in list(files):
        if file.src_dir is None or file.src_dir in own_folders:
            continue
        if file.src_uri.endswith(".map") or (is_english and file.src_uri.startswith(_OTHER_LANGUAGES)):
            files.remove(file)
