"""Keeps secrets and personal details out of everything that is stored, since all of it is published.

Every pattern begins with fixed text and never goes back over what it has read, so time is linear.
"""

from __future__ import annotations

import json
import os
import re
import socket
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any
from urllib.parse import quote

HIDDEN = "[redacted]"

# "token" alone would also match max_tokens and token_usage, which a benchmark is full of.
_SECRET_NAME = (
    r"(?:(?i:(?:api|access|secret|private)[-_]?keys?|password|passwd|secret|authorization|cookie"
    r"|(?:hf|hub|auth|access|api|bearer|session|refresh)[-_]?token)|_TOKEN(?<![BE]OS_TOKEN))"
)
_SECRET_KEY = re.compile(rf"{_SECRET_NAME}\Z")
_MACHINE_KEY = re.compile(r"(?i)host(?:_?name)?|(?:gpu_)?serial(?:_number)?")
_NO_VALUE = r"(?!(?:None|null|[Tt]rue|[Ff]alse)\b|\[redacted\]|(?i:bearer|basic) \[redacted\]|\$\{?[A-Z_])"
_QUOTED = r"""\\"[^"\n]*?(?=\\")|"(?:[^"\\\n]|\\.)*+|'[^'\n]*+"""
# What people type for a server that wants no key. Hiding "ollama" would take the engine's name with it.
_PLACEHOLDERS = {"empty", "none", "dummy", "ollama", "vllm", "lm-studio", "not-needed", "llama.cpp"}
_COMMON_HOSTS = {"localhost", "ubuntu", "debian", "fedora", "ollama", "server", "docker", "runner", "nvidia"}
_LOCAL = re.compile(r"localhost|\[?::1?\]?|0\.0\.0\.0|127(?:\.\d{1,3}){3}")
_URL_HOST = re.compile(r"(://)(\[[0-9a-fA-F:]{2,45}\]|[\w.-]+)")
# In JSON or a repr, a path can follow an escaped line break, whose "n" is not part of a word.
_PATH_START = r"(?:(?<![\w.~-])|(?<=\\[nrt]))"
_ISSUED_KEY = r"(?<![\w-])(?:(?:sk|nvapi)-[\w-]{16,}|(?:hf|ghp)_[A-Za-z0-9]{20,}|github_pat_\w{20,})"
_WINDOWS_HOME = r"""(?i)\b[a-z]:[\\/]{1,4}Users[\\/]{1,4}(?:[^\\/"'\n,:]{1,64}(?=[\\/])|[^\\/\s"',]+)"""
_USER = r"""[^/\s"'\\,;:<>|()\[\]]+"""


def _hide_value(match: re.Match[str]) -> str:
    opening = re.match(r"""\\?["']""", match["value"])
    if opening and opening[0] == match["value"]:
        return match[0]
    return f"{match['name']}{opening[0] if opening else ''}{HIDDEN}"


def _hide_list(match: re.Match[str]) -> str:
    return match["name"] + re.sub(r"""(\\?["'])[^"']+?\1""", rf"\1{HIDDEN}\1", match["items"])


def _hide_host(match: re.Match[str]) -> str:
    return match[0] if _LOCAL.fullmatch(match[2]) else f"{match[1]}HOST"


_Rule = tuple[re.Pattern[str], str | Callable[[re.Match[str]], str]]
_ASSIGNED = rf"""{_SECRET_NAME}(?:\\?["'])? {{0,8}}[=:] {{0,8}}"""
# Each group of rules runs only on text that holds one of its words, which is far quicker to look for.
_RULES: tuple[tuple[tuple[str, ...], tuple[_Rule, ...]], ...] = (
    (("@",), ((re.compile(r"""://[^/\s"']+@"""), "://"),)),
    (("bearer",), ((re.compile(r"(?i)\b(bearer +)[\w.~+/=-]{8,}"), rf"\1{HIDDEN}"),)),
    (
        ("key", "passw", "secret", "authorization", "cookie", "token"),
        (
            (re.compile(r"(?i)(authorization\W{1,8}(?:basic|bearer) )[\w.~+/=-]+"), rf"\1{HIDDEN}"),
            (re.compile(rf"""(?P<name>{_ASSIGNED}\[)(?P<items>\\?["'][^\[\]\n]*+)(?=\])"""), _hide_list),
            (
                re.compile(
                    rf"(?P<name>{_ASSIGNED}|--(?:[a-z]{{1,20}}-){{0,3}}{_SECRET_NAME} +(?!-))"
                    rf"""(?P<value>{_QUOTED}|{_NO_VALUE}[^\s"'\\&,\[{{][^\s"'\\&,]*+)"""
                ),
                _hide_value,
            ),
            (re.compile(r"""([?&](?:key|token)=)[^\s"'\\&\[]+"""), rf"\1{HIDDEN}"),
        ),
    ),
    (
        ("sk-", "hf_", "nvapi-", "ghp_", "github_pat_"),
        ((re.compile(_ISSUED_KEY), HIDDEN),),
    ),
    (
        ("gpu-", "mig-"),
        ((re.compile(r"\b(GPU|MIG)-[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"), rf"\1-{HIDDEN}"),),
    ),
    (("connect to host ",), ((re.compile(r"(connect to host )([\w.-]+)"), _hide_host),)),
    (
        ("/home", "users", "/root"),
        (
            (re.compile(_WINDOWS_HOME), "~"),
            (re.compile(rf"{_PATH_START}\\?/(?:(?:home|Users)\\?/{_USER}|root(?![\w.-]))"), "~"),
            (re.compile(rf"(/(?:home|Users)/){_USER}"), rf"\1{HIDDEN}"),
        ),
    ),
)

_registered: set[str] = set()


def register(secret: str) -> None:
    """Hides this text from now on, wherever it turns up: a server may echo a key in its error."""
    if len(secret) >= 4:
        _registered.add(secret)


def text(value: str) -> str:
    return _redactor()(value)


def tree(value: Any, *, hosts: bool = False) -> Any:
    """Redacts every string in JSON-like data, and whatever follows a secret's key or flag.

    With `hosts`, every URL also loses its host, as it must in a file that names the server it measured.
    """
    redact = _redactor()

    def words(item: str) -> str:
        item = redact(item)
        return _URL_HOST.sub(_hide_host, item) if hosts and "://" in item else item

    keys = lru_cache(maxsize=None)(lambda key: (words(key), _is_secret(key), _MACHINE_KEY.fullmatch(key)))

    def entry(key: Any, item: Any) -> tuple[Any, Any]:
        if not isinstance(key, str):
            return key, walk(item)
        shown, secret, machine = keys(key)
        personal = machine and isinstance(item, str) and not _LOCAL.fullmatch(item)
        return shown, HIDDEN if item and item is not True and (secret or personal) else walk(item)

    def walk(item: Any) -> Any:
        if isinstance(item, str):
            return words(item)
        if isinstance(item, dict):
            return dict(entry(key, part) for key, part in item.items())
        if isinstance(item, list | tuple):
            return [
                HIDDEN if isinstance(flag, str) and flag[:1] == "-" and _is_secret(flag) else walk(part)
                for flag, part in zip([None, *item], item, strict=False)
            ]
        return item

    return walk(value)


def url(address: str) -> str:
    """A server's address without credentials or query, and without its host unless that is this machine."""
    scheme, found, rest = address.partition("://")
    authority, slash, path = rest.partition("/")
    server = re.match(r"(\[[^\]]*\]|[^:?#]*)(:\d+)?", authority.rpartition("@")[2])
    # An "@" further on means a password with a slash in it, and then nothing here is what it seems.
    if not found or not scheme.isalnum() or not server or "@" in path.partition("?")[0]:
        return HIDDEN
    host = server[1] if _LOCAL.fullmatch(server[1]) else "HOST"
    in_query = "?" in authority.rpartition("@")[2]
    return f"{scheme}://{host}{server[2] or ''}{'' if in_query else text(re.split('[?#]', slash + path)[0])}"


def _is_secret(name: str) -> bool:
    return bool(_SECRET_KEY.search(name[-40:])) and "=" not in name


def _redactor() -> Callable[[str], str]:
    from_environment = (v for name, v in os.environ.items() if len(v) >= 8 and _is_secret(name))
    # Path.home() raises for a user with no HOME and no passwd entry, as in some containers.
    home = Path(os.path.expanduser("~"))  # noqa: PTH111
    return _for_machine(frozenset({*_registered, *from_environment}), Path.cwd(), home, socket.gethostname())


@lru_cache(maxsize=8)
def _for_machine(secrets: frozenset[str], folder: Path, home: Path, host: str) -> Callable[[str], str]:
    spellings = {
        spelling
        for secret in secrets
        if secret.lower() not in _PLACEHOLDERS
        for spelling in (secret, json.dumps(secret)[1:-1], quote(secret, safe="", errors="replace"))
    }
    # A short secret is hidden only as a word of its own, or it would turn up inside hashes and numbers.
    known = [
        (secret, re.escape(secret) if len(secret) >= 8 else rf"(?<!\w){re.escape(secret)}(?!\w)", HIDDEN)
        for secret in sorted(spellings, key=lambda secret: (-len(secret), secret))
    ]
    for path, short in ((folder, "."), (home, "~")):
        if len(path.parts) > 2:
            known.append((str(path), rf"{_PATH_START}{re.escape(str(path))}(?![\w.-])", short))
    # A short host name such as "gpu" or "llama" is also an ordinary word in a log.
    for name in dict.fromkeys((host, host.partition(".")[0])):
        if len(name) >= 6 and name.lower() not in _COMMON_HOSTS:
            known.append((name, rf"(?<![\w-]){re.escape(name)}(?![\w-])", "[host]"))
    compiled = [(literal, re.compile(pattern), replacement) for literal, pattern, replacement in known]

    def redact(value: str) -> str:
        for literal, pattern, short in compiled:
            if literal in value:
                value = pattern.sub(short, value)
        lowered = value.lower()
        for hints, rules in _RULES:
            if any(hint in lowered for hint in hints):
                for pattern, replacement in rules:
                    value = pattern.sub(replacement, value)
        return value

    return redact
