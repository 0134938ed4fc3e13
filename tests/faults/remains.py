"""Finds what berth has left behind: processes, cgroups, mounts and sockets."""

import contextlib
import ctypes
import os
import signal
import time

from deployment import cgroups, children, descendants, files, read_process
from harness import is_running
from wire import DEADLINE

PR_SET_CHILD_SUBREAPER = 36


def name_of(pid):
    return read_process(pid, "comm").strip()


class Traces:
    """This process adopts every orphan, so nothing that a test started can slip out of sight."""

    def __init__(self):
        assert ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0
        self.states = []
        self.pools = set()

    def processes(self):
        return [pid for pid in descendants(os.getpid()) if is_running(pid)]

    def note_cgroups(self):
        """Other services may run on this machine, so a pool is ours only if we were seen in it."""
        self.pools |= {each.parent for pid in descendants(os.getpid()) for each in cgroups(pid)}

    def _find(self):
        mounts = read_process("self", "mountinfo").splitlines()
        return [*(f"process {pid} {read_process(pid, 'cmdline')!r}" for pid in self.processes()),
                *(f"cgroup {pool}" for pool in self.pools if pool.exists()),
                *(f"mount {each}" for state in self.states for each in mounts
                  if str(state) in each),
                *(f"socket {path}" for state in self.states for path in files(state)
                  if path.is_socket())]

    def clear_up(self):
        """Once berth has stopped: returns what did not go, and ends the processes among that."""
        give_up = time.monotonic() + DEADLINE
        while (left := self._find()) and time.monotonic() < give_up:
            time.sleep(0.02)
        for pid in self.processes():
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        for pid in children(os.getpid()):
            with contextlib.suppress(ChildProcessError):
                os.waitpid(pid, 0)
        return left
