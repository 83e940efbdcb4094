"""Whether a project's settings bring in code that could read anything, so that no hash can vouch for a build."""

from __future__ import annotations

import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig

_PURE_PLUGINS = {"benchtrail", "search", "material/search"}
_PURE_EXTENSION = re.compile(
    r"(markdown\.extensions\.)?(abbr|admonition|attr_list|codehilite|def_list|extra|fenced_code|footnotes"
    r"|md_in_html|meta|nl2br|sane_lists|smarty|tables|toc)|pymdownx\.(?!snippets|b64).*"
)
_IMPURE_SETTING = re.compile(rb"!ENV|INHERIT|!!python/\S*:(?!material\.|pymdownx\.)")


def are_pure(config: MkDocsConfig) -> bool:
    return (
        set(config.plugins) <= _PURE_PLUGINS
        and all(_PURE_EXTENSION.fullmatch(str(name)) for name in config.markdown_extensions)
        and not _IMPURE_SETTING.search(Path(config.config_file_path).read_bytes())
    )
