"""The disk is a small tmpfs, in a mount namespace of the test's own."""

import contextlib
import ctypes
import errno
import os
import subprocess
from pathlib import Path

import pytest

from churn import Visit, furnish
from deployment import condition, files
from executor import runtime
from forms import sized
from harness import Berth, need_program, skip, wait_for

PAGE = 4096
AMPLE = 2000  # Far more pages than one lifecycle takes.


class Disk:
    """A process holds its namespace. Others enter that, or look in through /proc."""

    def __init__(self, path):
        self.namespaces = ["mnt"] if os.geteuid() == 0 else ["user", "mnt"]
        flags = [] if os.geteuid() == 0 else ["--map-current-user", "--keep-caps"]
        mount = ("import ctypes, sys; mount = ctypes.CDLL(None).mount\n"
                 "print(mount(b'disk', sys.argv[1].encode(), b'tmpfs', 0, b'size=24m,mode=700'))\n"
                 "sys.stdin.read()")
        self.holder = subprocess.Popen(
            [need_program("unshare"), "--mount", *flags, "/usr/bin/python3", "-uc", mount, path],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        if self.holder.stdout.readline().strip() != b"0":
            self.close()
            skip("this user may not mount a tmpfs in a namespace of its own")
        self.root = f"/proc/{self.holder.pid}/root"
        self.filler = Path(f"{self.root}{path}/.filler")

    def enter(self):
        for fd in [os.open(f"/proc/{self.holder.pid}/ns/{name}", 0) for name in self.namespaces]:
            assert ctypes.CDLL(None).setns(fd, 0) == 0

    def fill(self, but=0):
        with open(self.filler, "ab", 0) as filler, pytest.raises(OSError) as failure:
            while True:
                filler.write(bytes(1 << 20))
        assert failure.value.errno == errno.ENOSPC
        os.truncate(self.filler, max(self.filler.stat().st_size - but, 0))

    def clear(self):
        self.filler.unlink()

    def close(self):
        self.holder.communicate()


class BerthOnDisk(Berth):
    """Its programs run in the disk's namespace, and the test sees their paths from outside."""

    def __init__(self, scratch, disk):
        super().__init__(scratch, f"{disk.root}{scratch}/state")
        self.env["BERTH_STATE"], self.disk = str(scratch / "state"), disk

    def run(self, *args, **options):
        return super().run(*args, preexec_fn=self.disk.enter, **options)

    def start(self, *args, **options):
        return super().start(*args, preexec_fn=self.disk.enter, **options)

    def mcp(self, grant):
        addresses = [each | {"address": each["address"].replace("unix:", f"unix:{self.disk.root}")}
                     for each in grant["addresses"]]
        return super().mcp({"addresses": addresses})


@pytest.fixture
def on_disk(traces, tmp_path):
    """Starts a service whose state directory, or a folder in that, is the small disk."""
    with contextlib.ExitStack() as stack:
        def start(folder):
            (tmp_path / "state").mkdir(0o700)
            (tmp_path / folder).mkdir(exist_ok=True)
            disk = stack.enter_context(contextlib.closing(Disk(tmp_path / folder)))
            berth = BerthOnDisk(tmp_path, disk)
            stack.callback(stop, berth)
            berth.serve()
            furnish(berth)
            return berth, disk

        def stop(berth):
            traces.note_cgroups()
            assert not berth.close()
            wait_for(lambda: not any(each.is_socket() for each in files(berth.state)),
                     "every socket to go")

        yield start


def apply_until_refused(berth):
    """The store may have room of its own. Returns the runtimes that it took, and the refusal."""
    taken = []
    for name in (f"r{number}" for number in range(100_000)):
        response = berth.post("/v1/resources", {"items": [runtime(name)]})
        if response.status != 200:
            return taken, response
        taken.append(name)


def blames_the_disk(text):
    return "disk is full" in text or "No space left on device" in text


def runtimes(berth):
    items = berth.get("/v1/resources/agentruntimes").json["items"]
    return {each["metadata"]["name"] for each in items} - {"default", "brief"}


def test_full_disk_during_a_store_write(on_disk, ledger):
    berth, disk = on_disk("state")
    held, released, new = (Visit(berth, ledger, name) for name in ("held", "released", "new"))
    assert held.write() and released.write()

    disk.fill()
    taken, refusal = apply_until_refused(berth)
    assert (refusal.status, refusal.reason) == (500, "StoreFailed")
    for response in (refusal, new.ask("acquire"), released.ask("release")):
        assert response.status == 200 or blames_the_disk(response.message)  # Less may still fit.
    assert runtimes(berth) == set(taken)
    assert held.call(held.acquire(), "cat f0") == held.files["f0"]

    disk.clear()
    assert held.write() and new.write()
    berth.restart()
    assert runtimes(berth) == set(taken)
    for visit in (held, new):
        visit.release()
    released.abandon()
    ledger.audit(berth)


def test_full_disk_at_a_restart(on_disk, ledger):
    berth, disk = on_disk("state")
    held = Visit(berth, ledger, "held")
    assert held.write()
    berth.stop()

    disk.fill()
    assert blames_the_disk(berth.fails("serve"))
    disk.clear()
    berth.serve()
    assert held.write()
    held.release()
    ledger.audit(berth)


def test_full_disk_during_sync_back(on_disk, ledger):
    berth, disk = on_disk("state/content")
    visit = Visit(berth, ledger, "s")
    assert visit.write()
    visit.sync("promote")
    [result] = berth.content.glob("default/default/results/*")
    assert visit.write()
    visit.call(visit.acquire(), "head -c 4M /dev/urandom > big")

    disk.fill(but=2 << 20)
    for verb in ("promote", "release"):
        assert "No space left on device" in visit.ask(verb).message
    berth.restart()
    synced = wait_for(lambda: condition(berth.claims()[0], "Synced"))
    assert synced["status"] == "False" and "No space left on device" in synced["message"]
    assert os.listdir(result) == ["f0"]

    disk.clear()
    ledger.audit(berth)  # Nobody asks again.
    assert (result / "big").stat().st_size == 4 << 20


def test_full_disk_at_each_step_of_a_lifecycle(on_disk, ledger):
    """Each lifecycle has a little more room than the last, and so fails a little later."""
    berth, disk = on_disk("state")
    first = Visit(berth, ledger, "first")
    assert first.write()
    for pages in range(0, AMPLE, sized(4, 1)):
        visit = Visit(berth, ledger, f"s{pages}")
        disk.fill(but=pages * PAGE)
        worked, refusal = visit.try_once()
        assert refusal is None or blames_the_disk(refusal), refusal
        disk.clear()
        visit.abandon()
        if worked:
            break
    assert worked and pages > 0
    first.release()
    ledger.audit(berth)
