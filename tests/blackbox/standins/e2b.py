"""E2B, after spec/openapi.yml and spec/envd in e2b-dev/E2B."""

import base64
import json
import re
import secrets
import struct
from urllib.parse import parse_qsl

from standins.base import Fault, route
from standins.rest import POSITIVE, TEXTS, RestStandIn

CREATE = {
    "templateID!": str, "timeout": POSITIVE, "metadata": TEXTS, "envVars": TEXTS,
    "autoPause": bool, "allow_internet_access": bool,
    "network": {"allowPublicTraffic": bool, "allowOut": [str],
                "denyOut": [re.compile(r"[\d.]+(/\d+)?")]},
}
START = {"process!": {"cmd!": str, "args": [str], "envs": TEXTS, "cwd": str}, "stdin": bool}
LAST = 2


def frame(message, flags=0):
    text = json.dumps(message).encode()
    return struct.pack(">BI", flags, len(text)) + text


class E2B(RestStandIn):
    launcher, title, credential = "e2b", "E2B", "E2B_API_KEY"
    key = "e2b_" + "0" * 40

    cap_hours = 24
    filters = True

    @property
    def env(self):
        return {"E2B_API_KEY": self.key, "E2B_API_URL": self.url, "E2B_DOMAIN": "localhost",
                "E2B_SANDBOX_URL": f"{self.url}/envd"}

    def error_body(self, status, message):
        return {"code": status, "message": message}

    def admit(self, request):
        if request.path.startswith("/envd/"):
            self.require(request.headers["E2b-Sandbox-Port"] == "49983", "not envd's port")
            self.require("X-API-Key" not in request.headers, "the account's key went to a sandbox")
            if request.headers["X-Access-Token"] != self.envd(request).details["token"]:
                raise Fault(401, "invalid access token")
        elif request.headers["X-API-Key"] != self.key:
            raise Fault(401, "invalid API key")

    def envd(self, request):
        if machine := self.find(id=request.headers["E2b-Sandbox-Id"]):
            return machine
        raise Fault(502, "The sandbox was not found")

    def describe(self, machine):
        spec = machine.details["spec"]
        return {"sandboxID": machine.details["id"], "templateID": spec["templateID"],
                "clientID": "client", "envdVersion": "0.5.0"}

    @route("POST", "/v2/sandboxes", "provision")
    def create_sandbox(self, request):
        spec, id = self.conform(request.json, CREATE), "i" + secrets.token_hex(10)
        if spec.get("timeout", 300) > self.cap_hours * 3600:
            raise Fault(400, f"Timeout cannot be greater than {self.cap_hours} hours")
        network = spec.get("network", {})
        narrowed = "0.0.0.0/0" in network.get("denyOut", [])
        machine = self.create(id, spec.get("envVars"), id=id, spec=spec, token=secrets.token_hex(),
                              allowed=network.get("allowOut", []) if narrowed else None)
        access = {"envdAccessToken": machine.details["token"], "domain": None}
        return 201, self.describe(machine) | access

    @route("GET", "/v2/sandboxes")
    def list_sandboxes(self, request):
        wanted = dict(parse_qsl(request.query.get("metadata", "") if self.filters else ""))
        times = {"startedAt": "2026-01-01T00:00:00Z", "endAt": "2026-01-02T00:00:00Z"}
        return [self.describe(each) | times | {"metadata": metadata, "state": "running"}
                for each in self.running()
                if wanted.items() <= (metadata := each.details["spec"].get("metadata", {})).items()]

    @route("DELETE", "/sandboxes/([^/]+)", "terminate")
    def delete_sandbox(self, request, id):
        self.machine(id=id).kill()
        return 204, b""

    @route("POST", "/envd/files", "put")
    def upload(self, request):
        path = self.conform(request.query, {"path!": str, "username": str})["path"]
        self.envd(request).put(path, self.form(request)["file"])
        return [{"name": path.rpartition("/")[2], "path": path, "type": "file"}]

    @route("POST", r"/envd/process\.Process/Start", "exec")
    def start(self, request):
        media_type = "application/connect+json"
        self.require(request.headers["Content-Type"] == media_type, "not Connect's JSON")
        self.require(request.headers["Connect-Protocol-Version"] == "1", "not Connect's version")
        prefix, message = request.body[:5], request.body[5:]
        self.require(prefix == struct.pack(">BI", 0, len(message)), "not one frame")
        process = self.conform(json.loads(message), START)["process"]
        result = self.envd(request).run(
            [process["cmd"], *process.get("args", [])], process.get("envs"), process.get("cwd"))
        end = {"exited": True, "status": f"exit status {result.status}"}
        events = [
            {"start": {"pid": 100}}, {"keepalive": {}},
            *({"data": {name: base64.b64encode(output).decode()}}
              for name in ("stdout", "stderr") if (output := getattr(result, name))),
            {"end": end | ({"exitCode": result.status} if result.status else {})},
        ]
        stream = b"".join(frame({"event": each}) for each in events) + frame({}, LAST)
        return 200, stream, {"Content-Type": media_type}
