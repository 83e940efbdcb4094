"""Gives a freshly started Ollama a GGUF file, so that it runs the very weights that llama.cpp does."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

import httpx

from benchtrail.collect.engines.connection import NotReady, client
from benchtrail.collect.engines.spec import Server
from benchtrail.collect.target import Target

MODEL = "benchtrail:latest"


def create_model(target: Target, server: Server, file: Path, sha256: str, own_folder: Path | None) -> None:
    if own_folder:
        # A link spares a copy of the weights, in what may be a small temporary file system.
        with suppress(OSError):
            (own_folder / "blobs").mkdir(parents=True, exist_ok=True)
            (own_folder / "blobs" / f"sha256-{sha256}").symlink_to(file.absolute())
    request = {
        "model": MODEL,
        "files": {file.name: f"sha256:{sha256}"},
        "parameters": ({"num_ctx": server.context} if server.context else {}) | server.parameters,
        "stream": False,
    } | ({"template": server.template} if server.template else {})
    try:
        with client(target, timeout=server.ready_timeout or 600) as session:
            if session.head(f"/api/blobs/sha256:{sha256}").status_code != 200:
                with file.open("rb") as content:
                    session.post(f"/api/blobs/sha256:{sha256}", content=content)
            response = session.post("/api/create", json=request)
    except httpx.HTTPError as error:
        raise NotReady(f"Ollama did not take {file.name}: {error}.") from error
    if response.is_error:
        raise NotReady(f"Ollama did not take {file.name}: {response.text[:300]}")
