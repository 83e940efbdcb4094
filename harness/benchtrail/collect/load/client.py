"""Streams one chat completion and times it."""

from __future__ import annotations

import asyncio
import json
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import httpx

from benchtrail.collect.target import Target

Message = dict[str, Any]


@dataclass
class Reply:
    content: str = ""
    reasoning: str = ""
    finish: str | None = None
    error: str | None = None
    """The server's own words, where it gave some."""
    status: int | None = None
    prompt_tokens: int | None = None
    cached_tokens: int | None = None
    output_tokens: int | None = None
    sent: int = 0
    first_answer: int | None = None
    times: list[int] = field(default_factory=list)


def ask(
    target: Target,
    messages: list[Message],
    max_tokens: int,
    body: dict[str, Any] | None = None,
    timeout: float = 600,
) -> Reply:
    """One untimed request at temperature 0, for readiness checks and guards. It never raises."""

    async def once() -> Reply:
        async with connect(target, timeout) as client:
            fields = {"messages": messages, "max_tokens": max_tokens, **(body or {})}
            return await stream(client, target, fields, lambda: time.monotonic_ns() // 1000)

    return asyncio.run(once())


def connect(target: Target, timeout: float = 600) -> httpx.AsyncClient:
    limits = httpx.Limits(max_connections=None, max_keepalive_connections=0)
    return httpx.AsyncClient(
        base_url=target.url,
        headers=target.headers,
        limits=limits,
        timeout=timeout,
        trust_env=target.use_proxy,
    )


async def stream(
    client: httpx.AsyncClient, target: Target, fields: dict[str, Any], now: Callable[[], int]
) -> Reply:
    body = {
        "model": target.model,
        "temperature": 0,
        "stream": True,
        "stream_options": {"include_usage": True},
    }
    reply, pending = Reply(sent=now()), b""
    try:
        async with client.stream(
            "POST", "/v1/chat/completions", json={**body, **target.body, **fields}
        ) as response:
            reply.status = response.status_code
            if response.is_error:
                raise ValueError(
                    f"HTTP {response.status_code}: {(await response.aread())[:500].decode(errors='replace')}"
                )
            async for data in response.aiter_bytes():
                arrived = now()
                *lines, pending = (pending + data).split(b"\n")
                for line in lines:
                    if line.startswith(b"data:") and line[5:].strip() != b"[DONE]":
                        _take(reply, json.loads(line[5:]), arrived)
        if reply.finish not in ("stop", "length", "tool_calls") or not reply.times:
            raise ValueError(
                f"the stream ended with {len(reply.times)} chunks and finish reason {reply.finish}"
            )
    except (httpx.HTTPError, ValueError) as error:
        reply.error = str(error) or type(error).__name__
    return reply


def _take(reply: Reply, frame: dict[str, Any], arrived: int) -> None:
    if frame.get("error"):
        raise ValueError(json.dumps(frame["error"]))
    if usage := frame.get("usage"):
        reply.prompt_tokens, reply.output_tokens = usage.get("prompt_tokens"), usage.get("completion_tokens")
        reply.cached_tokens = (usage.get("prompt_tokens_details") or {}).get("cached_tokens")
    for choice in frame.get("choices") or ():
        delta = choice.get("delta") or {}
        content, reasoning = (
            delta.get("content") or "",
            delta.get("reasoning") or delta.get("reasoning_content") or "",
        )
        reply.finish = choice.get("finish_reason") or reply.finish
        reply.content += content
        reply.reasoning += reasoning
        if content or reasoning:
            reply.times.append(arrived)
        if content and reply.first_answer is None:
            reply.first_answer = arrived
