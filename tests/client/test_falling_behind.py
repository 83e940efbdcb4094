"""The test plays the server and turns the client's loop by hand, so nothing here depends on speed."""

import socket
import sys
import time
from contextlib import ExitStack

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchtrail.collect.target import Target
from benchtrail.collect.wire.call import LATE, clock
from benchtrail.collect.wire.flight import Flight, Limits
from benchtrail.collect.wire.protocol import Protocol
from benchtrail.collect.wire.watcher import TURN

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="The kernel's stamps need Linux.")

HEAD = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"


def chunk(delta, finish=b"null"):
    event = b'data: {"choices":[{"delta":{%b},"finish_reason":%b}]}\n\n' % (delta, finish)
    return b"%x\r\n%b\r\n" % (len(event), event)


ROLE, TOKEN = chunk(b'"role":"assistant","content":""'), chunk(b'"content":"a"')
END = chunk(b"", b'"stop"') + b"0\r\n\r\n"


@pytest.fixture
def streams():
    """A flight of three turns' worth of calls, each with the server's end of its connection."""
    with ExitStack() as stack:
        listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        target = Target(f"http://127.0.0.1:{listener.getsockname()[1]}", "m")
        flight, pairs = stack.enter_context(Flight(target, Limits())), []
        for _ in range(3 * TURN):
            call = Protocol(target).call([{"role": "user", "content": "hello"}], 9)
            flight.transport.prepare(call)
            flight.start(call)
            server = stack.enter_context(listener.accept()[0])
            server.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while call.sent is None:
                flight.wait(0)
            server.recv(65536)
            server.sendall(HEAD + ROLE)
            pairs.append((call, server))
        catch_up(flight)
        yield flight, pairs


def catch_up(flight):
    flight.wait(0)
    while flight.transport.behind:
        flight.wait(0)


def send(pairs, data):
    for _, server in pairs:
        server.sendall(data)


def finish(flight, pairs):
    send(pairs, END)
    while flight.calls:
        flight.wait(0.01)
    return [flight.reply(call) for call, _ in pairs]


def test_a_first_token_is_read_ahead_of_streams_that_have_waited_longer(streams):
    flight, pairs = streams
    running, late = pairs[:-1], pairs[-1:]
    send(running, TOKEN)
    catch_up(flight)

    send(running, TOKEN)
    before = clock()
    send(late, TOKEN)
    after = clock()
    flight.wait(0)
    time.sleep(0.005)
    send(pairs, TOKEN)

    *others, reply = finish(flight, pairs)
    assert before - 100 <= reply.times[0] <= after + 100 < reply.times[1]
    assert [(other.error, other.content) for other in others] == [(None, "aaa")] * len(running)


def test_chunks_that_waited_for_the_client_are_counted_as_late(streams):
    flight, pairs = streams
    send(pairs, TOKEN)
    time.sleep(2 * LATE / 1e6)
    send(pairs, TOKEN)
    catch_up(flight)
    finish(flight, pairs)
    counts = flight.transport.health.counts
    assert (counts["chunks"], counts["merged_chunks"]) == (2 * len(pairs), len(pairs))
    assert (counts["late_chunks"], counts["late_first_tokens"]) == (2 * len(pairs), len(pairs))


def test_a_client_that_was_paused_blames_only_the_stream_that_stays_silent(streams, monkeypatch):
    flight, pairs = streams
    (silent, _), *talking = pairs
    send(pairs, TOKEN)
    catch_up(flight)
    flight.digest(sys.maxsize)

    skipped = 2 * Limits.stall
    monkeypatch.setattr("benchtrail.collect.wire.flight.clock", lambda: clock() + int(skipped * 1e6))
    send(talking, TOKEN + END)
    while len(flight.calls) > 1:
        flight.wait(0.01)
    assert {(flight.reply(call).error, flight.reply(call).content) for call, _ in talking} == {(None, "aa")}

    while flight.calls:
        skipped += 0.2
        flight.wait(0)
    assert flight.reply(silent).error == "the reply stalled: no token for 60 s"


@given(
    st.lists(st.tuples(st.integers(0, 5 * LATE), st.integers(0, 3 * LATE)), max_size=20),
    st.lists(st.integers(0, 100 * LATE), min_size=1).map(sorted),
)
def test_a_read_is_late_only_near_a_slow_round(rounds, times):
    with Flight(Target("http://127.0.0.1", "m"), Limits()) as flight:
        now, slow = 0, []
        for idle, lag in rounds:
            now += idle + lag
            flight.transport.looked(now, lag)
            slow += [range(now - lag - LATE, now + LATE + 1)] * (lag > LATE)
        assert flight.transport.read_late(times) == [t for t in times if any(t in span for span in slow)]
