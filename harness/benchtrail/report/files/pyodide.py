"""Python in the reader's browser: the Pyodide runtime, and the package's own files for it to run."""

from __future__ import annotations

import base64
import errno
import gzip
import hashlib
import io
import os
import shutil
import subprocess
import tarfile
import tempfile
import zipfile
from contextlib import suppress
from functools import cache
from pathlib import Path

from platformdirs import user_cache_path

from benchtrail.report.files import full_disk
from benchtrail.report.files.output import Output

VERSION = "314.0.8"
INTEGRITY = "sha512-74Wq1kXOC+CCEzAfxuRAO701nAcCMLjf8NrwvWpu8S41dVMXwXmLQ05dYB+F4e46AdnGo0oq7YHSVUpHsoarLQ=="
_UNPACKED_SHA256 = "81c75cb6d84bbfe9c8151cef867d2a3a37877f833132cf730e0870d8cee800bd"
FOLDER = f"assets/benchtrail/pyodide-{VERSION}"
NOTICE = "pyodide"
"""The topic of the notice that a site was built without it."""

_PACKAGE = Path(__file__).parents[2]
_RUNTIME = ("pyodide.mjs", "pyodide.asm.mjs", "pyodide.asm.wasm", "python_stdlib.zip", "pyodide-lock.json")
_ZIP_MADE_ON_UNIX = 3
_FETCH_TIMEOUT_S = 180
_ROOM_TO_FETCH_BYTES = 16 * 2**20
_LICENCES = f"""\
The other files in this folder are Pyodide {VERSION}, unchanged, from the npm package "pyodide".

Pyodide is subject to the terms of the Mozilla Public License, version 2.0: https://mozilla.org/MPL/2.0/
Its source code is at https://github.com/pyodide/pyodide

It contains CPython, copyright Python Software Foundation, under the PSF License Agreement:
https://docs.python.org/3/license.html
"""


class _UnavailableError(Exception):
    pass


def publish(output: Output) -> str | None:
    """Publishes the runtime and gives its folder in the site; None if there is none.

    Load it in a module worker: `import(folder + "pyodide.mjs")`, then `loadPyodide({indexURL: folder})`.
    """
    if os.environ.get("BENCHTRAIL_NO_PYODIDE") or NOTICE in output.notices:
        return None
    folder = user_cache_path("benchtrail")
    try:
        output.files.update(_runtime(folder))
    except (_UnavailableError, OSError) as error:
        cause = f"the disk that holds {folder} is full." if full_disk.cause_of(error) else error
        output.notices[NOTICE] = (
            f"The site is built without Pyodide, so readers cannot recompute in the browser: {cause}"
        )
        return None
    return FOLDER


def bundle(output: Output, *paths: str) -> str:
    """Publishes Python files or folders of this package, such as `analysis`, as a zip for `sys.path`."""
    data = _zipped(paths)
    path = f"assets/benchtrail/python-{hashlib.sha256(data).hexdigest()[:12]}.zip"
    output.files[path] = data
    return path


@cache
def _zipped(paths: tuple[str, ...]) -> bytes:
    buffer = io.BytesIO()
    # Stored, since zlib's output differs between its versions; the web server compresses.
    with zipfile.ZipFile(buffer, "w") as archive:
        for name in _module_files(paths):
            entry = zipfile.ZipInfo(name)
            entry.create_system = _ZIP_MADE_ON_UNIX
            archive.writestr(entry, (_PACKAGE.parent / name).read_text(encoding="utf-8"))
    return buffer.getvalue()


def _module_files(paths: tuple[str, ...]) -> list[str]:
    """As they are named in the zip, with the `__init__.py` of every package above them."""
    files: set[Path] = set()
    for name in paths:
        path = _PACKAGE / name
        files.update(path.rglob("*.py") if path.is_dir() else [path])
    for file in list(files):
        files.update(folder / "__init__.py" for folder in file.parents if folder.is_relative_to(_PACKAGE))
    return sorted(file.relative_to(_PACKAGE.parent).as_posix() for file in files)


@cache
def _runtime(cache_folder: Path) -> dict[str, bytes]:
    files = {f"{FOLDER}/NOTICE.txt": _LICENCES.encode()}
    with tarfile.open(fileobj=io.BytesIO(_unpacked(cache_folder))) as archive:
        for member in archive:
            name = member.name.removeprefix("package/")
            if name in _RUNTIME and (file := archive.extractfile(member)):
                files[f"{FOLDER}/{name}"] = file.read()
    return files


def _unpacked(cache_folder: Path) -> bytes:
    """The package as a plain tar file, which is kept too, so that no build need wait for gzip."""
    plain = cache_folder / f"pyodide-{VERSION}.tar"
    data = plain.read_bytes() if plain.is_file() else b""
    if hashlib.sha256(data).hexdigest() == _UNPACKED_SHA256:
        return data
    tarball = cache_folder / f"pyodide-{VERSION}.tgz"
    packed = tarball.read_bytes() if tarball.is_file() else b""
    data = gzip.decompress(packed if _intact(packed) else _fetch(tarball))
    with suppress(OSError):
        plain.write_bytes(data)
    return data


def _intact(data: bytes) -> bool:
    digest = base64.b64encode(hashlib.sha512(data).digest()).decode()
    return f"sha512-{digest}" == INTEGRITY


def _fetch(tarball: Path) -> bytes:
    if not (npm := shutil.which("npm")):
        raise _UnavailableError("npm is not installed. Install Node.js and build again.")
    tarball.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=tarball.parent) as scratch:
        command = [npm, "pack", f"pyodide@{VERSION}", "--silent", "--ignore-scripts", "--fetch-retries=0"]
        try:
            subprocess.run(command, cwd=scratch, capture_output=True, check=True, timeout=_FETCH_TIMEOUT_S)
        except subprocess.SubprocessError as error:
            if shutil.disk_usage(scratch).free < _ROOM_TO_FETCH_BYTES:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC)) from error
            raise _UnavailableError(f"npm could not fetch it. Try: npm pack pyodide@{VERSION}") from error
        fetched = Path(scratch, tarball.name)
        data = fetched.read_bytes()
        if not _intact(data):
            raise _UnavailableError("the package that npm fetched does not have the expected hash.")
        fetched.replace(tarball)
    return data
