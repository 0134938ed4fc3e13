"""berth-codegen, run by itself on a scratch directory."""

import contextlib
import http.client
import json
import os
import resource
import signal
import subprocess

import pytest

from harness import BIN, SANITIZER_REPORT, wait_for
from wire import DEADLINE, Http, ToolResult

PROGRAM = BIN / "berth-codegen"
STATELESS = "2026-07-28"
META = "io.modelcontextprotocol/"


def message(method, id=None, **params):
    body = {"jsonrpc": "2.0", "method": method, "params": params}
    return body if id is None else body | {"id": id}


def stateless(method, meta=None, **params):
    """The body and the headers of a request in the newest revision."""
    envelope = {META + "protocolVersion": STATELESS, META + "clientCapabilities": {}}
    headers = {"MCP-Protocol-Version": STATELESS, "Mcp-Method": method,
               "Accept": "application/json, text/event-stream"}
    if "name" in params:
        headers["Mcp-Name"] = params["name"]
    return message(method, 1, _meta=envelope | (meta or {}), **params), headers


def events(response):
    """Yields the name and the data of each server-sent event, as it arrives."""
    fields = {}
    for line in response:
        name, _, value = line.decode().rstrip("\n").partition(":")
        if name:
            fields[name] = value.removeprefix(" ")
        elif "data" in fields:
            yield fields.get("event"), fields["data"]
            fields = {}


class Codegen(Http):
    def __init__(self, scratch, env=None, limits=None, launcher=()):
        def set_limits():
            for which, value in (limits or {}).items():
                resource.setrlimit(which, (value, value))

        self.scratch, self.workspace = scratch, scratch / "workspace"
        self.workspace.mkdir(exist_ok=True)
        self._log = scratch / "codegen.log"
        with open(self._log, "wb") as log:
            self.process = subprocess.Popen(
                [*launcher, PROGRAM, "-addr", "127.0.0.1:0", "-workspace", self.workspace],
                stderr=log, env=os.environ | (env or {}), preexec_fn=set_limits)
        wait_for(lambda: self._log.read_text().endswith("\n"), "the server to listen")
        super().__init__("http://" + self._log.read_text().split()[-1])

    def files(self, contents):
        for name, content in contents.items():
            path = self.workspace / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())

    def call(self, tool, /, **arguments):
        response = self.post("/mcp", *stateless("tools/call", name=tool, arguments=arguments))
        assert response.status == 200 and "result" in response.json, response
        return ToolResult(response.json["result"])

    def ok(self, tool, /, **arguments):
        result = self.call(tool, **arguments)
        assert not result.is_error, result.text
        return result.text

    def refused(self, tool, /, **arguments):
        result = self.call(tool, **arguments)
        assert result.is_error, result.text
        return result.text

    def bash(self, command, **more):
        return self.ok("Bash", command=command, **more)

    @contextlib.contextmanager
    def begin(self, method, path, body=None, headers=None):
        """A request whose answer has yet to be read. Leaving the block hangs up."""
        connection = http.client.HTTPConnection("localhost")
        connection.sock = self.connect()
        with contextlib.closing(connection):
            connection.request(method, path, body and json.dumps(body),
                               {"Content-Type": "application/json"} | (headers or {}))
            yield connection

    def number_in(self, name):
        """Waits for a command to write a number, such as its process id, to a file."""
        path = self.workspace / name
        return int(wait_for(lambda: path.exists() and path.read_text().strip(), name))

    def stop(self):
        self.process.send_signal(signal.SIGTERM)
        status, log = self.process.wait(DEADLINE), self._log.read_text(errors="replace")
        assert status == 0 and not SANITIZER_REPORT.search(log), log


@pytest.fixture
def new_codegen(tmp_path):
    with contextlib.ExitStack() as stack:
        def make(**options):
            made = Codegen(tmp_path, **options)
            stack.callback(made.stop)
            return made

        yield make


@pytest.fixture
def codegen(new_codegen):
    return new_codegen()
