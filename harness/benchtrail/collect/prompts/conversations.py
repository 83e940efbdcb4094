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

_FORMATS_HINT = (
    'A conversation is {"messages": [{"role": "user", "content": "…"}]}, '
    '{"conversations": [{"from": "human", "value": "…"}]} or {"prompt": "…"}.'
)
_ROLES = {
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "gpt", "chatgpt", "bard", "bing", "model", "bot"), "assistant"),
    **dict.fromkeys(("system", "developer"), "system"),
}
_SEPARATORS = re.compile(r"[\s,\ufeff]*")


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
    where = _shown(path)
    whole = size <= READ_BYTES
    with path.open("rb") as file:
        data = file.read(READ_BYTES)
        file.seek(0)
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    conversations = _parse(_decode(data, whole, where), whole, where)
    playable = tuple(conversation for conversation in conversations if conversation.turns)
    if not playable:
        raise UserError(
            "this file has no conversation in which the user says something.", _FORMATS_HINT, where
        )
    return PromptFile(playable, digest, skipped=len(conversations) - len(playable), whole=whole)


def _decode(data: bytes, whole: bool, where: str) -> str:
    decoder = codecs.getincrementaldecoder(json.detect_encoding(data))()
    try:
        return decoder.decode(data, final=whole)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise UserError("this is not UTF-8 text.", "Save the file as UTF-8.", f"{where}:{line}") from error


def _parse(text: str, whole: bool, where: str) -> list[Conversation]:
    conversations = []
    position = 0
    try:
        for position, entry in _entries(text):  # noqa: B007 - an error names the entry's line
            conversations.append(_conversation(entry))
    except json.JSONDecodeError as error:
        # Where only the start of a file was read, its last entry is cut short.
        is_at_end = len(text) - error.pos <= 16 or "Unterminated" in error.msg
        if whole or not conversations or not is_at_end:
            what = f"this is not JSON: {error.msg.removesuffix(' at')} at column {error.colno}."
            raise UserError(what, _FORMATS_HINT, f"{where}:{error.lineno}") from error
    except RecursionError as error:
        raise UserError("this JSON is nested too deeply.", _FORMATS_HINT, where) from error
    except ValueError as error:
        line = text.count("\n", 0, position) + 1
        what = f"conversation {len(conversations) + 1}: {error}."
        raise UserError(what, _FORMATS_HINT, f"{where}:{line}") from error
    return conversations


def _entries(text: str) -> Iterator[tuple[int, Any]]:
    """The items of a list, or values that follow one another, each with its position."""
    decode = json.JSONDecoder().raw_decode
    position = _skip_separators(text, 0)
    in_list = False
    if text.startswith("[", position):
        first = _skip_separators(text, position + 1)
        # A list of messages is one conversation, not a list of them.
        if text.startswith("]", first) or not _is_message(decode(text, first)[0]):
            in_list = True
            position = first
    while in_list or position < len(text):
        if in_list and text.startswith("]", position):
            in_list = False
            end = position + 1
        else:
            entry, end = decode(text, position)
            yield position, entry
        position = _skip_separators(text, end)


def _skip_separators(text: str, position: int) -> int:
    separators = _SEPARATORS.match(text, position)
    assert separators
    return separators.end()


def _fields(entry: object) -> dict[str, Any]:
    if not isinstance(entry, dict):
        return {}
    return {key.strip().lower(): value for key, value in entry.items()}


def _first(fields: dict[str, Any], *names: str) -> Any:
    for name in names:
        if fields.get(name) is not None:
            return fields[name]
    return None


def _is_message(entry: object) -> bool:
    return _first(_fields(entry), "role", "from") is not None


def _conversation(entry: object) -> Conversation:
    fields = _fields(entry)
    # A line of OpenAI's batch format wraps its request.
    fields = _fields(fields.get("body")) or fields
    messages = _messages(entry, fields)
    system = []
    if fields.get("system"):
        system.append(_text(fields["system"]))
    turns: list[Turn] = []
    for message in map(_fields, messages):
        role = _role(message)
        text = _text(_first(message, "content", "value", "text"))
        if not text.strip():
            continue
        if role == "system":
            system.append(text)
        elif role == "user":
            turns.append(Turn(text))
        elif turns:
            if earlier := turns[-1].answer:
                text = f"{earlier}\n\n{text}"
            turns[-1] = Turn(turns[-1].question, text)
    return Conversation(tuple(turns), "\n\n".join(system) or None)


def _messages(entry: object, fields: dict[str, Any]) -> list[Any]:
    if isinstance(entry, list):
        return entry
    messages = _first(fields, "messages", "conversations", "conversation")
    if isinstance(messages, list):
        return messages
    prompt = entry if isinstance(entry, str) else _first(fields, "prompt", "text")
    if messages is None and prompt:
        return [{"role": "user", "content": prompt}]
    raise ValueError('it has no list of "messages" or "conversations", and no "prompt"')


def _role(message: dict[str, Any]) -> str:
    written = _first(message, "role", "from")
    if role := _ROLES.get(str(written).strip().lower()):
        return role
    problem = "has no role" if written is None else f"has the role {str(written)[:40]!r}"
    raise ValueError(f"a message {problem}, and only system, user and assistant can be played")


def _text(content: object) -> str:
    if isinstance(content, list):
        return "\n".join(_part_text(part) for part in content)
    return _require_text(content)


def _part_text(part: object) -> str:
    if isinstance(part, dict):
        part = _fields(part).get("text")
    return _require_text(part)


def _require_text(content: object) -> str:
    if not isinstance(content, str):
        raise ValueError("a message has no text, or holds something besides text")
    return content
