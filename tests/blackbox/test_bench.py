"""berth-bench, with counts too small to mean anything: it runs, reports and clears up."""

import json
import os
import signal
import subprocess

import pytest

from harness import BIN, ROOT, SANITIZER_REPORT, is_running, need_program, wait_for

BENCH = BIN / "berth-bench"
PATIENCE = 300  # Seconds.

TINY = {
    "proxy": ["--rounds", "1", "--count", "20", "--alive", "2"],
    "start": ["--rounds", "1", "--count", "2", "--alive", "2"],
    "churn": ["--rounds", "1", "--count", "4", "--alive", "20"],
    "policy": ["--rounds", "3", "--count", "160"],
    "actors": ["--rounds", "1", "--count", "2000", "--alive", "5000"],
}
ROWS = {
    "proxy": [f"{way}-{work}{clock}" for way in ("tunnel", "intercept")
              for work in ("requests", "bulk") for clock in ("", "-processor")],
    "start": ["cold-start", "run", "warm-start", "idle-sandbox"],
    "churn": ["sandbox-churn", "control-plane-churn", "held-memory", "held-cost", "held-restart"],
    "policy": ["cedar"],
    "actors": ["idle-actor", "ping-pong", "ping-pong-across", "ring", "ring-across", "fan-in",
               "fan-in-across", "link"],
}


def bench(scratch, *args, status=0, path=None):
    env = os.environ | {"BERTH_BENCH_SOURCE": str(ROOT / "bench")}
    env |= {"PATH": str(path)} if path else {}
    done = subprocess.run([BENCH, *args, "--scratch", scratch], env=env, capture_output=True,
                          text=True, timeout=PATIENCE)
    assert done.returncode == status, done.stderr
    assert not SANITIZER_REPORT.search(done.stderr), done.stderr
    assert not list(scratch.glob("berth-bench-*"))
    return done


@pytest.mark.parametrize("name", ROWS)
def test_each_benchmark_reports_its_rows(tmp_path, name):
    report = json.loads(bench(tmp_path, name, *TINY[name], "--json").stdout)

    assert report["format"] == 1
    assert report["hardware"]["processors"] >= 1 and report["hardware"]["fileSystem"]
    assert [item["id"] for item in report["items"]] == ROWS[name]
    for item in report["items"]:
        ours = item["berth"]
        tail = [ours["p50"], ours["p90"], ours["p99"]]
        assert tail == sorted(tail, reverse=item["bound"]["kind"] == "ratioAtLeast")
        assert item["peers"] or "not installed" in report["notes"][0]
        if item["unit"] not in ("KiB", "bytes"):  # So few add less memory than the noise.
            assert ours["p50"] > 0
            for peer in item["peers"]:
                assert peer["ratio"] == pytest.approx(ours["p50"] / peer["p50"], rel=1e-4)


def test_all_prints_one_table_of_the_chosen_rows(tmp_path):
    done = bench(tmp_path, "all", "--rows", "cedar,ring", "--rounds", "1", "--count", "1000",
                 "--chart", tmp_path / "chart.svg", path=tmp_path)
    table, footing = done.stdout.split("\n\n", 1)
    assert [line.split()[0] for line in table.splitlines()] == ["Row", "ring", "cedar"]
    assert "this run left out cold-start, " in footing
    assert ">cedar<" in (tmp_path / "chart.svg").read_text()
    assert done.stderr == ""  # Progress is for a terminal.


def test_missing_peer_is_named_and_left_out(tmp_path):
    text = bench(tmp_path, "actors", *TINY["actors"], path=tmp_path).stdout
    assert "Erlang/OTP is not installed" in text
    assert "target: at least 2x Erlang/OTP: unknown" in text


def test_wrong_answer_fails_the_run(tmp_path):
    (tmp_path / "escript").symlink_to(need_program("true"))
    done = bench(tmp_path, "actors", *TINY["actors"], "--json", path=tmp_path, status=1)
    assert "printed no figure" in done.stderr
    assert done.stdout == ""


@pytest.mark.parametrize("args, complaint", [
    ([], "name one benchmark"),
    (["start", "churn"], "name one benchmark"),
    (["start", "--alive", "5001"], "from 1 to 5000"),
    (["churn", "--rounds", "0"], "from 1 to 1000"),
    (["actors", "--count", "1e6"], "whole number"),
    (["actors", "--count", "-1"], "whole number"),
    (["actors", "--fast"], "--fast"),
    (["all", "--count", "4"], "from 1000 to"),
    (["all", "--rows", "ring,"], 'no row ""'),
    (["churn", "--rows", "ring"], "belongs to `berth-bench actors`"),
    (["churn", "--rows", "cluster-churn"], "needs --kubeconfig"),
])
def test_bad_arguments_are_refused(tmp_path, args, complaint):
    assert complaint in bench(tmp_path, *args, status=2).stderr


def test_interrupted_run_leaves_nothing(tmp_path):
    with subprocess.Popen([BENCH, "churn", "--rounds", "1000", "--scratch", tmp_path]) as process:
        try:
            wait_for(lambda: list(tmp_path.glob("*/state/content/*")), "the first sandbox")
            service = int(next(tmp_path.glob("*/state/service.lock")).read_text())
        finally:
            process.terminate()
    assert process.returncode == 128 + signal.SIGTERM
    assert not is_running(service)
    assert not list(tmp_path.iterdir())
