"""Keeps secrets and personal details out of everything that is stored, since all of it is published.

Every pattern begins with fixed text and never goes back over what it has read, so time is linear.
"""

from __future__ import annotations

import json
import os
import re
import socket
from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

HIDDEN = "[redacted]"

_Replacement = str | Callable[[re.Match[str]], str]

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
_SERVER = re.compile(r"(?P<host>\[[^\]]*\]|[^:?#]*)(?P<port>:\d+)?")
# In JSON or a repr, a path can follow an escaped line break, whose "n" is not part of a word.
_PATH_START = r"(?:(?<![\w.~-])|(?<=\\[nrt]))"
_ISSUED_KEY = r"(?<![\w-])(?:(?:sk|nvapi)-[\w-]{16,}|(?:hf|ghp)_[A-Za-z0-9]{20,}|github_pat_\w{20,})"
_WINDOWS_HOME = r"""(?i)\b[a-z]:[\\/]{1,4}Users[\\/]{1,4}(?:[^\\/"'\n,:]{1,64}(?=[\\/])|[^\\/\s"',]+)"""
_DEVICE_ID = r"\b(GPU|MIG)-[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_USER = r"""[^/\s"'\\,;:<>|()\[\]]+"""


def _hide_value(match: re.Match[str]) -> str:
    opening_quote = re.match(r"""\\?["']""", match["value"])
    if not opening_quote:
        return match["name"] + HIDDEN
    if opening_quote[0] == match["value"]:
        return match[0]
    return match["name"] + opening_quote[0] + HIDDEN


def _hide_list(match: re.Match[str]) -> str:
    return match["name"] + re.sub(r"""(\\?["'])[^"']+?\1""", rf"\1{HIDDEN}\1", match["items"])


def _hide_host(match: re.Match[str]) -> str:
    return match[0] if _LOCAL.fullmatch(match[2]) else f"{match[1]}HOST"


class _Rule(NamedTuple):
    hints: tuple[str, ...]
    """The rule runs only on text that holds one of these words, which is far quicker to look for."""
    substitutions: list[tuple[re.Pattern[str], _Replacement]]


def _rule(hints: tuple[str, ...], replacements: dict[str, _Replacement]) -> _Rule:
    return _Rule(hints, [(re.compile(pattern), replacement) for pattern, replacement in replacements.items()])


_ASSIGNED = rf"""{_SECRET_NAME}(?:\\?["'])? {{0,8}}[=:] {{0,8}}"""
_SECRET_LIST = rf"""(?P<name>{_ASSIGNED}\[)(?P<items>\\?["'][^\[\]\n]*+)(?=\])"""
_SECRET_VALUE = (
    rf"(?P<name>{_ASSIGNED}|--(?:[a-z]{{1,20}}-){{0,3}}{_SECRET_NAME} +(?!-))"
    rf"""(?P<value>{_QUOTED}|{_NO_VALUE}[^\s"'\\&,\[{{][^\s"'\\&,]*+)"""
)
_RULES = (
    _rule(("@",), {r"""://[^/\s"']+@""": "://"}),
    _rule(("bearer",), {r"(?i)\b(bearer +)[\w.~+/=-]{8,}": rf"\1{HIDDEN}"}),
    _rule(
        ("key", "passw", "secret", "authorization", "cookie", "token"),
        {
            r"(?i)(authorization\W{1,8}(?:basic|bearer) )[\w.~+/=-]+": rf"\1{HIDDEN}",
            _SECRET_LIST: _hide_list,
            _SECRET_VALUE: _hide_value,
            r"""([?&](?:key|token)=)[^\s"'\\&\[]+""": rf"\1{HIDDEN}",
        },
    ),
    _rule(("sk-", "hf_", "nvapi-", "ghp_", "github_pat_"), {_ISSUED_KEY: HIDDEN}),
    _rule(("gpu-", "mig-"), {_DEVICE_ID: rf"\1-{HIDDEN}"}),
    _rule(("connect to host ",), {r"(connect to host )([\w.-]+)": _hide_host}),
    _rule(
        ("/home", "users", "/root"),
        {
            _WINDOWS_HOME: "~",
            rf"{_PATH_START}\\?/(?:(?:home|Users)\\?/{_USER}|root(?![\w.-]))": "~",
            rf"(/(?:home|Users)/){_USER}": rf"\1{HIDDEN}",
        },
    ),
)


class _Literal(NamedTuple):
    """Text of this machine's that must not be stored: a secret, a folder or its name."""

    text: str
    pattern: re.Pattern[str]
    replacement: str


_registered: set[str] = set()


def register(secret: str) -> None:
    """Hides this text from now on, wherever it turns up: a server may echo a key in its error."""
    if len(secret) >= 4:
        _registered.add(secret)


def text(value: str) -> str:
    return _redact(value, _literals())


def tree(value: Any, *, hosts: bool = False) -> Any:
    """Redacts every string in JSON-like data, and whatever follows a secret's key or flag.

    With `hosts`, every URL also loses its host, as it must in a file that names the server it measured.
    """
    return _TreeRedactor(hosts).walk(value)


def url(address: str) -> str:
    """A server's address without credentials or query, and without its host unless that is this machine."""
    scheme, separator, rest = address.partition("://")
    authority, slash, path = rest.partition("/")
    after_credentials = authority.rpartition("@")[2]
    server = _SERVER.match(after_credentials)
    # An "@" further on means a password with a slash in it, and then nothing here is what it seems.
    if not separator or not scheme.isalnum() or not server or "@" in path.partition("?")[0]:
        return HIDDEN
    host = server["host"] if _LOCAL.fullmatch(server["host"]) else "HOST"
    origin = f"{scheme}://{host}{server['port'] or ''}"
    if "?" in after_credentials:
        return origin
    before_query = re.split("[?#]", slash + path)[0]
    return origin + text(before_query)


class _Key(NamedTuple):
    redacted: str
    names_secret: bool
    names_machine: bool


class _TreeRedactor:
    def __init__(self, hosts: bool) -> None:
        self._hosts = hosts
        self._literals = _literals()
        # The records of a large file repeat a few keys.
        self._keys: dict[str, _Key] = {}

    def walk(self, item: Any) -> Any:
        if isinstance(item, str):
            return self._text(item)
        if isinstance(item, dict):
            return self._dict(item)
        if isinstance(item, list | tuple):
            return self._list(item)
        return item

    def _text(self, value: str) -> str:
        value = _redact(value, self._literals)
        if self._hosts and "://" in value:
            return _URL_HOST.sub(_hide_host, value)
        return value

    def _dict(self, entries: dict[Any, Any]) -> dict[Any, Any]:
        redacted = {}
        for name, item in entries.items():
            if not isinstance(name, str):
                redacted[name] = self.walk(item)
                continue
            if name not in self._keys:
                self._keys[name] = _Key(
                    self._text(name), _is_secret(name), bool(_MACHINE_KEY.fullmatch(name))
                )
            key = self._keys[name]
            is_personal = key.names_machine and isinstance(item, str) and not _LOCAL.fullmatch(item)
            if item and item is not True and (key.names_secret or is_personal):
                redacted[key.redacted] = HIDDEN
            else:
                redacted[key.redacted] = self.walk(item)
        return redacted

    def _list(self, items: Sequence[Any]) -> list[Any]:
        redacted = []
        follows_secret_flag = False
        for item in items:
            redacted.append(HIDDEN if follows_secret_flag else self.walk(item))
            follows_secret_flag = isinstance(item, str) and item.startswith("-") and _is_secret(item)
        return redacted


def _redact(value: str, literals: Sequence[_Literal]) -> str:
    for literal, pattern, shown in literals:
        if literal in value:
            value = pattern.sub(shown, value)
    lowered = value.lower()
    for hints, substitutions in _RULES:
        if any(hint in lowered for hint in hints):
            for pattern, replacement in substitutions:
                value = pattern.sub(replacement, value)
    return value


def _is_secret(name: str) -> bool:
    return bool(_SECRET_KEY.search(name[-40:])) and "=" not in name


def _literals() -> Sequence[_Literal]:
    from_environment = {value for name, value in os.environ.items() if len(value) >= 8 and _is_secret(name)}
    # Path.home() raises for a user with no HOME and no passwd entry, as in some containers.
    home = Path(os.path.expanduser("~"))  # noqa: PTH111
    return _literals_of(frozenset(_registered | from_environment), Path.cwd(), home, socket.gethostname())


@lru_cache(maxsize=8)
def _literals_of(secrets: frozenset[str], folder: Path, home: Path, host: str) -> Sequence[_Literal]:
    literals = []
    for secret in _spellings(secrets):
        pattern = re.escape(secret)
        # A short secret is hidden only as a word of its own, or it would turn up inside hashes and numbers.
        if len(secret) < 8:
            pattern = rf"(?<!\w){pattern}(?!\w)"
        literals.append(_Literal(secret, re.compile(pattern), HIDDEN))
    for path, short in ((folder, "."), (home, "~")):
        if len(path.parts) > 2:
            pattern = rf"{_PATH_START}{re.escape(str(path))}(?![\w.-])"
            literals.append(_Literal(str(path), re.compile(pattern), short))
    # A short host name such as "gpu" or "llama" is also an ordinary word in a log.
    for name in dict.fromkeys((host, host.partition(".")[0])):
        if len(name) >= 6 and name.lower() not in _COMMON_HOSTS:
            pattern = rf"(?<![\w-]){re.escape(name)}(?![\w-])"
            literals.append(_Literal(name, re.compile(pattern), "[host]"))
    return literals


def _spellings(secrets: frozenset[str]) -> list[str]:
    """Each secret as it is, within JSON and within a URL. The longest come first, since one may hold another."""
    spellings = set()
    for secret in secrets:
        if secret.lower() not in _PLACEHOLDERS:
            spellings |= {secret, json.dumps(secret)[1:-1], quote(secret, safe="", errors="replace")}
    return sorted(spellings, key=lambda spelling: (-len(spelling), spelling))
