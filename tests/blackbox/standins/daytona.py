"""Daytona, after its generated clients @daytona/api-client and @daytona/toolbox-api-client."""

import re
import uuid
from datetime import datetime, timezone

from standins.base import Fault, route
from standins.rest import NATURAL, POSITIVE, TEXTS, RestStandIn

CREATE = {
    "name": str, "snapshot": str, "user": str, "env": TEXTS, "labels": TEXTS, "public": bool,
    "target": str, "cpu": POSITIVE, "memory": POSITIVE, "disk": POSITIVE,
    "autoStopInterval": NATURAL, "autoDeleteInterval": int, "ttlMinutes": NATURAL,
    "buildInfo": {"dockerfileContent!": re.compile(r"FROM \S+\n?"), "contextHashes": [str]},
    "networkBlockAll": bool,
    "networkAllowList": re.compile(r"((\d+\.){3}\d+/\d+(,|$)){1,10}"),
    "domainAllowList": re.compile(r"([-a-z0-9.*]+(,|$)){1,10}"),
}
EXECUTE = {"command!": str, "cwd": str, "envs": TEXTS, "timeout": POSITIVE}


class Daytona(RestStandIn):
    launcher, title, credential = "daytona", "Daytona", "DAYTONA_API_KEY"

    boots_to = {"state": "started"}
    lifespan = None  # The region's cap, as a timedelta.

    @property
    def env(self):
        return {"DAYTONA_API_KEY": self.key, "DAYTONA_API_URL": f"{self.url}/api"}

    def error_body(self, status, message):
        return {"statusCode": status, "message": message, "error": "Error"}

    def sandbox(self, id_or_name):
        return self.find(id=id_or_name) or self.machine(id_or_name)

    def describe(self, machine, **state):
        spec, born = machine.details["spec"], machine.details["born"]
        times = {"createdAt": born}
        if self.lifespan:
            times["autoDestroyAt"] = born + self.lifespan
        return {
            "id": machine.details["id"], "name": machine.name, "organizationId": "org",
            "user": "daytona", "env": machine.env, "labels": spec.get("labels", {}),
            "public": False, "networkBlockAll": False, "kvm": False, "target": "us", "cpu": 1,
            "gpu": 0, "memory": 1, "disk": 3, "toolboxProxyUrl": f"{self.url}/toolbox", **state,
        } | {key: at.strftime("%Y-%m-%dT%H:%M:%S.123Z") for key, at in times.items()}

    @route("POST", "/api/sandbox", "provision")
    def create_sandbox(self, request):
        spec, id = self.conform(request.json, CREATE), str(uuid.uuid4())
        self.require("buildInfo" in spec or not {"cpu", "memory", "disk"} & spec.keys(),
                     "Cannot specify Sandbox resources when using a snapshot")
        self.require(not {"networkAllowList", "domainAllowList"} <= spec.keys(),
                     "networkAllowList and domainAllowList are mutually exclusive")
        if self.find(name := spec.get("name", id)):
            raise Fault(409, f"Sandbox with name {name} already exists")
        allowed = spec.get("networkAllowList") or spec.get("domainAllowList")
        machine = self.create(
            name, spec.get("env"), id=id, spec=spec, born=datetime.now(timezone.utc), booted=False,
            allowed=allowed and [each.removesuffix("/32") for each in allowed.split(",")])
        return self.describe(machine, state="creating")

    @route("GET", "/api/sandbox/([^/]+)")
    def get_sandbox(self, request, id_or_name):
        machine = self.sandbox(id_or_name)
        state = self.boots_to if machine.details["booted"] else {"state": "starting"}
        machine.details["booted"] = True
        return self.describe(machine, **state)

    @route("POST", "/api/sandbox/([^/]+)/last-activity", "keep_alive")
    def update_last_activity(self, request, id):
        self.machine(id=id)
        return 201, b""

    @route("DELETE", "/api/sandbox/([^/]+)", "terminate")
    def delete_sandbox(self, request, id_or_name):
        machine = self.sandbox(id_or_name)
        machine.kill()
        return self.describe(machine, state="destroyed")

    @route("POST", "/toolbox/([^/]+)/files/bulk-upload", "put")
    def upload(self, request, id):
        form = self.form(request)
        self.require(list(form) == ["files[0].path", "files[0].file"], "a path, then its file")
        self.machine(id=id, booted=True).put(form["files[0].path"].decode(), form["files[0].file"])
        return b""

    @route("POST", "/toolbox/([^/]+)/process/execute", "exec")
    def execute(self, request, id):
        body = self.conform(request.json, EXECUTE)
        result = self.machine(id=id, booted=True).run(
            "exec 2>&1\n" + body["command"], body.get("envs"), body.get("cwd"))
        return {"exitCode": result.status, "result": result.stdout.decode(errors="replace")}
