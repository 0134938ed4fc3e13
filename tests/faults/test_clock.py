"""The wall clock jumps, for berth's own processes alone: they preload clock.c."""

import re
import struct
import time
from datetime import datetime

import pytest
from cryptography import x509

from churn import REAPED, Visit, churn, furnish
from connecting import serve_flags
from deployment import Embedded, Split
from executor import runtime
from harness import BIN, wait_for
from sandboxes import use_class

LIBRARY = BIN.parent / "tests/libclock.so"
YEAR = 365 * 24 * 3600
PEM = rb"-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----"
JUMPS = pytest.mark.parametrize("jump", [YEAR, -YEAR], ids=["forward", "back"])


class Clock:
    def __init__(self, berth):
        self.path = berth.scratch / "clock"
        self.path.touch()
        self.set(0)
        assert LIBRARY.exists()  # The loader would go on without it, and no clock would jump.
        berth.env |= {"LD_PRELOAD": LIBRARY, "BERTH_TEST_CLOCK": self.path}

    def set(self, offset):
        self.offset = offset
        with open(self.path, "r+b") as file:
            file.write(struct.pack("q", offset))

    def now(self):
        return time.time() + self.offset


@pytest.fixture
def clock(berth):
    return Clock(berth)


def test_clock_jumps_under_churn(berth, clock, ledger, report):
    berth.serve()
    furnish(berth)
    held = Visit(berth, ledger, "held")
    assert held.write()
    grant, offsets = held.acquire(), [YEAR, -YEAR, 3600, -3600, 0]
    with churn(berth, ledger, 2) as await_more:
        for offset in offsets:
            clock.set(offset)
            await_more("lifecycles", 6)
    report(jumps=len(offsets))

    assert held.acquire() == grant  # The same sandbox, too.
    held.release()
    assert not ledger.refused.keys() - {REAPED}
    ledger.audit(berth)


@JUMPS
def test_what_others_read_follows_the_clock(berth, clock, serve, origin_certificate, jump):
    berth.serve(*serve_flags(origin_certificate), "--listen", "127.0.0.1:0")
    furnish(berth, serve())
    older = berth.remote(berth.new_token())
    clock.set(jump)
    began = clock.now()
    assert older.get("/v1/whoami").status == (401 if jump > 0 else 200)
    assert berth.remote(berth.new_token()).get("/v1/whoami").status == 200

    box = berth.mcp(berth.acquire("s", "web/default"))
    bundle = box.bash('head -c 4000 "$SSL_CERT_FILE"')
    [ca] = [each for each in map(x509.load_pem_x509_certificate, re.findall(PEM, bundle.encode()))
            if "berth sandbox CA" in each.subject.rfc4514_string()]
    assert ca.not_valid_before < datetime.utcfromtimestamp(clock.now()) < ca.not_valid_after

    [record, *_] = wait_for(lambda: berth.json("audit", "--session", "s")["items"])
    assert began - 1 <= datetime.fromisoformat(record["time"]).timestamp() <= clock.now()


def test_clock_jumps_forward_across_a_restart(berth, clock, ledger):
    """It is as if that time had passed: idle claims end, and their work is kept."""
    berth.serve()
    furnish(berth)
    visits = [Visit(berth, ledger, "s", kind) for kind in ("codegen", "session")]
    assert all(visit.write() for visit in visits)
    clock.set(YEAR)
    berth.restart()
    ledger.audit(berth)
    assert berth.mcp(berth.acquire("s", "session/default")).bash("ls").strip() == "f0"


def test_clock_jumps_back_across_a_restart(berth, clock, ledger):
    berth.serve()
    service = Embedded(berth)
    furnish(berth, maxConcurrent=1)
    held = Visit(berth, ledger, "held")
    assert held.write()
    service.enqueue("earlier")
    clock.set(-YEAR)
    berth.restart()
    service.enqueue("later")
    berth.restart()
    assert [service.enqueue(name)["position"] for name in ("earlier", "later")] == [1, 2]
    assert held.write()

    berth.apply(runtime(idleTimeout="1s"))
    ledger.audit(berth)  # No claim waits a year to be idle.


@pytest.mark.full
def test_a_failed_replacement_stands_a_minute_and_not_a_year(berth, clock):
    berth.serve()
    use_class(berth, command=["no-such-server"])
    for _ in range(2):
        assert berth.sandboxes("acquire").reason == "ClaimFailed"
    clock.set(-YEAR)
    berth.restart()
    wait_for(lambda: berth.sandboxes("acquire") and berth.claims()[0]["spec"]["attempt"] > 1,
             "another replacement", deadline=180)


@JUMPS
def test_roles_whose_clocks_differ(berth, clock, ledger, cleanup, jump):
    """A role that starts again after a jump has another time than those that ran through it."""
    split = cleanup(Split(berth))
    furnish(berth)
    held = Visit(berth, ledger, "held")
    assert held.write()
    clock.set(jump)
    for role in ("reaper", "api"):
        split.crash_role(role)

    berth.apply(runtime("brief", idleTimeout="2s"))
    wait_for(lambda: Visit(berth, ledger, "abandoned", runtime="brief").write())
    split.await_phase(None, "abandoned")
    assert held.write()
    held.release()
    ledger.audit(berth)
