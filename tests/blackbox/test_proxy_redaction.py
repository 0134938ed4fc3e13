"""A secret that an origin shows never gets past the proxy actor."""

import gzip
import http.client
import threading

import pytest

from egress import SECRET, basic, fetch
from proxying import MASK
from wire import DEADLINE


@pytest.mark.parametrize("scheme", ["bearer", "basic"])
def test_an_echoed_secret_is_redacted(proxy, serve, scheme):
    def echo(request):
        value = request.headers["Authorization"]
        request.begin(200, {"X-Echo": value, "Transfer-Encoding": "chunked"})
        for byte in f"<{value}>ghs_".encode():
            request.chunk(bytes([byte]))
        request.wfile.write(f"0\r\nX-Trailer: {value}\r\n\r\n".encode())

    origin = serve(echo)
    proxy.allow_with_secret(origin, scheme)
    output = proxy.curl("--compressed", "-i", origin.url).stdout
    kind, sent = origin.headers[0]["Authorization"].split()
    hidden = f"{kind} {'[redacted]'.ljust(len(sent), '*')}"
    assert f"X-Echo: {hidden}\n" in output and output.endswith(f"\n\n<{hidden}>ghs_")
    assert origin.headers[0].get_all("Accept-Encoding") == ["identity"]


@pytest.mark.parametrize("chunked", [False, True])
def test_an_answer_that_is_compressed_unasked_is_redacted_too(proxy, serve, chunked):
    def echo(request):
        packed = gzip.compress(request.headers["Authorization"].encode())
        if not chunked:
            return request.reply(packed, 200, {"Content-Encoding": "gzip"})
        request.begin(200, {"Content-Encoding": "gzip", "Transfer-Encoding": "chunked"})
        for byte in packed:
            request.chunk(bytes([byte]))
        request.chunk(b"")

    origin = serve(echo)
    proxy.allow_with_secret(origin)
    hidden = f"Bearer {MASK.decode()}"
    assert proxy.curl("--compressed", origin.url, origin.url).stdout == hidden * 2
    assert proxy.curl("--http1.0", origin.url).stdout == hidden
    assert origin.connections == 2


def test_a_small_answer_that_inflates_greatly_takes_little_memory(new_proxy, serve, monkeypatch):
    packed = gzip.compress(bytes(1 << 20)) * 32 + gzip.compress(SECRET.encode())
    monkeypatch.setenv("ASAN_OPTIONS", "quarantine_size_mb=1")
    origin = serve(lambda request: request.reply(packed, 200, {"Content-Encoding": "gzip"}))
    proxy = new_proxy()
    proxy.allow_with_secret(origin)
    client = proxy.session(origin)
    before = proxy.peak_memory()
    body = fetch(client).body
    assert (len(body), body[32 << 20:]) == ((32 << 20) + len(MASK), MASK)
    assert proxy.peak_memory() - before < 16 << 20


def test_an_answer_that_cannot_be_redacted_is_withheld(proxy, serve):
    answers = {
        "/br": (b"opaque", 200, {"Content-Encoding": "br"}),
        "/part": (b"ghs_", 206, {"Content-Range": "bytes 0-3/30"}),
        "/cut": (gzip.compress(b"text")[:-1], 200, {"Content-Encoding": "gzip"}),
        "/damaged": (b"opaque", 200, {"Content-Encoding": "gzip"}),
    }
    origin = serve(lambda request: request.reply(*answers[request.path]))
    proxy.allow_with_secret(origin)
    assert b"compressed its answer unasked" in fetch(proxy.session(origin), "/br").body
    assert b"could cut a secret in two" in fetch(proxy.session(origin), "/part").body
    for path in "/cut", "/damaged":
        with pytest.raises(http.client.IncompleteRead):
            fetch(proxy.session(origin), path)


def test_a_secret_cannot_be_read_a_range_at_a_time(proxy, serve):
    text = b"." * 200 + SECRET.encode() + b"," * 200

    def answer(request):
        if "Range" not in request.headers:
            return request.reply(text)
        first, last = request.headers["Range"].removeprefix("bytes=").split("-")
        part = text[int(first):int(last or len(text)) + 1]
        span = f"bytes {first}-{int(first) + len(part) - 1}/{len(text)}"
        request.reply(part, 206, {"Content-Range": span})

    def ask(span):
        return fetch(client, headers={"Range": f"bytes={span}"})

    origin = serve(answer)
    proxy.allow_with_secret(origin)
    client, hidden = proxy.session(origin), text.replace(SECRET.encode(), MASK)
    assert b"".join(ask(f"{at}-{at + 9}").body for at in range(0, len(text), 10)) == hidden
    rest = ask("210-")
    assert (rest.status, rest.headers["Content-Range"]) == (206, "bytes 210-429/430")
    assert rest.body == hidden[210:]
    assert ask("430-").status == 416
    assert ask("200-205,206-229").body == hidden


def test_a_redirect_is_redacted_and_left_to_the_client(proxy, serve):
    other = serve()
    origin = serve(lambda request: request.raw(
        f"HTTP/1.1 302 {SECRET}\r\nLocation: {other.url}/?t={SECRET}\r\n"
        "Content-Length: 0\r\n\r\n".encode()))
    proxy.command(bind={"a": {"hosts": [origin.pattern], "scheme": "bearer", "secret": SECRET},
                        "b": {"hosts": [other.pattern], "rules": [{"methods": ["GET"]}]}})
    output = proxy.curl("-gLi", origin.url).stdout
    assert output.endswith("hello") and SECRET not in output + other.requests[0]
    assert "Authorization" not in other.headers[0]


def test_a_short_secret_leaves_the_framing_alone(proxy, serve):
    origin = serve(lambda request: request.reply(b"x" * 200))
    proxy.allow(origin, scheme="bearer", secret="200")
    response = fetch(proxy.session(origin))
    assert (response.status, response.body) == (200, b"x" * 200)


def test_a_stream_that_is_under_way_hides_a_newer_secret(proxy, serve):
    rotated = threading.Event()

    def tail(request):
        request.begin(200, {"Content-Length": 10})
        rotated.wait(DEADLINE)
        request.wfile.write(b"the-second")

    origin = serve(tail)
    proxy.allow_with_secret(origin)
    client = proxy.session(origin)
    client.request("GET", "/")
    response = client.getresponse()
    proxy.allow(origin, scheme="bearer", secret="the-second")
    rotated.set()
    assert response.read() == b"[redacted]"


def test_an_upstream_proxys_error_page_does_not_show_its_password(new_proxy, serve):
    upstream = serve(lambda request: request.reply(str(request.headers).encode(), 503), tls=False)
    proxy = new_proxy(upstream=f"127.0.0.1:{upstream.port}",
                      upstreamAuthorization=basic("user", "hunter2"))
    proxy.command(bind={"site": {"hosts": ["http://plain.test"]}})
    assert "Proxy-Authorization: Basic [redacted]***" in proxy.curl("http://plain.test").stdout
