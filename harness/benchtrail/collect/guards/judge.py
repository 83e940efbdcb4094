"""Says what is wrong with one reply."""

from __future__ import annotations

import difflib
import json
import math
import re
import zlib
from typing import Literal

from benchtrail.collect.apis.reply import Reply
from benchtrail.collect.guards.spec import Golden

Outcome = Literal[
    "ok",
    "wrong_answer",
    "empty_reply",
    "degenerate_text",
    "reasoning_budget",
    "prompt_truncated",
    "invalid_json",
    "guard_error",
]

_JUDGED_CHARACTERS = 2000
_LONG_TEXT_CHARACTERS = 400
_LONGEST_LOOP_CHARACTERS = 24
_LEAST_LOOP_REPEATS = 5
_LEAST_LOOPED_CHARACTERS = 16
_THINKING = re.compile(r"\s*<think>(.*?)(?:</think>|\Z)", re.DOTALL)
_FENCE = re.compile(r"```(?:json)?(.*)```", re.DOTALL)


def split_reasoning(reply: Reply) -> tuple[str, str]:
    """The reasoning and the answer. An engine without a reasoning parser sends both as content."""
    if inline := _THINKING.match(reply.content):
        return reply.reasoning + inline[1].strip(), reply.content[inline.end() :]
    return reply.reasoning, reply.content


def judge(golden: Golden, reply: Reply) -> Outcome:
    reasoning, answer = split_reasoning(reply)
    # The client counts a stream without tokens as an error, though the server said that all was well.
    ended_well = reply.finish in ("stop", "length") and not (reply.content or reply.reasoning)
    if reply.error and not ended_well:
        return "guard_error"
    if not answer.strip():
        if reasoning and degenerate(reasoning):
            return "degenerate_text"
        if reasoning and reply.finish == "length":
            return "reasoning_budget"
        return "empty_reply"
    if golden.valid_json and not _is_json(answer):
        return "invalid_json"
    is_right = _is_right(golden, answer)
    # A right answer may be a bare symbol, or a list that repeats itself. Only a long loop spoils it.
    is_short = reply.finish == "stop" and len(answer) < _LONG_TEXT_CHARACTERS
    is_excused = is_right and is_short and not golden.open_ended
    if degenerate(answer) and not is_excused:
        return "degenerate_text"
    return "ok" if is_right else "wrong_answer"


def degenerate(text: str) -> bool:
    """Text without words, with broken characters, or that ends in a loop."""
    text = text.strip()[-_JUDGED_CHARACTERS:]
    letters = sum(character.isalnum() for character in text)
    has_no_words = len(text) >= 4 and letters < 0.2 * len(text)
    has_broken_characters = text.count("\ufffd") > 2
    return has_no_words or has_broken_characters or _ends_in_a_loop(text) or _is_repetitive(text)


def _ends_in_a_loop(text: str) -> bool:
    for period in range(1, _LONGEST_LOOP_CHARACTERS + 1):
        repeats = max(_LEAST_LOOP_REPEATS, math.ceil(_LEAST_LOOPED_CHARACTERS / period))
        if len(text) >= period * repeats and text.endswith(text[-period:] * repeats):
            return True
    return False


def _is_repetitive(text: str) -> bool:
    words = text.casefold().split()
    if len(words) >= 12 and len(set(words)) <= min(len(words) / 4, 6):
        return True
    if len(text) < _LONG_TEXT_CHARACTERS:
        return False
    return len(zlib.compress(text.encode(errors="replace"))) < 0.1 * len(text)


def similarity(first: str, second: str) -> float:
    """The share of their words that two answers have in common, in order."""
    first_words = re.findall(r"\w+", first.casefold())
    second_words = re.findall(r"\w+", second.casefold())
    return difflib.SequenceMatcher(None, first_words, second_words, autojunk=False).ratio()


def _is_right(golden: Golden, answer: str) -> bool:
    if golden.expect and not any(part.casefold() in answer.casefold() for part in golden.expect):
        return False
    return not golden.pattern or bool(re.search(golden.pattern, answer))


def _is_json(answer: str) -> bool:
    def refuse(constant: str) -> None:
        raise ValueError(constant)

    if fenced := _FENCE.fullmatch(answer.strip()):
        answer = fenced[1]
    try:
        json.loads(answer, parse_constant=refuse)
    except (ValueError, RecursionError):
        return False
    return True
