"""Python in the reader's browser: the Pyodide runtime, and the package's own files for it to run."""

from __future__ import annotations

import base64
import errno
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
FOLDER = f"assets/benchtrail/pyodide-{VERSION}"
NOTICE = "pyodide"
"""The topic of the notice that a site was built without it."""

_PACKAGE = Path(__file__).parents[2]
_RUNTIME = {
    "pyodide.mjs": "1bb8cc14f9405aaa7cd4e00c12edd0a8539de9cc026618d6ee5a9663f367dc70",
    "pyodide.asm.mjs": "22514b8be6980e28a02c8b1d6387ce8dfe666fc4edf8d547cff5dce29ff4d972",
    "pyodide.asm.wasm": "e14d49ceca9b4a0e274ea918f3a898de2d3880b6e5573a6cfe1a2267ecc70329",
    "python_stdlib.zip": "2bd3394a145bfbbe5bbc9d9d6ab9136abbb986c6fef6c142b3a2962227aa5c28",
    "pyodide-lock.json": "5dc2fc119108bc148c7457dc86e7675b5c87e1cafd420b9c34c1eaef7b36c010",
}
"""The files of the package that a site needs, with their SHA-256."""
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
        files = {
            f"{FOLDER}/{name}": _runtime_file(folder, name)
            for name, digest in _RUNTIME.items()
            if not output.last_site.keep(f"{FOLDER}/{name}", digest)
        }
    except (_UnavailableError, OSError) as error:
        cause = f"the disk that holds {folder} is full." if full_disk.cause_of(error) else error
        output.notices[NOTICE] = (
            f"The site is built without Pyodide, so readers cannot recompute in the browser: {cause}"
        )
        return None
    output.files.update(files)
    output.files[f"{FOLDER}/NOTICE.txt"] = _LICENCES.encode()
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
def _runtime_file(cache_folder: Path, name: str) -> bytes:
    """It is kept unpacked too, so that no build need wait for gzip."""
    file = cache_folder / f"pyodide-{VERSION}" / name
    data = file.read_bytes() if file.is_file() else b""
    if hashlib.sha256(data).hexdigest() != _RUNTIME[name]:
        data = _unpacked(cache_folder)[name]
        with suppress(OSError):
            file.parent.mkdir(exist_ok=True)
            file.write_bytes(data)
    return data


@cache
def _unpacked(cache_folder: Path) -> dict[str, bytes]:
    tarball = cache_folder / f"pyodide-{VERSION}.tgz"
    packed = tarball.read_bytes() if tarball.is_file() else b""
    if not _intact(packed):
        packed = _fetch(tarball)
    files = {}
    with tarfile.open(fileobj=io.BytesIO(packed)) as archive:
        for member in archive:
            name = member.name.removeprefix("package/")
            if name in _RUNTIME and (file := archive.extractfile(member)):
                files[name] = file.read()
    return files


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
