"""HTTP and MCP as an outside program speaks them, with none of berth's own code."""

import http.client
import itertools
import json
import os
import socket
import ssl
import urllib.parse

DEADLINE = 60  # Seconds. Reached only by a test that is failing.


def connect_unix(path):
    """A connected socket. The path may be longer than a socket address holds."""
    folder = os.open(os.path.dirname(path), os.O_PATH)
    sock = socket.socket(socket.AF_UNIX)
    try:
        sock.connect(f"/proc/self/fd/{folder}/{os.path.basename(path)}")
    except OSError:
        sock.close()
        raise
    finally:
        os.close(folder)
    sock.settimeout(DEADLINE)
    return sock


class Response:
    def __init__(self, answer):
        self.status = answer.status
        self.headers = answer.headers
        self.body = answer.read()

    @property
    def text(self):
        return self.body.decode()

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def reason(self):
        return self.json["error"]["reason"]

    @property
    def message(self):
        return self.json["error"]["message"]

    def __repr__(self):
        return f"<{self.status} {self.body[:500]!r}>"


class Http:
    """A server at `unix:PATH`, or at an http or https URL."""

    def __init__(self, address, token=None, ca_file=None):
        self.address, self.token, self.ca_file = address, token, ca_file
        self.url = None if address.startswith("unix:") else urllib.parse.urlsplit(address)

    def connect(self):
        """A socket to it, for a test that writes its own bytes."""
        if self.url is None:
            return connect_unix(self.address.removeprefix("unix:"))
        sock = socket.create_connection((self.url.hostname, self.url.port), DEADLINE)
        if self.url.scheme == "http":
            return sock
        context = ssl.create_default_context(cafile=self.ca_file)
        return context.wrap_socket(sock, server_hostname=self.url.hostname)

    def request(self, method, path, body=None, headers=None):
        """Sends bytes as they are, and any other body as JSON."""
        sent = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        if body is not None:
            sent["Content-Type"] = "application/json"
            body = body if isinstance(body, bytes) else json.dumps(body).encode()
        connection = http.client.HTTPConnection(self.url.netloc if self.url else "localhost")
        connection.sock = self.connect()
        try:
            target = self.url.path + path if self.url else path
            connection.request(method, target, body, sent | (headers or {}))
            return Response(connection.getresponse())
        finally:
            connection.close()

    def get(self, path, headers=None):
        return self.request("GET", path, headers=headers)

    def post(self, path, body=None, headers=None):
        return self.request("POST", path, body, headers)


class ToolResult:
    def __init__(self, result):
        self.json = result
        self.is_error = result.get("isError", False)
        self.text = "".join(part.get("text", "") for part in result["content"])

    def __repr__(self):
        return f"<{'error' if self.is_error else 'result'} {self.text[:500]!r}>"


class Mcp:
    """One Streamable HTTP conversation with the server at /mcp."""

    REVISION = "2025-06-18"

    def __init__(self, server):
        self.server = server
        self.ids = itertools.count(1)
        self.headers = {"Accept": "application/json, text/event-stream"}
        self.request("initialize", protocolVersion=self.REVISION, capabilities={},
                     clientInfo={"name": "tests", "version": "0"})
        self.headers["MCP-Protocol-Version"] = self.REVISION
        self._post({"method": "notifications/initialized"})

    def _post(self, message):
        response = self.server.post("/mcp", {"jsonrpc": "2.0"} | message, self.headers)
        assert response.status in (200, 202)
        if "Mcp-Session-Id" in response.headers:
            self.headers["Mcp-Session-Id"] = response.headers["Mcp-Session-Id"]
        return response

    def request(self, method, **params):
        """Returns the whole JSON-RPC answer."""
        response = self._post({"id": next(self.ids), "method": method, "params": params})
        if response.headers.get_content_type() != "text/event-stream":
            return response.json
        data = [line[5:] for line in response.body.splitlines() if line.startswith(b"data:")]
        return json.loads(data[-1])

    def call(self, tool, /, **arguments):
        answer = self.request("tools/call", name=tool, arguments=arguments)
        assert "result" in answer
        return ToolResult(answer["result"])

    def bash(self, command):
        """The text of a Bash call that is expected to succeed."""
        result = self.call("Bash", command=command)
        assert not result.is_error
        return result.text
