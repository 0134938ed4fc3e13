"""tools/quickstart, with the programs that are under test."""

import re
import subprocess
from pathlib import Path

from harness import BIN, ROOT
from wire import DEADLINE


def quickstart(berth, **env):
    env = berth.environment({"BERTH_BIN": BIN, "TMPDIR": berth.scratch} | env)
    return subprocess.run([ROOT / "tools/quickstart"], env=env, stdin=subprocess.DEVNULL,
                          capture_output=True, text=True, timeout=3 * DEADLINE)


def test_it_does_the_main_job_and_leaves_only_the_work(idle_berth):
    done = quickstart(idle_berth)
    assert done.returncode == 0, done.stdout + done.stderr
    work = Path(re.search(r"synced to\n +(.*)", done.stdout)[1])
    assert (work / "CMakeLists.txt").read_bytes() == (ROOT / "CMakeLists.txt").read_bytes()
    assert not (work / "build").exists()
    assert subprocess.check_output([work / "try", "1w"], text=True) == "1w is 168 hours\n"

    (state,) = idle_berth.scratch.glob("berth-quickstart.*/*")
    assert not (state / "api.sock").exists()
    assert not idle_berth.state.exists()


def test_it_fails_when_a_result_is_wrong(idle_berth, tmp_path):
    wrapper = tmp_path / "berth"
    wrapper.write_text('#!/bin/sh\n'
                       '[ "$2" != --from ] || sed -i s/86400/43200/ "$3/proto/duration.c"\n'
                       f'exec "{BIN}/berth" "$@"\n')
    wrapper.chmod(0o755)
    done = quickstart(idle_berth, BERTH_BIN=tmp_path)
    assert done.returncode == 1 and 'quickstart: expected "3d is' in done.stderr
    assert "synced to\n" not in done.stdout
