"""Each vendor's own SDK passes against its stand-in, so that is not merely our guess."""

import contextlib
import importlib
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from harness import ROOT, need_program, skip
from wire import DEADLINE

SDKS = ROOT / "tests/sdks"


@pytest.mark.once
@pytest.mark.parametrize("kind", ["Boxlite", "Daytona", "E2B", "Modal"])
def test_the_vendor_s_sdk_creates_puts_runs_and_deletes(kind, tmp_path):
    if not (SDKS / "node_modules").is_dir():
        skip("the providers' SDKs are not installed; run tools/setup --tests")
    done = subprocess.run(
        ["bwrap", "--unshare-user", "--uid", "1000", "--gid", "1000", "--unshare-net",
         "--unshare-pid", "--die-with-parent", "--dev-bind", "/", "/", "--proc", "/proc",
         sys.executable, "-B", __file__, kind, need_program("node"), tmp_path],
        stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=DEADLINE * 4)
    assert done.returncode == 0, done.stdout


def check(kind, node, scratch):
    """Runs tests/sdks/LAUNCHER.mjs with an empty home, where there is no network but loopback."""
    assert [name for _, name in socket.if_nameindex()] == ["lo"]
    (home := scratch / "home").mkdir()
    make = getattr(importlib.import_module(f"standins.{kind.lower()}"), kind)
    with contextlib.closing(getattr(make, "for_sdk", make)(scratch)) as stand_in:
        subprocess.run([node, SDKS / f"{stand_in.launcher}.mjs"], cwd=home, check=True,
                       env={"HOME": home, "TMPDIR": home} | stand_in.env)
        assert {"provision", "exec", "terminate"} <= set(stand_in.steps), stand_in.steps
        assert stand_in.machines and not stand_in.running()


if __name__ == "__main__":
    check(sys.argv[1], sys.argv[2], Path(sys.argv[3]))
