"""A simulated model with a context limit, and with the faults that guards are there to catch."""

from __future__ import annotations

import re
import time
from collections.abc import Collection
from dataclasses import replace
from typing import Any

from benchtrail.mock import replies
from benchtrail.mock.replies import Completion, Refusal

FAULTS = {
    "garbage": "every reply is commas",
    "empty": "every reply is empty",
    "wrong": "it answers fluently, and never correctly",
    "long-garbage": "a prompt of more than half the context gets commas",
    "long-forgetful": "a prompt of more than half the context loses its key",
    "stays-corrupt": "once a prompt has filled half the context, every reply is commas",
    "forgetful": "it recalls no key at any length, as a weak model may not",
    "truncates": "it keeps only the last half context of a prompt, and answers 200",
    "bad-json": "its JSON lacks the last brace",
}
DEFAULT_CONTEXT = 2048


class FaultyModel:
    """`cuts` makes it drop the front of a prompt that does not fit, as Ollama does, where others refuse it."""

    def __init__(self, context: int, faults: Collection[str], *, cuts: bool, warm_after: float = 0) -> None:
        self._context = context
        self._faults = faults
        self._kept = context // 2 if "truncates" in faults else context if cuts else None
        self._warm_at = time.monotonic() + warm_after
        self._corrupt = "garbage" in faults

    def complete(self, body: dict[str, Any], max_tokens: int) -> Completion:
        if time.monotonic() < self._warm_at:
            raise Refusal(503, "the engine is still capturing CUDA graphs")
        prompt, has = replies.prompt_text(body), self._faults
        length = len(prompt.split())
        if self._kept and length > self._kept:
            prompt, length = " ".join(prompt.split()[-self._kept :]), self._kept
        elif not self._kept and length + max_tokens > self._context:
            raise Refusal(
                400, f"{length + max_tokens} tokens exceed the maximum context length of {self._context}"
            )
        long = length > self._context // 2
        self._corrupt |= long and "stays-corrupt" in has
        if self._corrupt or (long and "long-garbage" in has):
            return Completion(length, [","] * max_tokens)
        if "empty" in has:
            return Completion(length, [], "stop")
        if "forgetful" in has or (long and "long-forgetful" in has):
            prompt = re.sub(r"secret code is \w+", "", prompt)
        if "wrong" in has:
            prompt += " Anyway."
        completion = replace(replies.complete({"prompt": prompt}, max_tokens), prompt_tokens=length)
        if "bad-json" in has:
            return replace(completion, tokens=[token.replace("}", "") for token in completion.tokens])
        return completion
