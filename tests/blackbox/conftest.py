"""Fixtures. Each test gets a state directory of its own, so tests can run in any order at once."""

import pytest

pytest.register_assert_rewrite("codegen", "deployment", "harness", "wire")

from codegen import codegen, new_codegen  # noqa: E402, F401 (fixtures)
from connecting import open_berth  # noqa: E402, F401
from deployment import local_deployment  # noqa: E402 (after its asserts are set to be explained)
from fixtures import certificate, idle_berth, new_berth  # noqa: E402, F401
from proxying import cleanup, new_proxy, origin_certificate, proxy, serve  # noqa: E402, F401


@pytest.fixture
def berth(new_berth):  # noqa: F811
    """`berth serve` is running."""
    made = new_berth()
    made.serve()
    return made


@pytest.fixture
def deployment(idle_berth):  # noqa: F811
    """For tests that hold in every mode. Each claim of the sandbox `codegen` starts empty."""
    with local_deployment(idle_berth) as made:
        made.define_sandbox()
        yield made
