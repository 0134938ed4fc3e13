#include "tests/support/content_rig.h"

#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    POLL_MS = 50
};

static void start(struct rig *rig)
{
    AUTO(mem_free) char *root = mem_format("%s/state/content", rig->scratch);
    rig->system = actor_system_new(&(struct actor_system_options){.threads = 1}, NULL);
    assert_non_null(rig->system);
    rig->content = content_spawn(rig->system, root);
}

void rig_open(struct rig *rig)
{
    *rig = (struct rig){.scratch = mem_strdup("/tmp/berth-content-XXXXXX")};
    assert_non_null(mkdtemp(rig->scratch));
    assert_int_equal(chdir(rig->scratch), 0);
    assert_script("mkdir state");
    start(rig);
}

void rig_restart(struct rig *rig)
{
    actor_system_free(rig->system);
    start(rig);
}

void rig_close(struct rig *rig)
{
    actor_system_free(rig->system);
    AUTO(mem_free)
    char *script = mem_format("chmod -R u+rwx %s; rm -r %s", rig->scratch, rig->scratch);
    assert_int_equal(chdir("/"), 0);
    assert_script(script);
    message_free(rig->reply);
    berth_error_clear(&rig->err);
    free(rig->scratch);
}

void *rig_call(struct rig *rig, void *request)
{
    message_free(mem_take(&rig->reply));
    berth_error_clear(&rig->err);
    actor_system_call(rig->system, rig->content, request, RIG_PATIENCE_MS, &rig->reply, &rig->err);
    return rig->reply;
}

struct content_prepare *rig_prepare_request(const char *directory)
{
    struct content_prepare *request = message_new(&content_prepare_type);
    request->directory = mem_strdup(directory);
    request->lineage = mem_strdup("a session and a handle");
    return request;
}

struct content_sync *rig_sync_request(bool discard)
{
    struct content_sync *request = message_new(&content_sync_type);
    request->directory = mem_strdup(RIG_WORK);
    request->destination = mem_strdup(RIG_RESULT);
    request->lineage = mem_strdup("a session and a handle");
    request->discard = discard;
    return request;
}

const struct content_prepared *rig_prepare(struct rig *rig, const char *directory, bool fresh)
{
    struct content_prepare *request = rig_prepare_request(directory);
    request->fresh = fresh;
    return rig_call(rig, request);
}

const struct content_synced *rig_sync(struct rig *rig, bool discard)
{
    return rig_call(rig, rig_sync_request(discard));
}

bool rig_script_passes(const char *script)
{
    AUTO(mem_free)
    char *whole = mem_format("umask 022; ROOT=$PWD/state/content; WORK=$ROOT/" RIG_WORK
                             "; RESULT=$ROOT/" RIG_RESULT "; %s",
                             script);
    char *const argv[] = {"bash", "-ec", whole, NULL};
    pid_t pid;
    int status;
    assert_int_equal(posix_spawnp(&pid, argv[0], NULL, NULL, argv, environ), 0);
    assert_int_equal(waitpid(pid, &status, 0), pid);
    return status == 0;
}

void rig_await(const char *script)
{
    for (int waited_ms = 0; !rig_script_passes(script); waited_ms += POLL_MS) {
        assert_true(waited_ms < RIG_PATIENCE_MS);
        uv_sleep(POLL_MS);
    }
}
