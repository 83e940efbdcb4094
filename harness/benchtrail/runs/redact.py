"""Keeps secrets and personal details out of everything that is stored, since all of it is published."""

from __future__ import annotations

import os
import re
import socket
from pathlib import Path
from typing import Any

HIDDEN = "[redacted]"

# "token" alone would also match max_tokens and token_usage, which a benchmark is full of.
_SECRET_NAME = (
    r"(?:api[-_]?keys?|password|passwd|secret|authorization|cookie|(?:hf|hub|auth|access|api)[-_]token)"
)
_SECRET_KEY = re.compile(rf"(?i)[\w-]*{_SECRET_NAME}|\w*_TOKEN(?-i:(?<=TOKEN))")
_PATTERNS = (
    (re.compile(r"(?<=://)[^/\s@\"']{1,512}@"), ""),
    (re.compile(r"(?i)\b(bearer\s+)[\w.~+/=-]{8,}"), rf"\1{HIDDEN}"),
    (
        re.compile(
            rf"(?i)({_SECRET_NAME}\\?[\"']?\s*[=:]\s*\[?\\?[\"']|{_SECRET_NAME}=|--{_SECRET_NAME} +)[^\s\"'\\&,]+"
        ),
        rf"\1{HIDDEN}",
    ),
    (re.compile(r"\b(?:sk-[\w-]{16,}|hf_[A-Za-z0-9]{20,})"), HIDDEN),
    (re.compile(r"\bGPU-[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"), f"GPU-{HIDDEN}"),
    (re.compile(r"(?<![\w.~-])(?:/home/|/Users/)[^/\s\"'\\,;]+|(?<![\w.~-])/root(?![\w.-])"), "~"),
    (re.compile(r"(?i)\b[a-z]:\\+Users\\+[^\\/\"']+"), "~"),
)

_registered: set[str] = set()


def register(secret: str) -> None:
    """Hides this text from now on, wherever it turns up: a server may echo a key in its error."""
    if len(secret) >= 4:
        _registered.add(secret)


def text(value: str) -> str:
    from_environment = (v for name, v in os.environ.items() if len(v) >= 8 and _SECRET_KEY.fullmatch(name))
    for secret in sorted({*_registered, *from_environment}, key=len, reverse=True):
        value = value.replace(secret, HIDDEN)
    for folder, short in ((Path.cwd(), "."), (Path.home(), "~")):
        if len(folder.parts) > 2:
            value = re.sub(rf"(?<![\w.~-]){re.escape(str(folder))}(?![\w.-])", short, value)
    for pattern, replacement in _PATTERNS:
        value = pattern.sub(replacement, value)
    # A short host name such as "gpu" or "llama" is also an ordinary word in a log.
    if len(host := socket.gethostname()) >= 6 and host != "localhost":
        value = re.sub(rf"(?<![\w-]){re.escape(host)}(?![\w-])", "[host]", value)
    return value


def tree(value: Any) -> Any:
    """Redacts every string in JSON-like data, and whatever follows a secret's key or flag."""
    if isinstance(value, dict):
        return {
            key: HIDDEN if item and _SECRET_KEY.fullmatch(str(key)) else tree(item)
            for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        return [
            HIDDEN if str(flag).startswith("-") and _SECRET_KEY.fullmatch(str(flag)) else tree(item)
            for flag, item in zip(["", *value], value, strict=False)
        ]
    return text(value) if isinstance(value, str) else value


def url(address: str) -> str:
    """A server's address without credentials or query, and without its host unless that is this machine."""
    match = re.fullmatch(r"(\w+://)(?:[^/]*@)?(\[[^\]]*\]|[^/:?#]*)([^?#]*).*", address)
    if not match:
        return HIDDEN
    local = match[2] in ("localhost", "[::1]") or re.fullmatch(r"127[.\d]+", match[2])
    return f"{match[1]}{match[2] if local else 'HOST'}{match[3]}"
