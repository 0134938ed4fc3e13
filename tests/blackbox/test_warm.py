"""Warm pools as one machine's commands and launchers meet them."""

import pytest

from deployment import Embedded
from sandboxes import sh, use_class
from test_lifecycle_warm import adopted, await_pool, pool
from test_local_launchers import GVISOR


@pytest.mark.parametrize("launcher", ["bwrap", GVISOR, "landlock", "none"])
def test_run_adopts_with_every_local_launcher(idle_berth, launcher):
    idle_berth.serve("--allow-unconfined")
    deployment = Embedded(idle_berth)
    use_class(idle_berth, launcher=launcher, warm=1)
    await_pool(deployment)
    assert sh(idle_berth, "ls -A; echo hello | tee file", "--session", "s").stdout == "hello\n"
    assert adopted(deployment)
    assert (idle_berth.content / idle_berth.release()["syncedTo"] / "file").exists()


def test_a_launcher_that_keeps_none_says_so(idle_berth):
    berth = idle_berth
    berth.serve("--listen", "127.0.0.1:0", "--public-url", "http://127.0.0.1:1")
    use_class(berth, launcher="e2b", provider={"template": "t"}, warm=1)
    await_pool(Embedded(berth), reason="Unsupported", status="False", ready=0)
    assert "the launcher e2b cannot keep" in pool(Embedded(berth))["message"]
    assert "the launcher e2b cannot keep" in berth.run("describe", "class", "codegen").stdout
