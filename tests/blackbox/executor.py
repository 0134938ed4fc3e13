"""What the tests of `berth mcp` share."""

import itertools
import json
import queue
import re
import select
import subprocess
import threading
from pathlib import Path

from harness import ROOT, SANITIZER_REPORT, resource, skip
from wire import DEADLINE, Http, ToolResult

CLIENTS = ROOT / "tests/clients"
CODEGEN_TOOLS = ["Read", "Write", "Edit", "Glob", "Grep", "Bash", "BashOutput", "KillShell",
                 "run_tests", "run_lint", "run_typecheck"]
ENVELOPE = {"io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientCapabilities": {}}


def need_clients():
    if not (CLIENTS / "node_modules").is_dir():
        skip("the official MCP clients are not installed; run tools/setup --tests")


def runtime(name="default", **sandbox):
    return resource("AgentRuntime", name, {"sandbox": sandbox})


def registry(*sandboxes):
    return resource("ToolRegistry", "default", {"sandboxes": list(sandboxes)})


def sandbox(name, class_name=None, mcp_config=None, **more):
    handler = {"name": "tools", "port": "mcp", "mcpConfig": mcp_config or {}}
    return {"name": name, "class": {"name": class_name or name}, "handlers": [handler]} | more


def server_class(name, *command):
    resources = {"limits": {"cpu": "1", "memory": "1Gi"}}
    return resource("SandboxClass", name, {"command": list(command), "resources": resources})


def stateless_class(name, *arguments):
    source = Path(__file__).with_name("stateless_server.py").read_text()
    return server_class(name, "/usr/bin/python3", "-c", source, *arguments)


def workspace(berth):
    """Of the one claim that there is."""
    (claim,) = berth.claims()
    return berth.content / claim["status"]["directory"]


def synced(text):
    """The folders that the executor's stderr names."""
    return [Path(path) for path in re.findall(r"work synced to (.*)", text)]


def call_line(request_id, tool, /, **arguments):
    return json.dumps({"jsonrpc": "2.0", "id": request_id, "method": "tools/call",
                       "params": {"name": tool, "arguments": arguments}}) + "\n"


class Talk:
    """A conversation in JSON-RPC lines with a process that has pipes."""

    def __init__(self, process):
        self.process = process
        self.ids = itertools.count(1)
        self.incoming = queue.Queue()
        self.seen = []
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self):
        for line in self.process.stdout:
            self.incoming.put(json.loads(line))
        self.incoming.put(None)

    def _find(self, wanted):
        found = next(filter(wanted, self.seen), None)
        while found is None:
            message = self.incoming.get(timeout=DEADLINE)
            assert message is not None, self.process.stderr.read()
            self.seen.append(message)
            found = message if wanted(message) else None
        return found

    def write(self, message):
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0"} | message).encode() + b"\n")
        self.process.stdin.flush()

    def send(self, method, **params):
        """Returns the request's id, which is its progress token too."""
        sent = next(self.ids)
        self.write({"id": sent, "method": method,
                    "params": params | {"_meta": {"progressToken": sent}}})
        return sent

    def begin(self, tool, /, **arguments):
        return self.send("tools/call", name=tool, arguments=arguments)

    def cancel(self, sent):
        self.write({"method": "notifications/cancelled", "params": {"requestId": sent}})

    def answer(self, sent):
        return self._find(lambda message: message.get("id") == sent)

    def result(self, sent):
        answer = self.answer(sent)
        assert "result" in answer, answer
        return ToolResult(answer["result"])

    def progress(self, sent, saying=""):
        """The first report on that request with that in its message."""
        def wanted(message):
            report = message.get("params", {})
            return report.get("progressToken") == sent and saying in report.get("message", "")
        return self._find(wanted)["params"]

    def call(self, tool, /, **arguments):
        return self.result(self.begin(tool, **arguments))

    def bash(self, command):
        result = self.call("Bash", command=command)
        assert not result.is_error, result
        return result.text

    def tools(self):
        answer = self.answer(self.send("tools/list"))
        assert "result" in answer, answer
        return [tool["name"] for tool in answer["result"]["tools"]]

    def end(self, signal_number=None):
        """Ends the input, or sends the signal. Returns the stderr of a clean exit."""
        if signal_number:
            self.process.send_signal(signal_number)
        else:
            self.process.stdin.close()
        return finish(self.process)


def finish(process):
    status = process.wait(DEADLINE)
    errors = process.stderr.read().decode()
    assert status == 0 and not SANITIZER_REPORT.search(errors), errors
    return errors


def talk(berth, *flags, **options):
    """`berth mcp FLAGS`, after the handshake."""
    return greet(berth.start("mcp", *flags, **options))


def greet(process):
    made = Talk(process)
    made.answer(made.send("initialize", protocolVersion="2025-11-25", capabilities={},
                          clientInfo={"name": "tests", "version": "0"}))
    made.write({"method": "notifications/initialized"})
    return made


class Listener:
    """`berth mcp --listen`, on a free port of loopback."""

    def __init__(self, berth, *flags, ca_file=None, **options):
        self.process = berth.start("mcp", "--listen", "0", *flags, **options)
        assert select.select([self.process.stdout], [], [], DEADLINE)[0]
        line = self.process.stdout.readline().decode()
        assert line.startswith("listening on "), self.process.stderr.read()
        self.url = line.split()[-1].removesuffix("/mcp")
        self.ca_file = ca_file

    def http(self, token):
        return Http(self.url, token, self.ca_file)

    def post(self, token, command="true", query="", headers=None):
        """The response to a stateless call of Bash."""
        params = {"name": "Bash", "arguments": {"command": command}, "_meta": ENVELOPE}
        sent = {"Accept": "application/json", "MCP-Protocol-Version": "2026-07-28",
                "Mcp-Method": "tools/call", "Mcp-Name": "Bash"} | (headers or {})
        body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
        return self.http(token).post(f"/mcp{query}", body, sent)

    def bash(self, *args, **options):
        response = self.post(*args, **options)
        assert response.status == 200, response
        return ToolResult(response.json["result"]).text.strip()

    def end(self):
        self.process.terminate()
        return finish(self.process)


class OfficialClient(Talk):
    """A `Talk` through tests/clients/client.mjs. Use it in a `with`."""

    def __init__(self, node, config, env):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        super().__init__(subprocess.Popen([node, CLIENTS / "client.mjs", json.dumps(config)],
                                          env=env, **pipes))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
