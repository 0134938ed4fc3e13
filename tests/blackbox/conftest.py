"""Fixtures. Each test gets a state directory of its own, so tests can run in any order at once."""

import subprocess
from collections import namedtuple

import pytest

pytest.register_assert_rewrite("codegen", "deployment", "harness", "wire")

from codegen import codegen, new_codegen  # noqa: E402, F401 (fixtures)
from connecting import open_berth  # noqa: E402, F401
from deployment import local_deployment  # noqa: E402
from harness import Berth  # noqa: E402 (imported after its asserts are set to be explained)
from proxying import cleanup, new_proxy, origin_certificate, proxy, serve  # noqa: E402, F401

Certificate = namedtuple("Certificate", "cert key")


@pytest.fixture
def new_berth(tmp_path_factory):
    """Makes a `Berth` with no service yet. When the test ends, each is stopped and checked."""
    made = []

    def make(state=None):
        made.append(Berth(tmp_path_factory.mktemp("berth"), state))
        return made[-1]

    yield make
    problems = [problem for each in made for problem in each.close()]
    assert not problems, "\n".join(problems)


@pytest.fixture
def idle_berth(new_berth):
    """No service runs until a command starts one on demand, or the test calls `serve`."""
    return new_berth()


@pytest.fixture
def berth(new_berth):
    """`berth serve` is running."""
    made = new_berth()
    made.serve()
    return made


@pytest.fixture
def deployment(idle_berth):
    """For tests that hold in every mode. Each claim of the sandbox `codegen` starts empty."""
    with local_deployment(idle_berth) as made:
        made.define_sandbox()
        yield made


@pytest.fixture(scope="session")
def certificate(tmp_path_factory):
    """A self-signed certificate for 127.0.0.1 and localhost."""
    folder = tmp_path_factory.mktemp("tls")
    made = Certificate(folder / "cert.pem", folder / "key.pem")
    subprocess.run(
        ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1",
         "-nodes", "-days", "2", "-subj", "/CN=berth test",
         "-addext", "subjectAltName=IP:127.0.0.1,DNS:localhost",
         "-out", made.cert, "-keyout", made.key],
        check=True, capture_output=True)
    return made
