"""crds/ as Kubernetes sees it, and that `berth apply` and the API server judge alike."""

import copy
import json
import re
from pathlib import Path

import pytest

from harness import BERTH, ROOT, wait_for
from kube import core, plural_of, run

GOOD, BAD = (Path(__file__).with_name("resources") / name for name in ("good.yaml", "bad.yaml"))
LEFT_OUT = object()


def berth_apply(*args, **options):
    return run(BERTH, "apply", "--dry-run", "-o", "json", *args, check=False, **options)


def specs(printed):
    items = json.loads(printed)["items"]
    return {(each["kind"], each["metadata"]["name"]): each["spec"] for each in items}


@pytest.fixture(scope="module")
def definitions(cluster):
    """The newest version of each kind, as the API server holds it."""
    found = [each["spec"] for each in cluster.kube.list("customresourcedefinitions")]
    return {each["names"]["kind"]: each["versions"][-1] | {"names": each["names"]}
            for each in found if each["group"] == "berth.dev"}


def test_good_files_are_taken_by_both_with_the_same_defaults(cluster):
    for file in [GOOD, *sorted(ROOT.glob("docs/examples/**/*.yaml"))]:
        ours = berth_apply("-f", file)
        assert ours.returncode == 0, ours.stderr
        for each in json.loads(ours.stdout)["items"]:
            cluster.kube.apply(core("Namespace", each["metadata"].get("namespace", "default")))
        theirs = cluster.kubectl("apply", "--dry-run=server", "-o", "json", "-f", file).stdout
        if "items" not in json.loads(theirs):
            theirs = f'{{"items": [{theirs}]}}'
        # `berth apply` makes the path of a secret's file absolute.
        assert specs(ours.stdout.replace(f"{file.parent}/", "")) == specs(theirs), file


def test_bad_files_are_refused_by_both_for_the_same_cause(cluster, tmp_path):
    causes = {}
    cases = re.findall(r"^--- # (.*)\n((?:[^-].*\n)*)", BAD.read_text(), re.M)
    for number, (cause, text) in enumerate(cases):
        file = tmp_path / f"{number}.yaml"
        metadata = "" if "metadata:" in text else f"metadata: {{name: bad-{number}}}\n"
        file.write_text(f"apiVersion: berth.dev/v1alpha1\n{metadata}{text}")
        causes[file] = cause
    assert len(causes) == BAD.read_text().count("\n---")

    theirs = cluster.kubectl("apply", "--dry-run=server", "-f", tmp_path, check=False)
    assert theirs.stdout == ""
    complaints = theirs.stderr.split("Error from server")
    for file, cause in causes.items():
        ours = berth_apply("-f", file)
        assert ours.returncode == 1 and cause in ours.stderr, (file.read_text(), ours.stderr)
        assert cause in next(each for each in complaints if str(file) in each)


# Each field, at and past its bounds.


def probes(schema):
    """Values that a field of this schema might take, or not."""
    values = [LEFT_OUT, None]
    for name, step in (("minimum", -1), ("maximum", 1)):
        values += [schema[name], schema[name] + step] if name in schema else []
    if schema.get("x-kubernetes-int-or-string"):
        return [*values, 0, 1, 4097, 65536, 1.5, ".5", "9m", "64Ki", "1Pi", "2Pi", "1e99", "-1"]
    if schema["type"] != "string":
        return values + {"object": [{}, []], "array": [[], [None]], "integer": [1.5],
                         "boolean": ["true"]}[schema["type"]]
    values += ["", 1]
    if 0 < schema.get("maxLength", 0) < 10000:
        values += ["é" * schema["maxLength"], "a" * (schema["maxLength"] + 1)]
    if "pattern" in schema:
        values += ["a\n", "A.b"]
    if "x-kubernetes-validations" in schema:
        values += ["/", "/a/", "/a/..", "a\x7f", "a\x85", "/dev/shm", "ſessions", "0s", "1000ms",
                   "87601h", "99999999999h"]
    return values


def fields(schema, path):
    """The path and schema of every field, through the first item of each list."""
    yield path, schema
    for name, inner in schema.get("properties", {}).items():
        yield from fields(inner, (*path, name))
    if "items" in schema:
        yield from fields(schema["items"], (*path, 0))


def changed(resource, path, value):
    """A copy with that value at that path, or None if it has nothing there."""
    parent = made = copy.deepcopy(resource)
    try:
        for step in path[:-1]:
            parent = parent[step]
        del parent[path[-1]]
    except LookupError:
        return None
    if value is not LEFT_OUT:
        parent.insert(0, value) if isinstance(parent, list) else parent.update({path[-1]: value})
    return made


@pytest.mark.parametrize("kind", ["SandboxClass", "ToolRegistry", "AgentRuntime", "Workspace",
                                  "Connection", "ToolPolicy"])
def test_each_field_takes_the_same_values_in_both(cluster, definitions, kind):
    kube = cluster.kube.within("default")
    samples = [each for each in json.loads(berth_apply("-f", GOOD).stdout)["items"]
               if each["kind"] == kind]
    schema = definitions[kind]["schema"]["openAPIV3Schema"]["properties"]["spec"]
    differences, verdicts, tried = [], set(), []
    for path, field in fields(schema, ("spec",)):
        sample = next((each for each in samples if changed(each, path, None)), None)
        assert sample, f"good.yaml never sets {path}"
        rules = field | {"description": None}
        tried.append(rules)
        for value in probes(field) if tried.count(rules) == 1 else [LEFT_OUT]:
            resource = changed(sample, path, value)
            ours = berth_apply("-f", "-", input=json.dumps(resource))
            theirs = kube.send("POST", plural_of(kind), None, resource, dryRun="All",
                               fieldValidation="Strict")
            verdicts.add((ours.returncode, theirs.status))
            if (ours.returncode == 0) != (theirs.status == 201):
                differences.append(f"{path} = {value!r:.40}: {ours.stderr or theirs.text[:300]}")
    assert not differences, "\n".join(differences)
    assert {(0, 201), (1, 422)} <= verdicts <= {(0, 201), (1, 400), (1, 422)}


# What kubectl shows.


def test_every_kind_answers_to_its_short_names_and_shows_columns(cluster, definitions):
    wanted = [file.stem for file in ROOT.glob("crds/*")]
    assert sorted(each["names"]["plural"] for each in definitions.values()) == sorted(wanted)
    for each in definitions.values():
        assert each["names"]["categories"] == ["berth"] and "status" in each["subresources"]
        assert len(each["additionalPrinterColumns"]) > 1

    short = [name for each in definitions.values() for name in each["names"].get("shortNames", [])]
    assert "Warning" not in cluster.kubectl("get", ",".join(short)).stderr
    table = cluster.kubectl("get", "clusterclass", "codegen").stdout
    assert re.match(r"NAME +VALID +CPU +MEMORY +WARM +READY +AGE\ncodegen .* 2 +2Gi +0 ", table)


def test_kubectl_explains_a_field(cluster):
    field = "agentruntime.spec.sandbox.idleTimeout"
    said = wait_for(lambda: cluster.kubectl("explain", field, check=False).stdout, "the schema")
    assert "How long a claim lasts after its last use" in said
