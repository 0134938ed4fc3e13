#include "tools/berth/autostart.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "actors/service/files.h"
#include "actors/service/lock.h"
#include "runtime/base/fd.h"
#include "runtime/base/text.h"
#include "runtime/io/process.h"
#include "tools/berth/places.h"

#define SYSTEM_PATH "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
#define MESSAGE_PREFIX "berth: "

enum {
    COMPLAINT_LIMIT = 1 << 16,
    API_TRIES = 150, /* For whoever runs the roles to start the missing one. */
    API_PAUSE_MS = 20,
};

/* The service gets nothing of this process's: what the first caller happened to have must not
 * decide how it treats all the later ones. */
static pid_t spawn_service(const char *state_dir, int stderr_fd, struct berth_error *err)
{
    AUTO(mem_free) char *program_dir = places_program_dir(err);
    if (program_dir == NULL)
        return -1;
    AUTO(mem_free) char *program = mem_format("%s/berth", program_dir);
    AUTO(mem_free) char *state = mem_format("BERTH_STATE=%s", state_dir);
    struct process_options options = {
        .argv = (char *[]){program, "serve", "--background", NULL},
        .env = (char *[]){state, SYSTEM_PATH, AUTOSTART_VARIABLE "=1", NULL},
        .directory = "/",
        .stdio = {-1, -1, stderr_fd},
    };
    return process_spawn(&options, err);
}

/* Runs `berth serve --background`, which ends when the service is ready or cannot be. */
static int run_service(const char *state_dir, struct buf *complaint, struct berth_error *err)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return berth_fail_errno(err, BERTH_REASON_INTERNAL, "make a pipe");
    AUTO(fd_close) int from_service = ends[0];
    pid_t pid = spawn_service(state_dir, ends[1], err);
    close(ends[1]);
    if (pid < 0)
        return -1;

    fd_read_all(from_service, COMPLAINT_LIMIT, complaint);
    fd_close(&from_service);
    TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
    return 0;
}

static bool runs_without_api(const char *state_dir)
{
    bool runs = false;
    for (enum role role = 0; role < ROLE_COUNT; role++)
        runs |= role != ROLE_API && service_role_holder(state_dir, role) != 0;
    return runs && service_role_holder(state_dir, ROLE_API) == 0;
}

/* Roles that run apart are somebody's own arrangement, which a client does not add to. */
static int await_api(const char *state_dir, struct berth_error *err)
{
    for (int tries = 0; runs_without_api(state_dir); tries++) {
        if (tries == API_TRIES)
            return berth_fail(err, BERTH_REASON_UNREACHABLE,
                              "the service in %s runs as separate roles, and none is the api; "
                              "start `berth serve --roles api`, or end the rest with `berth stop`",
                              state_dir);
        poll(NULL, 0, API_PAUSE_MS);
    }
    return 0;
}

int autostart_service(const char *state_dir, struct berth_error *err)
{
    if (service_is_listening(state_dir))
        return 0;
    if (await_api(state_dir, err) < 0)
        return -1;
    AUTO(buf_free) struct buf complaint = {0};
    if (run_service(state_dir, &complaint, err) < 0)
        return berth_fail_context(err, "cannot start the service");
    /* Of several that start at once, all but one complain, and only when that one listens. */
    if (service_is_listening(state_dir))
        return 0;

    const char *cause = buf_text(&complaint);
    if (text_starts_with(cause, MESSAGE_PREFIX))
        cause += strlen(MESSAGE_PREFIX);
    if (cause[0] == '\0')
        return berth_fail(err, BERTH_REASON_INTERNAL,
                          "the service stopped as soon as it started; see %s/" SERVICE_LOG,
                          state_dir);
    return berth_fail(err, BERTH_REASON_INTERNAL, "cannot start the service: %s", cause);
}
