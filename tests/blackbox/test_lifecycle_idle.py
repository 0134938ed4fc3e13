"""Renewal and reaping. A claim may end late on a slow machine, but never early."""

import contextlib
import json
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPException

from harness import HANDLE, wait_for

ROUNDING = 0.005  # The service counts whole milliseconds.


class Lease:
    """What a caller has been promised about one claim."""

    def __init__(self, deployment, session, timeout):
        self.api, self.session, self.timeout = deployment.api, session, timeout
        asked = time.time()
        self.grant = self.api.acquire(session)
        self.until = asked + timeout

    def renew(self):
        asked = time.time()
        status = self.api.sandboxes("renew", self.session).status
        if status == 204:
            self.until = asked + self.timeout
        else:
            assert status == 404
            self.assert_over()
        return status == 204

    def assert_over(self):
        assert time.time() > self.until - ROUNDING, f"{self.session} ended early"


def await_reaping(deployment, leases):
    def all_gone():
        phases = deployment.phases()
        for lease in leases:
            if phases.get(lease.session, "Reaping") == "Reaping":
                lease.assert_over()
        return not phases

    wait_for(all_gone, "every claim to be reaped")


def test_a_claim_lasts_while_it_is_renewed_and_is_written_seldom(deployment):
    deployment.define_runtime(idleTimeout="1s")
    began = time.time()
    lease, stored = Lease(deployment, "s", 1), set()
    while time.time() < began + 2 and lease.renew() and (claim := deployment.claim()):
        stored.add(claim["status"]["lastUsedAt"])
        time.sleep(0.02)
    assert len(stored) <= (time.time() - began) / 0.5 + 2
    await_reaping(deployment, [lease])


def test_idle_claims_end_but_one_in_the_queue_waits_on(deployment):
    deployment.define_runtime(maxConcurrent=1, idleTimeout="1s")
    deployment.define_class(command=["no-such-program"])
    deployment.enqueue("failed")
    wait_for(lambda: deployment.phases().get("failed", "Failed") == "Failed")
    deployment.define_class(command=["sleep", "1000"])
    deployment.enqueue("starting")
    deployment.enqueue("queued")

    deployment.await_phase(None, "failed")
    time.sleep(1)
    assert deployment.phases() == {"starting": "Provisioning", "queued": "Queued"}


def test_a_caller_who_hangs_up_loses_nothing(deployment):
    deployment.define_runtime(maxConcurrent=1)
    deployment.api.acquire("first")
    body = json.dumps({"namespace": deployment.namespace, "runtime": "default", "session": "s",
                       "handle": HANDLE}).encode()
    with deployment.api.connect() as connection:
        connection.sendall(b"POST /v1/sandboxes/acquire HTTP/1.1\r\nHost: berth\r\n"
                           b"Content-Type: application/json\r\n"
                           b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        deployment.await_phase("Queued")
    deployment.api.release("first")
    deployment.await_phase("Bound")


def test_restarts_neither_hasten_nor_put_off_a_reap(deployment):
    deployment.define_runtime(idleTimeout="1s")
    lease = Lease(deployment, "s", 1)

    def reaping_after_a_crash():
        deployment.crash()
        time.sleep(0.2)
        return deployment.phases().get("s", "Reaping") == "Reaping"

    wait_for(reaping_after_a_crash, "the deadline to pass")
    await_reaping(deployment, [lease])


def test_renewals_at_the_deadline_hold_across_a_crash(deployment):
    count, timeout = deployment.crowd, 3
    deployment.define_runtime(maxConcurrent=count, idleTimeout=f"{timeout}s")
    starting, crashing, tried = threading.Semaphore(4), threading.Event(), set()

    def hold(number):
        with starting:
            lease = Lease(deployment, f"s{number}", timeout)
            deployment.api.mcp(lease.grant).call("Write", file_path="file", content=str(number))
        slack, held = random.Random(number).uniform(-0.03, 0.2), True
        with contextlib.suppress(OSError, HTTPException):
            while held and not crashing.wait(lease.until - time.time() - slack):
                held = lease.renew()
                tried.add(number)
        return lease

    with ThreadPoolExecutor(count) as pool:
        holders = [pool.submit(hold, number) for number in range(count)]
        try:
            wait_for(lambda: all(n in tried or holders[n].done() for n in range(count)))
        finally:
            crashing.set()
        deployment.crash()
    await_reaping(deployment, [holder.result() for holder in holders])
    synced = [int((folder / "file").read_text()) for folder in deployment.results()]
    assert sorted(synced) == list(range(count))
    assert deployment.remains() == []
