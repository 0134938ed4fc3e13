"""What the tests of the bwrap launcher share."""

import contextlib
import shlex
from pathlib import Path

from sandboxes import use_class

MIB = 1 << 20


def shell(berth, session="s", **overrides):
    """A conversation with that session's sandbox. Paths among the overrides may be Paths."""
    overrides = {name: [str(each) for each in value] if isinstance(value, list)
                 else str(value) if isinstance(value, Path) else value
                 for name, value in overrides.items()}
    return berth.mcp(berth.acquire(session, overrides=overrides))


def python(box, source):
    return box.bash(f"/usr/bin/python3 -c {shlex.quote(source)}").strip()


def succeeds(box, command):
    return box.bash(f"if ( {command} ) >/dev/null 2>&1; then echo yes; else echo no; fi"
                    ).strip() == "yes"


def set_class(berth, memory="1Gi", cpu="2", **spec):
    use_class(berth, resources={"limits": {"cpu": cpu, "memory": memory}}, **spec)


def refusal(berth, session="s", **overrides):
    """Why an acquire fails."""
    response = berth.sandboxes("acquire", session, overrides=overrides)
    assert (response.status, response.reason) == (502, "ClaimFailed")
    return response.message


def conditions(berth):
    """Those of the only claim, by type."""
    (claim,) = berth.claims()
    return {each["type"]: each for each in claim["status"].get("conditions", [])}


def descendants(pid, proxy=False):
    """Parents come before their children. The service's proxy is left out unless it is wanted."""
    parents = {}
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            name, _, rest = stat.read_bytes().rpartition(b")")
            if proxy or not name.endswith(b"(berth-service"):
                parents[int(stat.parent.name)] = int(rest.split()[1])
    found = [pid]
    for parent in found:
        found += [child for child in parents if parents[child] == parent]
    return found[1:]


def spawner(berth):
    return next(pid for pid in descendants(berth.pid)
                if Path(f"/proc/{pid}/comm").read_text() == "berth-spawner\n")


def cgroups(berth, launcher="bwrap"):
    """Those in its spawner's first pool, which limits memory. Empty where none can be made."""
    pool = Path((berth.state / "run" / launcher / "cgroups").read_text().split("\0")[0])
    return set(pool.glob("*/")) if pool.name and pool.exists() else set()
