"""Calls one provider's operations, against its stand-in, through tests/providers/driver.c."""

import base64
import contextlib
import json
import os
import subprocess
from types import SimpleNamespace

from harness import BIN
from wire import DEADLINE


class Refusal(Exception):
    """Its text is "Reason: message"."""


class Driver:
    def __init__(self, stand_in, process):
        self.stand_in, self._process = stand_in, process
        self.sandbox = None
        self.use("berth-one")

    def use(self, name):
        """From now on it knows only the name, like a service that was killed as it provisioned."""
        self.sandbox = {"name": name, "memo": {}}

    def call(self, operation, **request):
        print(json.dumps(request | {"operation": operation, "sandbox": self.sandbox}),
              file=self._process.stdin, flush=True)
        answer = SimpleNamespace(**json.loads(self._process.stdout.readline()))
        self.sandbox = answer.sandbox
        if answer.failed:
            raise Refusal(f"{answer.reason}: {answer.message}")
        return answer

    def provision(self, **plan):
        """Returns the machine."""
        self.call("provision", **plan)
        return self.stand_in.running()[-1]

    def put(self, path, content):
        self.call("put", path=path, content=base64.b64encode(content).decode())

    def exec(self, *argv, env=()):
        answer = self.call("exec", argv=argv, env=env)
        return answer.status, answer.output


@contextlib.contextmanager
def driving(kind, scratch, **env):
    """A Driver of a new stand-in of that kind. No proxy of the test's environment is passed on."""
    with contextlib.closing(kind(scratch)) as stand_in:
        sanitizers = {name: os.environ[name] for name in os.environ if name.endswith("SAN_OPTIONS")}
        with subprocess.Popen([BIN.parent / "tests/provider_driver", kind.launcher], text=True,
                              env=sanitizers | stand_in.env | env,
                              stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
            yield Driver(stand_in, process)
            process.stdin.close()
            assert process.wait(DEADLINE) == 0
