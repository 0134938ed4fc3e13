#include "tests/support/test.h"

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "runtime/base/fd.h"
#include "runtime/io/process.h"

static const struct script_case {
    const char *name;
    const char *script;
    const char *output;
    int code;
} script_cases[] = {
    {"exit code", "exit 7", "", 7},
    {"killed by a signal", "echo last; kill -KILL $$", "last\n", 137},
    {"an ignored signal is not inherited", "kill -PIPE $$", "", 141},
    {"a blocked signal is not inherited", "kill -USR1 $$", "", 138},
    {"a stray descriptor is not inherited", "test -e /proc/$$/fd/50", "", 1},
    {"a missing stream is /dev/null", "readlink /proc/$$/fd/0", "/dev/null\n", 0},
    {"environment and directory", "echo $GREETING $PWD", "hello /\n", 0},
    {"leads its own group", "test $(cut -d' ' -f5 /proc/$$/stat) = $$", "", 0},
    {"expendable", "cat /proc/$$/oom_score_adj", "1000\n", 0},
};

static void store_code(void *context, int status)
{
    *(int *)context = process_exit_code(status);
}

static void test_script(void **state)
{
    const struct script_case *row = *state;
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    AUTO(fd_close) int output = ends[0];
    AUTO(fd_close) int stray = dup2(output, 50);
    assert_int_equal(stray, 50);
    const struct process_options options = {
        .argv = (char *[]){"sh", "-c", (char *)row->script, NULL},
        .env = (char *[]){"PATH=/usr/bin:/bin", "GREETING=hello", NULL},
        .directory = "/",
        .stdio = {-1, ends[1], -1},
        .expendable = true,
    };
    pid_t pid = process_spawn(&options, NULL);
    assert_true(pid > 0);
    close(ends[1]);

    AUTO(buf_free) struct buf text = {0};
    assert_int_equal(fd_read_all(output, 100, &text), 0);
    assert_string_equal(buf_text(&text), row->output);

    uv_loop_t loop;
    uv_loop_init(&loop);
    int code = -1;
    process_watch(&loop, pid, store_code, &code);
    uv_run(&loop, UV_RUN_DEFAULT);
    assert_int_equal(uv_loop_close(&loop), 0);
    assert_int_equal(code, row->code);
}

static const struct failure_case {
    const char *name;
    const char *program, *directory;
    const char *reason, *message;
} failure_cases[] = {
    {"not found", "no-such-program", NULL, "CommandNotFound", "no-such-program: command not found"},
    {"not runnable", "/dev/null", NULL, "CommandNotRunnable", "/dev/null: Permission denied"},
    {"no such directory", "true", "/no/such", "BadRequest", "in /no/such: No such file"},
};

static void test_failure(void **state)
{
    const struct failure_case *row = *state;
    const struct process_options options = {
        .argv = (char *[]){(char *)row->program, NULL},
        .env = (char *[]){"PATH=/usr/bin:/bin", NULL},
        .directory = row->directory,
        .stdio = {-1, -1, -1},
    };
    AUTO(berth_error_clear) struct berth_error err = {0};
    assert_int_equal(process_spawn(&options, &err), -1);
    assert_string_equal(err.reason, row->reason);
    assert_contains(err.message, row->message);
}

int main(void)
{
    signal(SIGPIPE, SIG_IGN);
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGUSR1);
    sigprocmask(SIG_BLOCK, &blocked, NULL);
    return run_table(script_cases, test_script) + run_table(failure_cases, test_failure);
}
