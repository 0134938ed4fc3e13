"""tools/images. That the images run is for the other tests to show."""

import hashlib
import json
import tarfile

import pytest

from harness import BIN, ROOT
from kube import run


def build(folder, *args, **options):
    return run(ROOT / "tools/images", "--bin", BIN, "--output", folder, *args, **options)


def test_the_operators_image_is_repeatable_and_holds_only_its_programs(tmp_path):
    for name in "ab":
        build(tmp_path / name, "operator", "--registry", "registry.example:5000/a", "--tag", "t")
    first, second = (tmp_path / name / "berth-operator.tar" for name in "ab")
    assert hashlib.sha256(first.read_bytes()).digest() == \
        hashlib.sha256(second.read_bytes()).digest()

    with tarfile.open(first) as archive:
        [image] = json.load(archive.extractfile("manifest.json"))
        files = [each for layer in image["Layers"]
                 for each in tarfile.open(fileobj=archive.extractfile(layer)) if each.isfile()]
    assert image["RepoTags"] == ["registry.example:5000/a/berth-operator:t"]
    assert [each.name for each in files if "bin/" in each.name] == [
        f"usr/local/bin/{name}" for name in ("berth", "berth-codegen", "berth-service")]
    assert {each.mode for each in files} == {0o644, 0o755}

    checked = run(ROOT / "tools/check-browser-image", first, check=False)
    assert checked.returncode == 1 and "with ['berth', 'berth-codegen'" in checked.stderr


@pytest.mark.parametrize("args, advice", [
    (["operater"], "there are: operator, codegen, host, browser"),
    (["--package", "make"], "needs the IMAGE"),
    (["--registry", "https://registry.example"], "with no scheme"),
    (["--tag", "a:b"], "a tag is"),
    (["operator", "--bin", "/nowhere/bin"], "cmake --build /nowhere"),
])
def test_a_mistake_is_explained_and_leaves_no_archive(tmp_path, args, advice):
    done = build(tmp_path, *args, check=False)
    assert done.returncode > 0 and advice in done.stderr and "Traceback" not in done.stderr
    assert list(tmp_path.iterdir()) == []
