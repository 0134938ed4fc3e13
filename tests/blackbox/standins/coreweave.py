"""CoreWeave, after the descriptor of coreweave.sandbox.v1 in coreweave/cwsandbox-js."""

import base64
import re
import uuid

from standins.base import Fault, route
from standins.rest import NATURAL, TEXTS, RestStandIn

RESOURCES = {"cpu": re.compile(r"\d+m|[\d.]+"), "memory": re.compile(r"\d+[KMG]i?")}
CREATE = {"spec!": {
    "containers!": [{
        "name": str, "image!": str, "command": str, "args": [str], "environmentVariables": TEXTS,
        "resourceRequirements": {"requests": RESOURCES, "limits": RESOURCES},
    }],
    "primaryContainer": str, "maxLifetimeSeconds": range(30 * 86400 + 1), "tags": [str],
    "network": {"denyEgress": bool, "egress": [{
        "cidr": {"cidr!": re.compile(r"[\da-f.:]+/\d+")}, "dnsName": str, "any": bool,
        "ports": [{"protocol": {"TCP", "UDP"}, "port": range(1, 65536)}],
    }]},
}}
EXEC = {"command!": [str], "env": TEXTS, "maxOutputBytes": NATURAL}
CODES = {400: 3, 401: 16, 403: 7, 404: 5, 409: 6, 429: 8, 503: 14}


def sparse(message):
    """Protobuf's JSON leaves zero values out."""
    return {key: value for key, value in message.items() if value}


class CoreWeave(RestStandIn):
    launcher, title, credential = "coreweave", "CoreWeave", "CWSANDBOX_API_KEY"

    boots_to = {"state": "STATE_RUNNING"}
    filters = True

    @property
    def env(self):
        return {"CWSANDBOX_API_KEY": self.key, "CWSANDBOX_BASE_URL": self.url}

    def error_body(self, status, message):
        return {"code": CODES.get(status, 13), "message": message, "details": []}

    def describe(self, machine, status):
        spec = machine.details["spec"]
        lifetime = {"effectiveMaxLifetimeSeconds": spec.get("maxLifetimeSeconds") or 600}
        return {"sandboxId": machine.name, "spec": spec, "status": lifetime | status}

    @route("POST", "/v1/sandboxes", "provision")
    def create_sandbox(self, request):
        spec, token = self.conform(request.json, CREATE)["spec"], request.query.get("requestId")
        rules = spec.get("network", {}).get("egress", [])
        self.require(all(len(rule.keys() - {"ports"}) == 1 for rule in rules),
                     "a rule has one destination")
        allowed = None if {"any": True} in rules else [
            rule.get("dnsName") or rule["cidr"]["cidr"].partition("/")[0] for rule in rules]
        machine = token and self.find(token=token) or self.create(
            str(uuid.uuid4()), spec=spec, token=token, allowed=allowed, booted=False)
        return self.describe(machine, {"state": "STATE_PENDING"})

    @route("GET", "/v1/sandboxes")
    def list_sandboxes(self, request):
        tag = self.conform(request.query, {"tags!": str})["tags"]
        return sparse({"sandboxes": [
            self.describe(each, self.boots_to) for each in self.running()
            if tag in each.details["spec"].get("tags", []) or not self.filters]})

    @route("GET", "/v1/sandboxes/([^/:]+)")
    def get_sandbox(self, request, id):
        machine = self.machine(id)
        status = self.boots_to if machine.details["booted"] else {"state": "STATE_CREATING"}
        machine.details["booted"] = True
        return self.describe(machine, status)

    @route("DELETE", "/v1/sandboxes/([^/:]+)", "terminate")
    def delete_sandbox(self, request, id):
        machine = self.machine(id)
        machine.kill()
        return {"sandbox": self.describe(machine, {"state": "STATE_TERMINATED"})}

    @route("POST", "/v1/sandboxes/([^/:]+):writeFile", "put")
    def write_file(self, request, id):
        body = self.conform(request.json, {"path!": str, "content": str})
        content = base64.b64decode(body.get("content", ""), validate=True)
        if len(content) > 32 << 20:
            raise Fault(400, "the file is too large")
        self.machine(id, booted=True).put(body["path"], content)
        return {}

    @route("POST", "/v1/sandboxes/([^/:]+):exec", "exec")
    def exec(self, request, id):
        body = self.conform(request.json, EXEC)
        result = self.machine(id, booted=True).run(body["command"], body.get("env"))
        return sparse({"exitCode": result.status,
                       "stdout": base64.b64encode(result.stdout).decode(),
                       "stderr": base64.b64encode(result.stderr).decode()})
