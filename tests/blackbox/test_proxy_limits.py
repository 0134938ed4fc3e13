"""Bad traffic and floods at the proxy actor."""

import random
import select
import socket
import threading
import time

import pytest

from egress import HOST, fetch, read_all
from harness import wait_for


POST = "POST {url}/ HTTP/1.1\r\nHost: {host}\r\n"
BAD_REQUESTS = {
    "length and chunks": POST + "Content-Length: 5\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n",
    "two lengths": POST + "Content-Length: 1\r\nContent-Length: 2\r\n\r\nab",
    "another coding": POST + "Transfer-Encoding: gzip, chunked\r\n\r\n0\r\n\r\n",
    "a signed length": POST + "Content-Length: +1\r\n\r\na",
    "a space before the colon": POST + "Content-Length : 1\r\n\r\na",
    "a broken chunk": POST + "Transfer-Encoding: chunked\r\n\r\nzz\r\n",
    "two hosts": POST + "Host: other.test\r\n\r\n",
    "a tab in the URL": "GET {url}/?a\tb HTTP/1.1\r\nHost: {host}\r\n\r\n",
    "no host": "GET {url}/ HTTP/1.1\r\n\r\n",
    "chunks in HTTP/1.0": "POST {url}/ HTTP/1.0\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n",
    "no URL": "GET / HTTP/1.1\r\nHost: {host}\r\n\r\n",
    "a user in the URL": "GET http://u@{host}/ HTTP/1.1\r\nHost: {host}\r\n\r\n",
    "a tunnel with a body": "CONNECT {host} HTTP/1.1\r\nContent-Length: 1\r\n\r\na",
    "not HTTP": "\x16\x03\x01\x02\x00",
    "too many headers": POST + "A: b\r\n" * 300 + "\r\n",
    "too long a Connection": POST + "Connection: " + "a," * 1000 + "\r\n\r\n",
    "too long a header": POST + "A: " + "b" * 100_000,
}


def test_a_malformed_request_ends_its_own_connection_alone(proxy, serve):
    origin = serve(tls=False)
    proxy.allow(origin)
    bystander = proxy.session(origin)
    for name, text in BAD_REQUESTS.items():
        with proxy.connect() as sock:
            sock.sendall(text.format(url=origin.url, host=origin.authority).encode())
            status = b"431" if name.startswith("too") else b"400"
            assert read_all(sock).startswith(b"HTTP/1.1 " + status), name
    assert fetch(bystander).body == b"hello"
    assert origin.requests == ["GET / HTTP/1.1"]


@pytest.mark.parametrize("answer", [
    b"", b"nonsense\r\n\r\n", b"HTTP/1.1 101 \r\nConnection: Upgrade\r\nUpgrade: x\r\n\r\n",
    b"HTTP/1.1 099 \r\n\r\n", b"HTTP/1.1 200 OK\r\nTransfer-Encoding: gzip\r\n\r\n"])
def test_a_malformed_answer_is_a_bad_gateway(proxy, serve, answer):
    origin = serve(lambda request: request.raw(answer))
    proxy.allow_with_secret(origin)
    response = fetch(proxy.session(origin))
    assert (response.status, response.headers["Berth-Refusal"]) == (502, "BadResponse")


def damage(text, rng):
    data = bytearray(text.encode())
    for _ in range(rng.randrange(3)):
        at = rng.randrange(len(data))
        data[at:at + rng.randrange(4)] = rng.choice([b"", b"\r", b"\n", b"\0", b" ", b":", b"9"])
    return bytes(data)


def test_damaged_messages_never_stop_the_proxy(proxy, serve):
    chunks = "Transfer-Encoding: chunked\r\n\r\n4;x=y\r\nghs_\r\n0\r\nA: b\r\n\r\n"
    upgrade = "Connection: Upgrade\r\nUpgrade: websocket\r\n\r\n"
    answers = [f"HTTP/1.1 100 \r\n\r\nHTTP/1.1 200 OK\r\n{chunks}", f"HTTP/1.1 101 \r\n{upgrade}ab",
               "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nhi"]
    rng = random.Random(1)
    origin = serve(lambda request: request.raw(answer), tls=False)
    proxy.allow_with_secret(origin)
    post = POST.format(url=origin.url, host=origin.authority)
    requests = [post + chunks, post + upgrade, post + "Content-Length: 2\r\n\r\nhi",
                f"CONNECT {origin.authority} HTTP/1.1\r\n\r\n{post}\r\n"]
    for _ in range(300):
        answer = damage(rng.choice(answers), rng)
        with proxy.connect() as sock:
            sock.sendall(damage(rng.choice(requests) + rng.choice(requests), rng))
            select.select([sock], [], [], rng.choice([0, 0.05]))
    good = serve()
    proxy.allow_with_secret(good)
    assert fetch(proxy.session(good)).body == b"hello"
    assert proxy.decision(verdict="refused") and proxy.decision(reason="BadResponse")


def test_connections_past_the_limit_wait_their_turn(new_proxy, serve):
    origin, proxy = serve(tls=False), new_proxy(connectionLimit=1)
    proxy.allow(origin)
    first = proxy.session(origin)
    with proxy.connect() as second:
        second.sendall(f"GET {origin.url}/second HTTP/1.0\r\n\r\n".encode())
        for _ in range(10):
            fetch(first)
        assert len(origin.requests) == 10
        first.close()
        assert read_all(second).endswith(b"hello")


def test_a_slow_listener_holds_requests_back_and_misses_none(proxy, serve):
    origin, count = serve(tls=False), 600
    proxy.allow(origin)
    sock = proxy.tunnel(origin)
    proxy.hearing.clear()
    request = f"GET /{'x' * 1000} HTTP/1.1\r\nHost: {HOST}\r\n\r\n".encode()
    threading.Thread(target=sock.sendall, args=(request * count,), daemon=True).start()
    wait_for(lambda: len(origin.requests) >= 256, "the first requests")
    time.sleep(0.3)
    assert len(origin.requests) < count
    proxy.hearing.set()
    wait_for(lambda: len(proxy.decisions) == count, "every decision")


@pytest.mark.parametrize("then", ["stays", "leaves"])
def test_a_burst_of_decisions_is_told_whole_and_in_order(proxy, serve, then):
    origin, paths = serve(tls=False), [f"/{number}" for number in range(150)]
    proxy.allow(origin)
    with proxy.tunnel(origin) as sock:
        sock.sendall("".join(f"GET {path} HTTP/1.1\r\nHost: {HOST}\r\n\r\n"
                             for path in paths).encode())
        if then == "leaves":
            sock.shutdown(socket.SHUT_WR)
            read_all(sock)
        proxy.decision(path=paths[-1])
    assert [decision["path"] for decision in proxy.decisions] == paths
