#include "tools/codegen/init/file.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proto/names.h"
#include "runtime/base/fd.h"

/* Makes the directories that are missing. */
static int prepare_place(const char *path, struct berth_error *err)
{
    if (!path_is_safe_absolute(path))
        return berth_fail(err, BERTH_REASON_BAD_REQUEST, "%s must be a plain, absolute path", path);
    AUTO(mem_free) char *workspace = getcwd(NULL, 0);
    for (const char *slash = path; (slash = strchr(slash + 1, '/')) != NULL;) {
        AUTO(mem_free) char *directory = mem_strndup(path, (size_t)(slash - path));
        AUTO(mem_free) char *real = realpath(directory, NULL);
        if (real == NULL && mkdir(directory, S_IRWXU) < 0)
            return berth_fail_errno(err, BERTH_REASON_BAD_REQUEST, "cannot make %s", directory);
        if (real != NULL && (workspace == NULL || path_is_within(real, workspace)))
            return berth_fail(err, BERTH_REASON_BAD_REQUEST,
                              "%s is in the workspace, which is kept; choose a path in /tmp", path);
    }
    return 0;
}

int file_deliver(const struct channel_frame *frame, struct strlist *written,
                 struct berth_error *err)
{
    const char *path = frame->path;
    if (strlist_has(written, path))
        return 0;
    if (prepare_place(path, err) < 0)
        return -1;

    AUTO(mem_free)
    char *draft = mem_format("%.*s/.berth-XXXXXX", (int)(strrchr(path, '/') - path), path);
    AUTO(fd_close) int fd = mkostemp(draft, O_CLOEXEC);
    if (fd >= 0 && fd_write_all(fd, frame->bytes, frame->length) == 0 && rename(draft, path) == 0) {
        strlist_add(written, path);
        return 0;
    }
    berth_fail_errno(err, BERTH_REASON_BAD_REQUEST, "cannot write %s", path);
    if (fd >= 0)
        unlink(draft);
    return -1;
}
