"""Bodies, upgrades and kept connections through the proxy actor."""

import hashlib
import http.client
import threading
import time

import pytest

from egress import BLOCK, HOST, SECRET, fetch, read_all
from proxying import MASK, frame, is_cut, open_websocket, read_frame, websocket_echo
from wire import DEADLINE


def test_each_event_arrives_before_the_next_is_sent(proxy, serve):
    received = threading.Semaphore(0)

    def events(request):
        request.begin(200, {"Content-Type": "text/event-stream", "Transfer-Encoding": "chunked"})
        for text in ("ghs_0123", SECRET):
            request.chunk(f"data: {text}\n\n".encode())
            received.acquire(timeout=2 * DEADLINE)

    origin = serve(events)
    proxy.allow_with_secret(origin)
    client = proxy.session(origin)
    client.request("GET", "/")
    response = client.getresponse()
    for text in (b"ghs_0123", MASK):
        assert response.read(len(text) + 8) == b"data: %s\n\n" % text
        received.release()


def test_websocket_frames_cross_in_order_and_whole(proxy, serve):
    origin = serve(websocket_echo)
    proxy.allow_with_secret(origin)
    sock, file = open_websocket(proxy, origin)
    # Each ends as the secret begins, which must not hold it back.
    frames = [frame(BLOCK[n:n + 50_000] + SECRET[:n].encode()) for n in range(21)]
    for data in frames + [frame(b"\x03\xe8", opcode=8)]:
        sock.sendall(data)
        assert read_frame(file) == data
    assert is_cut(sock)
    assert "Sec-WebSocket-Extensions" not in origin.headers[0]


def test_an_upgrade_to_http2_is_not_offered(proxy, serve):
    origin = serve(tls=False)
    proxy.allow(origin)
    assert proxy.curl("--http2", origin.url).stdout == "hello"
    assert "Upgrade" not in origin.headers[0]


BLOCKS = 512  # 32 MiB


def hash_slowly(pieces):
    time.sleep(0.2)
    digest = hashlib.sha1()
    for piece in pieces:
        digest.update(piece)
    return digest.hexdigest()


@pytest.mark.parametrize("chunked", [False, True])
def test_big_bodies_reach_slow_readers_in_little_memory(new_proxy, serve, monkeypatch, chunked):
    def answer(request):
        framing = {"Transfer-Encoding": "chunked"} if chunked else {"Content-Length": BLOCKS << 16}
        request.begin(200, framing | {"X-Hash": hash_slowly(request.body())})
        for piece in [BLOCK] * BLOCKS + [b""]:
            (request.chunk if chunked else request.wfile.write)(piece)

    monkeypatch.setenv("ASAN_OPTIONS", "quarantine_size_mb=1")
    origin, proxy = serve(answer), new_proxy()
    proxy.allow_with_secret(origin)
    client = proxy.session(origin)
    before = proxy.peak_memory()
    client.request("PUT", "/", iter([BLOCK] * BLOCKS),
                   {} if chunked else {"Content-Length": BLOCKS << 16})
    response = client.getresponse()
    want = hashlib.sha1(BLOCK * BLOCKS).hexdigest()
    assert response.headers["X-Hash"] == want
    assert hash_slowly(iter(lambda: response.read(len(BLOCK)), b"")) == want
    assert proxy.peak_memory() - before < 16 << 20


def test_the_origin_answers_an_expectation(proxy, serve, tmp_path):
    origin = serve(lambda request: request.reply(hash_slowly(request.body()).encode()))
    proxy.allow_with_secret(origin)
    (tmp_path / "big").write_bytes(BLOCK * BLOCKS)
    output = proxy.curl("-i", "-T", "big", "--expect100-timeout", 600, origin.url).stdout
    assert "HTTP/1.1 100 Continue" in output
    assert output.endswith(hashlib.sha1(BLOCK * BLOCKS).hexdigest())


def test_one_connection_on_each_side_serves_many_requests(proxy, serve):
    def answer(request):
        status = int(request.path[1:])
        request.reply(b"".join(request.body()) or b"hello" * (status == 200), status)

    origin = serve(answer)
    proxy.allow_with_secret(origin)
    client = proxy.session(origin)
    assert fetch(client, "/200", "HEAD").headers["Content-Length"] == "5"
    assert [fetch(client, f"/{status}").status for status in (204, 304)] == [204, 304]
    assert fetch(client, "/200", "POST", body=iter([b"a", b"b"])).body == b"ab"
    request = f"POST /200 HTTP/1.1\r\nHost: {HOST}\r\nContent-Length: 3\r\n%s\r\n%s"
    pipelined = request % ("", "one") + request % ("Connection: close\r\n", "two")
    client.sock.sendall(pipelined.encode())
    assert [part[:3] for part in read_all(client.sock).split(b"\r\n\r\n")[1:]] == [b"one", b"two"]
    assert origin.connections == 1


def test_a_request_is_never_sent_twice(proxy, serve):
    def answer(request):
        request.close_connection = request.path != "/stay"
        if request.path != "/lost":
            request.reply(b"hello", 200, {"Connection": "close"} if request.path == "/bye" else {})

    origin = serve(answer)
    proxy.allow_with_secret(origin)
    client = proxy.session(origin)
    assert [fetch(client, path).body for path in ("/bye", "/stay")] == [b"hello"] * 2
    with pytest.raises(http.client.RemoteDisconnected):
        fetch(client, "/lost")
    assert (origin.connections, len(origin.requests)) == (2, 3)


def test_an_early_answer_reaches_a_client_that_is_still_sending(proxy, serve):
    def answer(request):
        request.reply(b"no", 413)
        request.rfile.read()

    origin = serve(answer)
    proxy.allow_with_secret(origin)
    response = fetch(proxy.session(origin), "/", "PUT", body=BLOCK,
                     headers={"Content-Length": 1 << 30})
    assert (response.status, response.headers["Connection"], response.body) == (413, "close", b"no")


@pytest.mark.parametrize("tls", [False, True])
def test_an_answer_may_end_with_its_connection(proxy, serve, tls):
    origin = serve(lambda request: request.raw(b"HTTP/1.0 200 \r\n\r\nto the end: ghs_"), tls)
    proxy.allow_with_secret(origin)
    assert proxy.curl(origin.url).stdout == "to the end: ghs_"


def test_an_old_client_gets_no_chunks(proxy, serve):
    origin = serve(lambda request: request.raw(
        b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nhi\r\n0\r\n\r\n"), tls=False)
    proxy.allow(origin)
    assert proxy.curl("--http1.0", "--raw", origin.url).stdout == "hi"


def test_an_answer_that_is_cut_short_does_not_look_whole(proxy, serve):
    origin = serve(lambda request: request.raw(
        b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nhi\r\n"))
    proxy.allow_with_secret(origin)
    with pytest.raises(http.client.IncompleteRead):
        fetch(proxy.session(origin))
    assert proxy.decision(verdict="failed")["reason"] == "BadResponse"
