"""Fixtures, and the table of results. Every test ends with a search for what berth left behind."""

import contextlib
import resource

import pytest

pytest.register_assert_rewrite("churn", "deployment", "harness", "remains", "wire")

import remains  # noqa: E402 (imported after their asserts are set to be explained)
from churn import Ledger  # noqa: E402
from fixtures import certificate, idle_berth, new_berth  # noqa: E402, F401
from forms import FULL, SEED  # noqa: E402
from proxying import cleanup, origin_certificate, serve  # noqa: E402, F401


def pytest_configure():
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))


def pytest_collection_modifyitems(items):
    """The longest tests come first, so that the workers end together."""
    items[:] = sorted((item for item in items if FULL or not item.get_closest_marker("full")),
                      key=lambda item: item.path.stem not in ("test_soak", "test_kills"))


@pytest.fixture
def report(request):
    """Adds figures to the test's row of the table."""
    return lambda **figures: request.node.user_properties.extend(figures.items())


@pytest.fixture
def traces(report):
    made = remains.Traces()
    yield made
    left = made.clear_up()
    report(left_over=len(left))
    assert not left


@pytest.fixture
def berth(traces, idle_berth):  # noqa: F811
    """It has no service yet."""
    traces.states.append(idle_berth.state)
    yield idle_berth
    traces.note_cgroups()


@pytest.fixture
def ledger(traces, report):
    made = Ledger(traces)
    yield made
    report(**made.figures())


def describe(name, value):
    with contextlib.suppress(AttributeError):
        value = "(" + ", ".join(f"{key} {count}" for key, count in sorted(value.items())) + ")"
    return f"{name.replace('_', ' ')} {value}"


def pytest_terminal_summary(terminalreporter):
    if not FULL:
        return
    ends = [each for reports in terminalreporter.stats.values() for each in reports
            if getattr(each, "when", None) == "teardown" and len(each.user_properties) > 1]
    terminalreporter.section(f"results, with the seed {SEED}")
    for end in sorted(ends, key=lambda each: each.nodeid):
        figures = [describe(*each) for each in end.user_properties if each[1] != {}]
        terminalreporter.line(end.nodeid.rpartition("::test_")[2].replace("_", " "))
        terminalreporter.line("    " + "; ".join(figures))
