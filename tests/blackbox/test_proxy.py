"""The proxy actor, between real clients and origins of the tests' own."""

import contextlib
import errno
import hashlib
import http.client
import os
import random
import select
import socket
import ssl
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from egress import (BLOCK, HOST, PLACEHOLDER, SECRET, Origin, Proxy, basic, fetch, read_all,
                    read_head)
from harness import wait_for
from wire import DEADLINE

MASK = b"[redacted]".ljust(len(SECRET), b"*")


@pytest.fixture(scope="module")
def origin_certificate(tmp_path_factory):
    path = tmp_path_factory.mktemp("origin") / "origin.pem"
    subprocess.run(
        ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1",
         "-nodes", "-days", "2", "-subj", "/CN=origin", "-out", path, "-keyout", f"{path}.key",
         "-addext", f"subjectAltName=DNS:{HOST},DNS:*.{HOST},IP:127.0.0.1"],
        check=True, capture_output=True)
    return path


@pytest.fixture
def cleanup():
    with contextlib.ExitStack() as stack:
        yield lambda thing: stack.enter_context(contextlib.closing(thing))


@pytest.fixture
def serve(cleanup, origin_certificate):
    def make(answer=lambda request: request.reply(b"hello"), tls=True):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(origin_certificate, f"{origin_certificate}.key")
        return cleanup(Origin(answer, context if tls else None))
    return make


@pytest.fixture
def new_proxy(cleanup, tmp_path, origin_certificate):
    return lambda **more: cleanup(Proxy(tmp_path, **{"ca": str(origin_certificate)} | more))


@pytest.fixture
def proxy(new_proxy):
    return new_proxy()


def is_cut(sock):
    try:
        return sock.recv(1) == b""
    except (ConnectionError, ssl.SSLError):
        return True


# Tunnels, and who may pass.

def test_a_host_without_rules_or_a_credential_is_tunnelled(proxy, serve, origin_certificate):
    origin = serve()
    proxy.allow(origin)
    assert proxy.curl(origin.url, trust=origin_certificate).stdout == "hello"
    assert proxy.decision(verdict="allowed") == {
        "verdict": "allowed", "credential": False, "host": origin.authority, "method": "CONNECT",
        "connection": "site"}


def test_an_unbound_host_is_refused_with_the_flag_that_would_allow_it(proxy, serve):
    origin = serve()
    assert "403" in proxy.curl(origin.url).stderr
    assert f"--allow {origin.authority}" in proxy.decision(reason="HostNotAllowed")["message"]
    proxy.allow(origin)
    assert f"--allow http://{origin.authority}" in proxy.curl(f"http://{origin.authority}").stdout
    assert origin.connections == 0


def test_plain_http_carries_the_credential_to_its_own_host_alone(proxy, serve):
    first, second = serve(tls=False), serve(tls=False)
    proxy.command(bind={"a": {"hosts": [first.url], "scheme": "token", "secret": SECRET},
                        "b": {"hosts": [second.url]}})
    assert proxy.curl(f"{first.url}/a?b", second.url, first.url).stdout == "hello" * 3
    assert first.requests == ["GET /a?b HTTP/1.1", "GET / HTTP/1.1"]
    assert [h["Authorization"] for h in first.headers + second.headers] == [
        f"token {SECRET}", f"token {SECRET}", None]
    assert "Proxy-Connection" not in first.headers[0]
    assert proxy.decision(path="/a")["credential"]


def test_rules_match_the_path_that_the_origin_gets(proxy, serve):
    origin = serve()
    proxy.allow(origin, rules=[{"methods": ["GET"], "path": "/acme/**"}])
    assert proxy.curl("--path-as-is", f"{origin.url}/x/../acme/a").stdout == "hello"
    refusal = proxy.curl("--path-as-is", f"{origin.url}/acme/../b").stdout
    assert "matches no rule of Connection site (GET /acme/**)" in refusal
    assert "RequestNotAllowed" in proxy.curl("-d", "x", f"{origin.url}/acme/a").stdout
    assert origin.requests == ["GET /acme/a HTTP/1.1"]


@pytest.mark.parametrize("server_name, target, host", [
    ("other.test", "/", HOST), (HOST, "/", "other.test"), (HOST, "/", f"{HOST}:1"),
    (HOST, "https://other.test/", HOST)])
def test_the_names_of_one_request_must_agree(proxy, serve, server_name, target, host):
    origin = serve()
    proxy.allow_with_secret(origin)
    response = fetch(proxy.session(origin, server_name=server_name), target, headers={"Host": host})
    assert (response.status, response.headers["Berth-Refusal"]) == (403, "HostMismatch")
    assert origin.connections == 0


# Certificates.

PYTHON_CLIENT = """import ssl, sys, urllib.request
context = ssl.create_default_context()
context.verify_flags |= ssl.VERIFY_X509_STRICT
print(urllib.request.urlopen(sys.argv[1], context=context).read().decode(), end="")"""

NODE_CLIENT = """const url = new URL(process.argv[1]), proxy = new URL(process.env.HTTPS_PROXY);
require("http").request(proxy, {method: "CONNECT", path: url.host}).on("connect", (_, socket) =>
  require("https").get(url, {socket, agent: false}, answer => answer.pipe(process.stdout))).end();
"""


def test_strict_clients_trust_the_chain(proxy, serve):
    origin = serve()
    proxy.allow_with_secret(origin)
    assert proxy.curl(origin.url).stdout == "hello"
    assert proxy.run(sys.executable, "-c", PYTHON_CLIENT, origin.url).stdout == "hello"
    assert proxy.run("node", "-e", NODE_CLIENT, origin.url).stdout == "hello"
    assert [h["Authorization"] for h in origin.headers] == [f"Bearer {SECRET}"] * 3

    leaf, again = (proxy.tunnel(origin).getpeercert(binary_form=True) for _ in range(2))
    verified = proxy.run("openssl", "verify", "-x509_strict", "-purpose", "sslserver", "-CAfile",
                         proxy.ca, input=ssl.DER_cert_to_PEM_cert(leaf))
    assert verified.returncode == 0, verified.stderr
    assert again == leaf


def test_an_address_gets_a_certificate_too(proxy, serve):
    origin = serve()
    proxy.allow_with_secret(origin, hosts=[f"127.0.0.1:{origin.port}"])
    assert proxy.curl(f"https://127.0.0.1:{origin.port}").stdout == "hello"


def test_an_origin_with_the_wrong_certificate_is_sent_nothing(proxy, serve):
    origin = serve()
    proxy.allow_with_secret(origin, hosts=[f"other.test:{origin.port}"])
    assert "certificate is not trusted" in proxy.curl(f"https://other.test:{origin.port}").stdout
    assert origin.requests == []


def test_a_client_that_does_not_trust_the_ca_is_explained(proxy, serve, origin_certificate):
    origin = serve()
    proxy.allow_with_secret(origin)
    assert proxy.curl(origin.url, trust=origin_certificate).returncode == 60
    assert "trust the sandbox's CA" in proxy.decision(reason="TlsFailed")["message"]


def test_an_expired_ca_is_explained(proxy, serve):
    origin = serve()
    proxy.allow_with_secret(origin)
    proxy.command(certify=-1000)
    assert "502" in proxy.curl(origin.url).stderr
    assert "has expired" in proxy.decision(verdict="failed")["message"]


# Credentials.

def git_server(root):
    def answer(request):
        body = b"".join(request.body())
        if request.headers["Authorization"] != basic("x-access-token", SECRET):
            return request.reply(b"", 401, {"WWW-Authenticate": 'Basic realm="git"'})
        path, _, query = request.path.partition("?")
        env = {"PATH": os.environ["PATH"], "GIT_PROJECT_ROOT": root, "GIT_HTTP_EXPORT_ALL": "1",
               "REMOTE_USER": "u", "REQUEST_METHOD": request.command, "PATH_INFO": path,
               "QUERY_STRING": query, "CONTENT_TYPE": request.headers["Content-Type"] or ""}
        output = subprocess.run(["git", "http-backend"], input=body, env=env, check=True,
                                capture_output=True).stdout
        head, _, body = output.partition(b"\r\n\r\n")
        request.reply(body, 200, dict(line.split(": ") for line in head.decode().splitlines()))
    return answer


@pytest.mark.parametrize("login", ["", f"x-access-token:{PLACEHOLDER}@"])
def test_git_clones_and_pushes_without_the_token(proxy, serve, tmp_path, login):
    def git(*args):
        done = proxy.run("git", "-c", "user.name=u", "-c", "user.email=u@example.com", *args)
        assert done.returncode == 0, done.stderr
        return done.stdout

    (tmp_path / ".gitconfig").write_text("[core]\ncompression = 0\n[init]\ndefaultBranch = main\n")
    git("init", "seed")
    git("-C", "seed", "commit", "--allow-empty", "-m", "Begin")
    git("clone", "--bare", "seed", "app.git")
    origin = serve(git_server(tmp_path))
    proxy.allow_with_secret(origin, "basic")
    git("clone", f"https://{login}{origin.authority}/app.git", "first")
    (tmp_path / "first/big").write_bytes(hashlib.shake_128(b"big").digest(20 << 20))
    git("-C", "first", "add", "big")
    git("-C", "first", "commit", "-m", "Add a big file")
    git("-C", "first", "push", "origin", "HEAD:main")
    assert git("-C", "app.git", "log", "--format=%s") == "Add a big file\nBegin\n"
    assert proxy.run("grep", "-rF", SECRET, "first").returncode == 1


def test_placeholders_are_swapped_and_other_credentials_pass(proxy, serve):
    origin = serve()
    proxy.allow_with_secret(origin)
    client = proxy.session(origin)
    for value in (f"token {PLACEHOLDER}", basic("me", PLACEHOLDER), "Bearer mine"):
        assert fetch(client, headers={"Authorization": value}).status == 200
    assert fetch(client, headers={"Authorization": "Bearer oa_cred_0"}).status == 403
    assert [h["Authorization"] for h in origin.headers] == [
        f"token {SECRET}", basic("me", SECRET), "Bearer mine"]


def test_a_rotated_secret_goes_with_the_next_request(proxy, serve):
    origin = serve(lambda request: request.reply(SECRET.encode()))
    proxy.allow_with_secret(origin)
    client = proxy.session(origin)
    fetch(client)
    assert proxy.command(rotate="site", secret="two\nlines")["reason"] == "BadRequest"
    assert proxy.command(rotate="absent", secret="x")["reason"] == "NotFound"
    assert proxy.command(rotate="site", secret="the-next-one") == {}
    assert fetch(client).body == MASK
    proxy.command(rotate="site")
    assert fetch(client).status == 503
    assert [h["Authorization"] for h in origin.headers] == [
        f"Bearer {SECRET}", "Bearer the-next-one"]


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


def test_an_answer_that_cannot_be_redacted_is_withheld(proxy, serve):
    origin = serve(lambda request: request.reply(b"opaque", 200, {"Content-Encoding": "gzip"}))
    proxy.allow_with_secret(origin)
    response = fetch(proxy.session(origin))
    assert response.status == 502 and b"compressed its answer unasked" in response.body


# Streaming.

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


def frame(payload, opcode=2):
    return bytes([0x80 | opcode, 126]) + len(payload).to_bytes(2, "big") + payload


def read_frame(file):
    head = file.read(4)
    return head + file.read(int.from_bytes(head[2:], "big"))


def websocket_echo(request):
    request.raw(b"HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\n"
                b"Upgrade: websocket\r\n\r\n" + frame(request.headers["Authorization"].encode()))
    while data := read_frame(request.rfile):
        request.wfile.write(data)
        if data[0] == 0x88:
            break


def open_websocket(proxy, origin):
    sock = proxy.tunnel(origin)
    sock.sendall(f"GET /ws HTTP/1.1\r\nHost: {origin.authority}\r\nConnection: Upgrade\r\nUpgrade: "
                 "websocket\r\nSec-WebSocket-Extensions: permessage-deflate\r\n\r\n".encode())
    assert read_head(sock).startswith(b"HTTP/1.1 101 Switching Protocols\r\n")
    file = sock.makefile("rb")
    assert read_frame(file) == frame(b"Bearer " + MASK)
    return sock, file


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


# Reaching the origin.

def test_the_next_address_is_tried(new_proxy, serve, cleanup):
    origin = serve()
    closed = cleanup(socket.socket())
    closed.bind(("127.0.0.1", 0))
    dead = f"{HOST}:{closed.getsockname()[1]}"
    try:
        for port in (origin.port, closed.getsockname()[1]):
            cleanup(socket.socket(socket.AF_INET6)).bind(("::1", port))
    except OSError as error:  # Without IPv6, that address fails all the same.
        assert error.errno in (errno.EAFNOSUPPORT, errno.EADDRNOTAVAIL)

    proxy = new_proxy(names={HOST: ["::1", "127.0.0.1"]})
    proxy.allow_with_secret(origin, hosts=[origin.authority, dead, "unknown.test"])
    assert proxy.curl(origin.url).stdout == "hello"
    assert proxy.curl("-w", "%{http_code}", f"https://{dead}").stdout.endswith("refused\n502")
    assert "no such name" in proxy.curl("https://unknown.test").stdout


def test_many_names_below_a_wildcard_are_served_at_once(new_proxy, serve):
    origin = serve()
    names = [f"n{i}.{HOST}" for i in range(40)]
    proxy = new_proxy(names={name: ["127.0.0.1"] for name in names})
    proxy.allow_with_secret(origin, hosts=[f"*.{origin.authority}"])
    context = ssl.create_default_context(cafile=proxy.ca)

    def visit(name):
        client = http.client.HTTPSConnection(*proxy.address, context=context, timeout=DEADLINE)
        client.set_tunnel(name, origin.port)
        return fetch(client).body

    with ThreadPoolExecutor(16) as pool:
        assert list(pool.map(visit, names * 2)) == [b"hello"] * 80


def test_everything_leaves_by_the_upstream_proxy(new_proxy, serve):
    def relay(request):
        if request.command != "CONNECT":
            return request.reply(b"relayed")
        if request.path != origin.authority:
            return request.reply(b"", 407)
        with socket.create_connection(origin.server_address) as far:
            request.raw(b"HTTP/1.1 200 OK\r\n\r\n")
            other = {far: request.connection, request.connection: far}
            while data := (ready := select.select(list(other), [], [])[0][0]).recv(1 << 16):
                other[ready].sendall(data)

    origin, upstream = serve(), serve(relay, tls=False)
    proxy = new_proxy(names={}, upstream=f"127.0.0.1:{upstream.port}", upstreamAuthorization="key")
    proxy.allow_with_secret(origin, hosts=[origin.authority, "http://plain.test", "denied.test"])
    assert "403" in proxy.curl("https://refused.test").stderr
    assert proxy.curl(origin.url).stdout == "hello"
    assert proxy.curl("http://plain.test/a").stdout == "relayed"
    assert "upstream proxy: it answered 407" in proxy.curl("https://denied.test").stdout
    assert upstream.requests == [
        f"CONNECT {origin.authority} HTTP/1.1", "GET http://plain.test/a HTTP/1.1",
        "CONNECT denied.test:443 HTTP/1.1"]
    assert [h["Proxy-Authorization"] for h in upstream.headers + origin.headers] == [
        "key", "key", "key", None]


# Changing the bindings.

def test_tunnels_that_are_no_longer_allowed_are_cut(proxy, serve, origin_certificate):
    origins = kept, narrowed, deleted = serve(), serve(), serve()
    proxy.allow(kept, hosts=[origin.authority for origin in origins])
    clients = [proxy.session(origin, trust=origin_certificate) for origin in origins]
    proxy.command(bind={"a": {"hosts": [kept.authority]},
                        "b": {"hosts": [narrowed.authority], "rules": [{"methods": ["GET"]}]}})
    assert fetch(clients[0]).body == b"hello"
    assert is_cut(clients[1].sock) and is_cut(clients[2].sock)
    assert proxy.decision(verdict="cut", host=deleted.authority)["reason"] == "HostNotAllowed"


def test_an_upgraded_connection_lasts_as_long_as_its_rule(proxy, serve):
    origin = serve(websocket_echo)
    proxy.allow_with_secret(origin)
    sock, file = open_websocket(proxy, origin)
    proxy.allow_with_secret(origin, rules=[{"path": "/ws"}])
    sock.sendall(frame(b"still here"))
    assert read_frame(file) == frame(b"still here")
    proxy.allow_with_secret(origin, rules=[{"path": "/other"}])
    assert is_cut(sock)


# Bad traffic, and limits.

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
    b"HTTP/1.1 200 OK\r\nTransfer-Encoding: gzip\r\n\r\n"])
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
