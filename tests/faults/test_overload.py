"""Ten times the usual load, which is the eight callers of the benchmark's churn."""

import resource

import pytest

from churn import REAPED, churn, furnish
from forms import sized
from usage import status

CALLERS = 80


@pytest.mark.parametrize("files", [None, 256], ids=["all queue", "some are refused"])
def test_ten_times_the_usual_load(berth, ledger, report, files):
    """A limit of 256 descriptors leaves room for 64 connections."""
    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (files, files))

    berth.serve(preexec_fn=files and limit)
    furnish(berth, maxConcurrent=8 if files else 64)
    with churn(berth, ledger, CALLERS) as await_more:
        for _ in range(sized(1, 20)):
            await_more("lifecycles", 50)
    report(callers=CALLERS, peak_memory=f"{status(berth.pid, 'VmHWM') // 1024} MiB")

    assert ledger.refused.keys() - {REAPED} == ({"Overloaded"} if files else set())
    ledger.audit(berth)
