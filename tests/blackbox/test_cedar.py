"""`berth policy cedar`, beside Cedar's own implementation and its published cases."""

import collections
import json
import os
import subprocess

import pytest

from cedar_cases import ANN, READ, REQUEST, STAFF, Author, entity, extension, uid
from executor import CLIENTS, need_clients
from harness import ROOT, need_program
from wire import DEADLINE

PUBLISHED = ROOT.parent / "shared/conformance/cedar.jsonl"
SEED = int(os.environ.get("BERTH_CEDAR_SEED", 1))
COUNT = int(os.environ.get("BERTH_CEDAR_CASES", 600))
ANYTHING = "permit(principal, action, resource)"

CORNERS = [
    "-9223372036854775808 < 0", "-(9223372036854775808) < 0", "--9223372036854775808 < 0",
    "9223372036854775808 > 0", "-9223372036854775808.n", "!!!!true", "!!!!!true", "!-1",
    "1 --1 == 2", "1 < 2 < 3", "1 == 1 == true", "if true then true else 1 + true",
    "true && if true then 1 else 2", "false && 1", "true && 1", "ip()", 'false && ip("1", "2")',
    "context.ip.isIpv4(1)", "[].isEmpty(1)", "[].contains()",
    'context.ip.isInRange(ip("::1"), context.ip)', 'isIpv4(context.ip)', '"".ip()', "A::ip(1)",
    "{a: 1, a: 1} == 1", r'{"a\0b": 1, "a\0c": 2} has a', "{if: 1} has a",
    "{principal: true}.principal", "{when: true}.when", '{("a"): 1} has a', 'context[("b")]',
    "context has if", "context has (n)", 'context has "r".n', "context.__cedar",
    'principal::"a" is principal', 'A :: B :: "c" is A::B', 'true::"a" == 1',
    'principal is User::"ann"', 'principal is File in 1', "principal in [principal, 1]",
    "[,] == []", '"a\nb" like "a*"', '"a\rb" == ""', '"a\\\nb" == "ab"', r'"\x80" == ""',
    r'"\u{d800}" == ""', r'"\u{110000}" == ""', r'"\u{0000041}" == "A"', r'"\u{_41}" == "A"',
    r'"\u{}" == ""', r'"\u0041" == "A"', '"a" like ("a")', "true // c\r && false",
    'decimal("1.0") < decimal("2.0")', 'datetime("2024-01-01T00:00:60Z") == 1', 'duration("") == 1',
    'duration("1ms1s") == 1', 'duration("1m1m") == 1', r'ip("::1\0") == 1',
    'ip("1.2.3.4/032") == 1',
]
ODD_REQUESTS = [
    {"context": {"a": value}} for value in (
        None, 1.5, {"__expr": "1"}, {"__entity": {"type": "A"}}, {"__entity": uid("A B", "")},
        {"__entity": ANN, "more": 1}, extension("ip", "no"), extension("ip", 1),
        extension("no", ""), extension("contains", []), {"__extn": {"fn": 1}},
        extension("isIpv4", extension("ip", "::1")),
        {"__extn": {"fn": "offset", "args": [extension("datetime", "2024-01-01"),
                                             extension("duration", "1h")]}})
] + [
    {"entities": entities} for entities in (
        [entity(ANN), entity(ANN)], [entity(ANN), entity(ANN, STAFF)], [entity(ANN, ANN)],
        [entity(ANN, STAFF), entity(STAFF, ANN)], [entity(READ, ANN)], [entity({"__entity": ANN})])
] + [{"principal": uid(kind, "a")} for kind in ("", "A::", "A ::B", "if", "__cedar::A", "_1::b")]


def lines_of(cases):
    return "".join(json.dumps(case) + "\n" for case in cases)


def ours(berth, cases):
    output = berth.run("policy", "cedar", input=lines_of(cases)).stdout
    answers = [json.loads(line) for line in output.split("\n")[:-1]]
    assert len(answers) == len(cases)
    return [answer.get("decision", "refused") for answer in answers]


def theirs(cases):
    need_clients()
    # Optimising the whole module would take longer than all of the cases.
    command = [need_program("node"), "--no-wasm-tier-up", "--no-wasm-dynamic-tiering",
               CLIENTS / "cedar.mjs"]
    done = subprocess.run(command, input=lines_of(cases), capture_output=True, text=True,
                          timeout=DEADLINE + len(cases) / 50)
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.split("\n")[:-1]]


def disagreements(subjects, got, wanted):
    return [row for row in zip(subjects, got, wanted, strict=True) if row[1] != row[2]]


@pytest.mark.heavy
def test_expressions_are_true_false_errors_or_refused_as_in_cedar(idle_berth):
    author = Author(SEED)
    texts = CORNERS + [author.expression() for _ in range(COUNT)]
    when, unless = ([REQUEST | {"policies": f"{ANYTHING} {clause} {{ {text} }};"} for text in texts]
                    for clause in ("when", "unless"))

    outcomes = {("allow", "deny"): "allow", ("deny", "allow"): "deny", ("deny", "deny"): "skipped",
                ("refused", "refused"): "refused"}
    got = [outcomes[pair] for pair in zip(ours(idle_berth, when), ours(idle_berth, unless))]
    wanted = ["skipped" if answer.get("skipped") else answer.get("decision", "refused")
              for answer in theirs(when)]
    assert disagreements(texts, got, wanted) == []
    assert min(collections.Counter(wanted)[each] for each in outcomes.values()) > 20


@pytest.mark.heavy
def test_sets_of_policies_and_odd_requests_are_decided_as_in_cedar(idle_berth):
    author = Author(SEED)
    changes = ODD_REQUESTS + [{"policies": author.policies()} for _ in range(COUNT // 2)]
    cases = [REQUEST | {"policies": f"{ANYTHING};"} | change for change in changes]

    wanted = [answer.get("decision", "refused") for answer in theirs(cases)]
    assert disagreements(changes, ours(idle_berth, cases), wanted) == []
    assert min(collections.Counter(wanted)[each] for each in ("allow", "deny", "refused")) > 20


if PUBLISHED.exists():
    def test_the_published_cases_get_their_decisions(idle_berth):
        cases = [json.loads(line) for line in PUBLISHED.read_text().splitlines()]
        names, wanted = zip(*((case["name"], case["decision"]) for case in cases))
        assert disagreements(names, ours(idle_berth, cases), wanted) == []


def test_each_line_gets_one_answer_whatever_it_holds(idle_berth):
    good = json.dumps(REQUEST | {"policies": f"{ANYTHING};"})
    bad = json.dumps(REQUEST | {"policies": "\npermit;"})
    lines = [f"\ufeff{good}\r", "", "{", "[]", bad, good]
    output = idle_berth.run("policy", "cedar", input="\n".join(lines)).stdout
    first, bad_json, no_policies, bad_policy, last = map(json.loads, output.splitlines())
    assert first == last == {"decision": "allow"}
    assert "bad JSON" in bad_json["error"]
    assert '"policies"' in no_policies["error"]
    assert bad_policy == {"error": 'line 2, column 7: expected "(", but found ";"'}
    assert "cel or cedar" in idle_berth.fails("policy", "rego", status=2)
    assert not idle_berth.pid
