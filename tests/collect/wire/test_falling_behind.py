"""The test plays the server and turns the client's loop by hand, so nothing here depends on speed."""

import socket
import sys
import time
from contextlib import ExitStack

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchtrail.collect.target import Target
from benchtrail.collect.wire.call import LATE_US, clock
from benchtrail.collect.wire.in_flight import InFlightRequests, Limits
from benchtrail.collect.wire.request_builder import RequestBuilder
from benchtrail.collect.wire.watcher import SOCKETS_PER_TURN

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
        in_flight, pairs = stack.enter_context(InFlightRequests(target, Limits())), []
        for _ in range(3 * SOCKETS_PER_TURN):
            call = RequestBuilder(target).call([{"role": "user", "content": "hello"}], 9)
            in_flight.transport.prepare(call)
            in_flight.start(call)
            server = stack.enter_context(listener.accept()[0])
            server.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while call.sent is None:
                in_flight.wait(0)
            server.recv(65536)
            server.sendall(HEAD + ROLE)
            pairs.append((call, server))
        catch_up(in_flight)
        yield in_flight, pairs


def catch_up(in_flight):
    in_flight.wait(0)
    while in_flight.transport.behind:
        in_flight.wait(0)


def send(pairs, data):
    for _, server in pairs:
        server.sendall(data)


def finish(in_flight, pairs):
    send(pairs, END)
    while in_flight.calls:
        in_flight.wait(0.01)
    return [in_flight.reply(call) for call, _ in pairs]


def test_a_first_token_is_read_ahead_of_streams_that_have_waited_longer(streams):
    in_flight, pairs = streams
    running, late = pairs[:-1], pairs[-1:]
    send(running, TOKEN)
    catch_up(in_flight)

    send(running, TOKEN)
    before = clock()
    send(late, TOKEN)
    after = clock()
    in_flight.wait(0)
    time.sleep(0.005)
    send(pairs, TOKEN)

    *others, reply = finish(in_flight, pairs)
    assert before - 100 <= reply.times[0] <= after + 100 < reply.times[1]
    assert [(other.error, other.content) for other in others] == [(None, "aaa")] * len(running)


def test_chunks_that_waited_for_the_client_are_counted_as_late(streams):
    in_flight, pairs = streams
    send(pairs, TOKEN)
    time.sleep(2 * LATE_US / 1e6)
    send(pairs, TOKEN)
    catch_up(in_flight)
    finish(in_flight, pairs)
    health = in_flight.transport.health
    assert (health.chunks, health.merged_chunks) == (2 * len(pairs), len(pairs))
    assert (health.late_chunks, health.late_first_tokens) == (2 * len(pairs), len(pairs))


def test_a_client_that_was_paused_blames_only_the_stream_that_stays_silent(streams, monkeypatch):
    in_flight, pairs = streams
    (silent, _), *talking = pairs
    send(pairs, TOKEN)
    catch_up(in_flight)
    in_flight.parse_until(sys.maxsize)

    skipped = 2 * Limits.stall
    monkeypatch.setattr("benchtrail.collect.wire.in_flight.clock", lambda: clock() + int(skipped * 1e6))
    send(talking, TOKEN + END)
    while len(in_flight.calls) > 1:
        in_flight.wait(0.01)
    assert {(in_flight.reply(call).error, in_flight.reply(call).content) for call, _ in talking} == {
        (None, "aa")
    }

    while in_flight.calls:
        skipped += 0.2
        in_flight.wait(0)
    assert in_flight.reply(silent).error == "the reply stalled: no token for 60 s"


@given(
    st.lists(st.tuples(st.integers(0, 5 * LATE_US), st.integers(0, 3 * LATE_US)), max_size=20),
    st.lists(st.integers(0, 100 * LATE_US), min_size=1).map(sorted),
)
def test_a_read_is_late_only_near_a_slow_round(rounds, times):
    with InFlightRequests(Target("http://127.0.0.1", "m"), Limits()) as in_flight:
        now, slow = 0, []
        for idle, lag in rounds:
            now += idle + lag
            in_flight.transport.note_round(now, lag)
            slow += [range(now - lag - LATE_US, now + LATE_US + 1)] * (lag > LATE_US)
        assert in_flight.transport.late_among(times) == [t for t in times if any(t in span for span in slow)]
