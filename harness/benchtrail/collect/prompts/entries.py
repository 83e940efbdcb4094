"""One entry of a prompt file as a conversation, with a note of all in it that is not played."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from dataclasses import dataclass

from benchtrail.analysis.records.codec import Json
from benchtrail.collect.keys import MAX_TOKENS

_ROLES = {
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "gpt", "chatgpt", "bard", "bing", "model", "bot"), "assistant"),
    **dict.fromkeys(("system", "developer"), "system"),
}
_LENGTH_KEYS = (
    "max_completion_tokens", "max_tokens", "max_output_tokens", "max_new_tokens",
    "output_tokens", "output_length", "output_len",
)  # fmt: skip
_LENGTH = re.compile(r"([1-9]\d{0,8})(?:\.0)?")
# These describe an entry, and ask nothing of a request.
_BOOKKEEPING = re.compile(
    r"(?:.*[_-])?(?:id|idx|index|uuid|hash|source|category|lang|language|tags?|topic|domain|dataset|split)"
    r"|_.*|meta|metadata|comments?|notes?|remarks?|title|description|author|license|weight|score|markdown|method|url"
)
_MOST_KEY_CHARACTERS = 40


@dataclass(frozen=True)
class Turn:
    question: str
    answer: str | None = None


@dataclass(frozen=True)
class Conversation:
    turns: tuple[Turn, ...]
    system: str | None = None
    max_tokens: int | None = None
    """The limit of each reply."""


def is_message(entry: object) -> bool:
    return _take(_fields(entry), "role", "from") is not None


class EntryReader:
    """Each key is taken out as it is read, so that what remains is what no request will carry."""

    def __init__(self) -> None:
        self.not_played: dict[str, set[int]] = defaultdict(set)
        """The positions of the entries that hold each such thing."""
        self._position = 0

    def read(self, entry: object, position: int) -> Conversation:
        """Raises ValueError."""
        self._position = position
        fields = _fields(entry)
        # A line of OpenAI's batch format wraps its request.
        if request := _fields(fields.get("body")):
            del fields["body"]
            self._note_keys(fields)
            fields = request
        messages = _messages(entry, fields)
        system = []
        if written := _take(fields, "system"):
            system.append(self._text(written))
        turns: list[Turn] = []
        for message in messages:
            self._add_message(_fields(message), system, turns)
        max_tokens = _take_length(fields)
        if turns:
            _drop_copies(fields, turns[0].question)
        self._note_keys(fields)
        return Conversation(tuple(turns), "\n\n".join(system) or None, max_tokens)

    def _add_message(self, message: Json, system: list[str], turns: list[Turn]) -> None:
        role = _role(_take(message, "role", "from"))
        text = self._text(_take(message, "content", "value", "text"))
        _drop_copies(message, text)
        self._note_keys(message, " of a message")
        if not text.strip():
            return
        if role == "user":
            turns.append(Turn(text))
        elif role == "system":
            system.append(text)
            if turns:
                self._note("the place of a later system message (it is sent first)")
        elif turns:
            if earlier := turns[-1].answer:
                text = f"{earlier}\n\n{text}"
            turns[-1] = Turn(turns[-1].question, text)
        else:
            self._note("an assistant's message before the user's first")

    def _text(self, content: object) -> str:
        if isinstance(content, list):
            return "\n".join(self._part_text(part) for part in content)
        return _require_text(content)

    def _part_text(self, part: object) -> str:
        if not isinstance(part, dict):
            return _require_text(part)
        fields = _fields(part)
        fields.pop("type", None)
        text = _require_text(fields.pop("text", None))
        self._note_keys(fields, " of a message")
        return text

    def _note_keys(self, remaining: Json, owner: str = "") -> None:
        for key, value in remaining.items():
            if value not in (None, "", [], {}) and not _BOOKKEEPING.fullmatch(key):
                self._note(json.dumps(key[:_MOST_KEY_CHARACTERS]) + owner)

    def _note(self, what: str) -> None:
        self.not_played[what].add(self._position)


def _fields(entry: object) -> Json:
    if not isinstance(entry, dict):
        return {}
    return {key.strip().lower(): value for key, value in entry.items()}


def _take(fields: Json, *names: str) -> object:
    for name in names:
        if fields.get(name) is not None:
            return fields.pop(name)
    return None


def _take_length(fields: Json) -> int | None:
    """A value that is no length remains, as does one that disagrees with the first."""
    lengths = {}
    for key in _LENGTH_KEYS:
        number = key in fields and _LENGTH.fullmatch(str(fields[key]).strip())
        if number and int(number[1]) <= MAX_TOKENS:
            lengths[key] = int(number[1])
    first = next(iter(lengths.values()), None)
    for key, length in lengths.items():
        if length == first:
            del fields[key]
    return first


def _drop_copies(fields: Json, text: str) -> None:
    """Some data sets give a text under two keys."""
    for key in ("prompt", "text", "value"):
        if fields.get(key) == text:
            del fields[key]


def _messages(entry: object, fields: Json) -> list[object]:
    if isinstance(entry, list):
        return entry
    messages = _take(fields, "messages", "conversations", "conversation")
    if isinstance(messages, list):
        return messages
    prompt = entry if isinstance(entry, str) else _take(fields, "prompt", "text")
    if messages is None and prompt:
        return [{"role": "user", "content": prompt}]
    raise ValueError('it has no list of "messages" or "conversations", and no "prompt"')


def _role(written: object) -> str:
    if role := _ROLES.get(str(written).strip().lower()):
        return role
    problem = "has no role" if written is None else f"has the role {str(written)[:40]!r}"
    raise ValueError(f"a message {problem}, and only system, user and assistant can be played")


def _require_text(content: object) -> str:
    if not isinstance(content, str):
        raise ValueError("a message has no text, or holds something besides text")
    return content
