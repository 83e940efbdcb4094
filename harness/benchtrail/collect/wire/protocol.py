"""Builds the request for each API, with only those extensions that the engine is known to take."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import httpx

from benchtrail import __version__
from benchtrail.collect.target import Target
from benchtrail.collect.wire.call import Call
from benchtrail.collect.wire.reply import ReplyReader
from benchtrail.errors import UserError

Message = dict[str, Any]

PATHS = {"chat": "/v1/chat/completions", "completions": "/v1/completions", "ollama": "/api/chat"}
# Ollama ignores the field, and transformers serve answers 422 to it.
IGNORE_EOS_ENGINES = ("llamacpp", "vllm", "sglang")


@dataclass(frozen=True)
class Protocol:
    target: Target
    api: str = "chat"
    stream: bool = True
    temperature: float = 0
    fixed_length: bool = False
    schema: dict[str, Any] | None = None
    """What the server is made to follow."""
    body: Mapping[str, Any] = field(default_factory=dict)

    def call(self, messages: list[Message], max_tokens: int) -> Call:
        # ASCII escapes also carry half a surrogate pair, which a file or a model may hold and UTF-8 cannot.
        content = json.dumps(self._fields(messages, max_tokens), separators=(",", ":")).encode()
        request = httpx.Request("POST", self._url, headers=self._headers, content=content)
        return Call(request, ReplyReader(native=self.api == "ollama", streamed=self.stream))

    @cached_property
    def _url(self) -> httpx.URL:
        return httpx.URL(self.target.url + PATHS[self.api])

    @cached_property
    def _headers(self) -> httpx.Headers:
        headers = httpx.Headers(
            {
                "Content-Type": "application/json",
                "Accept": "*/*",
                # A compressor holds tokens back until it has enough of them.
                "Accept-Encoding": "identity",
                "User-Agent": f"benchtrail/{__version__}",
            },
            encoding="utf-8",
        )
        if self._url.userinfo:
            login = httpx.BasicAuth(self._url.username, self._url.password)
            headers["Authorization"] = next(login.auth_flow(httpx.Request("GET", "/"))).headers[
                "Authorization"
            ]
        for name, value in self.target.headers.items():
            if not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII) or re.search(
                r"[\0\r\n]", value.strip()
            ):
                raise UserError(
                    f"The header {name!r} cannot be sent.", "Give it a plain name and one line of text."
                )
            headers[name] = value.strip()
        return headers

    def _fields(self, messages: list[Message], max_tokens: int) -> dict[str, Any]:
        extra = {**self.target.body, **self.body}
        fields: dict[str, Any] = {"model": self.target.model}
        if self.api == "ollama":
            options = extra["options"] if isinstance(extra.get("options"), dict) else {}
            extra["options"] = {"temperature": self.temperature, **options, "num_predict": max_tokens}
            fields["format"] = self.schema
        else:
            # Ollama ignores max_completion_tokens, so that is sent only where max_tokens was taken out.
            extra["max_tokens" if extra.get("max_tokens", 0) is not None else "max_completion_tokens"] = (
                max_tokens
            )
            fields["temperature"] = self.temperature
            if self.stream:
                fields["stream_options"] = {"include_usage": True}
            if self.fixed_length and self.target.engine in IGNORE_EOS_ENGINES:
                fields["ignore_eos"] = True
            if self.schema is not None:
                wanted = {"name": "reply", "strict": True, "schema": self.schema}
                fields["response_format"] = {"type": "json_schema", "json_schema": wanted}
        fields |= extra | {"stream": self.stream}
        if self.api == "completions":
            fields["prompt"] = "\n\n".join(message["content"] for message in messages)
        else:
            fields["messages"] = messages
        return {key: value for key, value in fields.items() if value is not None}
