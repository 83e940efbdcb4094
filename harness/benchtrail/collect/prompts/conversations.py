"""Conversations from a file: ShareGPT, or OpenAI-style messages, as a JSON list or as JSON Lines."""

from __future__ import annotations

import codecs
import hashlib
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from benchtrail.errors import UserError

BUILT_IN = {"multilingual": Path(__file__).with_name("multilingual.jsonl")}
READ_BYTES = 16 * 2**20
"""Of a longer file, the conversations that lie within this much are played. All of it is hashed."""

_SHAPES = (
    'A conversation is {"messages": [{"role": "user", "content": "…"}]}, '
    '{"conversations": [{"from": "human", "value": "…"}]} or {"prompt": "…"}.'
)
_ROLES = {
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "gpt", "chatgpt", "bard", "bing", "model", "bot"), "assistant"),
    **dict.fromkeys(("system", "developer"), "system"),
}
_BETWEEN = re.compile(r"[\s,\ufeff]*")


@dataclass(frozen=True)
class Turn:
    question: str
    answer: str | None = None


@dataclass(frozen=True)
class Conversation:
    turns: tuple[Turn, ...]
    system: str | None = None


@dataclass(frozen=True)
class PromptFile:
    conversations: tuple[Conversation, ...]
    sha256: str
    skipped: int
    """Conversations in which the user says nothing; the public ShareGPT dumps have some."""
    whole: bool


def load(name: str) -> PromptFile:
    path = BUILT_IN.get(name, Path(name))
    try:
        stat = path.stat()
        if not path.is_file():
            raise UserError("this is not a file.", "Name a ShareGPT or JSON Lines file.", _shown(path))
        return _load(path, stat.st_size, stat.st_mtime_ns)
    except OSError as error:
        remedy = 'Name a ShareGPT or JSON Lines file, or "multilingual" for the built-in set.'
        raise UserError(f"the prompts cannot be read: {error.strerror}.", remedy, _shown(path)) from error


def _shown(path: Path) -> str:
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


@lru_cache(maxsize=4)
def _load(path: Path, size: int, _modified: int) -> PromptFile:
    where, whole = _shown(path), size <= READ_BYTES
    with path.open("rb") as file:
        data = file.read(READ_BYTES)
        file.seek(0)
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    try:
        text = codecs.getincrementaldecoder(json.detect_encoding(data))().decode(data, final=whole)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise UserError("this is not UTF-8 text.", "Save the file as UTF-8.", f"{where}:{line}") from error
    found, position = [], 0
    try:
        for position, entry in _entries(text):  # noqa: B007 - an error names the entry's line
            found.append(_conversation(entry))
    except json.JSONDecodeError as error:
        # Where only the start of a file was read, its last entry is cut short.
        if whole or not found or (len(text) - error.pos > 16 and "Unterminated" not in error.msg):
            what = f"this is not JSON: {error.msg.removesuffix(' at')} at column {error.colno}."
            raise UserError(what, _SHAPES, f"{where}:{error.lineno}") from error
    except RecursionError as error:
        raise UserError("this JSON is nested too deeply.", _SHAPES, where) from error
    except ValueError as error:
        line = text.count("\n", 0, position) + 1
        raise UserError(f"conversation {len(found) + 1}: {error}.", _SHAPES, f"{where}:{line}") from error
    if not (playable := tuple(each for each in found if each.turns)):
        raise UserError("this file has no conversation in which the user says something.", _SHAPES, where)
    return PromptFile(playable, digest, len(found) - len(playable), whole)


def _entries(text: str) -> Iterator[tuple[int, Any]]:
    """The items of a list, or values that follow one another, each with its position."""
    decode = json.JSONDecoder().raw_decode

    def skip(position: int) -> int:
        return match.end() if (match := _BETWEEN.match(text, position)) else position

    position = skip(0)
    listed = text.startswith("[", position)
    if listed and not text.startswith("]", first := skip(position + 1)):
        # A list of messages is one conversation, not a list of them.
        listed = not _is_message(decode(text, first)[0])
    position = skip(position + listed)
    while listed or position < len(text):
        if listed and text.startswith("]", position):
            listed, position = False, skip(position + 1)
            continue
        entry, end = decode(text, position)
        yield position, entry
        position = skip(end)


def _fields(entry: object) -> dict[str, Any]:
    return {key.strip().lower(): value for key, value in entry.items()} if isinstance(entry, dict) else {}


def _first(fields: dict[str, Any], *names: str) -> Any:
    return next((fields[name] for name in names if fields.get(name) is not None), None)


def _is_message(entry: object) -> bool:
    return _first(_fields(entry), "role", "from") is not None


def _conversation(entry: object) -> Conversation:
    fields = _fields(entry)
    # A line of OpenAI's batch format wraps its request.
    fields = _fields(fields.get("body")) or fields
    messages = (
        entry if isinstance(entry, list) else _first(fields, "messages", "conversations", "conversation")
    )
    if messages is None and (prompt := entry if isinstance(entry, str) else _first(fields, "prompt", "text")):
        messages = [{"role": "user", "content": prompt}]
    if not isinstance(messages, list):
        raise ValueError('it has no list of "messages" or "conversations", and no "prompt"')
    system = [_text(fields["system"])] if fields.get("system") else []
    turns: list[Turn] = []
    for message in map(_fields, messages):
        written = _first(message, "role", "from")
        if (role := _ROLES.get(str(written).strip().lower())) is None:
            said = "has no role" if written is None else f"has the role {str(written)[:40]!r}"
            raise ValueError(f"a message {said}, and only system, user and assistant can be played")
        if not (text := _text(_first(message, "content", "value", "text"))).strip():
            continue
        if role == "system":
            system.append(text)
        elif role == "user":
            turns.append(Turn(text))
        elif turns:
            earlier = turns[-1].answer
            turns[-1] = Turn(turns[-1].question, f"{earlier}\n\n{text}" if earlier else text)
    return Conversation(tuple(turns), "\n\n".join(system) or None)


def _text(content: object) -> str:
    if isinstance(content, list):
        parts = [part if isinstance(part, str) else _fields(part).get("text") for part in content]
        if all(isinstance(part, str) for part in parts):
            return "\n".join(map(str, parts))
    if not isinstance(content, str):
        raise ValueError("a message has no text, or holds something besides text")
    return content
