"""What the tests of the proxy actor share. conftest.py offers the fixtures."""

import contextlib
import ssl
import subprocess

import pytest

from egress import HOST, SECRET, Origin, Proxy, read_head

MASK = b"[redacted]".ljust(len(SECRET), b"*")


@pytest.fixture(scope="session")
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
