/* berth doctor */
#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "actors/launcher/launcher.h"
#include "actors/service/lock.h"
#include "proto/browser/places.h"
#include "tools/berth/commands.h"
#include "tools/berth/output.h"
#include "tools/berth/places.h"

enum {
    MIB = 1 << 20,
    LITTLE_ROOM_MIB = 1024
};

struct doctor {
    json_t *items; /* NULL unless the output is JSON. */
    bool failed;
};

static void report(void *context, enum launcher_check_result result, const char *subject,
                   const char *detail)
{
    static const char *const words[] = {[LAUNCHER_CHECK_OK] = "ok",
                                        [LAUNCHER_CHECK_WARNING] = "warning",
                                        [LAUNCHER_CHECK_FAILED] = "failed"};
    struct doctor *doctor = context;
    doctor->failed |= result == LAUNCHER_CHECK_FAILED;
    if (doctor->items == NULL)
        output_line("%-8s %-16s %s", words[result], subject, detail);
    else
        json_array_append_new(doctor->items,
                              json_pack("{s:s, s:s, s:o}", "subject", subject, "result",
                                        words[result], "detail", json_text(detail)));
}

static void report_path(struct doctor *doctor, enum launcher_check_result result,
                        const char *subject, const char *path, const char *remark)
{
    AUTO(mem_free) char *detail = mem_format("%s%s%s", path, remark[0] != '\0' ? ": " : "", remark);
    report(doctor, result, subject, detail);
}

static void check_state_dir(struct doctor *doctor, const char *dir)
{
    const char *subject = "state directory";
    struct statvfs disk;
    if (access(dir, R_OK | W_OK | X_OK) < 0 || statvfs(dir, &disk) < 0)
        report_path(doctor, LAUNCHER_CHECK_FAILED, subject, dir, strerror(errno));
    else if (disk.f_blocks > 0 && disk.f_bavail * disk.f_frsize / MIB < LITTLE_ROOM_MIB)
        report_path(doctor, LAUNCHER_CHECK_WARNING, subject, dir,
                    "under 1 GiB is free for workspaces; make room, or set $BERTH_STATE");
    else if ((disk.f_flag & ST_NOEXEC) != 0)
        report_path(doctor, LAUNCHER_CHECK_WARNING, subject, dir,
                    "it is mounted noexec, so no program in a workspace can run; set $BERTH_STATE");
    else
        report_path(doctor, LAUNCHER_CHECK_OK, subject, dir, "");
}

/* Says nothing of a service that is one process, or is not running. */
static void check_roles(struct doctor *doctor, const char *dir)
{
    pid_t holders[ROLE_COUNT];
    bool apart = false;
    for (enum role role = 0; role < ROLE_COUNT; role++) {
        holders[role] = service_role_holder(dir, role);
        apart |= holders[role] != holders[0];
    }
    for (enum role role = 0; apart && role < ROLE_COUNT; role++) {
        bool held = holders[role] != 0;
        AUTO(mem_free) char *subject = mem_format("role %s", role_name(role));
        AUTO(mem_free)
        char *detail = held ? mem_format("process %d", holders[role])
                            : mem_format("no process here has it; unless it runs elsewhere, start "
                                         "`berth serve --roles %s`",
                                         role_name(role));
        report(doctor, held ? LAUNCHER_CHECK_OK : LAUNCHER_CHECK_WARNING, subject, detail);
    }
}

static void check_program(struct doctor *doctor, const char *dir, const char *name)
{
    AUTO(mem_free) char *path = mem_format("%s/%s", dir, name);
    if (access(path, X_OK) == 0)
        report_path(doctor, LAUNCHER_CHECK_OK, name, path, "");
    else
        report_path(doctor, LAUNCHER_CHECK_FAILED, name, path,
                    "it is missing or cannot run; build or install it beside berth");
}

/* Where a sandbox looks, whatever the caller's PATH is. */
static void check_ripgrep(struct doctor *doctor)
{
    static const char *const usual[] = {"/usr/local/bin/rg", "/usr/bin/rg", "/bin/rg"};
    for (size_t i = 0; i < COUNT(usual); i++) {
        if (access(usual[i], X_OK) == 0) {
            report(doctor, LAUNCHER_CHECK_OK, "ripgrep", usual[i]);
            return;
        }
    }
    report(doctor, LAUNCHER_CHECK_WARNING, "ripgrep",
           "Grep is slower without rg in /usr/bin or /usr/local/bin; install the package ripgrep");
}

static void check_for_browser(struct doctor *doctor, const char *name, const char *path,
                              const char *remedy)
{
    AUTO(mem_free)
    char *remark = mem_format("it is missing, and the sandbox `browser` needs it; %s", remedy);
    bool found = access(path, X_OK) == 0;
    report_path(doctor, found ? LAUNCHER_CHECK_OK : LAUNCHER_CHECK_WARNING, name, path,
                found ? "" : remark);
}

static void check_browser(struct doctor *doctor, const char *program_dir)
{
    AUTO(mem_free) char *bridge = mem_format("%s/" BROWSER_PROGRAM, program_dir);
    check_for_browser(doctor, BROWSER_PROGRAM, bridge, "build or install it beside berth");
    const char *remedy = "run tools/setup --browser, or see `man 7 berth-browser`";
    check_for_browser(doctor, "chromium", BROWSER_CHROMIUM, remedy);
    check_for_browser(doctor, "agent-browser", BROWSER_AGENT, remedy);
}

static int run(const struct args *args, struct berth_error *err)
{
    AUTO(mem_free) char *program_dir = places_program_dir(err);
    if (program_dir == NULL)
        return -1;
    AUTO(json_drop) json_t *listing = json_pack("{s:[]}", "items");
    struct doctor doctor = {output_wants_json(args) ? json_object_get(listing, "items") : NULL,
                            false};

    AUTO(berth_error_clear) struct berth_error no_state = {0};
    AUTO(mem_free) char *state_dir = places_state_dir(&no_state);
    if (state_dir != NULL)
        check_state_dir(&doctor, state_dir);
    else
        report(&doctor, LAUNCHER_CHECK_FAILED, "state directory", no_state.message);
    check_program(&doctor, program_dir, "berth-service");
    check_program(&doctor, program_dir, "berth-spawner");
    check_program(&doctor, program_dir, "berth-codegen");
    check_ripgrep(&doctor);
    check_browser(&doctor, program_dir);
    if (state_dir != NULL)
        check_roles(&doctor, state_dir);

    struct launcher_env env = {.state_dir = state_dir, .program_dir = program_dir};
    for (size_t i = 0; state_dir != NULL && launcher_registry[i] != NULL; i++) {
        if (launcher_registry[i]->diagnose != NULL)
            launcher_registry[i]->diagnose(&env, report, &doctor);
    }

    if (doctor.items != NULL)
        output_json(listing);
    return doctor.failed ? 1 : 0;
}

const struct command doctor_command = {
    .name = "doctor",
    .summary = "Check that sandboxes can run on this machine",
    .description = "Checks the state directory and the programs that berth needs, and starts a\n"
                   "trial sandbox with bwrap. It starts no service. The exit status is 1\n"
                   "if a check failed; a warning does not change it.\n",
    .flags = (const struct flag *const[]){&output_flag, NULL},
    .run = run,
};
