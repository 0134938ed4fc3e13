"""Islo, after the generated client in islo-labs/python-sdk."""

import secrets
import uuid

from standins.base import Fault, route
from standins.rest import POSITIVE, TEXTS, RestStandIn

ACTION = {"allow", "deny"}
CREATE = {
    "name!": str, "image": str, "vcpus": POSITIVE, "memory_mb": POSITIVE, "disk_gb": POSITIVE,
    "env": TEXTS, "workdir": str, "request_id": str, "init": {"type!": {"minimal", "full"}},
    "gateway_profile": str, "internet_enabled": bool,
    "lifecycle": {"delete_after": POSITIVE, "pause_after": POSITIVE, "pause_after_idle": POSITIVE},
}
EXEC = {"command!": [str], "env": TEXTS, "timeout_secs": POSITIVE, "user": str, "workdir": str}
PROFILE = {"name!": str, "default_action": ACTION, "internet_enabled": bool, "description": str}
RULE = {"host_pattern!": str, "action": ACTION, "priority": int, "methods": [str]}
CODES = {400: "INVALID_REQUEST", 401: "AUTH_REQUIRED", 402: "BILLING_NOT_ALLOWED", 404: "NOT_FOUND",
         409: "SANDBOX_ALREADY_EXISTS", 429: "RATE_LIMITED"}


class Islo(RestStandIn):
    launcher, title, credential = "islo", "Islo", "ISLO_API_KEY"

    boots_to = {"status": "running"}
    login_seconds = 600

    def __init__(self, scratch):
        self.tokens, self.profiles, self.results = [], {}, {}
        super().__init__(scratch)

    @property
    def env(self):
        return {"ISLO_API_KEY": self.key, "ISLO_BASE_URL": f"{self.url}/control",
                "ISLO_COMPUTE_URL": f"{self.url}/compute"}

    def error_body(self, status, message):
        return {"code": CODES.get(status, "INTERNAL_ERROR"), "message": message}

    def admit(self, request):
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if request.path != "/control/auth/token" and token not in self.tokens:
            raise Fault(401, "invalid session")

    @route("POST", "/control/auth/token", "prepare")
    def log_in(self, request):
        if self.conform(request.json, {"access_key!": str})["access_key"] != self.key:
            raise Fault(401, "invalid access key")
        self.tokens.append(token := secrets.token_hex())
        return {"session_token": token, "cookie_max_age": self.login_seconds}

    @route("POST", "/control/gateway/profiles")
    def create_profile(self, request):
        id = str(uuid.uuid4())
        self.profiles[id] = self.conform(request.json, PROFILE) | {"id": id, "rules": []}
        return 201, self.profiles[id]

    @route("GET", "/control/gateway/profiles")
    def list_profiles(self, request):
        return list(self.profiles.values())

    @route("POST", "/control/gateway/profiles/([^/]+)/rules")
    def create_rule(self, request, id):
        self.profiles[id]["rules"].append(self.conform(request.json, RULE))
        return 201, request.json | {"id": str(uuid.uuid4())}

    @route("DELETE", "/control/gateway/profiles/([^/]+)")
    def delete_profile(self, request, id):
        if not self.profiles.pop(id, None):
            raise Fault(404, "no such profile")
        return 204, b""

    def allowed(self, name):
        named = [each for each in list(self.profiles.values()) if each["name"] == name]
        self.require(len(named) == 1, f"there is not just one gateway profile {name}")
        if named[0].get("default_action") != "deny":
            return None
        return [rule["host_pattern"] for rule in named[0]["rules"] if rule.get("action") == "allow"]

    def describe(self, machine, status):
        return {"id": machine.details["id"], "name": machine.name,
                "created_at": "2026-01-01T00:00:00Z",
                "image": machine.details["spec"].get("image", "default")} | status

    @route("POST", "/compute/sandboxes", "provision")
    def create_sandbox(self, request):
        spec = self.conform(request.json, CREATE)
        if self.find(spec["name"]):
            raise Fault(409, "the sandbox exists")
        allowed = self.allowed(spec["gateway_profile"]) if "gateway_profile" in spec else None
        machine = self.create(spec["name"], spec.get("env"), id=str(uuid.uuid4()), spec=spec,
                              allowed=allowed, booted=False)
        return 201, self.describe(machine, {"status": "starting"})

    @route("GET", "/compute/sandboxes/([^/]+)")
    def get_sandbox(self, request, name):
        machine = self.machine(name)
        status = self.boots_to if machine.details["booted"] else {"status": "starting"}
        machine.details["booted"] = True
        return self.describe(machine, status)

    @route("DELETE", "/compute/sandboxes/([^/]+)", "terminate")
    def delete_sandbox(self, request, name):
        self.machine(name).kill()
        return 204, b""

    @route("POST", "/compute/sandboxes/([^/]+)/files", "put")
    def upload(self, request, name):
        path = self.conform(request.query, {"path!": str})["path"]
        self.machine(name, booted=True).put(path, self.form(request)["file"])
        return {"status": "uploaded"}

    @route("POST", "/compute/sandboxes/([^/]+)/exec", "exec")
    def exec(self, request, name):
        body, id = self.conform(request.json, EXEC), str(uuid.uuid4())
        machine = self.machine(name, booted=True)
        result = machine.run(body["command"], body.get("env"), body.get("workdir"))
        running = {"exec_id": id, "status": "running", "exit_code": None, "stdout": "",
                   "stderr": "", "truncated": False}
        self.results[id] = [running, running | {
            "status": "failed" if result.status else "completed", "exit_code": result.status,
            "stdout": result.stdout.decode(errors="replace"),
            "stderr": result.stderr.decode(errors="replace")}]
        return {"exec_id": id, "sandbox_id": machine.details["id"], "status": "started"}

    @route("GET", "/compute/sandboxes/([^/]+)/exec/([^/]+)")
    def get_result(self, request, name, id):
        answers = self.results[id]
        return answers.pop(0) if len(answers) > 1 else answers[0]
