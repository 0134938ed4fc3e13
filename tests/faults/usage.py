"""What a process uses, and caps on that."""

import os
import resource

from deployment import children, read_process
from harness import wait_for
from remains import name_of

MIB = 1 << 20


def status(pid, name):
    """A number in /proc/PID/status. Sizes are in KiB."""
    return int(read_process(pid, "status").partition(f"\n{name}:")[2].split()[0])


def descriptors(pid):
    """None for a process that only root may look into, as the proxy is."""
    try:
        return len(os.listdir(f"/proc/{pid}/fd"))
    except PermissionError:
        return None


def processor_seconds(pid):
    user, system = read_process(pid, "stat").rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def cap_memory(pid, more):
    """An allocation fails, which ends berth, once the process has grown by `more` bytes."""
    resource.prlimit(pid, resource.RLIMIT_DATA, [status(pid, "VmData") * 1024 + more] * 2)


def helper(service, name):
    """The service's child of that name. The proxy's is berth-service."""
    return wait_for(lambda: next((pid for pid in children(service) if name_of(pid) == name), 0),
                    f"a {name}")
