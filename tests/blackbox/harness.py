"""Runs the built programs: those in $BERTH_BIN, or else in build/bin."""

import contextlib
import json
import os
import re
import select
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from wire import DEADLINE, Http, Mcp

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(os.environ.get("BERTH_BIN") or ROOT / "build/bin").resolve()
BERTH = BIN / "berth"
HANDLE = "codegen/default"

SANITIZER_REPORT = re.compile(r"(ERROR|WARNING|SUMMARY): \w+Sanitizer|:\d+: runtime error: ")


def wait_for(condition, what=None, deadline=DEADLINE):
    """Returns the first true value of `condition()`."""
    give_up, pause = time.monotonic() + deadline, 0.005
    while not (value := condition()):
        if time.monotonic() > give_up:
            pytest.fail(f"gave up waiting for {what or 'a condition'}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.1)
    return value


def skip(why):
    """Skips a test that this machine cannot run. CI must be able to run them all."""
    if os.environ.get("CI") == "true":
        pytest.fail(f"would be skipped: {why}")
    pytest.skip(why)


def need_program(name):
    return shutil.which(name) or skip(f"{name} is not installed; run tools/setup --tests")


def is_running(pid):
    """False for a zombie too."""
    try:
        handle = os.pidfd_open(pid)
    except ProcessLookupError:
        return False
    try:
        return not select.select([handle], [], [], 0)[0]
    finally:
        os.close(handle)


def block_signals():
    """A `preexec_fn`. Some parents, such as perf, leave signals blocked in what they start."""
    signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())


def resource(kind, name, spec, namespace=None):
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {})
    return {"apiVersion": "berth.dev/v1alpha1", "kind": kind, "metadata": metadata, "spec": spec}


class Api(Http):
    """The service's routes. Keyword arguments go into the request's body."""

    def sandboxes(self, verb, session="s", handle=HANDLE, runtime="default", **more):
        """POST /v1/sandboxes/VERB, whatever its outcome."""
        body = {"runtime": runtime, "session": session, "handle": handle} | more
        return self.post(f"/v1/sandboxes/{verb}", body)

    def _succeed(self, verb, *key, **more):
        response = self.sandboxes(verb, *key, **more)
        assert response.status == 200
        return response.json

    def acquire(self, *key, **more):
        """The grant of a Bound claim."""
        return self._succeed("acquire", *key, **more)

    def promote(self, *key, **more):
        return self._succeed("promote", *key, **more)

    def release(self, *key, **more):
        return self._succeed("release", *key, **more)

    def mcp(self, grant, port="mcp"):
        """A conversation with a claim's own server, with no executor between."""
        address = next(each["address"] for each in grant["addresses"] if each["name"] == port)
        return Mcp(Http(address, self.token, self.ca_file))


class Berth(Api):
    """One state directory: its commands, its service, and the owner's view of api.sock."""

    verb = "serve"

    def __init__(self, scratch, state=None):
        self.scratch = scratch
        self.state = Path(state or scratch / "state")
        self.content = self.state / "content"
        super().__init__(f"unix:{self.state}/api.sock")

        self.env = {k: v for k, v in os.environ.items() if not k.startswith("BERTH_")}
        self.env |= {"BERTH_STATE": str(self.state), "PATH": f"{BIN}:{os.environ['PATH']}"}
        for name in ("ASAN_OPTIONS", "TSAN_OPTIONS", "UBSAN_OPTIONS"):
            self.env[name] = f"{os.environ.get(name, '')}:log_path={scratch}/report"

        self.service = None  # The process of an explicit `serve`.
        self.listen_url = None
        self._served_with = ((), None)
        self._started = []

    # Commands. In `env`, None removes a variable.

    def environment(self, env=None):
        return {k: str(v) for k, v in (self.env | (env or {})).items() if v is not None}

    def run(self, *args, check=True, env=None, **options):
        """Runs `berth ARGS` to its end. Options are those of subprocess.run; text by default."""
        defaults = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True,
                    "timeout": DEADLINE, "cwd": self.scratch}
        if "input" not in options:
            defaults["stdin"] = subprocess.DEVNULL
        done = subprocess.run([BERTH, *args], env=self.environment(env), **defaults | options)
        assert not SANITIZER_REPORT.search(str(done.stderr)), done.stderr
        assert not check or done.returncode == 0, f"berth {args}: {done.returncode}: {done.stderr}"
        return done

    def fails(self, *args, status=None, **options):
        """The stderr of a command that is expected to fail."""
        done = self.run(*args, check=False, **options)
        assert done.returncode == status if status else done.returncode > 0, done
        return done.stderr

    def start(self, *args, env=None, **options):
        """Starts `berth ARGS` with pipes, in bytes by default. It is killed when the test ends."""
        defaults = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        defaults["cwd"] = self.scratch
        process = subprocess.Popen([BERTH, *args], env=self.environment(env), **defaults | options)
        self._started.append(process)
        return process

    def json(self, *args, **options):
        return json.loads(self.run(*args, "-o", "json", **options).stdout)

    def apply(self, *documents):
        """Each is YAML text, or a dict such as `resource` makes."""
        texts = [each if isinstance(each, str) else json.dumps(each) for each in documents]
        return self.run("apply", "-f", "-", input="\n---\n".join(texts))

    def claims(self):
        """Those of every namespace."""
        return self.get("/v1/resources/sandboxclaims").json["items"]

    # The service.

    def serve(self, *args, env=None, **options):
        """Starts `berth serve ARGS`, and returns the lines that it prints when it is ready."""
        self._served_with = (args, env)
        self.listen_url = None
        self.service, lines = self.start_service(*args, env=env, **options)
        return lines

    def start_service(self, *args, **options):
        """The same for one of several processes: returns it too, and leaves it to the caller."""
        with open(self.scratch / "serve.log", "ab") as log:
            process = self.start(self.verb, *args, stderr=log, **options)
        assert select.select([process.stdout], [], [], DEADLINE)[0], self.log
        lines = os.read(process.stdout.fileno(), 65536).decode().splitlines()
        assert lines, self.log
        urls = [line.split()[-1] for line in lines if line.startswith("listening on http")]
        self.listen_url = urls[0] if urls else self.listen_url
        return process, lines

    def listen(self, certificate=None):
        """Serves on a loopback port too, with TLS if given the `certificate` fixture."""
        self.stop()
        tls = ["--tls-cert", certificate.cert, "--tls-key", certificate.key] if certificate else []
        self.serve("--listen", "127.0.0.1:0", *tls)
        self.ca_file = certificate and certificate.cert
        return self.listen_url

    def new_token(self, runtime="default", *args):
        return self.run("token", "--runtime", runtime, *args).stdout.strip()

    def remote(self, token):
        """The view over TCP of a caller with that token, or with None."""
        return Api(self.listen_url, token, self.ca_file)

    def remote_env(self, token):
        """The `env` of a command that is such a caller."""
        return {"BERTH_URL": self.listen_url, "BERTH_TOKEN": token, "BERTH_CA_FILE": self.ca_file}

    @property
    def pid(self):
        """Of the service that holds this state directory, however it started; or None."""
        lock = self.state / "service.lock"
        try:
            pid = int(lock.read_text())
            descriptors = list(Path(f"/proc/{pid}/fd").iterdir())
        except (OSError, ValueError):
            return None
        for descriptor in descriptors:
            with contextlib.suppress(OSError):  # A busy service may have closed this one.
                if descriptor.samefile(lock):
                    return pid
        return None

    @property
    def log(self):
        files = [self.scratch / "serve.log", *self.state.glob("service.log*")]
        return "".join(file.read_text(errors="replace") for file in files if file.exists())

    def _end(self, signal_number):
        """Returns the exit status of an explicit service, and otherwise None."""
        service, self.service = self.service, None
        status = None
        if service:
            service.send_signal(signal_number)
            status = service.wait(DEADLINE)
        if pid := self.pid:
            os.kill(pid, signal_number)
            wait_for(lambda: not is_running(pid), "the service to end")
        return status

    def stop(self):
        assert self._end(signal.SIGTERM) in (0, None), self.log

    def kill(self):
        self._end(signal.SIGKILL)

    def restart(self):
        """`kill -9`, and then `serve` as before."""
        self.kill()
        args, env = self._served_with
        self.serve(*args, env=env)

    def close(self):
        """Ends all that it started, and returns what went wrong."""
        for process in self._started:
            if process is not self.service:
                process.kill()
                process.wait()
        try:
            status = self._end(signal.SIGTERM)
        finally:
            for process in self._started:
                process.kill()
                for pipe in filter(None, (process.stdin, process.stdout, process.stderr)):
                    with contextlib.suppress(BrokenPipeError):
                        pipe.close()

        problems = [report.read_text(errors="replace") for report in self.scratch.glob("report.*")]
        problems = [text for text in [*problems, self.log] if SANITIZER_REPORT.search(text)]
        if status:
            problems.append(f"the service ended with status {status}\n{self.log}")
        print(self.log, end="")  # pytest shows it if the test failed.
        return problems
