"""berth apply, get, describe and delete."""

import json

import pytest

from harness import ROOT, resource, wait_for

TEAM = ROOT / "docs/examples/team.yaml"
OWN_SERVER = ROOT / "docs/examples/own-server.yaml"


def results(done):
    return [line.split()[-1] for line in done.stdout.splitlines()]


def names(berth, *args):
    return [line.split("/")[1] for line in berth.run("get", *args, "-o", "name").stdout.split()]


def runtime(name, namespace=None, **sandbox):
    return resource("AgentRuntime", name, {"sandbox": sandbox}, namespace)


@pytest.mark.parametrize("example", [TEAM, OWN_SERVER], ids=lambda path: path.name)
def test_an_example_applies_and_is_valid(berth, example):
    assert set(results(berth.run("apply", "-f", example))) == {"created"}
    assert set(results(berth.run("apply", "-f", example))) == {"unchanged"}

    def valid(registry):
        conditions = registry.get("status", {}).get("conditions", [])
        return any((c["type"], c["status"]) == ("SandboxesValid", "True") for c in conditions)

    wait_for(lambda: all(map(valid, berth.json("get", "registries", "-A")["items"])))
    assert set(results(berth.run("delete", "-f", example))) == {"deleted"}
    assert "NotFound" in berth.fails("get", "-f", example)


@pytest.mark.parametrize("form", ["yaml", "json"])
@pytest.mark.parametrize("what", [["all", "-A"], ["class", "small"]], ids=["list", "one"])
def test_what_get_prints_applies_again(berth, what, form):
    berth.run("apply", "-f", TEAM, "-f", OWN_SERVER)
    printed = berth.run("get", *what, "-o", form).stdout
    assert set(results(berth.run("apply", "-f", "-", input=printed))) == {"unchanged"}


def test_a_field_that_is_left_out_returns_to_its_default(berth):
    berth.apply(runtime("a", maxConcurrent=2))
    assert results(berth.apply(runtime("a"))) == ["configured"]
    assert berth.json("get", "runtime", "a")["spec"]["sandbox"]["maxConcurrent"] == 64


def test_a_fault_in_one_file_applies_nothing(berth, tmp_path):
    (tmp_path / "a.json").write_text(json.dumps(runtime("first")))
    (tmp_path / "b.yml").write_text(TEAM.read_text().replace("maxConcurrent", "maxConcurent"))
    said = berth.fails("apply", "-f", tmp_path)
    assert f"{tmp_path}/b.yml:46: " in said and '"maxConcurrent"' in said
    assert names(berth, "classes,runtimes") == ["browser", "codegen", "default"]


def test_a_directory_gives_only_its_resource_files(idle_berth, tmp_path):
    (tmp_path / "b.YAML").write_text(json.dumps(runtime("b")), encoding="utf-16")
    (tmp_path / "a.json").write_text(json.dumps(runtime("a"), indent="\t"), encoding="utf-8-sig")
    (tmp_path / "empty.yaml").touch()
    (tmp_path / "folder.yaml").mkdir()
    for other in ("README.md", "._a.json", "a.json~"):
        (tmp_path / other).write_bytes(b"\0\xff")
    printed = idle_berth.run("apply", "--dry-run", "-f", tmp_path, "-o", "name").stdout
    assert printed.split() == ["agentruntime.berth.dev/a", "agentruntime.berth.dev/b"]
    assert idle_berth.pid is None


def test_a_later_file_overrides_an_earlier_one(berth):
    berth.run("apply", "-f", TEAM, "-f", "-", input=json.dumps(runtime("coder", maxConcurrent=3)))
    assert berth.json("get", "runtime/coder")["spec"]["sandbox"]["maxConcurrent"] == 3


@pytest.mark.parametrize("args, want", [
    (["apply"], "with -f"),
    (["apply", "-f", "missing.yaml"], "cannot read missing.yaml: No such file"),
    (["apply", "-f", "-"], "found no resources"),
    (["apply", "-f", "/dev/zero"], "past the limit of 16 MiB"),
    (["get"], "give either a kind"),
    (["get", "clases"], 'did you mean "classes"?'),
    (["get", "tokens"], "unknown kind"),
    (["get", "class", "../a"], "not the name of a resource"),
    (["get", "classes", "-n", "a&b"], "not the name of a namespace"),
    (["get", "class", "a", "-A"], "use -n"),
    (["get", "class/a", "b"], "KIND/NAME"),
    (["delete", "runtimes"], "name what to delete"),
])
def test_a_bad_command_says_why_and_starts_no_service(idle_berth, args, want):
    assert want in idle_berth.fails(*args)
    assert idle_berth.pid is None


def test_namespaces_keep_resources_apart(berth):
    berth.run("apply", "-n", "other", "-f", TEAM)
    assert names(berth, "runtimes") == ["default"]
    assert names(berth, "runtimes", "-n", "other") == ["coder"]
    rows = [line.split()[:2] for line in berth.run("get", "runtimes", "-A").stdout.splitlines()]
    assert rows == [["NAMESPACE", "NAME"], ["default", "default"], ["other", "coder"]]
    said = berth.fails("apply", "-n", "other", "-f", "-", input=json.dumps(runtime("a", "own")))
    assert "metadata.namespace" in said


def test_each_kind_answers_to_its_short_form_and_lists_as_items(berth):
    for short, kinds in {"claims": [], "hosts": [], "classes": ["SandboxClass"] * 2,
                         "registries": ["ToolRegistry"], "runtimes": ["AgentRuntime"]}.items():
        assert [each["kind"] for each in berth.json("get", short)["items"]] == kinds


def test_an_empty_list_prints_no_table(berth):
    assert berth.json("get", "claims") == {"items": []}
    done = berth.run("get", "claims")
    assert done.stdout == "" and "no resources found" in done.stderr


def test_describe_says_why_a_registry_is_not_valid(berth):
    berth.run("apply", "-f", TEAM)
    berth.run("delete", "class", "small")

    def condition():
        lines = berth.run("describe", "registry", "team").stdout.splitlines()
        return next((line for line in lines if line.split()[:2] == ["SandboxesValid", "False"]), 0)

    assert "small" in wait_for(condition)
    row = berth.run("get", "registry", "team").stdout.splitlines()[1]
    assert row.split()[:3] == ["team", "build,review", "False"]


def test_describe_says_why_a_runtime_is_not_ready(berth):
    def condition(status):
        lines = berth.run("describe", "runtime", "a").stdout.splitlines()
        return next((line for line in lines if line.split()[:2] == ["Ready", status]), None)

    berth.apply(resource("AgentRuntime", "a", {"workspaceRef": {"name": "absent"}, "sandbox": {}}))
    assert "Workspace absent" in wait_for(lambda: condition("False"))
    berth.apply(resource("Workspace", "absent", {}))
    wait_for(lambda: condition("True"))


def test_delete_goes_on_past_what_is_missing(berth):
    berth.apply(runtime("a"))
    assert "missing" in berth.fails("delete", "runtime", "missing", "a", status=1)
    assert names(berth, "runtimes") == ["default"]
    berth.run("delete", "runtime", "a", "--ignore-not-found")


def test_a_built_in_returns_when_its_replacement_is_deleted(berth):
    berth.apply(runtime("default", maxConcurrent=2))
    berth.run("delete", "runtime", "default")
    assert berth.json("get", "runtime", "default")["spec"]["sandbox"]["maxConcurrent"] == 64


def test_deleting_a_claim_says_where_its_work_went(berth):
    grant = berth.acquire()
    berth.mcp(grant).bash("echo kept > file")
    printed = berth.run("delete", "claim", grant["claim"]).stdout
    [kept] = berth.content.glob("default/default/results/*/file")
    assert str(kept.parent.relative_to(berth.content)) in printed


def test_stored_text_cannot_drive_a_terminal(berth):
    hostile = "\x1b[2J\x9b1m\x7f\r\nx"
    berth.apply(resource("SandboxClass", "a", {"trusted": True, "image": hostile}))
    for args in (["describe"], *(["get", "-o", form] for form in ("wide", "yaml", "json"))):
        printed = berth.run(*args, "class", "a", text=False).stdout.decode()
        assert "[2J" in printed and not set(printed) & set("\x1b\x9b\x7f\r")
    berth.apply(berth.run("get", "class", "a", "-o", "yaml").stdout)
    assert berth.json("get", "class", "a")["spec"]["image"] == hostile
