import json
from itertools import accumulate, pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchtrail.collect.apis.reader import ReplyReader
from benchtrail.collect.apis.registry import APIS
from support.needs import ROOT

RECORDINGS = ROOT / "tests/recordings/replies"


def read(pieces, *, batch=7, status=200, native=False, streamed=True):
    """Each piece arrives at its position, counted from one."""
    reader, times = (
        ReplyReader(APIS["ollama" if native else "chat"], streamed=streamed),
        list(range(1, len(pieces) + 1)),
    )
    reader.begin(status)
    for start in range(0, len(pieces), batch):
        reader.feed(pieces[start : start + batch], times[start : start + batch])
    return reader.close(len(pieces))


def cut(data, places):
    return [
        data[a:b] for a, b in pairwise([0, *sorted({place % len(data) for place in places} - {0}), len(data)])
    ]


def event(finish=None, **delta):
    return b"data: %b\n\n" % json.dumps({"choices": [{"delta": delta, "finish_reason": finish}]}).encode()


@given(
    st.lists(
        st.tuples(
            st.text('a é€😀\u2028\x85\r\n"\\:', min_size=1),
            st.sampled_from(["plain", "tight", "lines", "noisy"]),
        ),
        min_size=1,
    ),
    st.sampled_from([b"\n", b"\r\n", b"\r"]),
    st.booleans(),
    st.lists(st.integers(0, 10**6), max_size=80),
)
def test_any_legal_stream_gives_each_token_the_time_of_the_read_that_completed_it(
    tokens, newline, mark, places
):
    events = []
    for token, style in tokens:
        frame = {"choices": [{"delta": {"content": token}}]}
        lines = (
            json.dumps(frame, ensure_ascii=False, indent=1 if style == "lines" else None)
            .encode()
            .split(b"\n")
        )
        extra = [b": ping", b"", b"event: ping", b"data: x", b"", b"id: 1", b"event: message", b"retry: 5"]
        fields = [(b"data:" if style == "tight" else b"data: ") + line for line in lines]
        events.append(newline.join([*(extra if style == "noisy" else []), *fields, b"", b""]))
    events[0] = b"\xef\xbb\xbf" * mark + events[0]
    pieces = cut(b"".join(events) + event("stop"), places)
    reply = read(pieces)

    received = list(accumulate(map(len, pieces)))
    ends = [end - (newline == b"\r\n") for end in accumulate(map(len, events))]
    assert (reply.error, reply.content) == (None, "".join(token for token, _ in tokens))
    assert list(reply.times) == [1 + sum(size < end for size in received) for end in ends]


@given(
    st.lists(
        st.tuples(
            st.sampled_from(["content"] * 4 + ["reasoning"]),
            st.sampled_from(["a", " the", "", "m", "é", "\n", '"', "delta", "\\", 'a"}}],"x":[{"y":{"z":"']),
        ),
        max_size=60,
    ),
    st.integers(1, 30),
)
def test_the_shortcut_for_events_of_one_template_changes_nothing(tokens, batch):
    frames = ({"model": "m", "choices": [{"delta": {field: text}}]} for field, text in tokens)
    pieces = [b"data: %b\n\n" % json.dumps(frame, ensure_ascii=False).encode() for frame in frames]
    reply = read([*pieces, event("stop")], batch=batch)
    assert reply.content == "".join(text for field, text in tokens if field == "content")
    assert reply.reasoning == "".join(text for field, text in tokens if field == "reasoning")
    assert list(reply.times) == [index for index, (_, text) in enumerate(tokens, 1) if text]


_JSON = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text("ab", max_size=3),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(
            st.sampled_from(
                "choices delta content usage timings tool_calls function prompt_tokens message".split()
            ),
            inner,
        )
    ),
)


@given(st.lists(_JSON, max_size=4), st.binary(max_size=40), st.booleans())
def test_nonsense_is_a_failed_request_and_never_a_crash(frames, noise, native):
    shape = b"%b\n" if native else b"data: %b\n\n"
    assert read([*(shape % json.dumps(frame).encode() for frame in frames), noise], native=native).error


@pytest.mark.parametrize(
    ("pieces", "words"),
    [
        ([event(content="a"), b'event: error\ndata: {"message": "overloaded"}\n\n'], "overloaded"),
        ([event(content="a"), b"error: no slot"], "no slot"),
        ([b'data: {"object": "error", "message": "too long"}\n\n'], "too long"),
        ([b'{"error": "not loaded"}'], "not loaded"),
        ([b"<html>Sign in</html>"], "Sign in"),
        ([event("content_filter", content="a")], "content_filter"),
        ([event(role="assistant"), event("stop")], "no token"),
        ([event(content="a"), event("stop")[:-1]], "no finish reason"),
        ([event("stop", content=5)], "not part of a completion"),
        ([event("stop", content="a"), b'data: {"usage": {"completion_tokens": -3}}\n\n'], "is -3"),
        ([b"data: " + b"[" * 100_000 + b"\n\n"], "not JSON"),
        ([b"data: ", *[b"x" * 2**20] * 9], "larger than 8 MiB"),
        ([b":" + b"x" * 2**20 + b"\n"] * 65, "larger than 64 MiB"),
    ],
)
def test_anything_else_fails_with_the_servers_words(pieces, words):
    assert words in read(pieces).error


def test_a_tool_call_is_a_token_and_its_bare_opening_is_not():
    opening = event(tool_calls=[{"index": 0, "id": "c", "function": {"arguments": ""}}])
    reply = read([opening, event(tool_calls=[{"function": {"name": "f"}}]), event("tool_calls")])
    assert (reply.error, list(reply.times), reply.first_answer) == (None, [2], 2)


def test_thinking_between_tags_is_not_the_answer():
    tokens = ["<th", "ink>", "hm", "hm", "hm", "</th", "ink>", "Yes", "."]
    assert read([*(event(content=token) for token in tokens), event("stop")]).first_answer == 8
    assert read([*(event(content=token) for token in tokens[:5]), event("length")]).first_answer is None
    assert read([event(content="<"), event(content="b>"), event("stop")]).first_answer == 1


def recording(name):
    head, _, body = (RECORDINGS / f"{name}.http").read_bytes().partition(b"\r\n\r\n")
    return body, {
        "status": int(head.split()[1]),
        "native": "-api_" in name,
        "streamed": "nonstream" not in name,
    }


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("llamacpp-chat_stream_include_usage", (37, 36, 16)),
        ("llamacpp-chat_stream_json_schema", (37, 24, 30)),
        ("llamacpp-chat_stream_context_fills_while_decoding", (501, 0, 11)),
        ("llamacpp-chat_nonstream", (37, 36, 16)),
        ("llamacpp-completions_stream_include_usage", (5, 0, 8)),
        ("ollama-api_chat_stream_cold", (16, None, 16)),
        ("ollama-api_generate_stream", (16, None, 16)),
        ("ollama-v1_chat_stream_no_usage", (None, None, None)),
        ("ollama-v1_completions_stream_include_usage", (14, None, 8)),
        ("transformers-chat_stream_include_usage", (37, None, 8)),
        ("transformers-completions_stream", (None, None, None)),
    ],
)
def test_real_engines_replies_give_their_counts_even_byte_by_byte(name, counts):
    body, kind = recording(name)
    whole, trickled = read([body], **kind), read(cut(body, range(len(body))), **kind)
    for reply in (whole, trickled):
        assert (reply.error, reply.prompt_tokens, reply.cached_tokens, reply.output_tokens) == (None, *counts)
    assert whole.content == trickled.content != ""


def test_the_servers_own_timings_are_kept():
    body, kind = recording("ollama-api_chat_stream_cold")
    timings = {"server_load_time": 898.058, "server_prefill_time": 134.052, "server_decode_time": 302.372}
    reply = read([body], **kind)
    assert {name: getattr(reply, name) for name in timings} == timings
    body, kind = recording("llamacpp-chat_stream_include_usage")
    reply = read([body], **kind)
    assert (reply.server_prefill_time, reply.server_decode_time) == (40.032, 542.87)


def test_llamacpp_bundles_tokens_and_its_count_stands():
    body, kind = recording("llamacpp-chat_stream_multibyte")
    reply = read([body], **kind)
    assert (reply.output_tokens, len(reply.times)) == (19, 7)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("llamacpp-chat_stream_context_overflow", "HTTP 400: request (845 tokens) exceeds the available"),
        ("llamacpp-health_loading", "HTTP 503: Loading model"),
        ("ollama-api_chat_overlong_prompt_truncate_false", "HTTP 400: the input length exceeds"),
        ("ollama-v1_chat_unknown_model", "HTTP 404: model 'nope' not found"),
        ("transformers-chat_stream_ignore_eos", "HTTP 422: Unexpected fields in the request"),
    ],
)
def test_real_engines_errors_keep_their_words(name, words):
    body, kind = recording(name)
    assert read([body], **kind).error.startswith(words)
