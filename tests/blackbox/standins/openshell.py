"""An OpenShell gateway, after OpenShell's proto/ and the checks in its openshell-server."""

import json
import re
import shutil
import uuid

from standins.base import Fault
from standins.protobuf import Map
from standins.rpc import GrpcStandIn, rpc

SERVICE = "/openshell.v1.OpenShell/"

LIMITS = {1: ("fields", Map({3: ("string", str)}))}
RESOURCES = {1: ("fields", Map({5: ("struct", LIMITS)}))}
RULE = {
    1: ("name", str), 3: ("binaries", [{1: ("path", str)}]),
    2: ("endpoints", [{1: ("host", str), 2: ("port", int), 4: ("tls", str)}]),
}
POLICY = {
    1: ("version", int), 5: ("network_policies", Map(RULE)),
    2: ("filesystem", {1: ("include_workdir", int), 2: ("read_only", [str]),
                       3: ("read_write", [str])}),
}
SPEC = {6: ("template", {1: ("image", str), 7: ("resources", RESOURCES)}), 7: ("policy", POLICY),
        12: ("command", [str])}
NAME = re.compile(r"(?!.*--)[a-z0-9]([-a-z0-9]{0,17}[a-z0-9])?")
NAMED = {1: ("name", str), 2: ("workspace", str)}
PROVISIONING, READY, ERROR = 1, 2, 3


class OpenShell(GrpcStandIn):
    launcher, title, credential = "openshell", "OpenShell", "OPENSHELL_GATEWAY"
    request_limit = 1 << 20

    token = "the-stand-in-token"
    boot_error = None  # Why a sandbox ends before it is ready.

    def __init__(self, scratch, auth_mode="mtls"):
        """Registers itself as `openshell gateway add` would."""
        super().__init__(scratch)
        self.auth_mode, self.config = auth_mode, scratch / "config"
        self.folder = self.config / "openshell/gateways/stand-in"
        self.commands = []  # The gateway logs them.
        self.certify(self.folder / "mtls")
        shutil.copy(self.cert, self.folder / "mtls/ca.crt")
        tls = auth_mode != "plaintext"
        port = self.listen(tls, mutual=auth_mode == "mtls")
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{port}"
        (self.folder / "metadata.json").write_text(
            json.dumps({"name": "stand-in", "gateway_endpoint": self.url, "auth_mode": auth_mode}))
        if auth_mode == "oidc":
            (self.folder / "oidc_token.json").write_text(json.dumps({"access_token": self.token}))

    @property
    def env(self):
        return {"OPENSHELL_GATEWAY": "stand-in", "OPENSHELL_WORKSPACE": "tests",
                "XDG_CONFIG_HOME": str(self.config)}

    def admit(self, path, metadata):
        wanted = f"Bearer {self.token}" if self.auth_mode == "oidc" else None
        if metadata.get("authorization") != wanted:
            raise Fault(401, "invalid credentials")

    def named(self, request):
        return self.machine(request["name"], workspace=request["workspace"] or "default")

    def describe(self, machine):
        status = {6: machine.details["phase"]}
        if status[6] == ERROR:
            status[5] = [{1: "Ready", 2: "False", 4: self.boot_error}, {1: "Scheduled", 2: "True"}]
        return {1: {1: {1: machine.details["id"], 2: machine.name}, 3: status}}

    def allowed(self, policy):
        self.require(policy and policy["version"] == 1, "with no policy there is no network")
        files = policy["filesystem"]
        self.require(all(re.fullmatch(r"(/[^/]+)+/?", path) and ".." not in path.split("/")
                         for path in files["read_only"] + files["read_write"]), "a bad path")
        endpoints = [each for rule in policy["network_policies"].values() if rule["binaries"]
                     for each in rule["endpoints"]]
        self.require(all(each["host"].strip("*") and 0 < each["port"] < 65536
                         for each in endpoints), "a bad endpoint")
        return [each["host"] for each in endpoints]

    @rpc(SERVICE + "CreateSandbox", {1: ("spec", SPEC), 2: ("name", str), 5: ("workspace", str)},
         "provision")
    def create_sandbox(self, request):
        spec, name, workspace = request["spec"], request["name"], request["workspace"] or "default"
        self.require(NAME.fullmatch(name), "a bad name")
        self.require(spec["command"] == ["sleep", "infinity"], "the sandbox would end")
        if self.find(name, workspace=workspace):
            raise Fault(409, f"sandbox '{name}' already exists")
        return self.describe(self.create(
            name, id=str(uuid.uuid4()), workspace=workspace, spec=spec, phase=PROVISIONING,
            allowed=self.allowed(spec["policy"])))

    @rpc(SERVICE + "GetSandbox", NAMED)
    def get_sandbox(self, request):
        if not self.find(request["name"]):
            self.step("prepare", lambda: None)
        machine = self.named(request)
        machine.details["phase"] = ERROR if self.boot_error else READY
        return self.describe(machine)

    @rpc(SERVICE + "ExecSandbox",
         {1: ("sandbox_id", str), 2: ("command", [str]), 5: ("timeout", int), 6: ("stdin", bytes)},
         lambda request: "put" if request["command"][:1] == ["dd"] else "exec")
    def exec_sandbox(self, request):
        command = request["command"]
        self.require(command and max(map(len, command)) <= 32 << 10, "a bad command")
        machine = self.machine(id=request["sandbox_id"])
        if machine.details["phase"] != READY:
            raise Fault(412, "sandbox is not ready")
        self.commands.append(command)
        status, *streams = machine.run(command, stdin=request["stdin"])
        events = [{number: {1: data[at:at + 4096]}} for number, data in enumerate(streams, 1)
                  for at in range(0, len(data), 4096)]
        return [*events, {3: {1: status} if status else {}}]

    @rpc(SERVICE + "DeleteSandbox", NAMED, "terminate")
    def delete_sandbox(self, request):
        self.named(request).kill()
        return {1: True}
