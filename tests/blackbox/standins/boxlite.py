"""Boxlite, after openapi/box.openapi.yaml in boxlite-ai/boxlite."""

import base64
import hashlib
import io
import json
import posixpath
import re
import secrets
import struct
import tarfile

from standins.base import Fault, route
from standins.rest import NATURAL, POSITIVE, TEXTS, RestStandIn

MODE = {"enabled", "disabled"}
CREATE = {
    "name": re.compile(r"[a-zA-Z0-9][a-zA-Z0-9._-]*"), "image": str, "cpus": range(1, 17),
    "memory_mib": range(128, 1 << 32), "disk_size_gb": POSITIVE, "env": TEXTS, "working_dir": str,
    "entrypoint": [str], "cmd": [str], "user": str, "detach": bool, "tty": bool,
    "auto_stop": NATURAL, "auto_delete": NATURAL, "auto_resume": bool,
    "network": {"outbound": {"mode!": MODE, "allow_net": [str]},
                "inbound": {"mode!": MODE, "allow_net": [set()]}},
}
EXEC = {"command!": str, "args": [str], "env": TEXTS, "timeout_seconds": POSITIVE,
        "working_dir": str, "tty": bool, "user": str}
ERRORS = {400: ("InvalidArgumentError", "invalid_argument"), 401: ("AuthError", "unauthenticated"),
          404: ("NotFoundError", "not_found"), 409: ("InvalidStateError", "invalid_state"),
          429: ("ResourceExhaustedError", "resource_exhausted")}
BOXES = "/v1/acme/eu/boxes"
BOX = BOXES + "/([^/]+)"
TEXT, BINARY, CLOSE, PING = 1, 2, 8, 9


def frame(opcode, payload):
    size = bytes([len(payload)]) if len(payload) < 126 else struct.pack(">BH", 126, len(payload))
    return bytes([0x80 | opcode]) + size + payload


class Boxlite(RestStandIn):
    launcher, title, credential = "boxlite", "Boxlite", "BOXLITE_REST_URL"

    boots_to = {"status": "running"}
    attaches = True

    def __init__(self, scratch):
        self.results = {}
        super().__init__(scratch)

    @property
    def env(self):
        return {"BOXLITE_API_KEY": self.key, "BOXLITE_REST_URL": self.url}

    def error_body(self, status, message):
        kind, code = ERRORS.get(status, ("InternalError", "internal"))
        return {"error": {"message": message, "type": kind, "code": code}}

    def box(self, id_or_name):
        return self.find(id=id_or_name) or self.machine(id_or_name)

    def describe(self, machine):
        spec, when = machine.details["spec"], "2026-01-01T00:00:00Z"
        status = self.boots_to if machine.details["booted"] else {"status": "configured"}
        return {"box_id": machine.details["id"], "name": machine.name, "created_at": when,
                "updated_at": when, "image": spec.get("image", "alpine:latest"),
                "cpus": spec.get("cpus", 1), "memory_mib": spec.get("memory_mib", 512)} | status

    @route("GET", "/v1/me", "prepare")
    def me(self, request):
        return {"sub": "someone", "principal_type": "user", "scopes": [], "path_prefix": "acme/eu"}

    @route("POST", BOXES, "provision")
    def create_box(self, request):
        spec, id = self.conform(request.json, CREATE), secrets.token_hex(6)
        if self.find(name := spec.get("name", id)):
            raise Fault(409, "the box exists")
        allowed = spec.get("network", {}).get("outbound", {}).get("allow_net") or None
        return 201, self.describe(
            self.create(name, spec.get("env"), id=id, spec=spec, allowed=allowed, booted=False))

    @route("POST", BOX + "/start")
    def start_box(self, request, id):
        machine = self.box(id)
        machine.details["booted"] = True
        return self.describe(machine)

    @route("GET", BOX)
    def get_box(self, request, id):
        return self.describe(self.box(id))

    @route("DELETE", BOX, "terminate")
    def remove_box(self, request, id):
        machine = self.box(id)
        self.require(request.query.get("force") == "true" or not machine.details["booted"],
                     "the box is running")
        machine.kill()
        return 204, b""

    @route("PUT", BOX + "/files", "put")
    def upload(self, request, id):
        machine, folder = self.box(id), request.query["path"]
        self.require(machine.details["booted"], "the box is not running")
        self.require(request.headers["Content-Type"] == "application/x-tar", "not an archive")
        self.require(len(request.body) % 512 == 0 and request.body.endswith(bytes(1024)),
                     "the archive has no end")
        with tarfile.open(fileobj=io.BytesIO(request.body)) as archive:
            for member in archive:
                path = posixpath.join(folder, member.name)
                self.require(not path.startswith("/tmp/"), "the destination is under a mount")
                machine.put(path, archive.extractfile(member).read())
        return 204, b""

    @route("POST", BOX + "/exec")
    def exec(self, request, id):
        body, execution = self.conform(request.json, EXEC), "exec-" + secrets.token_hex(6)

        def run():
            self.results[execution] = self.box(id).run(
                [body["command"], *body.get("args", [])], body.get("env"), body.get("working_dir"))
            return 201, {"execution_id": execution}

        # Moving an upload into place is not the command that a test means.
        return run() if body["command"] == "mv" else self.step("exec", run)

    @route("GET", BOX + "/executions/([^/]+)")
    def get_execution(self, request, id, execution):
        return {"execution_id": execution, "status": "completed",
                "exit_code": self.results[execution].status}

    @route("GET", BOX + "/executions/([^/]+)/attach")
    def attach(self, request, id, execution):
        if not self.attaches:
            raise Fault(409, "another client is attached")
        key = request.headers.get("Sec-WebSocket-Key", "")
        self.require(len(base64.b64decode(key)) == 16 and request.headers["Upgrade"] == "websocket"
                     and request.headers["Connection"].lower() == "upgrade"
                     and request.headers["Sec-WebSocket-Version"] == "13", "not a WebSocket")
        proof = hashlib.sha1(f"{key}258EAFA5-E914-47DA-95CA-C5AB0DC85B11".encode()).digest()
        result, handler = self.results[execution], request.handler
        handler.wfile.write(b"".join([
            b"HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n",
            b"Sec-WebSocket-Accept: %s\r\n\r\n" % base64.b64encode(proof), frame(PING, b""),
            *(frame(BINARY, channel + output[at:at + 4096])
              for channel, output in ((b"\1", result.stdout), (b"\2", result.stderr))
              for at in range(0, len(output), 4096)),
            frame(TEXT, json.dumps({"type": "exit", "exit_code": result.status}).encode()),
            frame(CLOSE, struct.pack(">H", 1000))]))
        handler.rfile.read()  # It is for the client to hang up.
