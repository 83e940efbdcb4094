"""What OpenAI's chat and plain completions share, as the engines speak them."""

from __future__ import annotations

from benchtrail.analysis.records.codec import Json
from benchtrail.collect.apis import chunk_template
from benchtrail.collect.apis.api import Api, RequestOptions
from benchtrail.collect.apis.chunk_template import ChunkTemplate
from benchtrail.collect.apis.framing import EventStream
from benchtrail.collect.apis.reply import (
    MAX_FINISH_CHARACTERS,
    PartialReply,
    Reply,
    milliseconds,
    token_count,
)

_THINKING = ("reasoning", "reasoning_content")


class OpenAiStyle(Api):
    takes_ignore_eos = True

    def common_fields(self, options: RequestOptions, max_tokens: int) -> Json:
        fields: Json = {"model": options.model, "temperature": options.temperature}
        if options.stream:
            fields["stream_options"] = {"include_usage": True}
        if options.ignore_eos:
            fields["ignore_eos"] = True
        if options.schema is not None:
            wanted = {"name": "reply", "strict": True, "schema": options.schema}
            fields["response_format"] = {"type": "json_schema", "json_schema": wanted}
        fields |= options.extra
        # Ollama ignores max_completion_tokens, so that is sent only where max_tokens was taken out.
        if options.extra.get("max_tokens", 0) is None:
            fields["max_completion_tokens"] = max_tokens
        else:
            fields["max_tokens"] = max_tokens
        fields["stream"] = options.stream
        return fields

    def framing(self) -> EventStream:
        return EventStream()

    def read_frame(self, frame: Json, partial: PartialReply, arrived: int) -> None:
        for choice in frame.get("choices") or ():
            partial.add_message(choice.get("delta") or choice.get("message") or choice, arrived)
            if finish := choice.get("finish_reason"):
                partial.reply.finish = str(finish)[:MAX_FINISH_CHARACTERS]
        if timings := frame.get("timings"):
            _read_timings(timings, partial.reply)
        if usage := frame.get("usage"):
            _read_usage(usage, partial.reply)

    def chunk_template(self, event: bytes, frame: Json) -> ChunkTemplate | None:
        choices = frame.get("choices") or []
        if len(choices) != 1 or frame.get("usage") or frame.get("timings"):
            return None
        choice = choices[0]
        if choice.get("finish_reason") or choice.get("message"):
            return None
        message = choice.get("delta") or {"content": choice.get("text")}
        text_fields = [name for name, text in message.items() if text and name != "role"]
        if len(text_fields) != 1 or text_fields[0] not in ("content", *_THINKING):
            return None
        return chunk_template.around(message[text_fields[0]], event, thinking=text_fields[0] in _THINKING)


def _read_usage(usage: Json, reply: Reply) -> None:
    # Ollama sends a usage of zeros with each chunk of a plain completion, so zero is no count.
    reply.prompt_tokens = token_count(usage, "prompt_tokens") or reply.prompt_tokens
    reply.output_tokens = token_count(usage, "completion_tokens") or reply.output_tokens
    cached = token_count(usage.get("prompt_tokens_details") or {}, "cached_tokens")
    if cached is not None:
        reply.cached_tokens = cached


def _read_timings(timings: Json, reply: Reply) -> None:
    """llama.cpp's extension, which is read from whichever server sends it."""
    if (prefill := milliseconds(timings, "prompt_ms")) is not None:
        reply.server_prefill_time = prefill
    if (decode := milliseconds(timings, "predicted_ms")) is not None:
        reply.server_decode_time = decode
    processed = token_count(timings, "prompt_n")
    reply.cached_tokens = token_count(timings, "cache_n")
    if processed is not None and reply.cached_tokens is not None:
        reply.prompt_tokens = processed + reply.cached_tokens
    reply.output_tokens = token_count(timings, "predicted_n") or reply.output_tokens
    if drafted := token_count(timings, "draft_n"):
        reply.drafted = drafted
        reply.accepted = token_count(timings, "draft_n_accepted") or 0
