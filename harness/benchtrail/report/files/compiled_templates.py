"""Keeps compiled templates between builds, as Python does for modules. Compiling them takes a fifth of a rebuild."""

from __future__ import annotations

import pickle
from contextlib import suppress
from pathlib import Path

import jinja2
from jinja2.bccache import Bucket
from platformdirs import user_cache_path

from benchtrail import __version__


class CompiledTemplates(jinja2.FileSystemBytecodeCache):
    """Jinja checks each against its source. One that is damaged or cannot be written is compiled again."""

    def __init__(self) -> None:
        folder = user_cache_path("benchtrail") / f"templates-{__version__}-{jinja2.__version__}"
        super().__init__(str(folder))

    def load_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError, EOFError, pickle.UnpicklingError):
            super().load_bytecode(bucket)

    def dump_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):
            Path(self.directory).mkdir(parents=True, exist_ok=True)
            super().dump_bytecode(bucket)
