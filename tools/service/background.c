#include "tools/service/background.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>
#include <uv.h>

#include "actors/service/files.h"
#include "proto/api/error.h"
#include "runtime/base/fd.h"
#include "runtime/base/timestamp.h"
#include "runtime/io/process.h"

enum {
    LOG_LIMIT = 1 << 20,
    REPORT_LIMIT = 1 << 20,
};

/* The log. */

static int log_open(const char *path)
{
    AUTO(fd_close) int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    return fd < 0 || dup2(fd, STDOUT_FILENO) < 0 || dup2(fd, STDERR_FILENO) < 0 ? -1 : 0;
}

/* A full log takes the place of the one before it. */
static void log_rotate(const char *path)
{
    struct stat status;
    if (fstat(STDERR_FILENO, &status) < 0 || status.st_size < LOG_LIMIT)
        return;
    AUTO(mem_free) char *older = mem_format("%s.1", path);
    rename(path, older);
    log_open(path);
}

void background_log(void *background, const char *line)
{
    struct background *self = background;
    uv_timeval64_t now;
    uv_gettimeofday(&now);
    struct timestamp_text time = timestamp_format(now.tv_sec * 1000 + now.tv_usec / 1000);

    pthread_mutex_lock(&self->log_lock);
    log_rotate(self->log_path);
    dprintf(STDERR_FILENO, "%s %s\n", time.text, line);
    pthread_mutex_unlock(&self->log_lock);
}

/* The child. */

static int detach(const struct background *background, struct berth_error *err)
{
    static const unsigned limits[] = {RLIMIT_AS, RLIMIT_CPU, RLIMIT_DATA, RLIMIT_FSIZE,
                                      RLIMIT_NPROC};
    for (size_t i = 0; i < COUNT(limits); i++)
        process_raise_limit(limits[i]);
    umask(022); /* Before the log is made. */

    AUTO(fd_close) int null = open("/dev/null", O_RDONLY | O_CLOEXEC);
    if (null < 0 || dup2(null, STDIN_FILENO) < 0 || setsid() < 0 || chdir("/") < 0)
        return berth_fail_errno(err, BERTH_REASON_INTERNAL, "cannot move to the background");
    if (log_open(background->log_path) < 0)
        return berth_fail_errno(err, BERTH_REASON_INTERNAL, "cannot open %s", background->log_path);
    return 0;
}

void background_report(struct background *background, const json_t *news,
                       const struct berth_error *err)
{
    AUTO(json_drop) json_t *error = news == NULL ? api_error_encode(err) : NULL;
    AUTO(buf_free) struct buf report = {0};
    json_write(&report, news != NULL ? news : error);
    fd_write_all(background->starter, report.data, report.length);
    fd_close(&background->starter);
}

/* The starter. */

static int await_report(const struct background *background, int child, json_t **news,
                        struct berth_error *err)
{
    AUTO(buf_free) struct buf report = {0};
    fd_read_all(child, REPORT_LIMIT, &report);
    *news = json_parse(report.data, report.length, NULL);
    if (*news == NULL)
        return berth_fail(err, BERTH_REASON_INTERNAL, "it died while starting; see %s",
                          background->log_path);
    if (json_object_get(*news, "error") != NULL)
        return api_error_decode(0, report.data, report.length, err);
    return 0;
}

enum background_side background_fork(struct background *background, const char *state_dir,
                                     json_t **news, struct berth_error *err)
{
    *background = (struct background){
        .starter = -1,
        .log_path = mem_format("%s/" SERVICE_LOG, state_dir),
        .log_lock = PTHREAD_MUTEX_INITIALIZER,
    };
    closefrom(STDERR_FILENO + 1);
    int ends[2] = {-1, -1};
    pid_t pid = pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;
    AUTO(fd_close) int child = ends[0];
    AUTO(fd_close) int starter = ends[1];
    if (pid < 0)
        return berth_fail_errno(err, BERTH_REASON_INTERNAL, "cannot start a process");
    if (pid > 0) {
        fd_close(&starter);
        return await_report(background, child, news, err) < 0 ? BACKGROUND_FAILED
                                                              : BACKGROUND_STARTER;
    }

    background->starter = fd_take(&starter);
    if (detach(background, err) == 0)
        return BACKGROUND_CHILD;
    background_report(background, NULL, err);
    _exit(EXIT_FAILURE);
}

void background_free(struct background *background)
{
    mem_free(&background->log_path);
}
