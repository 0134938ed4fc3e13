"""What the tests of `berth run` and `berth forward` share."""

import os
import select

from harness import resource
from wire import DEADLINE

LIMITS = {"limits": {"cpu": "2", "memory": "1Gi"}}


def use_class(berth, **spec):
    """Replaces the class of the default sandbox."""
    berth.apply(resource("SandboxClass", "codegen", {"resources": LIMITS} | spec))


def use_runtime(berth, **sandbox):
    berth.apply(resource("AgentRuntime", "default", {"sandbox": sandbox}))


def sh(berth, script, *flags, **options):
    """Runs a script to its end; in a made-up session, unless the flags name one."""
    return berth.run("run", *flags, "sh", "-c", script, **options)


def in_session(berth, script, **options):
    """The output of a script in the session `s`."""
    return sh(berth, script, "--session", "s", **options).stdout


def commands_in_session(berth):
    return in_session(berth, "ps -e -o args=").splitlines()


def read_line(pipe):
    """Unbuffered, so that `communicate` still gets the rest."""
    line = b""
    while not line.endswith(b"\n"):
        assert select.select([pipe], [], [], DEADLINE)[0], f"no end to the line {line}"
        byte = os.read(pipe.fileno(), 1)
        assert byte, f"the output ended after {line}"
        line += byte
    return line.decode().rstrip("\n")
