"""What the tests of egress from real sandboxes share. conftest.py offers the fixture."""

import base64
import os
import subprocess
from urllib.parse import quote

import pytest

from egress import SECRET, basic
from executor import registry, runtime, sandbox
from harness import resource

TOKEN = {"TOKEN": SECRET}


@pytest.fixture
def open_berth(idle_berth, origin_certificate):
    """A service whose sandboxes may be let through to the tests' origins."""
    idle_berth.serve(*serve_flags(origin_certificate), env={"SERVICE_TOKEN": SECRET})
    return idle_berth


def serve_flags(ca):
    return ["--allow-private", "127.0.0.1/32", "--upstream-ca", ca]


def host(origin):
    return f"127.0.0.1:{origin.port}"


def url(origin, path="/"):
    return f"https://{host(origin)}{path}"


def credentials(origin):
    return [headers["Authorization"] for headers in origin.headers]


def connection(origin, **more):
    return resource("Connection", "site", {"hosts": [host(origin)]} | more)


def bind(berth, *more, **fields):
    """Applies those, and binds the Connection `site` to the sandbox `codegen`."""
    binding = {"sandbox": "codegen", "role": "web", "connectionRef": {"name": "site"}}
    berth.apply(*more, registry(sandbox("codegen", connections=[{"role": "web"}], **fields)),
                runtime(connections=[binding]))


class Shell:
    """One `berth run` that lasts, and takes a line at a time."""

    def __init__(self, berth, *flags, **options):
        self.process = berth.start("run", *flags, "sh", text=True, **options)
        self.ask("true")

    def ask(self, command):
        print(f'echo "$({command})" | tr "\\n" " "; echo', file=self.process.stdin, flush=True)
        line = self.process.stdout.readline()
        assert line, self.process.stderr.read()
        return line.strip()

    def status(self, address):
        """Of the answer to a GET, or to its CONNECT if that is refused."""
        tunnel, answer = self.ask(
            f"curl -s -m 60 -o /dev/null -w '%{{http_connect}} %{{http_code}}' {address}").split()
        return int(answer if tunnel == "200" else tunnel)


def git_server(root):
    """Takes only Basic, with SECRET."""
    def answer(request):
        body = b"".join(request.body())
        if request.headers["Authorization"] != basic("x-access-token", SECRET):
            return request.reply(b"", 401, {"WWW-Authenticate": 'Basic realm="git"'})
        path, _, query = request.path.partition("?")
        env = {"PATH": os.environ["PATH"], "GIT_PROJECT_ROOT": root, "GIT_HTTP_EXPORT_ALL": "1",
               "REMOTE_USER": "u", "REQUEST_METHOD": request.command, "PATH_INFO": path,
               "QUERY_STRING": query, "CONTENT_TYPE": request.headers["Content-Type"] or ""}
        output = subprocess.run(["git", "http-backend"], input=body, env=env, check=True,
                                capture_output=True).stdout
        head, _, body = output.partition(b"\r\n\r\n")
        request.reply(body, 200, dict(line.split(": ") for line in head.decode().splitlines()))
    return answer


def spellings(secret):
    """Plain, in hexadecimal, percent-encoded, as UTF-16, and in Base64 at each alignment."""
    plain = secret.encode()
    inner = [base64.b64encode(b"x" * shift + plain)[4:-4] for shift in range(3)]
    return [plain, plain.hex().encode(), quote(secret).encode(), secret.encode("utf-16-le"), *inner]


def shows(data, secret=SECRET):
    return any(spelling in data for spelling in spellings(secret))
