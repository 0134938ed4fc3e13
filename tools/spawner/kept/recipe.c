/* The recipes of the launchers `landlock` and `none`, which differ by a ruleset and a filter. With
 * no mounts, the workspace and scratch are used where they are. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proto/names.h"
#include "proto/reasons.h"
#include "runtime/base/buf.h"
#include "runtime/base/fd.h"
#include "runtime/base/text.h"
#include "runtime/io/confine.h"
#include "tools/spawner/confine/confinement.h"
#include "tools/spawner/confine/shown.h"
#include "tools/spawner/environment.h"
#include "tools/spawner/kept/keeper.h"
#include "tools/spawner/kept/ruleset.h"

/* Returns the path by which the sandbox reaches it. The caller frees it. */
static char *make_scratch(struct stage *stage, const char *path, struct berth_error *err)
{
    if (mkdir(path, S_IRWXU) < 0) {
        berth_fail_errno(err, BERTH_REASON_LAUNCH_FAILED, "cannot make %s", path);
        return NULL;
    }
    AUTO(fd_close) int fd = stage_open(stage, path, STAGE_OWN, err);
    if (fd < 0 || stage_settle(stage, fd, "scratch", err) < 0)
        return NULL;
    char *reached = getcwd(NULL, 0);
    if (reached == NULL)
        berth_fail_errno(err, BERTH_REASON_LAUNCH_FAILED, "cannot find %s", path);
    return reached;
}

/* A program that needs one that could not be made will say so. */
static void make_directories(const char *scratch, const char *path)
{
    for (const char *end = path; *end != '\0';) {
        end = strchrnul(end + 1, '/');
        AUTO(mem_free) char *directory = mem_format("%s%.*s", scratch, (int)(end - path), path);
        mkdir(directory, S_IRWXU);
    }
}

static bool is_in_scratch(const struct spawn_job *job, const char *path)
{
    for (size_t i = 0; i < job->scratch_count; i++) {
        if (path_is_within(path, job->scratch[i].path))
            return true;
    }
    return path_is_within(path, "/tmp");
}

/* Whether it is a path of the machine's that the sandbox was given. */
static bool is_shown(const struct spawn_job *job, const char *path)
{
    for (size_t i = 0; i < job->ro.count; i++) {
        if (path_is_within(path, job->ro.items[i]))
            return true;
    }
    return job->borrowed && !text_equal(job->workspace, "/tmp") &&
           path_is_within(path, job->workspace);
}

/* Its value may be a path, or a list of them as in PATH. The caller frees the result. */
static char *move_variable(const struct spawn_job *job, const char *scratch, const char *variable)
{
    const char *at = strchr(variable, '=') + 1;
    if (*at != '/')
        return mem_strdup(variable);
    AUTO(buf_free) struct buf moved = {0};
    buf_add(&moved, variable, (size_t)(at - variable));
    for (;; at++) {
        AUTO(mem_free) char *path = mem_strndup(at, strcspn(at, ":"));
        bool moves = is_in_scratch(job, path) && !is_shown(job, path);
        at += strlen(path);
        buf_printf(&moved, "%s%s%.1s", moves ? scratch : "", path, at);
        if (*at == '\0')
            return mem_strdup(buf_text(&moved));
    }
}

/* Makes each volume's directory, and points there the variables that name a path in one. */
static struct strlist move_into_scratch(const struct spawn_job *job, const char *scratch)
{
    /* git would take a configuration that it can see, but not read, for an error. */
    static const char *const more[] = {"TMPDIR=/tmp", "GIT_CONFIG_NOSYSTEM=1", NULL};
    struct strlist variables = environment_make(job, more);
    make_directories(scratch, "/tmp");
    for (size_t i = 0; i < job->scratch_count; i++)
        make_directories(scratch, job->scratch[i].path);
    if (is_in_scratch(job, environment_home(&variables)))
        make_directories(scratch, environment_home(&variables));

    for (size_t i = 0; i < variables.count; i++) {
        AUTO(mem_free) char *moved = move_variable(job, scratch, variables.items[i]);
        mem_set(&variables.items[i], moved);
    }
    return variables;
}

/* Root's sandbox is another user, and nothing maps these paths to it. */
static int check_shown(const struct spawn_job *job, struct berth_error *err)
{
    for (size_t i = 0; i < job->ro.count; i++) {
        if (access(job->ro.items[i], R_OK) < 0)
            return berth_fail_errno(err, BERTH_REASON_LAUNCH_FAILED,
                                    "under this launcher, a --ro path must be open to the "
                                    "sandbox's user, %u: %s",
                                    getuid(), job->ro.items[i]);
    }
    return 0;
}

static int run_first(const char *program, const struct launch *launch, int terminals,
                     const char *scratch, struct berth_error *err)
{
    struct launch unlimited = *launch;
    unlimited.limits_processes = false; /* It would count all of the user's. */
    AUTO(strlist_free) struct strlist argv = {0};
    strlist_add(&argv, "berth-codegen");
    strlist_add(&argv, "--init");
    strlist_add(&argv, "--terminals");
    strlist_addf(&argv, "%d", terminals);
    launch_add_init_args(&unlimited, &argv);
    AUTO(strlist_free) struct strlist variables = move_into_scratch(launch->job, scratch);
    execve(program, argv.items, variables.items);
    return berth_fail_errno(err, BERTH_REASON_LAUNCH_FAILED,
                            "berth-codegen must be installed beside berth: %s", program);
}

static int exec(const struct confinement *confinement, const struct launch *launch, bool landlock,
                struct berth_error *err)
{
    struct stage stage = confinement->stage;
    int terminals = keeper_fork(launch, err);
    if (terminals < 0 || stage_enter(&stage, err) < 0)
        return -1;
    AUTO(mem_free) char *installed = mem_format("%s/berth-codegen", launch->places->program_dir);
    AUTO(mem_free) char *program = stage_program(&stage, installed, err);
    if (program == NULL)
        return -1;
    AUTO(mem_free) char *scratch = make_scratch(&stage, launch->scratch_dir, err);
    if (scratch == NULL)
        return -1;
    /* What is settled last is the working directory. */
    AUTO(fd_close) int workspace = shown_open_workspace(&stage, launch->job, launch->places, err);
    if (workspace < 0 || stage_settle(&stage, workspace, "workspace", err) < 0)
        return -1;

    AUTO(fd_close)
    int ruleset = landlock ? ruleset_make(launch, workspace, scratch, program, err) : -1;
    if ((landlock && ruleset < 0) || stage_leave(&stage, err) < 0 ||
        check_shown(launch->job, err) < 0)
        return -1;
    if (confine_self(confinement->filter.data, confinement->filter.length) < 0)
        return berth_fail_errno(err, BERTH_REASON_LAUNCH_FAILED, "cannot give up privileges");
    if (landlock && ruleset_enforce(ruleset, err) < 0)
        return -1;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    return run_first(program, launch, terminals, scratch, err);
}

static void *prepare_landlock(struct berth_error *err)
{
    return confinement_prepare(FILTER_LANDLOCK, err);
}

static void *prepare_none(struct berth_error *err)
{
    return confinement_prepare(FILTER_USUAL, err);
}

static int exec_landlock(const void *state, const struct launch *launch, struct berth_error *err)
{
    return exec(state, launch, true, err);
}

static int exec_none(const void *state, const struct launch *launch, struct berth_error *err)
{
    return exec(state, launch, false, err);
}

static void explain(const char *output, struct berth_error *err)
{
    berth_fail(err, BERTH_REASON_LAUNCH_FAILED,
               "the sandbox's keeper did not start (%s); `berth doctor` checks this machine",
               output[0] != '\0' ? output : "it gave no reason");
}

const struct recipe landlock_recipe = {
    .name = "landlock",
    .has_keeper = true,
    .prepare = prepare_landlock,
    .release = confinement_release,
    .exec = exec_landlock,
    .parse_record = keeper_parse_record,
    .explain = explain,
};

const struct recipe none_recipe = {
    .name = "none",
    .has_keeper = true,
    .prepare = prepare_none,
    .release = confinement_release,
    .exec = exec_none,
    .parse_record = keeper_parse_record,
    .explain = explain,
};
