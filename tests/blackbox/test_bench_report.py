"""`berth-bench report`: saved figures become a table, a chart and a page of the manual."""

import json
import subprocess
from xml.etree import ElementTree

import pytest

from harness import BIN, DEADLINE, ROOT, SANITIZER_REPORT

SVG = "{http://www.w3.org/2000/svg}"


def figures(name, median):
    return {"name": name, "samples": 5, "p50": median, "p90": median * 2, "p99": median * 3}


def row(name, kind, target, ours, theirs=None, unit="ms"):
    return {"id": name, "title": f"Work of {name}", "unit": unit, "berth": figures("berth", ours),
            "peers": [figures("a<b", theirs)] if theirs else [],
            "bound": {"kind": kind, "value": target, "peer": "a<b"}}


def save(path, *rows, **more):
    heading = {"format": 1, "benchmark": "churn", "version": "1.2.3", "machine": "a test",
               "date": "2030-01-02T03:04:05Z", "notes": ["a remark"]}
    path.write_text(json.dumps(heading | {"items": rows} | more))
    return path


def report(*args, status=0):
    done = subprocess.run([BIN / "berth-bench", "report", *args], capture_output=True, text=True,
                          timeout=DEADLINE)
    assert done.returncode == status, done.stderr
    assert not SANITIZER_REPORT.search(done.stderr), done.stderr
    return done


@pytest.fixture
def saved(tmp_path):
    return save(tmp_path / "saved.json",
                row("quick", "ratioAtMost", 4, 10, 5),
                row("slow", "ratioAtLeast", 2, 21300, 42600, unit="per second"),
                row("heavy", "atMost", 4, 8, unit="KiB"),
                row("alone", "ratioAtLeast", 1, 14.5e6, unit="per second"))


def test_table_has_a_line_for_each_row(saved):
    lines = [" ".join(line.split()) for line in report(saved).stdout.splitlines()]
    assert lines[1:5] == [
        "quick 10.0 ms 20.0 30.0 a<b: 5 ms 2x at most 4x met",
        "slow 21,300 /s 42,600 63,900 a<b: 42,600 /s 0.50x at least 2x missed",
        "heavy 8 KiB 16.0 24.0 at most 4 KiB missed",
        "alone 14.5M /s 29M 43.5M at least 1x unknown",
    ]
    assert "berth 1.2.3, 2030-01-02, on a test." in lines


def test_later_file_replaces_a_row_and_adds_others(saved, tmp_path):
    later = save(tmp_path / "later.json", row("slow", "ratioAtLeast", 2, 9, 1),
                 row("new", "atMost", 6, 3))
    joined = json.loads(report(saved, later, "--json").stdout)
    assert [(each["id"], each["berth"]["p50"]) for each in joined["items"]] == [
        ("quick", 10), ("slow", 9), ("heavy", 8), ("alone", 14.5e6), ("new", 3)]
    assert joined["notes"] == ["a remark"]


def test_rows_from_another_build_or_machine_do_not_pass_for_the_first_files(saved, tmp_path):
    other = save(tmp_path / "other.json", row("new", "atMost", 6, 3), machine="a laptop",
                 optimised=False)
    assert "rows are from berth 1.2.3, not optimised, on a laptop" in report(saved, other).stdout


def test_bar_is_as_long_as_its_row_is_from_the_target(saved, tmp_path):
    report(saved, "--chart", tmp_path / "chart.svg")
    chart = ElementTree.parse(tmp_path / "chart.svg")
    bars = [each.get("d") for each in chart.iter(f"{SVG}path") if each.get("fill")]
    quick, slow, heavy = (float(bar.split("h")[1].split("l")[0]) for bar in bars)
    assert quick > 0 and (slow, heavy) == (-2 * quick, -quick)
    assert "2x (≤ 4x) a<b" in [each.text for each in chart.iter(f"{SVG}text")]


def test_publishing_rewrites_only_the_figures_of_the_manual(saved, tmp_path):
    before = (ROOT / "docs/performance.md").read_text()
    page = tmp_path / "performance.md"
    page.write_text(before)
    report(saved, "--publish", page)
    after = page.read_text()

    opening, closing = "<!-- berth-bench: figures -->", "<!-- berth-bench: end -->"
    assert after.split(opening)[0] == before.split(opening)[0]
    assert after.split(closing)[1] == before.split(closing)[1]
    assert "| `heavy` | Work of heavy | 8 KiB |" in after and "| `cold-start` |" not in after
    assert "](performance.svg)" in after and (tmp_path / "performance.svg").exists()
    report(saved, "--publish", page)
    assert page.read_text() == after


def test_page_without_marks_is_left_alone(saved, tmp_path):
    page = tmp_path / "notes.md"
    page.write_text("Mine.\n")
    assert "between which the figures go" in report(saved, "--publish", page, status=1).stderr
    assert page.read_text() == "Mine.\n"


@pytest.mark.parametrize("change, complaint", [
    ({"format": 2}, "newer berth-bench"),
    ({"items": None}, "does not hold the rows"),
    ({"machine": "\033[2J"}, "does not hold the rows"),
    ({"items": [row("odd", "about", 1, 1)]}, "not a row"),
])
def test_other_files_are_refused(tmp_path, change, complaint):
    assert complaint in report(save(tmp_path / "other.json", **change), status=1).stderr
