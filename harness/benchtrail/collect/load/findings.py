"""What a run's requests say about its validity. It counts as they come, so a soak takes no more memory."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from typing import Any

from benchtrail.collect.load.shard import Record
from benchtrail.collect.prompts.synthetic import Scale
from benchtrail.collect.target import Target
from benchtrail.collect.wire.protocol import IGNORE_EOS_ENGINES
from benchtrail.runs.writer import RunWriter

_CHANCE_TOKENS = 8
"""Two prompts may begin with a word or two in common."""

_MESSAGES = {
    "prompt_truncated": (
        "The server cut {which} prompts and answered all the same: it counted {prompt_tokens} tokens of at "
        "least {least_tokens}. Give it a longer context, or send shorter prompts."
    ),
    "prompt_length": (
        "{which} prompts are not as long as asked: the server counted {prompt_tokens} tokens where "
        "{asked_prompt_tokens} were asked for. The length includes the chat template, and cannot be below it."
    ),
    "prefix_cache_hit": (
        "The server had {which} prompts in its cache, which was not planned: {cached_tokens} of "
        "{prompt_tokens} tokens in one. Their TTFT is too low. Leave out the seed, or restart the server."
    ),
    "prefix_cache_miss": (
        "The shared prefix of {which} requests was not in the server's cache: {cached_tokens} of "
        "{shared_tokens} tokens in one. Its prefix cache is off, too small, or kept for each slot."
    ),
    "output_length": (
        "{which} replies are not as long as asked: {output_tokens} tokens where {asked_output_tokens} were "
        "asked for. {advice}"
    ),
    "no_answer": (
        "{which} replies were reasoning from start to end. Their timing stands, but they have no time to "
        "answer. Allow more output tokens, or turn thinking off."
    ),
    "estimated_tokens": (
        "The server did not count the tokens of {which} replies, so chunks were counted. A chunk can hold "
        "several tokens, which makes rates too low."
    ),
    "token_count": (
        "The server's count cannot be right for {which} replies: {output_tokens} tokens in {chunks} chunks. "
        "Rates rest on that count."
    ),
    "resent": (
        "The server closed the connection as {which} requests were sent, and they were sent again. Their "
        "times count from the second sending; later requests each got a new connection."
    ),
}


class Tally:
    def __init__(self, target: Target, settings: Mapping[str, Any], scale: Scale) -> None:
        self._target, self._settings, self._scale = target, settings, scale
        self.done = self.measured = self.failed = self.tokens = self.waited = 0
        self._errors: Counter[str] = Counter()
        self._warmup_error: str | None = None
        self._seen: Counter[str] = Counter()
        self._examples: dict[str, Record] = {}
        self._previous: Record | None = None
        self._apart = self._together = 0

    def add(self, record: Record) -> None:
        self.done += record["phase"] != "cancelled"
        if record["phase"] == "warmup":
            self._warmup_error = self._warmup_error or record["error"]
        if record["phase"] != "load":
            return
        self.measured += 1
        self.waited += record["end"] - record["sent"]
        if (error := record["error"]) is not None:
            self.failed += 1
            if error in self._errors or len(self._errors) < 100:
                self._errors[error] += 1
            return
        self.tokens += record["output_tokens"] or 0
        for code, present in self._symptoms(record).items():
            if present:
                self._seen[code] += 1
                self._examples.setdefault(code, {**record, "chunks": len(record["times"])})
        if len(record["times"]) > 1:
            if before := self._previous:
                together = record["first"] < before["last"] and before["first"] < record["last"]
                self._together, self._apart = self._together + together, self._apart + (not together)
            self._previous = record

    def _symptoms(self, record: Record) -> dict[str, object]:
        # A server whose count does not follow the prompt cannot be caught cutting it.
        counted = record["prompt_tokens"] if self._scale.counted else None
        cached, shared = record["cached_tokens"], record.get("shared_tokens", 0)
        asked, least = record.get("asked_prompt_tokens"), record["least_tokens"]
        output, wanted = record["output_tokens"], record["asked_output_tokens"]
        exact = output is not None and not record["estimated"]
        first_turn = record.get("turn", 1) == 1
        # Where words are cut into pieces, the count of a synthetic prompt is only known roughly.
        margin = _CHANCE_TOKENS + least * (0.01 if self._scale.per_word == 1 else 0.1)
        cut = counted and (counted < least - margin or counted == self._target.context)
        planned = shared * 1.05 + self._scale.overhead + _CHANCE_TOKENS
        return {
            "prompt_truncated": cut,
            "prompt_length": counted and asked and not cut and abs(counted - asked) > max(2, 0.05 * asked),
            "prefix_cache_hit": first_turn and (cached or 0) > planned,
            "prefix_cache_miss": first_turn and cached is not None and shared > 64 and cached < shared / 2,
            # Some engines count the end-of-text token, and some do not.
            "output_length": output
            and (output > wanted + 1 or (exact and self._settings["fixed_length"] and output < wanted - 1)),
            "no_answer": record["first"] is not None and record["first_answer"] is None,
            "estimated_tokens": record["estimated"],
            "token_count": exact and output + 1 < len(record["times"]),
            "resent": record.get("resent"),
        }

    def report(self, run: RunWriter) -> None:
        self._report_errors(run)
        for code, count in self._seen.items():
            example, good = self._examples[code], self.measured - self.failed
            which = f"{count} of {good}"
            message = _MESSAGES[code].format(which=which, advice=self._length_advice(example), **example)
            (run.fail if code == "prompt_truncated" else run.note)(code, message)
        if "prompt_tokens" in self._settings and not self._scale.counted and self.measured > self.failed:
            run.note(
                "prompt_length", "The server gave no count to size prompts by, so a word stood for a token."
            )

    def report_slots(self, run: RunWriter, in_flight: int) -> None:
        slots = self._target.slots
        queued = "so the others waited in its queue, and their TTFT measures that queue."
        if slots and in_flight > slots:
            served = "one request" if slots == 1 else f"{slots} requests"
            code = "one_slot" if slots == 1 else "slots_exceeded"
            run.note(code, f"The server takes {served} at a time and had up to {in_flight}, {queued}")
        elif (
            not slots
            and in_flight > 1
            and "rate" not in self._settings
            and self._apart > 4
            and not self._together
        ):
            run.note(
                "one_slot",
                f"No two replies ever overlapped: the server seems to take one at a time, {queued}",
            )

    def _report_errors(self, run: RunWriter) -> None:
        if self.failed:
            commonest, count = self._errors.most_common(1)[0]
            share, allowed = self.failed / self.measured, self._settings["max_error_rate"]
            message = (
                f"{self.failed} of {self.measured} requests failed ({100 * share:.3g} %, with "
                f"{100 * allowed:g} % allowed). {'Each' if count == self.failed else count} of them: {commonest}"
            )
            (run.fail if share > allowed or self.failed == self.measured else run.note)("errors", message)
        elif self._warmup_error:
            run.note("warmup_errors", f"A warm-up request failed: {self._warmup_error}")

    def _length_advice(self, example: Record) -> str:
        if (example["output_tokens"] or 0) > example["asked_output_tokens"]:
            return "The server ignores the limit."
        if example["finish"] == "length":
            return "The context was full: give the server a longer one."
        if self._target.engine in IGNORE_EOS_ENGINES and self._settings["api"] != "ollama":
            return "The server ignores ignore_eos."
        return "This engine is not known to take ignore_eos, so the model stops when it likes."
