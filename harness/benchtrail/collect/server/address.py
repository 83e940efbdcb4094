"""A server's address and credentials, from the keys of its profile."""

from __future__ import annotations

import base64
import re
from itertools import pairwise
from pathlib import Path
from urllib.parse import unquote, urlsplit

from benchtrail.collect.endpoint import tls_context
from benchtrail.collect.engines import registry
from benchtrail.collect.server.spec import VARIABLE, ServerSpec, from_environment
from benchtrail.collect.target import Target
from benchtrail.errors import UserError
from benchtrail.runs import redact

_SECRET_NAME = re.compile(r"(?i)(key|token|secret|cookie|password|auth|authorization|credentials?)$")


def target_at(url: str, server: ServerSpec) -> Target:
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
    tls_context(ca)
    target = Target(
        f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{path}",
        server.model or "",
        registry.named(server.engine),
        headers=headers,
        body=dict(server.body),
        ca=ca,
        use_proxy=server.use_proxy,
    )
    # A bare name such as "vllm" is also an ordinary word in a log.
    if not target.local and "." in (parts.hostname or ""):
        redact.register(parts.hostname or "")
    return target
