"""Conversations from a file: ShareGPT, or OpenAI-style messages, as a JSON list or as JSON Lines."""

from __future__ import annotations

import codecs
import hashlib
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

from benchtrail.collect.prompts.entries import Conversation, EntryReader, is_message
from benchtrail.errors import UserError

BUILT_IN = {"multilingual": Path(__file__).with_name("multilingual.jsonl")}
READ_BYTES = 16 * 2**20
"""Of a longer file, the conversations that lie within this much are played. All of it is hashed."""

_FORMATS_HINT = (
    'A conversation is {"messages": [{"role": "user", "content": "…"}]}, '
    '{"conversations": [{"from": "human", "value": "…"}]} or {"prompt": "…"}.'
)
_MOST_NOT_PLAYED = 20
_SEPARATORS = re.compile(r"[\s,\ufeff]*")


@dataclass(frozen=True)
class NotPlayed:
    """Something that conversations of the file hold, and that no request carries."""

    what: str
    first_line: int
    conversations: int


@dataclass(frozen=True)
class PromptFile:
    conversations: tuple[Conversation, ...]
    sha256: str
    skipped: int
    """Conversations in which the user says nothing; the public ShareGPT dumps have some."""
    whole: bool
    name: str
    """For messages."""
    not_played: tuple[NotPlayed, ...]

    @property
    def gives_lengths(self) -> bool:
        return any(conversation.max_tokens for conversation in self.conversations)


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
    text = _decode(data, whole, where)
    reader = EntryReader()
    conversations = _parse(text, reader, whole, where)
    playable = tuple(conversation for conversation in conversations if conversation.turns)
    if not playable:
        raise UserError(
            "this file has no conversation in which the user says something.", _FORMATS_HINT, where
        )
    not_played = []
    for what, positions in islice(reader.not_played.items(), _MOST_NOT_PLAYED):
        not_played.append(NotPlayed(what, _line_at(min(positions), text), len(positions)))
    skipped = len(conversations) - len(playable)
    return PromptFile(playable, digest, skipped, whole, where, tuple(not_played))


def _line_at(position: int, text: str) -> int:
    return text.count("\n", 0, position) + 1


def _decode(data: bytes, whole: bool, where: str) -> str:
    decoder = codecs.getincrementaldecoder(json.detect_encoding(data))()
    try:
        return decoder.decode(data, final=whole)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise UserError("this is not UTF-8 text.", "Save the file as UTF-8.", f"{where}:{line}") from error


def _parse(text: str, reader: EntryReader, whole: bool, where: str) -> list[Conversation]:
    conversations = []
    position = 0
    try:
        for position, entry in _entries(text):
            conversations.append(reader.read(entry, position))
    except json.JSONDecodeError as error:
        # Where only the start of a file was read, its last entry is cut short.
        is_at_end = len(text) - error.pos <= 16 or "Unterminated" in error.msg
        if whole or not conversations or not is_at_end:
            what = f"this is not JSON: {error.msg.removesuffix(' at')} at column {error.colno}."
            raise UserError(what, _FORMATS_HINT, f"{where}:{error.lineno}") from error
    except RecursionError as error:
        raise UserError("this JSON is nested too deeply.", _FORMATS_HINT, where) from error
    except ValueError as error:
        what = f"conversation {len(conversations) + 1}: {error}."
        raise UserError(what, _FORMATS_HINT, f"{where}:{_line_at(position, text)}") from error
    return conversations


def _entries(text: str) -> Iterator[tuple[int, Any]]:
    """The items of a list, or values that follow one another, each with its position."""
    decode = json.JSONDecoder().raw_decode
    position = _skip_separators(text, 0)
    in_list = False
    if text.startswith("[", position):
        first = _skip_separators(text, position + 1)
        # A list of messages is one conversation, not a list of them.
        if text.startswith("]", first) or not is_message(decode(text, first)[0]):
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
