"""One simulated generation: what is said, when each token leaves, and the faults on the way."""

from __future__ import annotations

import asyncio
import json
import time
from dataclasses import replace
from typing import Any

from benchtrail.mock import replies
from benchtrail.mock.dialects import Chat, Ending
from benchtrail.mock.http import Exchange
from benchtrail.mock.serving import Serving

MAX_TOKENS = 2**17
ERROR = "the simulated engine ran out of memory"

_NOT_OPENAI = ("ignore_eos", "min_tokens", "cache_prompt", "cache_salt")
_HALF_WAY = ("stream-error", "error-field", "bad-frame", "drop", "stall")
_EXAMPLES = {"string": "mock", "integer": 1, "number": 1, "boolean": True, "array": [], "null": None}


async def generate(mock: Serving, kind: type[Chat], exchange: Exchange) -> None:
    try:
        dialect = kind(exchange, mock.model, mock.faults)
        completion = _completion(mock, dialect.body)
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError) as error:
        raise replies.Refusal(400, f"this is not a request for a completion: {error!r}") from error
    mock.requests += 1
    struck = {name for name, every in mock.faults.items() if mock.requests % every == 0}
    if "http-error" in struck:
        raise replies.Refusal(500, ERROR)

    dialect.begin()
    waited = mock.slots.locked()
    async with mock.slots:
        mock.active += 1
        try:
            began = time.monotonic() if waited else exchange.arrived or 0
            cached = mock.cache.serve(replies.prompt_text(dialect.body)) if mock.cache else None
            cached = cached and min(cached, completion.prompt_tokens)
            if not (sent := await _speak(mock, dialect, completion, began, cached or 0, struck)):
                return
        finally:
            mock.active -= 1
    finish = None if "no-finish" in struck else "abort" if "abort" in struck else completion.finish
    counts = (completion.prompt_tokens, cached, len(completion.tokens))
    ending = Ending(finish, *counts, sent[0] - began, sent[-1] - sent[0])
    mock.record.append(_truth(ending, exchange.arrived or 0, sent))
    dialect.finish(ending)
    if dialect.streamed:
        if delay := mock.faults.get("late-usage"):
            await asyncio.sleep(delay / 1000)
        dialect.close(ending)
        if "stay-open" not in mock.faults:
            exchange.send(b"")


def _completion(mock: Serving, body: dict[str, Any]) -> replies.Completion:
    faults = mock.faults
    if "strict" in faults and (unknown := [name for name in _NOT_OPENAI if name in body]):
        raise replies.Refusal(422, f"Unexpected keys in the request: {unknown}")
    asked = int(
        faults.get("ignore-limit") or body.get("max_completion_tokens") or body.get("max_tokens") or 16
    )
    completion = mock.complete(body, limit := min(max(asked, 1), MAX_TOKENS))
    tokens, finish, prompt_tokens = completion.tokens, completion.finish, completion.prompt_tokens
    schema = ((body.get("response_format") or {}).get("json_schema") or {}).get("schema")
    # A reply that stopped by itself is one that the simulated model knows, and it stands.
    if schema is not None and finish == "length":
        tokens = [f" {word}" for word in json.dumps(_example(schema)).split()]
        tokens, finish = tokens[:limit], "length" if len(tokens) > limit else "stop"
    if len(tokens) > faults.get("stop-early", MAX_TOKENS):
        tokens, finish = tokens[: faults["stop-early"]], "stop"
    if "split-bytes" in faults:
        tokens = [f"{token}\u2028€" for token in tokens]
    if letters := faults.get("letter-tokens"):
        prompt_tokens = 20 + len(replies.prompt_text(body)) // letters
    prompt_tokens = min(prompt_tokens, faults.get("truncate", prompt_tokens))
    return replace(completion, tokens=tokens, finish=finish, prompt_tokens=prompt_tokens)


def _example(schema: dict[str, Any]) -> object:
    if "enum" in schema:
        return schema["enum"][0]
    if "properties" in schema:
        return {name: _example(part) for name, part in schema["properties"].items()}
    return schema.get("minimum", _EXAMPLES.get(str(schema.get("type")), {}))


async def _speak(
    mock: Serving, dialect: Chat, completion: replies.Completion, due: float, cached: int, struck: set[str]
) -> list[float] | None:
    """Gives the time at which each chunk left, or None if the reply broke off."""
    timing, faults, tokens = mock.timing, mock.faults, completion.tokens or [""]
    pace = mock.noise.lognormvariate(0, timing.jitter)
    delay = timing.ttft_ms / 1000 + (completion.prompt_tokens - cached) / (
        timing.prefill_rate or float("inf")
    )
    thinking = "reasoning" if "reasoning" in faults else "reasoning-content"
    breaking = next((name for name in _HALF_WAY if name in struck), None)
    sent, held = [], ""
    for index, token in enumerate(tokens):
        # Each token is due a gap after the last was due, so that late wake-ups do not add up.
        due += delay * pace * mock.slowdown * (1 + timing.batch_slowdown * (mock.active - 1))
        await asyncio.sleep(due - time.monotonic())
        if breaking and index == len(tokens) // 2:
            await _break_off(dialect, breaking)
            return None
        delay, held = timing.token_gap_ms / 1000, held + token
        if (index + 1) % faults.get("bundle", 1) == 0 or index + 1 == len(tokens):
            sent.append(time.monotonic())
            dialect.say(thinking.replace("-", "_") if index < faults.get(thinking, 0) else "content", held)
            held = ""
    return sent


async def _break_off(dialect: Chat, fault: str) -> None:
    exchange, error = dialect.exchange, {"message": ERROR, "code": 500}
    if fault == "drop" or not dialect.streamed:
        exchange.writer.close()
        return
    while fault == "stall":
        exchange.send(b":\n\n" if dialect.content_type == Chat.content_type else b"\n")
        await asyncio.sleep(0.05)
    if fault == "error-field":
        exchange.send(b"error: %b\n\n" % json.dumps(error).encode())
    else:
        dialect.send(
            json.dumps({"error": error}).encode() if fault == "stream-error" else b'{"choices": [{"del'
        )
    dialect.send(b"[DONE]")
    exchange.send(b"")


def _truth(ending: Ending, arrived: float, sent: list[float]) -> dict[str, Any]:
    return {
        "ttft_ms": (sent[0] - arrived) * 1000,
        "e2e_ms": (sent[-1] - arrived) * 1000,
        "prompt_tokens": ending.prompt_tokens,
        "completion_tokens": ending.output_tokens,
        **({} if ending.cached_tokens is None else {"cached_tokens": ending.cached_tokens}),
    }
