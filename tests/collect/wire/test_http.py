import gzip
import socket
import ssl
from dataclasses import replace

import pytest
import trustme

from benchtrail.collect.target import Target
from benchtrail.collect.wire.client import ask
from benchtrail.errors import UserError
from benchtrail.runs import redact

HELLO = [{"role": "user", "content": "hello"}]
TOKEN = b'data: {"choices":[{"delta":{"content":"a"}}]}\n\n'
END = b'data: {"choices":[{"delta":{},"finish_reason":"stop"}]}\n\n'
OK = b"HTTP/1.1 200 OK\r\n"
CHUNKED = OK + b"Transfer-Encoding: chunked\r\n\r\n"


def chunk(data):
    return b"%x\r\n%b\r\n" % (len(data), data)


def sized(body, headers=b""):
    return OK + headers + b"Content-Length: %d\r\n\r\n%b" % (len(body), body)


@pytest.mark.parametrize(
    "script",
    [
        [b"HTTP/1.0 200 OK\r\n\r\n", TOKEN, TOKEN + END],
        [sized(TOKEN * 2 + END)],
        [
            b"HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n",
            0.01,
            CHUNKED,
            chunk(TOKEN * 2 + END),
            chunk(b""),
        ],
        [CHUNKED, 0.01, chunk(TOKEN) * 2, 0.01, b"%x;a=b\r\n%b\r\n" % (len(END), END), b"0\r\nX: y\r\n\r\n"],
        [step for byte in CHUNKED + chunk(TOKEN * 2 + END) + chunk(b"") for step in (bytes([byte]), 0.0001)],
        [sized(gzip.compress(TOKEN * 2 + END), b"Content-Encoding: gzip\r\n")],
        [sized(TOKEN * 2 + END) + sized(TOKEN)],
    ],
    ids=["until closed", "sized", "interim", "trailer", "byte by byte", "gzip", "a second response"],
)
def test_every_framing_that_http_allows_is_read(scripted, script):
    reply = ask(scripted(*script), HELLO, 2)
    assert (reply.error, reply.content, len(reply.times)) == (None, "aa", 2)


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ([], "closed the connection with no reply"),
        ([CHUNKED, chunk(TOKEN)], "closed the connection mid-reply"),
        ([CHUNKED, 0.01, b"zz\r\n" + TOKEN + b"\r\n", 0.01], "not HTTP"),
        ([b"SSH-2.0-OpenSSH\r\n"], "SSH-2.0"),
        ([OK, b"X: " + b"y" * 2**19], "headers are larger"),
        ([b"HTTP/1.1 307 Moved\r\nContent-Length: 5\r\n\r\nthere"], "HTTP 307: there"),
        ([sized(gzip.compress(b"\n" * 2**27, 1), b"Content-Encoding: gzip\r\n")], "larger than 64 MiB"),
    ],
    ids=["silence", "cut", "bad chunk", "another protocol", "endless headers", "redirect", "bomb"],
)
def test_a_broken_response_is_a_failure_with_its_cause(scripted, script, words):
    assert words in ask(scripted(*script), HELLO, 2).error


def test_a_chunk_has_the_time_of_its_own_arrival(scripted):
    reply = ask(
        scripted(CHUNKED, 0.05, chunk(TOKEN), 0.2, chunk(TOKEN) * 2, chunk(END), chunk(b"")), HELLO, 3
    )
    assert 50_000 <= reply.times[0] - reply.sent <= reply.times[1] - reply.sent - 100_000
    assert reply.times[1] == reply.times[2]


@pytest.mark.parametrize("transport", ["tuned", "httpx"])
def test_https_is_measured_and_an_unknown_certificate_is_refused(serve, load, tmp_path, transport):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    target = Target(serve(tls=context).url, "mock", ca=str(tmp_path / "ca.pem"))
    result = load(target, concurrency=2, prompt_tokens=60_000, transport=transport)
    assert [(line["prompt_tokens"], line["output_tokens"]) for line in result.load] == [(60_000, 8)] * 4
    assert "could not connect" in load(replace(target, ca=None), transport=transport).findings["errors"]


def test_headers_and_body_fields_are_sent_and_a_null_takes_one_out(scripted):
    heard = []
    target = scripted(sized(TOKEN + END), heard=heard)
    extra = {"top_k": 3, "stream_options": None, "max_tokens": None}
    ask(replace(target, headers={"Authorization": "Bearer k", "X-Team": "a"}, body=extra), HELLO, 7)
    head, body = heard[0]
    assert {"Authorization: Bearer k", "X-Team: a"} <= set(head.splitlines())
    sent = {"top_k": 3, "max_completion_tokens": 7, "temperature": 0, "stream": True}
    assert body == {"model": "m", "messages": HELLO, **sent}


def test_a_header_cannot_smuggle_another(scripted):
    with pytest.raises(UserError, match="X-Team"):
        ask(replace(scripted(), headers={"X-Team": "a\r\nHost: b"}), HELLO, 1)


def test_a_key_that_the_server_echoes_is_not_stored(scripted, load):
    redact.register("opensesame-123")
    result = load(scripted(b"HTTP/1.0 401 No\r\n\r\n" + b"x" * 480 + b" opensesame-123"))
    assert "HTTP 401" in result.findings["errors"]
    assert all(b"opens" not in file.read_bytes() for file in result.stored.folder.iterdir())


def test_proxy_variables_are_ignored_unless_asked_for(serve, scripted, monkeypatch):
    target = Target(serve().url, "mock")
    monkeypatch.setenv("http_proxy", scripted(b"HTTP/1.0 502 No\r\n\r\nthe proxy").url)
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    assert ask(target, HELLO, 2).error is None
    assert ask(replace(target, use_proxy=True), HELLO, 2).error == "HTTP 502: the proxy"


def test_a_server_that_closes_kept_connections_costs_no_request(scripted, load):
    result = load(scripted(sized(TOKEN + END), 0.02), requests=6, output_tokens=1)
    assert [line["error"] for line in result.load] == [None] * 6
    assert sum(bool(line.get("resent")) for line in result.load) <= 1


def test_a_closed_port_ends_the_run_early(load):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        result = load(Target(f"http://127.0.0.1:{unused.getsockname()[1]}", "m"), duration="1h")
    assert result.status == "failed"
    assert "could not connect: Connection refused" in result.findings["server_down"]
