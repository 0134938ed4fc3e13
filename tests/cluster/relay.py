"""A relay in front of the real API server, which a test can make misbehave."""

import contextlib
import http.client
import json
import queue
import socket
import ssl
import threading
import time
from collections import namedtuple
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

from kube import NODE_IP


class Seen(namedtuple("Seen", "method path query headers body")):
    """One request."""

    @property
    def plural(self):
        parts = self.path.split("/")[3 if self.path.startswith("/api/") else 4:]
        return parts[2] if parts[0] == "namespaces" and len(parts) > 2 else parts[0]

    @property
    def is_watch(self):
        return "watch" in self.query

    @property
    def is_leaders_write(self):
        return self.method != "GET" and self.plural not in ("leases", "tokenreviews")


def status(code, message):
    return {"kind": "Status", "apiVersion": "v1", "code": code, "message": message}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *args):
        pass

    def handle(self):
        self.upstream = http.client.HTTPSConnection(NODE_IP, 6443, context=self.server.trust)
        with contextlib.closing(self.upstream), self.server.tracking(self.connection), \
                contextlib.suppress(OSError, http.client.HTTPException):
            self.connection.do_handshake()
            super().handle()

    def answer(self, code, body, headers=()):
        self.send_response(code)
        for name, value in [("Content-Length", len(body)), *headers]:
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    @staticmethod
    def pieces(answer, lateness):
        """Each comes that many seconds after it was sent. The last is empty."""
        if not lateness:
            yield from iter(answer.read1, b"")
            yield b""
            return
        arrived = queue.SimpleQueue()

        def receive():
            with contextlib.suppress(Exception):  # It is closed under us when the client goes.
                for piece in iter(answer.read1, b""):
                    arrived.put((time.monotonic() + lateness, piece))
            arrived.put((0, b""))

        threading.Thread(target=receive, daemon=True).start()
        piece = True
        while piece:
            due, piece = arrived.get()
            time.sleep(max(0, due - time.monotonic()))
            yield piece

    def stream(self, seen, answer):
        """A watch that has gone silent says nothing more, not even that it is over."""
        self.send_response(200)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for piece in self.pieces(answer, self.server.lateness(seen)):
            if self.server.is_silent(seen):
                self.close_connection = True
                self.rfile.read()
                return
            self.wfile.write(b"%x\r\n%s\r\n" % (len(piece), piece))

    def relay(self):
        target = urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        seen = Seen(self.command, target.path, dict(parse_qsl(target.query)), self.headers, body)
        if fault := self.server.fault(seen):
            code, reply, *headers = fault
            self.answer(code, json.dumps(reply).encode() + b"\n", headers)
            return
        self.server.passed.append(seen)
        self.upstream.request(seen.method, f"{seen.path}?{urlencode(seen.query)}", body or None,
                              dict(seen.headers))
        answer = self.upstream.getresponse()
        if seen.is_watch and answer.status == 200:
            self.stream(seen, answer)
            return
        body = answer.read()
        if self.server.loses_answer(seen):
            self.close_connection = True
        else:
            self.answer(answer.status, body)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = relay


class Relay(ThreadingHTTPServer):
    """A test replaces any of its four hooks, each of which is given a `Seen`.

    `fault` may change the request, or return (status, body, *headers) to answer in the server's
    place. `is_silent` is asked before each piece of a watch. `loses_answer` drops the connection
    once the server has answered. `lateness` gives the seconds by which a new watch lags.
    """

    request_queue_size = 128

    def __init__(self, cluster):
        super().__init__((NODE_IP, 0), Handler)
        self.url = f"https://{NODE_IP}:{self.server_port}"
        self.trust = cluster.kube.context
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.tls.load_cert_chain(cluster.folder / "tls.crt", cluster.folder / "tls.key")
        self.passed, self._connections, self._lock = [], set(), threading.Lock()
        self.mend()
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def mend(self):
        self.fault = self.is_silent = self.loses_answer = self.lateness = lambda seen: None

    def get_request(self):
        sock, address = super().get_request()
        return self.tls.wrap_socket(sock, server_side=True, do_handshake_on_connect=False), address

    @contextlib.contextmanager
    def tracking(self, connection):
        with self._lock:
            self._connections.add(connection)
        try:
            yield
        finally:
            with self._lock:
                self._connections.remove(connection)

    def cut(self):
        """Ends every connection that is open."""
        with self._lock:
            for connection in self._connections:
                with contextlib.suppress(OSError):
                    socket.socket.shutdown(connection, socket.SHUT_RDWR)

    def writes(self):
        return [each for each in self.passed if each.is_leaders_write]

    def close(self):
        self.shutdown()
        self.cut()
        self.server_close()
