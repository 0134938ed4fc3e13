"""What holds for every launcher of `berth serve`. A new launcher adds its row here."""

import os
import stat
import time
from datetime import datetime

import pytest

from deployment import Embedded
from harness import wait_for
from hosting import new_hosting  # noqa: F401 (a fixture)
from standins.boxlite import Boxlite
from standins.coreweave import CoreWeave
from standins.daytona import Daytona
from standins.e2b import E2B
from standins.islo import Islo
from standins.kubernetes import Kubernetes
from standins.modal import Modal
from standins.openshell import OpenShell

# With the flags that its service needs.
LOCAL = {"bwrap": [], "gvisor": [], "landlock": [], "none": ["--allow-unconfined"]}
REMOTE = [Boxlite, CoreWeave, Daytona, E2B, Islo, Kubernetes, Modal, OpenShell]

# How long a host's token lasts: an hour past the provider's cap, or else a week.
TOKEN_HOURS = {Modal: 25, E2B: 25, CoreWeave: 30 * 24 + 1}

# The sanitizers' builds are not run under gVisor.
LOCALS = [pytest.param(each, marks=[pytest.mark.once] if each == "gvisor" else [])
          for each in LOCAL]
PROVIDERS = [pytest.param(each, id=each.launcher,
                          marks=[] if each is Daytona else [pytest.mark.heavy]) for each in REMOTE]


@pytest.fixture
def launched(request, new_berth, new_hosting):  # noqa: F811
    """A deployment whose class `codegen` has the launcher of the test's parameter."""
    if request.param in REMOTE:
        return new_hosting(request.param).serve()
    berth = new_berth()
    berth.serve(*LOCAL[request.param])
    made = Embedded(berth)
    made.define_class(launcher=request.param)
    made.define_sandbox()
    return made


def test_every_launcher_has_a_row_and_says_how_it_was_tested(idle_berth):
    listed = {each["name"]: each["tested"] for each in idle_berth.json("launchers")["items"]}
    assert sorted(listed) == sorted([*LOCAL, *(each.launcher for each in REMOTE)])
    assert all(listed.values())
    assert {listed[each.launcher] for each in REMOTE} == {"against a stand-in only"}


@pytest.mark.parametrize("launched", [*LOCALS, *PROVIDERS], indirect=True)
def test_a_claim_lives_alike_on_every_launcher(launched, tmp_path, request):
    berth = launched.api
    (tmp_path / "given").write_text("from outside\n")
    done = berth.run("run", "--session", "s", "--from", tmp_path, "--env", "GREETING=hello", "--",
                     "sh", "-c", "cat given -; echo $GREETING >&2; env > env; exit 3",
                     input="from stdin\n", check=False)
    assert (done.returncode, done.stderr) == (3, "hello\n")
    assert done.stdout == "from outside\nfrom stdin\n"

    if hasattr(launched, "stand_in"):
        expiry = datetime.fromisoformat(launched.host()["tokenExpiresAt"]).timestamp()
        assert round((expiry - time.time()) / 3600) == TOKEN_HOURS.get(type(launched.stand_in), 168)

    tools = berth.mcp(berth.acquire())
    assert not tools.call("Write", file_path="note", content="first").is_error
    assert tools.bash("cat note").strip() == "first"
    promoted = launched.content / berth.promote()["syncedTo"]
    assert (promoted / "note").read_text() == "first"
    assert not [line for line in (promoted / "env").read_text().splitlines()
                if line.startswith(("OMNIGENT_", "BERTH_"))]

    tools.bash("echo second > note; rm given; chmod 751 note; mkfifo pipe; "
               "ln -s note inside; ln -s /etc/passwd outside")
    launched.crash()
    assert launched.bash("cat note") == "second"

    report = berth.release()
    assert launched.content / report["syncedTo"] == promoted
    assert sorted(os.listdir(promoted)) == ["env", "inside", "note"]
    assert stat.S_IMODE((promoted / "note").stat().st_mode) == 0o751
    in_memory = request.node.callspec.id == "gvisor"  # Its FIFOs never reach the disk.
    assert sorted(each.split(":")[0] for each in report["skipped"]) == (
        ["outside"] if in_memory else ["outside", "pipe"])
    assert launched.claims() == []
    if hasattr(launched, "stand_in"):
        assert launched.stand_in.running() == launched.hosts() == []
        launched.await_nothing_left()
    wait_for(lambda: not launched.remains(), "the sandbox's remains to go")


@pytest.mark.parametrize("kind", PROVIDERS)
def test_a_failure_at_any_step_of_a_launch_names_the_provider_and_leaks_nothing(
        new_hosting, kind):  # noqa: F811
    hosting = new_hosting(kind).serve()
    sky = hosting.stand_in
    for step in getattr(sky, "launch_steps", ("provision", "put", "exec")):
        sky.fail(step, 403, times=99, after=True)
        answer = hosting.api.post("/v1/sessions", {"runtime": "default", "host_type": "managed"})
        assert (answer.status, answer.reason) == (502, "ClaimFailed"), step
        assert f"{sky.title}: cannot" in answer.message and "injected failure" in answer.message
        sky.mend()
        hosting.await_nothing_left()
        assert hosting.claims() == []
