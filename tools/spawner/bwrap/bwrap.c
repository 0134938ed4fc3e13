#include "tools/spawner/bwrap/bwrap.h"

#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "actors/launcher/bwrap/program.h"
#include "proto/reasons.h"
#include "tools/spawner/kernel.h"

static void add_confinement(struct options *options, const struct buf *filter)
{
    OPTIONS_ADD(options, "--unshare-user", "--unshare-net", "--unshare-pid", "--unshare-ipc",
                "--unshare-uts", "--unshare-cgroup");
    OPTIONS_ADD(options, "--uid", SANDBOX_ID, "--gid", SANDBOX_ID, "--hostname", SANDBOX_USER);
    OPTIONS_ADD(options, "--as-pid-1", "--die-with-parent", "--new-session", "--cap-drop", "ALL");
    options_add_data(options, "--seccomp", filter->data, filter->length, NULL);
}

static int run_bwrap(const char *program, int options_fd, const struct strlist *args,
                     const struct launch *launch, struct berth_error *err)
{
    /* Changing user clears this, and bwrap sets it again only once it has forked. */
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != launch->spawner)
        return berth_fail(err, BERTH_REASON_LAUNCH_FAILED, "berth-spawner has gone");

    AUTO(strlist_free) struct strlist argv = {0};
    strlist_add(&argv, "bwrap");
    strlist_add(&argv, "--args");
    strlist_addf(&argv, "%d", options_fd);
    strlist_add(&argv, BWRAP_INIT);
    strlist_add(&argv, "--init");
    strlist_add_all(&argv, args);
    execve(program, argv.items, (char *const[]){NULL});
    return berth_fail_errno(err, BERTH_REASON_LAUNCH_FAILED, "cannot run bwrap");
}

int bwrap_exec(const struct confinement *confinement, const struct root_template *root,
               const struct launch *launch, bwrap_furnish_fn *furnish, struct berth_error *err)
{
    struct view view = {
        .job = launch->job, .places = launch->places, .stage = confinement->stage, .root = root};
    const char *found = bwrap_find(err);
    if (found == NULL ||
        (root != NULL ? template_enter(root, err) : stage_enter(&view.stage, err)) < 0)
        return -1;
    AUTO(mem_free) char *program = stage_program(&view.stage, found, err);
    if (program == NULL)
        return -1;

    add_confinement(&view.options, &confinement->filter);
    options_add_fd(&view.options, "--json-status-fd", launch->record_fd, NULL);
    AUTO(strlist_free) struct strlist variables = environment_make(launch->job, NULL);
    AUTO(strlist_free) struct strlist args = {0};
    view.home = environment_home(&variables);
    if (view_build(&view, err) < 0 || furnish(&view, launch, &variables, &args, err) < 0)
        return -1;
    view_seal(&view);
    int options_fd = options_finish(&view.options);
    if (options_fd < 0)
        return berth_fail_errno(err, BERTH_REASON_LAUNCH_FAILED, "cannot lay out the sandbox");
    return stage_leave(&view.stage, err) < 0 ? -1
                                             : run_bwrap(program, options_fd, &args, launch, err);
}

struct record bwrap_parse_record(const char *text)
{
    return (struct record){
        .leader = (pid_t)kernel_number(text, "\"child-pid\":"),
        .pid_namespace = (ino_t)kernel_number(text, "\"pid-namespace\":"),
        .ran = strstr(text, "\"exit-code\":") != NULL,
    };
}

#define APPARMOR_REMEDY                                                                            \
    "unprivileged user namespaces are restricted, as AppArmor does on Ubuntu 24.04: give bwrap "   \
    "an AppArmor profile that allows `userns` (docs/security.md has one), or run `sudo sysctl "    \
    "kernel.apparmor_restrict_unprivileged_userns=0`"

static const struct remedy {
    const char *symptom, *advice;
} remedies[] = {
    {"uid map", APPARMOR_REMEDY},
    {"RTM_NEW", APPARMOR_REMEDY},
    {"ENOSPC", "the machine allows no more namespaces: raise the sysctls user.max_*_namespaces"},
    {"new namespace",
     "user namespaces are forbidden here: see the sysctls kernel.unprivileged_userns_clone, "
     "kernel.apparmor_restrict_unprivileged_userns (AppArmor) and user.max_user_namespaces, or in "
     "a container, its seccomp profile"},
    {"Unknown option", "this bubblewrap is too old: install 0.10 or later, or your distribution's "
                       "update of 0.8 or 0.9"},
    {"mount proc", "parts of /proc are masked, as in a container: run it with /proc unmasked"},
    {"Read-only file system", "a mount point inside a read-only directory must exist already"},
    {"", "`berth doctor` checks this machine"},
};

void bwrap_explain(const char *output, struct berth_error *err)
{
    const struct remedy *remedy = remedies;
    while (strstr(output, remedy->symptom) == NULL)
        remedy++;
    berth_fail(err, BERTH_REASON_LAUNCH_FAILED, "bubblewrap could not make the sandbox (%s); %s",
               output[0] != '\0' ? output : "it gave no reason", remedy->advice);
}
