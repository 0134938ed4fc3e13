"""A proxy actor in a program of its own, and origins for it to reach, all on loopback."""

import base64
import hashlib
import http.client
import json
import os
import queue
import socket
import socketserver
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler
from urllib.parse import urlsplit

from harness import BIN, need_program, wait_for
from wire import DEADLINE

HOST = "origin.test"
SECRET = "ghs_0123456789abcdefREALsecret"
PLACEHOLDER = "oa_cred_5f1c0ffee"
BLOCK = hashlib.shake_128(b"block").digest(1 << 16)


def basic(user, password):
    return "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()


def read_all(sock):
    with sock.makefile("rb") as file:
        return file.read()


def read_head(sock):
    head = b""
    while not head.endswith(b"\r\n\r\n") and (byte := sock.recv(1)):
        head += byte
    return head


class Handler(BaseHTTPRequestHandler):
    """Calls the server's `answer` with itself, whatever the method."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    timeout = DEADLINE

    def serve(self):
        self.server.requests.append(self.requestline)
        self.server.headers.append(self.headers)
        self.server.answer(self)

    do_GET = do_HEAD = do_POST = do_PUT = do_CONNECT = serve

    def log_message(self, *_):
        pass

    def body(self):
        """Yields the request's body in pieces."""
        if self.headers["Transfer-Encoding"] == "chunked":
            while size := int(self.rfile.readline(), 16):
                yield self.rfile.read(size + 2)[:-2]
            self.rfile.readline()
        left = int(self.headers["Content-Length"] or 0)
        while left and (piece := self.rfile.read(min(left, len(BLOCK)))):
            left -= len(piece)
            yield piece

    def begin(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def reply(self, body, status=200, headers=None):
        self.begin(status, {"Content-Length": len(body)} | (headers or {}))
        if self.command != "HEAD":
            self.wfile.write(body)

    def chunk(self, data):
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def raw(self, data):
        self.wfile.write(data)
        self.close_connection = True


class Origin(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 64

    def __init__(self, answer, context, address="127.0.0.1"):
        super().__init__((address, 0), Handler)
        self.answer, self.context = answer, context
        self.requests, self.headers, self.connections = [], [], 0
        self.port = self.server_address[1]
        self.authority = f"{HOST}:{self.port}"
        self.url = f"{'https' if context else 'http'}://{self.authority}"
        self.pattern = self.authority if context else self.url
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def finish_request(self, request, address):
        self.connections += 1
        try:
            if self.context:
                request = self.context.wrap_socket(request, server_side=True)
            with request:
                super().finish_request(request, address)
        except OSError:
            pass  # Many tests end a connection abruptly.

    def close(self):
        self.shutdown()
        self.server_close()


class Proxy:
    def __init__(self, folder, **settings):
        self.folder, self.ca = folder, folder / "ca.pem"
        self.decisions, self.answers = [], queue.Queue()
        self.hearing = threading.Event()
        self.hearing.set()
        settings = {"names": {HOST: ["127.0.0.1"], "other.test": ["127.0.0.1"]}} | settings
        with socket.create_server(("127.0.0.1", 0)) as listener:
            self.address, fd = listener.getsockname(), listener.fileno()
            self.process = subprocess.Popen(
                [BIN.parent / "tests/proxy_host", json.dumps(settings)], pass_fds=[fd],
                stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self.reader = threading.Thread(target=self._read, daemon=True)
        self.reader.start()
        self.ca.write_text(self.command(certify=3_600_000)["certificate"])
        assert self.command(listen=fd) == {}

    def _read(self):
        for line in self.process.stdout:
            self.hearing.wait()
            record = json.loads(line)
            (self.decisions.append if "verdict" in record else self.answers.put)(record)

    def close(self):
        self.hearing.set()
        self.process.stdin.close()
        try:
            assert self.process.wait(DEADLINE) == 0
        finally:
            self.process.kill()
        self.reader.join()
        self.process.stdout.close()
        assert SECRET not in json.dumps(self.decisions)

    def command(self, **command):
        print(json.dumps(command), file=self.process.stdin, flush=True)
        return self.answers.get(timeout=DEADLINE)

    def allow(self, origin, **more):
        assert self.command(bind={"site": {"hosts": [origin.pattern]} | more}) == {}

    def allow_with_secret(self, origin, scheme="bearer", **more):
        self.allow(origin, scheme=scheme, secret=SECRET, placeholder=PLACEHOLDER, **more)

    def decision(self, **want):
        """Waits for a decision with those fields."""
        return wait_for(lambda: next((d for d in self.decisions if want.items() <= d.items()), 0),
                        f"the decision {want}")

    def peak_memory(self):
        with open(f"/proc/{self.process.pid}/status") as status:
            return next(int(line.split()[1]) << 10 for line in status if "VmHWM" in line)

    def run(self, program, *args, trust=None, **more):
        """Runs a program in the environment that a sandbox would have."""
        url, trust = "http://%s:%d" % self.address, str(trust or self.ca)
        env = {"PATH": os.environ["PATH"], "HOME": str(self.folder), "GIT_CONFIG_NOSYSTEM": "1",
               "GIT_TERMINAL_PROMPT": "0", "HTTPS_PROXY": url, "http_proxy": url,
               "SSL_CERT_FILE": trust, "CURL_CA_BUNDLE": trust, "GIT_SSL_CAINFO": trust,
               "NODE_EXTRA_CA_CERTS": trust}
        return subprocess.run([need_program(program), *map(str, args)], env=env, cwd=self.folder,
                              capture_output=True, text=True, timeout=DEADLINE, **more)

    def curl(self, *args, **more):
        return self.run("curl", "-sS", *args, **more)

    def connect(self):
        return socket.create_connection(self.address, DEADLINE)

    def tunnel(self, origin, trust=None, server_name=HOST):
        """A socket on which to speak HTTP to the origin."""
        sock = self.connect()
        sock.sendall(f"CONNECT {origin.authority} HTTP/1.1\r\n\r\n".encode())
        assert read_head(sock).startswith(b"HTTP/1.1 200 ")
        if not origin.context:
            return sock
        context = ssl.create_default_context(cafile=trust or self.ca)
        context.check_hostname = server_name == HOST
        return context.wrap_socket(sock, server_hostname=server_name)

    def session(self, origin, **more):
        """An HTTP client with one connection, which it never opens again."""
        client = http.client.HTTPConnection(urlsplit(origin.url).netloc)
        client.auto_open = False
        client.sock = self.tunnel(origin, **more)
        return client


def fetch(client, path="/", method="GET", **more):
    client.request(method, path, **more)
    response = client.getresponse()
    response.body = response.read()
    return response
