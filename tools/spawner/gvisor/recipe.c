/* The recipe of the `gvisor` launcher: runsc, inside all that bwrap gives, with that view as its
 * root. runsc passes in no socket, so there are two first processes: one in front of it, and its
 * guest. They meet on the sandbox's loopback; see tools/codegen/init/guest.h. */
#include <stdlib.h>
#include <string.h>

#include "actors/launcher/bwrap/program.h"
#include "actors/launcher/gvisor/gvisor.h"
#include "proto/reasons.h"
#include "runtime/base/text.h"
#include "tools/spawner/bwrap/bwrap.h"

#define BUNDLE BWRAP_PROGRAMS "/gvisor" /* runsc's configuration and state. */
#define GUEST_FILTER BWRAP_PROGRAMS "/filter"
#define PRELOAD "berth-gvisor.so"
#define BUNDLE_BYTES "16777216"

static struct strlist guest_command(const struct spawn_job *job)
{
    static const char *const first[] = {BWRAP_INIT,   "--init",    "--filter",
                                        GUEST_FILTER, "--preload", (BWRAP_PROGRAMS "/" PRELOAD),
                                        "--guest"};
    struct strlist words = {0};
    for (size_t i = 0; i < COUNT(first); i++)
        strlist_add(&words, first[i]);
    strlist_addf(&words, "%d", GVISOR_CHANNEL_PORT);
    for (size_t i = 0; i < job->port_count; i++) {
        strlist_add(&words, "--port");
        strlist_addf(&words, "%u", job->ports[i]);
    }
    if (job->command.count > 0)
        strlist_add(&words, "--");
    strlist_add_all(&words, &job->command);
    return words;
}

/* Left to itself, gVisor would put one there that has no bound. */
static json_t *kept_mount(const char *path)
{
    return json_pack("{s:s, s:s, s:s, s:[s]}", "destination", path, "source", path, "type", "bind",
                     "options", "rbind");
}

/* An OCI runtime configuration. To runsc, the owner of the sandbox's files is user 0. NULL if a
 * text is not UTF-8. */
static json_t *configuration(const struct spawn_job *job, const struct strlist *variables)
{
    AUTO(strlist_free) struct strlist command = guest_command(job);
    // clang-format off
    json_t *process = json_pack("{s:o, s:o, s:s, s:{s:i, s:i}, s:{}, s:b}",
                                "args", json_from_strlist(&command),
                                "env", json_from_strlist(variables),
                                "cwd", job->mount_path,
                                "user", "uid", 0, "gid", 0,
                                "capabilities",
                                "noNewPrivileges", true);
    json_t *cover = json_pack("{s:s, s:s, s:s, s:[s]}",
                              "destination", BUNDLE,
                              "source", "tmpfs",
                              "type", "tmpfs",
                              "options", "ro");
    return json_pack("{s:s, s:s, s:{s:s}, s:o, s:[o, o, o]}",
                     "ociVersion", "1.0.0",
                     "hostname", SANDBOX_USER,
                     "root", "path", "/",
                     "process", process,
                     "mounts", kept_mount("/tmp"), kept_mount("/dev/shm"), cover);
    // clang-format on
}

static int add_bundle(struct view *view, const struct spawn_job *job,
                      const struct strlist *variables, struct berth_error *err)
{
    AUTO(buf_free) struct buf filter = {0};
    if (filter_compile(FILTER_USUAL, &filter, err) < 0)
        return -1;
    AUTO(json_drop) json_t *config = configuration(job, variables);
    AUTO(mem_free) char *text = json_dumps(config, JSON_COMPACT);
    if (text == NULL)
        return berth_fail(
            err, BERTH_REASON_LAUNCH_FAILED,
            "runsc takes only UTF-8; mend the sandbox's command, environment or mountPath");
    options_add_data(&view->options, "--ro-bind-data", filter.data, filter.length, GUEST_FILTER);
    OPTIONS_ADD(&view->options, "--size", BUNDLE_BYTES, "--tmpfs", (BUNDLE));
    options_add_data(&view->options, "--file", text, strlen(text), BUNDLE "/config.json");
    return 0;
}

static void add_front_args(const struct launch *launch, struct spawn_job job, struct strlist *args)
{
    /* The "host" is bwrap's namespace, which has only a loopback. Others may change the files. */
    static const char *const runsc[] = {(BWRAP_PROGRAMS "/runsc"),
                                        "--rootless",
                                        "--network=host",
                                        "--ignore-cgroups",
                                        "--file-access=shared",
                                        ("--root=" BUNDLE),
                                        "run",
                                        ("--bundle=" BUNDLE),
                                        SANDBOX_USER};
    AUTO(strlist_free) struct strlist command = {0};
    for (size_t i = 0; i < COUNT(runsc); i++)
        strlist_add(&command, runsc[i]);
    job.command = command;

    struct launch front = *launch;
    front.job = &job;
    strlist_add(args, "--front");
    strlist_addf(args, "%d", GVISOR_CHANNEL_PORT);
    launch_add_init_args(&front, args);
}

static int furnish(struct view *view, const struct launch *launch, const struct strlist *variables,
                   struct strlist *args, struct berth_error *err)
{
    const char *runsc = runsc_find(err);
    if (runsc == NULL || view_add_file(view, runsc, "runsc", err) < 0 ||
        view_add_program(view, PRELOAD, err) < 0)
        return -1;

    /* As under bwrap, the built-in server leaves its port's number to the sandbox's programs. */
    struct spawn_job job = *launch->job;
    AUTO(mem_free) uint16_t *ports = mem_array(job.port_count, sizeof *ports);
    for (size_t i = 0; i < job.port_count; i++)
        ports[i] = i == 0 && job.command.count == 0 ? GVISOR_SERVER_PORT : job.ports[i];
    job.ports = ports;
    add_front_args(launch, job, args);
    return add_bundle(view, &job, variables, err);
}

static void *prepare(struct berth_error *err)
{
    return confinement_prepare(FILTER_RUNSC, err);
}

static int exec(const void *state, const struct launch *launch, struct berth_error *err)
{
    return bwrap_exec(state, NULL, launch, furnish, err);
}

/* runsc's own failures cannot be told from its guest's, so any before it is ready is explained. */
static struct record parse_record(const char *text)
{
    struct record record = bwrap_parse_record(text);
    record.ran = false;
    return record;
}

static void explain(const char *output, struct berth_error *err)
{
    if (text_starts_with(output, "bwrap: "))
        bwrap_explain(output, err);
    else
        berth_fail(err, BERTH_REASON_LAUNCH_FAILED,
                   "the sandbox ended under gVisor before it was ready (%s); see `berth logs`",
                   output[0] != '\0' ? output : "it gave no reason");
}

const struct recipe gvisor_recipe = {
    .name = "gvisor",
    .prepare = prepare,
    .release = confinement_release,
    .exec = exec,
    .parse_record = parse_record,
    .explain = explain,
    .tidy = git_tidy,
};
