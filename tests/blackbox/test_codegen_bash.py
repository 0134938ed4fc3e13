"""Bash, BashOutput and KillShell."""

import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from codegen import stateless
from harness import is_running, need_program, wait_for

LEAVES_A_CHILD = "sleep 300 & echo $! > child; wait"


def in_background(codegen, command):
    return re.fullmatch(r"shell_id: (\w+)", codegen.bash(command, run_in_background=True))[1]


def test_output_is_merged_and_a_failure_is_no_error(new_codegen):
    codegen = new_codegen(env={"GREETING": "hello"})
    assert codegen.bash("echo $GREETING; echo b >&2; cat; pwd", description="greet") == (
        f"hello\nb\n{codegen.workspace.resolve()}\n")
    assert codegen.bash("printf a; exit 3") == "a\nexit: 3"
    assert codegen.bash("echo a; kill -TERM $$") == "a\nexit: 143"
    assert codegen.bash("[[ -n $BASH ]] && echo sudo mount") == "sudo mount\n"
    assert codegen.bash("--version").endswith("command not found\nexit: 127")
    assert codegen.bash(r"printf 'a\0b\377'") == "a\ufffdb\ufffd"


def test_commands_start_clean_and_die_first_when_memory_runs_out(codegen):
    assert codegen.bash("yes | head -1; echo ${PIPESTATUS[0]}") == "y\n141\n"
    assert codegen.bash("ls /proc/$$/fd; true").split() == ["0", "1", "2"]
    assert codegen.bash("cat /proc/self/oom_score_adj") == "1000\n"


def test_statuses_are_true_though_its_caller_ignores_sigchld(new_codegen):
    codegen = new_codegen(launcher=["env", "--ignore-signal=CHLD"])
    assert [codegen.bash("echo a"), codegen.bash("echo a; exit 3")] == ["a\n", "a\nexit: 3"]


def test_bad_commands_are_refused(codegen):
    assert "command is required" in codegen.refused("Bash")
    assert "empty" in codegen.refused("Bash", command="")
    assert "128 KiB" in codegen.refused("Bash", command="#" * 2**17)
    assert codegen.bash("#" * (2**17 - 1)) == ""


def test_only_sh_is_needed(new_codegen, tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/sh").symlink_to(need_program("sh"))
    codegen = new_codegen(env={"PATH": str(tmp_path / "bin")})
    codegen.ok("Write", file_path="a", content="echo old")
    codegen.ok("Edit", file_path="a", old_string="old", new_string="new")
    assert codegen.bash(". ./a") == "new\n"
    assert codegen.ok("Grep", pattern="ne.") == "a:1:echo new\n"
    assert codegen.ok("Glob", pattern="a") == "a\n"


def test_long_output_is_cut_between_characters_and_outside_secrets(codegen):
    text = codegen.bash("printf x; yes é | tr -d '\\n' | head -c 3000000; exit 1")
    assert text == "x" + "é" * 51199 + (
        "\n[truncated: these are the first 102399 of 3000001 bytes]\nexit: 1")
    text = codegen.bash("printf '%102390s' ''; printf 'ghp_%036d' 7")
    assert text.split()[0] == "[REDACTED:github-token]"


def test_a_timeout_kills_the_group(codegen):
    def attempt(timeouts=iter([0.2, 1, 5, 20])):
        text = codegen.bash(f"{LEAVES_A_CHILD}; echo late", timeout=next(timeouts))
        assert re.fullmatch(r"\[timed out after [\d.]+ s, and was killed\]\nexit: 124", text)
        return codegen.bash("cat child 2>&- || true")

    child = int(wait_for(attempt))
    wait_for(lambda: not is_running(child), "the child to die")


def test_a_process_left_in_the_background_runs_on_and_may_write(codegen):
    writer = "(read < go; head -c 1000000 /dev/zero && echo 1 > survived)"
    assert codegen.bash(f"mkfifo go; {writer} & echo started") == "started\n"
    codegen.bash("echo > go")
    assert codegen.number_in("survived") == 1


def test_a_background_process_that_never_stops_writing_does_not_hang_the_call(codegen):
    codegen.bash("yes & echo $! > child")
    assert codegen.bash("kill $(cat child) && echo killed") == "killed\n"


def test_a_slow_call_holds_up_no_other(codegen):
    codegen.bash("mkfifo go; truncate -s 1T huge")
    endless = stateless("tools/call", name="Read", arguments={"file_path": "huge", "offset": 2})
    with ThreadPoolExecutor() as pool, codegen.begin("POST", "/mcp", *endless):
        slow = pool.submit(codegen.bash, "echo 1 > waiting; cat go")
        codegen.number_in("waiting")
        codegen.ok("Write", file_path="message", content="now")
        codegen.bash("cat message > go; rm huge")
        assert slow.result() == "now"


def test_a_background_command_reports_its_streams_and_status(codegen):
    command = "echo o$((1))t; echo e$((2))r >&2; cat go; printf %2000000s; exit 7"
    codegen.bash("mkfifo go")
    shell = in_background(codegen, command)

    def output_with(part):
        return wait_for(lambda: part in (text := codegen.ok("BashOutput", shell_id=shell)) and text)

    assert re.fullmatch(rf"command: {re.escape(command)}\nstatus: running\nstarted: 20\S+Z\n"
                        "--- stdout ---\no1t\n--- stderr ---\ne2r\n", output_with("e2r"))
    codegen.bash(": > go")
    assert "first 1048576 of 2000004 bytes]\n--- stderr" in output_with("completed (exit 7)")


def test_kill_shell_kills_the_group_even_after_its_leader_has_ended(codegen):
    for command, status in [(LEAVES_A_CHILD, "running"),
                            ("sleep 300 & echo $! > child", "completed")]:
        codegen.bash("rm -f child")
        shell = in_background(codegen, command)
        child = codegen.number_in("child")
        wait_for(lambda: f"status: {status}" in codegen.ok("BashOutput", shell_id=shell))
        codegen.ok("KillShell", shell_id=shell)
        wait_for(lambda: not is_running(child), "the child to die")
        assert "unknown shell_id" in codegen.refused("BashOutput", shell_id=shell)
        assert "unknown shell_id" in codegen.refused("KillShell", shell_id=shell)


def test_background_commands_are_bounded_and_completed_ones_make_room(codegen):
    done = in_background(codegen, "true")
    wait_for(lambda: "completed" in codegen.ok("BashOutput", shell_id=done))
    for _ in range(64):
        in_background(codegen, "exec sleep 300")
    assert "unknown" in codegen.refused("BashOutput", shell_id=done)
    assert "limit of 64" in codegen.refused("Bash", command="true", run_in_background=True)


def test_calls_leave_no_descriptor_thread_or_child_behind(codegen):
    proc = Path(f"/proc/{codegen.process.pid}")

    def held():
        links = [os.path.realpath(fd) for fd in (proc / "fd").iterdir()]
        return sum("socket" not in link for link in links), len(os.listdir(proc / "task"))

    def work():
        codegen.bash("sleep 0.01 &")
        codegen.ok("Write", file_path="d/a", content="a")
        codegen.ok("Read", file_path="d/a")
        codegen.call("Grep", pattern="a")
        codegen.refused("Read", file_path="d/absent")

    work()
    before = held()
    for _ in range(20):
        work()
    wait_for(lambda: all(now <= then for now, then in zip(held(), before)), "them to be freed")


def test_stopping_the_server_ends_its_commands(codegen):
    in_background(codegen, "echo $$ > background; exec sleep 300")
    call = stateless("tools/call", name="Bash", arguments={"command": LEAVES_A_CHILD})
    with codegen.begin("POST", "/mcp", *call):
        pids = [codegen.number_in("background"), codegen.number_in("child")]
        codegen.stop()
    wait_for(lambda: not any(map(is_running, pids)), "the commands to die")


def test_at_the_process_limit_commands_are_refused_and_file_tools_work(new_codegen, tmp_path):
    options = {}
    if os.geteuid() == 0:  # The limit does not bind root, so keep only its right to reach files.
        need_program("setpriv")
        options["launcher"] = ["setpriv", "--reuid=65534", "--inh-caps=+dac_override",
                               "--ambient-caps=+dac_override"]
    codegen = new_codegen(**options)
    pid = codegen.process.pid
    codegen.bash(f"prlimit --pid {pid} --nproc=1:")
    try:
        assert "limit on processes" in codegen.refused("Bash", command="true")
        codegen.ok("Write", file_path="a", content="still here")
        assert codegen.ok("Read", file_path="a") == "1\tstill here\n"
    finally:
        most = re.search(r"Max processes +\S+ +(\S+)", Path(f"/proc/{pid}/limits").read_text())[1]
        restore = ["prlimit", f"--pid={pid}", f"--nproc={most}:"]
        subprocess.run(options.get("launcher", []) + restore, check=True)
    assert codegen.bash("cat a") == "still here"
