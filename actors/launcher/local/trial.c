/* The trial launch of `berth doctor`. */
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "actors/launcher/local/link.h"

enum {
    TRIAL_TIMEOUT_MS = 30000,
    TRIAL_OPEN_DIRECTORIES = 8,
};

struct trial {
    struct link *link;
    uv_timer_t deadline;
    char *subject;
    launcher_check_fn *report;
    void *context;
};

static void conclude(struct trial *trial, enum launcher_check_result result, const char *detail)
{
    trial->report(trial->context, result, trial->subject, detail);
    local_link_close(mem_take(&trial->link));
    uv_close((uv_handle_t *)&trial->deadline, NULL);
}

static void on_message(void *user, const struct spawn_message *message)
{
    struct trial *trial = user;
    if (message->type == SPAWN_OPEN)
        trial->report(trial->context,
                      message->limits.complete ? LAUNCHER_CHECK_OK : LAUNCHER_CHECK_WARNING,
                      "limits", message->limits.summary);
    else if (message->type == SPAWN_READY)
        conclude(trial, LAUNCHER_CHECK_OK, "a trial sandbox started and answered");
    else if (message->type == SPAWN_ENDED)
        conclude(trial, LAUNCHER_CHECK_FAILED, message->cause.message);
}

static void on_lost(void *user, const char *why)
{
    conclude(user, LAUNCHER_CHECK_FAILED, why);
}

static void on_deadline(uv_timer_t *timer)
{
    conclude(timer->data, LAUNCHER_CHECK_FAILED, "a trial sandbox did not answer in 30 s");
}

static void launch(struct trial *trial, const char *dir)
{
    AUTO(spawn_message_free) struct spawn_message message = {.type = SPAWN_START};
    message.id = mem_strdup("trial");
    message.job = (struct spawn_job){
        .cpu_millis = 1000,
        .memory_bytes = 1 << 30,
        .max_processes = 64,
        .read_only_root = true,
        .workspace = mem_format("%s/workspace", dir),
        .mount_path = mem_strdup("/workspace"),
    };
    spawn_job_add_port(&message.job, 8080);
    mkdir(message.job.workspace, 0700);
    local_link_send(trial->link, &message);
    uv_timer_start(&trial->deadline, on_deadline, TRIAL_TIMEOUT_MS, 0);
}

static int remove_entry(const char *path, UNUSED const struct stat *info, UNUSED int type,
                        UNUSED struct FTW *position)
{
    return remove(path);
}

void local_trial(const struct launcher *launcher, const struct launcher_env *env,
                 launcher_check_fn *report, void *context)
{
    /* On the filesystem that real workspaces use, yet clear of a running service's spawner. */
    AUTO(mem_free) char *dir = mem_format("%s/trial-XXXXXX", env->state_dir);
    AUTO(mem_free) char *subject = mem_format("launcher %s", launcher->name);
    uv_loop_t loop;
    if (mkdtemp(dir) == NULL || uv_loop_init(&loop) < 0) {
        report(context, LAUNCHER_CHECK_FAILED, subject,
               "cannot prepare a trial in the state directory");
        return;
    }

    struct trial trial = {.subject = subject, .report = report, .context = context};
    uv_timer_init(&loop, &trial.deadline);
    trial.deadline.data = &trial;

    static const struct link_events events = {.message = on_message, .lost = on_lost};
    struct launcher_env trial_env = {.state_dir = dir, .program_dir = env->program_dir};
    AUTO(berth_error_clear) struct berth_error err = {0};
    trial.link = local_link_open(&loop, launcher, &trial_env, &events, &trial, &err);
    if (trial.link != NULL)
        launch(&trial, dir);
    else
        conclude(&trial, LAUNCHER_CHECK_FAILED, err.message);

    uv_run(&loop, UV_RUN_DEFAULT);
    uv_loop_close(&loop);
    nftw(dir, remove_entry, TRIAL_OPEN_DIRECTORIES, FTW_DEPTH | FTW_PHYS);
}
