"""Modal's control plane and command router, after modal-client's modal_proto/ and its SDK."""

import base64
import ipaddress
import json
import re
import threading
import time
import uuid

from standins.base import Fault
from standins.protobuf import Map
from standins.rpc import GrpcStandIn, rpc

CLIENT = "/modal.client.ModalClient/"
ROUTER = "/modal.task_command_router.TaskCommandRouter/"

DEFINITION = {
    1: ("entrypoint_args", [str]), 3: ("image_id", str), 7: ("timeout_secs", int),
    5: ("resources", {2: ("memory_mb", int), 3: ("milli_cpu", int), 5: ("memory_mb_max", int),
                      7: ("milli_cpu_max", int), 4: ("gpu_config", {})}),
    20: ("open_ports", {}), 30: ("name", str),
    22: ("network_access", {1: ("type", int), 2: ("cidrs", [str]), 3: ("domains", [str])}),
}
SANDBOX = {1: ("sandbox_id", str)}
EXEC = {1: ("task_id", str), 2: ("exec_id", str)}
SECRET_SOURCE = {2: ("env", {1: ("contents", Map(str))})}
OPEN, ALLOWLIST = 1, 3
SUCCESS, FAILURE = 1, 2
BUILDER = "2025.06"


def new_jwt():
    claims = json.dumps({"exp": int(time.time()) + 3600, "jti": uuid.uuid4().hex})
    return f"e30.{base64.urlsafe_b64encode(claims.encode()).decode().rstrip('=')}.c2ln"


def is_upload(request):
    return request["command_args"][:1] == ["dd"]


class Exec:
    """A machine takes a command's input whole, so an upload runs at the end of its input."""

    def __init__(self, machine, request):
        self.machine, self.request = machine, request
        self.stdin, self.result, self.lock = bytearray(), None, threading.Lock()

    def run(self):
        argv, sources = self.request["command_args"], self.request["secret_sources"]
        env = [pair for source in sources for pair in source["env"]["contents"].items()]
        with self.lock:
            self.result = self.result or self.machine.run(argv, env, stdin=self.stdin)


class Modal(GrpcStandIn):
    launcher, title, credential = "modal", "Modal", "MODAL_TOKEN_SECRET"

    build_error = None  # Why an image cannot be built.
    boot_error = None  # Why a sandbox ends before it has a task.

    def __init__(self, scratch, tls=True):
        super().__init__(scratch)
        self.certify(scratch / "modal")
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.listen(tls)}"
        self.router_url = f"https://{'localhost' if tls else '127.0.0.1'}:{self.listen(tls)}"
        self.auth_token, self.router_token = new_jwt(), new_jwt()
        self.apps, self.images, self.execs = {}, {}, {}

    @classmethod
    def for_sdk(cls, scratch):
        """Modal's SDK uses no TLS on loopback, though the router's URL must still say https."""
        return cls(scratch, tls=False)

    @property
    def env(self):
        return {"MODAL_TOKEN_ID": "ak-stand-in", "MODAL_TOKEN_SECRET": "as-stand-in",
                "MODAL_SERVER_URL": self.url, "MODAL_ENVIRONMENT": "tests",
                "SSL_CERT_FILE": str(self.cert)}

    def admit(self, path, metadata):
        wanted = {"x-modal-token-id": "ak-stand-in", "x-modal-token-secret": "as-stand-in"}
        if path.startswith(ROUTER):
            self.require(not wanted.keys() & metadata.keys(), "a worker got the account's token")
            wanted = {"authorization": f"Bearer {self.router_token}"}
        else:
            self.require({"x-modal-client-type", "x-modal-client-version"} <= metadata.keys(),
                         "the client does not say what it is")
            if path != CLIENT + "AuthTokenGet":
                wanted["x-modal-auth-token"] = self.auth_token
        if not wanted.items() <= metadata.items():
            raise Fault(401, "invalid credentials")

    @rpc(CLIENT + "AuthTokenGet", {})
    def get_token(self, _):
        return {1: self.auth_token}

    @rpc(CLIENT + "EnvironmentGetOrCreate", {1: ("name", str)})
    def get_environment(self, request):
        return {1: "en-1", 2: {1: request["name"], 2: {1: BUILDER}}}

    @rpc(CLIENT + "AppGetOrCreate", {1: ("name", str), 2: ("environment", str), 3: ("create", int)},
         "prepare")
    def get_app(self, request):
        self.require(request["name"] and request["create"] == 1, "the app would not be made")
        key = request["environment"], request["name"]
        return {1: self.apps.setdefault(key, f"ap-{uuid.uuid4().hex}")}

    @rpc(CLIENT + "ImageGetOrCreate",
         {2: ("image", {6: ("commands", [str])}), 4: ("app_id", str), 9: ("builder", str)})
    def get_image(self, request):
        self.require(request["app_id"] in self.apps.values(), "no such app")
        self.require(request["builder"] == BUILDER, "not the environment's builder")
        self.require(re.fullmatch(r"FROM \S+", request["image"]["commands"][0]), "no base image")
        self.images[id := f"im-{uuid.uuid4().hex}"] = False
        return {1: id}

    @rpc(CLIENT + "ImageJoinStreaming",
         {1: ("image_id", str), 2: ("timeout", float), 3: ("last_entry_id", str)})
    def join_image(self, request):
        """A build outlasts the first call."""
        self.require(request["image_id"] in self.images and request["timeout"] > 0, "no such build")
        if request["last_entry_id"] != "2-0":
            self.require(not request["last_entry_id"], "the log is not followed from its end")
            return [{3: "1-0"}, {3: "2-0"}, {}]
        self.images[request["image_id"]] = not self.build_error
        return [{1: {1: FAILURE, 2: self.build_error} if self.build_error else {1: SUCCESS}}]

    def allowed(self, access):
        self.require(access and access["type"] in (OPEN, ALLOWLIST), "no network access is chosen")
        self.require(all(re.fullmatch(r"[-a-z0-9.*]*[a-z]", each) for each in access["domains"]),
                     "not a domain")
        addresses = [str(ipaddress.ip_network(each)[0]) for each in access["cidrs"]]
        return addresses + access["domains"] if access["type"] == ALLOWLIST else None

    @rpc(CLIENT + "SandboxCreateV2", {1: ("app_id", str), 2: ("definition", DEFINITION)},
         "provision")
    def create_sandbox(self, request):
        spec, app = request["definition"], request["app_id"]
        self.require(app in self.apps.values(), "no such app")
        self.require(self.images.get(spec["image_id"]), "the image is not built")
        self.require(0 < spec["timeout_secs"] <= 86400, "timeout_secs is out of range")
        self.require(spec["entrypoint_args"] == ["sleep", "infinity"], "the sandbox would end")
        if self.find(spec["name"], app=app):
            raise Fault(409, "a sandbox of that name is running")
        id = f"sb-{uuid.uuid4().hex[:26].upper()}"
        self.create(spec["name"], id=id, task=f"ta-{id[3:]}", app=app, spec=spec,
                    allowed=self.allowed(spec["network_access"]))
        return {1: id}

    @rpc(CLIENT + "SandboxGetTaskIdV2", SANDBOX | {2: ("timeout", float)})
    def get_task(self, request):
        machine = self.machine(id=request["sandbox_id"])
        return {2: {1: FAILURE, 2: self.boot_error}} if self.boot_error else {
            1: machine.details["task"]}

    @rpc(CLIENT + "SandboxGetFromNameV2",
         {1: ("name", str), 2: ("environment", str), 3: ("app_name", str)})
    def get_by_name(self, request):
        app = self.apps.get((request["environment"], request["app_name"]))
        return {1: self.machine(request["name"], app=app).details["id"]}

    @rpc(CLIENT + "SandboxGetCommandRouterAccess", SANDBOX)
    def get_router(self, request):
        self.machine(id=request["sandbox_id"])
        return {1: self.router_token, 2: self.router_url, 3: "127.0.0.1"}

    @rpc(CLIENT + "SandboxTerminateV2", SANDBOX, "terminate")
    def terminate(self, request):
        self.machine(id=request["sandbox_id"]).kill()
        return {}

    @rpc(ROUTER + "TaskExecStart",
         EXEC | {3: ("command_args", [str]), 4: ("stdout", int), 5: ("stderr", int),
                 6: ("timeout_secs", int), 13: ("secret_sources", [SECRET_SOURCE])},
         lambda request: None if is_upload(request) else "exec")
    def start(self, request):
        self.require(0 < sum(map(len, request["command_args"])) <= 1 << 16, "a bad command")
        machine = self.machine(task=request["task_id"])
        started = self.execs.setdefault(uuid.UUID(request["exec_id"]), Exec(machine, request))
        if not is_upload(request):
            started.run()
        return {}

    def exec_of(self, request):
        self.machine(task=request["task_id"])
        return self.execs[uuid.UUID(request["exec_id"])]

    @rpc(ROUTER + "TaskExecStdinWrite",
         EXEC | {3: ("offset", int), 4: ("data", bytes), 5: ("eof", int)}, "put")
    def write(self, request):
        started = self.exec_of(request)
        self.require(request["offset"] <= len(started.stdin), "the input has a gap")
        started.stdin += request["data"][len(started.stdin) - request["offset"]:]
        if request["eof"]:
            started.run()
        return {}

    def result_of(self, request):
        started = self.exec_of(request)
        with started.lock:
            self.require(started.result, "the command still waits for its input")
        return started.result

    @rpc(ROUTER + "TaskExecStdioRead", EXEC | {3: ("offset", int), 4: ("descriptor", int)})
    def read(self, request):
        stream = ("stdout", "stderr")[request["descriptor"]]
        piped = self.exec_of(request).request[stream] == 1
        data = getattr(self.result_of(request), stream) if piped else b""
        return [{1: data[at:at + 4096]} for at in range(request["offset"], len(data), 4096)]

    @rpc(ROUTER + "TaskExecWait", EXEC)
    def wait(self, request):
        status = self.result_of(request).status
        return {2: status - 128} if status > 128 else {1: status}
