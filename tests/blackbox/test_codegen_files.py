"""Read, Write and Edit."""

import ctypes
import os
import resource
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

TOKEN = "ghp" + "_" + "a1B2" * 9
KEY_LINE = "MIIE" + "abcd" * 15
KEY = "\n".join(["-----BEGIN PRIVATE" " KEY-----", *[KEY_LINE] * 5, "-----END PRIVATE" " KEY-----"])


@pytest.fixture
def outside(codegen):
    """A directory beside the workspace, whose name starts with the workspace's."""
    folder = codegen.scratch / "workspace-other"
    folder.mkdir()
    (folder / "file").write_text("private\n")
    yield folder
    assert {each.name: each.read_text() for each in folder.iterdir()} == {"file": "private\n"}


def test_read_numbers_lines_and_takes_a_range(codegen):
    codegen.files({"a": "one\r\n\nthree", "empty": ""})
    assert codegen.ok("Read", file_path="a") == "1\tone\r\n2\t\n3\tthree\n"
    assert codegen.ok("Read", file_path=str(codegen.workspace / "a"), offset=2, limit=1) == "2\t\n"
    assert "has 3 lines" in codegen.refused("Read", file_path="a", offset=4)
    assert "empty" in codegen.ok("Read", file_path="empty", workspace="ignored")


def test_read_says_where_a_long_file_goes_on(codegen):
    codegen.files({"many": "".join(f"line {n}\n" for n in range(1, 100_001)),
                   "wide": ("x" * 500_000 + "\n") * 8})
    assert codegen.ok("Read", file_path="many").endswith(
        "2000\tline 2000\n[truncated: the file goes on; read from offset 2001]\n")
    assert codegen.ok("Read", file_path="many", offset=100_000) == "100000\tline 100000\n"
    assert "has 100000 lines" in codegen.refused("Read", file_path="many", offset=100_001)
    assert codegen.ok("Read", file_path="wide", limit=8).endswith("read from offset 6]\n")


def test_read_refuses_a_line_past_the_limit_but_can_skip_it(codegen):
    codegen.files({"a": "x" * 2**20 + "\n" + "y" * (2**20 + 1) + "\nshort\n"})
    assert len(codegen.ok("Read", file_path="a", limit=1)) == 2**20 + 3
    assert "line 2 of a is past the limit of 1 MiB" in codegen.refused("Read", file_path="a")
    assert codegen.ok("Read", file_path="a", offset=3) == "3\tshort\n"


def test_other_encodings_are_shown_as_utf8_and_survive_an_edit(codegen):
    codegen.files({"a": b"caf\xe9\0 old\n"})
    assert codegen.ok("Read", file_path="a").startswith("1\tcaf\ufffd\ufffd old\n[NUL and bytes")
    codegen.ok("Edit", file_path="a", old_string="old", new_string="new")
    assert (codegen.workspace / "a").read_bytes() == b"caf\xe9\0 new\n"


@pytest.mark.parametrize("path, why", [
    ("dir", "is a directory"), (".", "is a directory"), ("fifo", "not a regular file"),
    ("loop", "symbolic links"), ("", "a path must have"), ("x" * 300, "too long"),
    ("file/below", "Not a directory"), ("new/", "no such file"), ("new/../x", "no such file"),
])
def test_only_regular_files_are_read_or_written(codegen, path, why):
    codegen.files({"dir/a": "", "file": ""})
    os.mkfifo(codegen.workspace / "fifo")
    (codegen.workspace / "loop").symlink_to("loop")
    assert why in codegen.refused("Read", file_path=path)
    assert why in codegen.refused("Write", file_path=path, content="x")
    assert why in codegen.refused("Edit", file_path=path, old_string="a", new_string="b")
    assert sorted(os.listdir(codegen.workspace)) == ["dir", "fifo", "file", "loop"]


def test_write_makes_parents_and_counts_as_a_read(codegen):
    name, content = "-a b/$(c)/é\n.txt", "x" * 5_000_000
    codegen.ok("Write", file_path=name, content="first")
    codegen.ok("Write", file_path=name, content=content)
    path = codegen.workspace / name
    assert path.read_text() == content and path.stat().st_mode & 0o7777 == 0o644
    assert os.listdir(path.parent) == [path.name]


def test_a_file_must_be_read_before_it_changes_and_keeps_its_mode(codegen):
    codegen.files({"run.sh": "old"})
    path = codegen.workspace / "run.sh"
    path.chmod(0o750)
    assert "Read it first" in codegen.refused("Write", file_path="run.sh", content="x")
    assert "Read it first" in codegen.refused(
        "Edit", file_path="run.sh", old_string="o", new_string="x")
    assert path.read_text() == "old"

    codegen.ok("Read", file_path=str(path))
    codegen.ok("Write", file_path="./run.sh", content="new")
    codegen.ok("Edit", file_path="run.sh", old_string="new", new_string="newer")
    assert (path.read_text(), path.stat().st_mode & 0o7777) == ("newer", 0o750)


def test_a_failed_write_leaves_the_old_file_and_no_other(new_codegen):
    codegen = new_codegen(limits={resource.RLIMIT_FSIZE: 4096})
    codegen.ok("Write", file_path="a", content="old")
    assert "File too large" in codegen.refused("Write", file_path="a", content="x" * 10_000)
    assert {each.name: each.read_text() for each in codegen.workspace.iterdir()} == {"a": "old"}


def test_edit_needs_one_exact_match_unless_told_otherwise(codegen):
    def edit(old, new, **more):
        return codegen.call("Edit", file_path="a", old_string=old, new_string=new, **more).text

    codegen.ok("Write", file_path="a", content="a.b\r\na.b\r\n")
    assert "is empty" in edit("", "x")
    assert "not found" in edit("a?b", "x")
    assert "end in \\r\\n" in edit("b\na", "x")
    assert "matches 2 times" in edit("a.b", "x")
    assert "past the limit of 32 MiB" in edit("a", "x" * 17_000_000, replace_all=True)
    assert "replaced 2" in edit("a.b", "$& a.b \\1", replace_all=True)
    assert (codegen.workspace / "a").read_bytes() == b"$& a.b \\1\r\n" * 2


def test_edits_at_the_same_time_all_take_effect(codegen):
    def edit(n):
        codegen.ok("Edit", file_path="a", old_string=f"<{n}>", new_string=f"({n})")

    codegen.ok("Write", file_path="a", content="".join(f"<{n}>" for n in range(24)))
    with ThreadPoolExecutor(12) as pool:
        list(pool.map(edit, range(24)))
    assert (codegen.workspace / "a").read_text() == "".join(f"({n})" for n in range(24))


def test_no_path_or_link_leads_outside(codegen, outside):
    for name, target in {".dotfile": outside / "file", "dir": outside, "up": "..",
                         "dangling": outside / "new"}.items():
        (codegen.workspace / name).symlink_to(target)
    for path in [".dotfile", "dir/file", "dir/new/file", "dangling", "up/workspace-other/file",
                 "../workspace-other/file", "dir/../workspace-other/file", str(outside / "file"),
                 str(outside / "absent"), ".."]:
        for tool in ["Read", "Write", "Edit", "Glob", "Grep"]:
            assert "outside the workspace" in codegen.refused(
                tool, file_path=path, path=path, pattern="p", content="",
                old_string="p", new_string="")
    assert codegen.ok("Grep", pattern="private") == codegen.ok("Glob", pattern="*") == ""


def test_links_that_stay_inside_work_and_stay_links(codegen):
    codegen.files({"real/deep/file": "one"})
    links = {"absolute": codegen.workspace / "real/deep/file", "dir": "real/deep",
             "around": "../workspace/real", "dangling": "real/made"}
    for name, target in links.items():
        (codegen.workspace / name).symlink_to(target)
    (codegen.scratch / "alias").symlink_to("workspace")

    for path in ["absolute", "dir/../deep/file", "around/deep/file",
                 f"{codegen.scratch}/alias/dir/file"]:
        assert codegen.ok("Read", file_path=path) == "1\tone\n"
    codegen.ok("Write", file_path="absolute", content="two")
    codegen.ok("Write", file_path="dangling", content="three")
    assert codegen.bash("cat real/deep/file real/made") == "twothree"
    assert all((codegen.workspace / name).is_symlink() for name in links)


def test_swapping_a_directory_for_a_link_never_leads_outside(codegen, outside):
    codegen.files({"dir/file": "public\n"})
    (codegen.workspace / "link").symlink_to(outside)
    names = [bytes(codegen.workspace / name) for name in ("dir", "link")]
    renameat2, at_cwd, exchange = ctypes.CDLL(None).renameat2, -100, 2
    done = threading.Event()

    def swap():
        while not done.wait(0.0001):
            renameat2(at_cwd, names[0], at_cwd, names[1], exchange)

    swapper = threading.Thread(target=swap)
    swapper.start()
    try:
        texts, outcomes = [], set()
        while len(texts) < 200 or len(outcomes) < 2:
            read = codegen.call("Read", file_path="dir/file")
            outcomes.add(read.is_error)
            texts += [read.text, codegen.call("Grep", pattern="p").text]
            codegen.call("Write", file_path="dir/new", content="x")
    finally:
        done.set()
        swapper.join()
    assert "private" not in "".join(texts)


def test_secrets_are_redacted_in_any_part_of_a_file(codegen):
    codegen.files({"a": f"token={TOKEN}\n{KEY}\nlast\n"})
    text = codegen.ok("Read", file_path="a")
    assert text.startswith("1\ttoken=[REDACTED:github-token]\n") and text.endswith("\n9\tlast\n")
    assert codegen.ok("Read", file_path="a", offset=5, limit=1) == "5\t[REDACTED:private-key]\n"
    for text in [text, codegen.bash("cat a"), codegen.ok("Grep", pattern=".")]:
        assert "a1B2" not in text and "abcd" not in text


def test_a_secret_is_not_overwritten_with_its_mark(codegen):
    codegen.files({".env": f"A=1\nT={TOKEN}\n"})
    shown = "T=[REDACTED:github-token]"
    assert shown in codegen.ok("Read", file_path=".env")
    assert "use Edit" in codegen.refused("Write", file_path=".env", content=f"A=2\n{shown}\n")
    assert "mark" in codegen.refused("Edit", file_path=".env", old_string=shown, new_string="")
    codegen.ok("Edit", file_path=".env", old_string="A=1", new_string="A=2")
    assert (codegen.workspace / ".env").read_text() == f"A=2\nT={TOKEN}\n"
    assert "not as a secret" in codegen.ok("Write", file_path="notes", content=shown)
