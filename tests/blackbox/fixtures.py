"""The fixtures that tests/faults shares. Each conftest.py offers them."""

import subprocess
from collections import namedtuple

import pytest

from harness import Berth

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
