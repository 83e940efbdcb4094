"""Reaching a server: its address, its credentials, and plain requests that are not timed."""

from __future__ import annotations

import base64
import json
import re
import ssl
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import httpx

from benchtrail.collect.engines.spec import VARIABLE, Server, from_environment
from benchtrail.collect.target import Target
from benchtrail.errors import CheckFailed, UserError
from benchtrail.runs import redact

MAX_BYTES = 16 * 2**20
_SECRET_NAME = re.compile(r"(?i)(key|token|secret|cookie|password|auth|authorization|credentials?)$")


class NotReady(CheckFailed):
    """The server cannot be measured."""


@dataclass(frozen=True)
class Answer:
    status: int
    data: dict[str, Any]
    """Empty unless the server answered 200 with a JSON object."""
    simulated: bool


def target_at(url: str, server: Server) -> Target:
    """What is known before the server has been asked anything. Its secrets are registered from here on."""
    parts = urlsplit(url)
    headers = {name: from_environment(value).strip() for name, value in server.headers.items()}
    if server.api_key_env:
        headers["Authorization"] = f"Bearer {from_environment(f'${{{server.api_key_env}}}').strip()}"
    elif parts.username:
        login = f"{unquote(parts.username)}:{unquote(parts.password or '')}"
        headers["Authorization"] = f"Basic {base64.b64encode(login.encode()).decode()}"
    redact.register(unquote(parts.password or ""))
    for name, value in headers.items():
        if _SECRET_NAME.search(name) or VARIABLE.search(server.headers.get(name, "")):
            redact.register(value.rpartition(" ")[2])
        if not re.fullmatch(r"[ -~]*", value):
            raise UserError(f"The header {name} holds a character that HTTP does not allow.", "Use ASCII.")
    words = [part for word in [*server.command, *server.args] for part in word.split("=", 1)]
    flags = [pair for pair in pairwise(words) if re.search(r"(?i)api.key$|hf.token$", pair[0])]
    for name, value in [*server.env.items(), *flags]:
        if _SECRET_NAME.search(name):
            redact.register(from_environment(value))
    path = re.sub(r"(/v1)?(/(chat/)?completions|/models)?$", "", parts.path.rstrip("/"))
    ca = server.ca and str(Path(server.ca).expanduser().absolute())
    _trust(ca)
    target = Target(
        f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{path}",
        server.model or "",
        server.engine or "openai",
        headers=headers,
        body=dict(server.body),
        ca=ca,
        use_proxy=server.use_proxy,
    )
    # A bare name such as "vllm" is also an ordinary word in a log.
    if not target.local and "." in (parts.hostname or ""):
        redact.register(parts.hostname or "")
    return target


def client(target: Target, timeout: float = 10) -> httpx.Client:
    return httpx.Client(
        base_url=target.url,
        headers=target.headers,
        verify=_trust(target.ca),
        trust_env=target.use_proxy,
        timeout=timeout,
    )


def fetch(target: Target, path: str, body: object = None) -> Answer:
    """Raises NotReady where nothing answers."""
    content = b""
    try:
        with (
            client(target) as session,
            session.stream("POST" if body else "GET", path, json=body) as response,
        ):
            for chunk in response.iter_bytes():
                if len(content := content + chunk) > MAX_BYTES:
                    break
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        remedy = (
            "Pass its certificate with --ca." if "CERTIFICATE" in str(error) else "Is the server running?"
        )
        raise NotReady(
            f"Nothing answers at {target.url}: {error or type(error).__name__}.", remedy
        ) from error
    try:
        data = json.loads(content, parse_constant=str) if response.status_code == 200 else {}
    except (ValueError, RecursionError):
        data = {}
    simulated = response.headers.get("server") == "benchtrail-mock"
    return Answer(response.status_code, data if isinstance(data, dict) else {}, simulated)


def describe(target: Target, path: str, body: object = None) -> dict[str, Any]:
    """What an optional route tells, or nothing."""
    try:
        return fetch(target, path, body).data
    except NotReady:
        return {}


@cache
def _trust(ca: str | None) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=ca) if ca else httpx.create_ssl_context()
    except OSError as error:
        raise UserError(
            f"no certificate can be read: {error.strerror}.", "Give a PEM file.", ca or ""
        ) from error
