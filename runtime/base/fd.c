#include "runtime/base/fd.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum {
    READ_SIZE = 16384
};

void fd_close(int *fd)
{
    int saved = errno;
    if (*fd >= 0)
        close(fd_take(fd));
    errno = saved;
}

int fd_take(int *fd)
{
    int taken = *fd;
    *fd = -1;
    return taken;
}

int fd_write_all(int fd, const void *bytes, size_t length)
{
    for (size_t done = 0; done < length;) {
        ssize_t written = TEMP_FAILURE_RETRY(write(fd, (const char *)bytes + done, length - done));
        if (written < 0)
            return -1;
        done += (size_t)written;
    }
    return 0;
}

int fd_read_all(int fd, size_t limit, struct buf *out)
{
    for (size_t total = 0; total <= limit;) {
        ssize_t got = TEMP_FAILURE_RETRY(read(fd, buf_reserve(out, READ_SIZE), READ_SIZE));
        if (got <= 0)
            return (int)got;
        buf_commit(out, (size_t)got);
        total += (size_t)got;
    }
    errno = EFBIG;
    return -1;
}

int fd_read_file(int dir, const char *path, size_t limit, struct buf *out)
{
    AUTO(fd_close) int fd = openat(dir, path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    return fd < 0 ? -1 : fd_read_all(fd, limit, out);
}
