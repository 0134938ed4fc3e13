"""What the lifecycle tests ask of a running berth. tests/cluster has the cluster's mode."""

import contextlib
import os
import signal
from collections import namedtuple
from pathlib import Path

from harness import HANDLE, is_running, resource, wait_for
from wire import DEADLINE

LIMITS = {"limits": {"cpu": 1, "memory": "1Gi"}}

Footprint = namedtuple("Footprint", "processes cgroups sockets mounts")


def condition(found, kind):
    """A resource's condition of that type, or {}."""
    conditions = found.get("status", {}).get("conditions", [])
    return next((each for each in conditions if each["type"] == kind), {})


class Deployment:
    """The part that every mode shares. A mode adds `api`, `content` and what Embedded has."""

    namespace, other_namespace = "default", "n"
    crowd = 100  # Sandboxes, for a test that wants many.
    spared_by = ()  # The crashes that leave sandboxes running.

    @property
    def home(self):
        """The namespace's part of the content, relative to the root."""
        return f"default/{self.namespace}"

    def define_class(self, name="codegen", **spec):
        self.apply(resource("SandboxClass", name, {"resources": LIMITS} | spec))

    def define_sandbox(self, **fields):
        """Makes the default registry one with the sandbox `codegen`."""
        sandbox = {"name": "codegen", "class": {"name": "codegen"}, "handlers": [{"name": "tools"}]}
        self.apply(resource("ToolRegistry", "default", {"sandboxes": [sandbox | fields]}))

    def define_runtime(self, name="default", **limits):
        self.apply(resource("AgentRuntime", name, {"sandbox": limits}))

    def claim(self, session="s", handle=HANDLE):
        """The newest claim of a session and handle, or None."""
        own = [each for each in self.claims()
               if (each["spec"]["session"], each["spec"]["handle"]) == (session, handle)]
        return max(own, key=lambda each: each["spec"]["attempt"], default=None)

    def phases(self):
        return {each["spec"]["session"]: each["status"]["phase"] for each in self.claims()}

    def await_phase(self, phase, session="s"):
        """None waits until the claim is gone."""
        wait_for(lambda: self.phases().get(session) == phase, f"{session} to be {phase}")

    def enqueue(self, session):
        """Asks for a sandbox that cannot be had yet, and returns the answer."""
        response = self.api.sandboxes("acquire", session, wait=False)
        assert response.status == 202
        return response.json

    def bash(self, command, *key, **more):
        """Acquires, as an executor does before each call, and runs a command in the sandbox."""
        return self.api.mcp(self.api.acquire(*key, **more)).bash(command).strip()

    def results(self, target="results"):
        """The folders that work has been synced to."""
        return sorted((self.content / self.home / target).glob("[!.]*"))


def read_process(pid, name):
    try:
        return Path(f"/proc/{pid}/{name}").read_text()
    except OSError:
        return ""


def children(pid):
    threads = []
    with contextlib.suppress(OSError):
        threads = os.listdir(f"/proc/{pid}/task")
    lists = (read_process(pid, f"task/{tid}/children") for tid in threads)
    return [int(each) for listed in lists for each in listed.split()]


def descendants(pid):
    return [each for child in children(pid) for each in (child, *descendants(child))]


def cgroups(pid):
    """Those inside a spawner's pool. A process that is starting or ending may be in none."""
    lines = (line.split(":", 2) for line in read_process(pid, "cgroup").splitlines())
    paths = (Path("/sys/fs/cgroup", controllers, path[1:]) for _, controllers, path in lines)
    return {path for path in paths if path.parent.name.startswith("berth-")}


def files(folder):
    return [Path(parent, name) for parent, _, names in os.walk(folder) for name in names]


def kill(pids):
    assert pids
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    wait_for(lambda: not any(map(is_running, pids)), "killed processes to end")


class Embedded(Deployment):
    """`berth serve` on this machine, with bubblewrap."""

    def __init__(self, berth):
        self.api = self._berth = berth
        self.content = berth.content
        self.claims = berth.claims

    def apply(self, *resources):
        assert self.api.post("/v1/resources", {"items": resources}).status == 200

    def get(self, plural, name):
        return self.api.get(f"/v1/resources/{plural}/{name}").json

    def delete(self, plural, name):
        assert self.api.request("DELETE", f"/v1/resources/{plural}/{name}").status < 300

    def callers(self, *runtimes):
        """The API as each of those runtimes sees it."""
        self._berth.listen()
        return [self._berth.remote(self._berth.new_token(each)) for each in runtimes]

    def crash(self):
        """Kills the service, and starts it again."""
        self._berth.restart()

    def crash_launcher(self):
        """Kills whatever stands between the service and its sandboxes."""
        kill(children(self._berth.pid))

    def crash_all(self):
        """Kills the service and those at one moment, so that none can tidy up after another."""
        self._kill_with_children()
        self._berth.restart()

    def _kill_with_children(self):
        pids = [*children(self._berth.pid), self._berth.pid]
        for pid in pids:
            os.kill(pid, signal.SIGSTOP)
        kill(pids)

    def _sandbox_processes(self):
        return [pid for child in children(self._berth.pid) for pid in descendants(child)]

    def crash_sandbox(self, session="s"):
        directory = self.claim(session)["status"]["directory"]
        kill([pid for pid in self._sandbox_processes()
              if directory in read_process(pid, "mountinfo")])

    def footprint(self):
        """What the sandboxes take up outside the content root."""
        state, processes = self._berth.state, self._sandbox_processes()
        folders = [each for each in state.iterdir() if each.is_dir() and each != self.content]
        return Footprint(
            processes=processes,
            cgroups={each for pid in processes for each in cgroups(pid)},
            sockets=[path for folder in folders for path in files(folder) if path.is_socket()],
            mounts=[line for line in read_process("self", "mountinfo").splitlines()
                    if str(state) in line])

    def remains(self, *earlier):
        """What is left of sandboxes, whether it is in use now or was in an earlier footprint."""
        now = self.footprint()
        return [*now.processes, *now.sockets, *now.mounts,
                *(pid for each in earlier for pid in each.processes if is_running(pid)),
                *(path for each in earlier for path in each.cgroups if path.exists())]

    def still_running(self, footprint):
        return [pid for pid in footprint.processes if is_running(pid)]


class Split(Embedded):
    """The same, with each role in a process of its own. `berth.service` is the reconciler."""

    JOINERS = ("api", "reaper", "proxy")

    def __init__(self, berth):
        super().__init__(berth)
        self.joiners = {}
        for role in self.JOINERS:
            self.start(role)
        self.start("reconciler")
        self._await_api()

    def start(self, role, *flags):
        if role == "reconciler":
            self._berth.service, _ = self._berth.start_service("--roles", role)
        else:
            self.joiners[role], _ = self._berth.start_service("--roles", role, *flags)

    def kill(self, role):
        if role == "reconciler":
            self._berth.kill()
        else:
            self.joiners[role].kill()
            self.joiners.pop(role).wait()

    def _await_api(self):
        wait_for(lambda: self.api.get("/v1/resources/workspaces").status == 200, "the api to join")

    def crash_role(self, role):
        self.kill(role)
        self.start(role)
        self._await_api()

    def callers(self, *runtimes):
        self.kill("api")
        self.start("api", "--listen", "127.0.0.1:0")
        return [self._berth.remote(self._berth.new_token(each)) for each in runtimes]

    def crash(self):
        self.crash_role("reconciler")

    def crash_all(self):
        self._kill_with_children()
        for role in (*self.JOINERS, "reconciler"):
            self.kill(role)
        for role in ("reconciler", *self.JOINERS):
            self.start(role)
        self._await_api()

    def close(self):
        for process in self.joiners.values():
            process.terminate()
        assert not any([each.wait(DEADLINE) for each in self.joiners.values()]), self._berth.log


@contextlib.contextmanager
def local_deployment(berth):
    """One process, or with BERTH_TEST_ROLES=split a process for each role."""
    if os.environ.get("BERTH_TEST_ROLES") == "split":
        with contextlib.closing(Split(berth)) as made:
            yield made
    else:
        berth.serve()
        yield Embedded(berth)
