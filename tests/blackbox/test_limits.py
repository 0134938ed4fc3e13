"""A class's limits, by cgroups where the tests may write them, and otherwise by the fallback."""

from pathlib import Path

from confinement import MIB, conditions, python, set_class, shell, spawner, succeeds
from harness import wait_for

FORK_LOOP = """
import os
gate, opener = os.pipe()
made = 0
try:
    while made < 200:
        if os.fork() == 0:
            os.close(opener)
            os.read(gate, 1)
            os._exit(0)
        made += 1
except BlockingIOError:
    pass
os.close(opener)
for _ in range(made):
    os.wait()
print(made)
"""

BUSY_LOOP = """
import time
began, used = time.monotonic(), time.process_time()
while time.process_time() < used + 0.3:
    pass
print(time.monotonic() - began)
"""


def limits_check(berth):
    return next(each for each in berth.json("doctor")["items"] if each["subject"] == "limits")


def test_a_fork_loop_stops_at_the_limit_and_spares_other_sandboxes(berth):
    set_class(berth, maxProcesses=48)
    box, other = shell(berth), shell(berth, "other")
    other.bash("for i in $(seq 30); do sleep 600 >/dev/null 2>&1 & done")
    assert 30 <= int(python(box, FORK_LOOP)) < 48
    assert succeeds(box, "true") and succeeds(other, "true")


def test_a_memory_hog_is_killed_and_the_server_is_not(berth):
    set_class(berth, memory="256Mi")
    box = shell(berth)
    box.bash("touch /tmp/same-sandbox")
    hog = "import time; held = b'x' * (600 << 20); time.sleep(50)"
    assert "status 137" in box.bash(f'/usr/bin/python3 -c "{hog}"; echo status $?')
    assert succeeds(box, "test -e /tmp/same-sandbox")
    assert python(box, "print(len(b'x' * (32 << 20)))") == str(32 * MIB)


def test_cpu_is_limited_or_the_claim_and_doctor_say_that_it_is_not(berth):
    set_class(berth, cpu="250m")
    box = shell(berth)
    check = limits_check(berth)
    if check["result"] == "ok":
        assert "LimitsEnforced" not in conditions(berth)
        assert float(python(box, BUSY_LOOP)) > 0.7  # A slow machine only makes this longer.
    else:
        note = conditions(berth)["LimitsEnforced"]
        assert (note["status"], note["message"]) == ("False", check["detail"])
        assert "nothing limits cpu" in note["message"]


def test_scratch_is_bounded_and_goes_with_the_sandbox(berth):
    set_class(berth, memory="256Mi", filesystem={"scratch": [
        {"mountPath": "/cache", "sizeLimit": "8Mi"}, {"mountPath": "/big", "sizeLimit": "4Gi"}]})
    box = shell(berth)
    for path, size in {"/cache": 8, "/big": 128, "/tmp": 128, "/dev/shm": 128}.items():
        used = int(box.bash(f"df -B1 --output=used {path}").split()[-1])  # TSan keeps a file there
        output = box.bash(f"head -c 300M /dev/zero 2>&1 > {path}/f; wc -c < {path}/f; : > {path}/f")
        assert "No space left" in output and used + int(output.split()[-1]) == size * MIB

    berth.release()
    assert not succeeds(shell(berth), "test -e /cache/f")


def test_the_built_in_class_has_its_whole_cache(berth):
    lines = shell(berth).bash("df -B1 --output=size /sandbox-cache; "
                              "printenv HOME GOPATH GOCACHE GOMODCACHE").split()
    assert int(lines[1]) == 4096 * MIB
    assert [each.split("/")[1] for each in lines[2:]] == ["sandbox-cache"] * 4


def test_a_flood_of_output_costs_little_and_starves_nobody(berth):
    server = "yes & exec /usr/bin/python3 -m http.server -b 127.0.0.1 8080"
    set_class(berth, command=["sh", "-c", server])
    berth.acquire("flood")
    wait_for(lambda: berth.sandboxes("logs", "flood").json["omittedBytes"] > 4 * MIB)

    set_class(berth)
    assert succeeds(shell(berth), "true")
    assert len(berth.sandboxes("logs", "flood").json["text"]) <= MIB
    status = Path(f"/proc/{spawner(berth)}/status").read_text()
    if "san.so" not in Path(f"/proc/{spawner(berth)}/maps").read_text():  # They hold freed memory.
        assert int(status.partition("RssAnon:")[2].split()[0]) < 4096
    berth.release("flood")
