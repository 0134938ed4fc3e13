#include "bench/subject.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "actors/service/files.h"
#include "bench/caller.h"
#include "bench/command.h"
#include "bench/hollow.h"

void subject_revive(struct subject *subject)
{
    setenv("BERTH_STATE", subject->state_dir, true);
    subject->pid = command_start(subject->argv, -1);
}

static void lift_limits(const struct subject *subject)
{
    json_t *runtime =
        json_pack("{s:s, s:s, s:{s:s}, s:{s:{s:i, s:s}}}", "apiVersion", "berth.dev/v1alpha1",
                  "kind", "AgentRuntime", "metadata", "name", "default", "spec", "sandbox",
                  "maxConcurrent", 1000000, "idleTimeout", "24h");
    AUTO(caller_close) struct caller *caller = caller_open(subject->address);
    json_decref(caller_post(caller, "/v1/resources", json_pack("{s:[o]}", "items", runtime)));
}

struct subject subject_place(const char *name)
{
    AUTO(mem_free) char *scratch = get_current_dir_name();
    struct subject subject = {.state_dir = mem_format("%s/%s", scratch, name)};
    subject.address = mem_format("unix:%s/" SERVICE_API_SOCKET, subject.state_dir);
    return subject;
}

static struct subject start(const char *name, char *program, char *command, char *operand)
{
    struct subject subject = subject_place(name);
    subject.argv[0] = program;
    subject.argv[1] = command;
    subject.argv[2] = operand;
    subject_revive(&subject);
    return subject;
}

struct subject subject_start_real(const struct bench *bench)
{
    struct subject subject = start("state", bench->berth, "serve", NULL);
    lift_limits(&subject);
    return subject;
}

struct subject subject_start_hollow(const char *name)
{
    struct subject subject = start(name, "/proc/self/exe", HOLLOW_COMMAND, NULL);
    lift_limits(&subject);
    return subject;
}

struct subject subject_start_operator(char *namespace)
{
    return start("operator", "/proc/self/exe", HOLLOW_COMMAND, namespace);
}

void subject_kill(const struct subject *subject)
{
    kill(subject->pid, SIGKILL);
    command_wait(subject->pid);
}

void subject_stop(struct subject *subject)
{
    AUTO(caller_close) struct caller *caller = caller_open(subject->address);
    json_decref(caller_post(caller, "/v1/stop", json_object()));
    int code = command_wait(subject->pid);
    if (code != 0)
        bench_fail("the service ended with status %d", code);
    mem_free(&subject->state_dir);
    mem_free(&subject->address);
}

struct memory subject_memory(const struct subject *subject)
{
    struct memory memory = memory_below(subject->pid);
    return (struct memory){memory.bytes + memory_of(subject->pid), memory.processes + 1};
}
