"""Says what is wrong with one reply."""

from __future__ import annotations

import difflib
import json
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
    expected = not golden.expect or any(part.casefold() in answer.casefold() for part in golden.expect)
    right = expected and (not golden.pattern or bool(re.search(golden.pattern, answer)))
    # A right answer may be a bare symbol, or a list that repeats itself. Only a long loop spoils it.
    if degenerate(answer) and not (right and not golden.open_ended and _excusable(answer, reply)):
        return "degenerate_text"
    return "ok" if right else "wrong_answer"


def degenerate(text: str) -> bool:
    """Text without words, with broken characters, or that ends in a loop."""
    text = text.strip()[-2000:]
    letters = sum(character.isalnum() for character in text)
    if (len(text) >= 4 and letters < 0.2 * len(text)) or text.count("\ufffd") > 2:
        return True
    for period in range(1, 25):
        turns = max(5, -(-16 // period))
        if len(text) >= period * turns and text.endswith(text[-period:] * turns):
            return True
    words = text.casefold().split()
    if len(words) >= 12 and len(set(words)) <= len(words) / 4 and len(set(words)) <= 6:
        return True
    return len(text) >= 400 and len(zlib.compress(text.encode(errors="replace"))) < 0.1 * len(text)


def similarity(first: str, second: str) -> float:
    """The share of their words that two answers have in common, in order."""
    ours, theirs = (re.findall(r"\w+", text.casefold()) for text in (first, second))
    return difflib.SequenceMatcher(None, ours, theirs, autojunk=False).ratio()


def _excusable(answer: str, reply: Reply) -> bool:
    return reply.finish == "stop" and len(answer) < 400


def _is_json(answer: str) -> bool:
    def refuse(constant: str) -> None:
        raise ValueError(constant)

    fenced = _FENCE.fullmatch(answer.strip())
    try:
        json.loads(fenced[1] if fenced else answer, parse_constant=refuse)
    except (ValueError, RecursionError):
        return False
    return True
