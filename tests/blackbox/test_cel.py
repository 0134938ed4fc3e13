"""`berth policy cel`: its lines, the public cases, and agreement with another implementation."""

import json
import random
import subprocess

import pytest

import cel_grammar
from executor import CLIENTS, need_clients
from harness import ROOT, need_program
from wire import DEADLINE

CONFORMANCE = ROOT.parent / "shared/conformance/cel.jsonl"


def answers(berth, lines):
    done = berth.run("policy", "cel", input=b"\n".join(lines), text=False)
    return [json.loads(line) for line in done.stdout.splitlines()]


def outcome(answer, key="value"):
    """Text in which 1 and 1.0 differ, as do 0.0 and -0.0, and all errors are alike."""
    return "error" if "error" in answer else json.dumps(answer[key], sort_keys=True)


def test_each_line_is_answered_whatever_came_before(idle_berth):
    rows = [
        (rb'{"expr": "n + 1", "bindings": {"n": 9007199254740992}}', '{"value": 9007199254740993}'),
        (b"not json", "bad JSON"),
        (b"\xff", "bad JSON"),
        (b"[]", "must be an object"),
        ("\ufeff".encode() + b" " * (16 << 20) + b"{}", "past the limit"),
        (b'{"expr": 1}', "a string in"),
        (b'{"expr": "1", "bindings": []}', "must be an object"),
        (b'{"expr": "1 +"}', "line 1, column 4"),
        (b'{"expr": "' + b"(" * 50000 + b'"}', "limit of 100"),
        (b'{"expr": "1.0", "bindings": null}\r', '{"value": 1.0}'),
        (rb'{"expr": "s + s", "bindings": {"s": "\u0000"}}', r'{"value": "\u0000\u0000"}'),
        (b'{"expr": "timestamp(0).getHours(\'Asia/Tokyo\')"}', '{"value": 9}'),
    ]
    got = answers(idle_berth, [line for line, _ in rows])
    for (line, want), answer in zip(rows, got, strict=True):
        assert want in json.dumps(answer), line


# The cases are the specification's own, and are kept beside the checkout by those who want them.
if CONFORMANCE.exists():

    def test_the_public_cases_pass(idle_berth):
        lines = CONFORMANCE.read_bytes().splitlines()
        assert lines
        cases = zip(map(json.loads, lines), answers(idle_berth, lines), strict=True)
        assert [(case, got) for case, got in cases if outcome(case, "want") != outcome(got)] == []


@pytest.mark.heavy
def test_another_implementation_agrees(idle_berth):
    need_clients()
    rng = random.Random(1)
    generators = [cel_grammar.expression, cel_grammar.match] * 300
    expressions = [generate(rng) for generate in generators]
    request = {"bindings": json.dumps(cel_grammar.BINDINGS), "expressions": expressions}
    oracle = subprocess.run([need_program("node"), CLIENTS / "cel.mjs"], check=True,
                            input=json.dumps(request).encode(), stdout=subprocess.PIPE,
                            timeout=10 * DEADLINE)
    theirs = [json.loads(line) for line in oracle.stdout.splitlines()]
    cases = [{"expr": text, "bindings": cel_grammar.BINDINGS} for text in expressions]
    ours = answers(idle_berth, [json.dumps(case).encode() for case in cases])

    rows = list(zip(expressions, ours, theirs, strict=True))
    assert [row for row in rows if outcome(row[1]) != outcome(row[2])] == []
    assert sum("value" in answer for answer in ours) > len(rows) / 2


def test_a_pattern_means_the_same_when_backtracking_gives_up(idle_berth):
    rng = random.Random(2)
    plain = [cel_grammar.match(rng) for _ in range(300)]
    # This choice never matches, and takes exponential time to find that out.
    slowed = [text.replace("(r'", r"(r'(?s:.?){30}[\x00\x01]|") for text in plain]
    got = answers(idle_berth, [json.dumps({"expr": text}).encode() for text in plain + slowed])
    assert all("value" in answer for answer in got)
    assert [row for row in zip(plain, got, got[len(plain):]) if row[1] != row[2]] == []
