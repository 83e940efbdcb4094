"""Makes a theme's Jinja environment quicker to set up, which every build under `serve` does anew."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from jinja2 import BytecodeCache, Environment, FileSystemLoader
from jinja2.bccache import Bucket


class _CompiledTheme(BytecodeCache):
    """Jinja checks the hash of a template's source before it uses this."""

    def __init__(self) -> None:
        self._code: dict[str, bytes] = {}

    def load_bytecode(self, bucket: Bucket) -> None:
        bucket.bytecode_from_string(self._code.get(bucket.key, b""))

    def dump_bytecode(self, bucket: Bucket) -> None:
        self._code[bucket.key] = bucket.bytecode_to_string()


_COMPILED_THEME = _CompiledTheme()


class _ThemeLoader(FileSystemLoader):
    def list_templates(self) -> list[str]:
        """Leaves out hidden folders, as MkDocs would afterwards. Material has 14,000 icons in one."""
        folders = (Path(folder) for folder in self.searchpath)
        tops = ((folder, top) for folder in folders for top in folder.glob("[!.]*"))
        found = ((folder, path) for folder, top in tops for path in (top, *top.rglob("*")) if path.is_file())
        return sorted({path.relative_to(folder).as_posix() for folder, path in found})


def quicker(make: Callable[[], Environment]) -> Environment:
    environment = make()
    assert isinstance(environment.loader, FileSystemLoader)
    environment.loader = _ThemeLoader(environment.loader.searchpath)
    environment.bytecode_cache = _COMPILED_THEME
    return environment
