#include "tools/spawner/bwrap/options.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "runtime/base/fd.h"

static int data_fd(const char *bytes, size_t length)
{
    AUTO(fd_close) int fd = memfd_create("berth", 0);
    if (fd < 0 || fd_write_all(fd, bytes, length) < 0 || lseek(fd, 0, SEEK_SET) < 0)
        return -1;
    return fd_take(&fd);
}

void options_add(struct options *options, const char *const *words)
{
    for (; *words != NULL; words++)
        buf_add(&options->words, *words, strlen(*words) + 1);
}

void options_add_fd(struct options *options, const char *name, int fd, const char *dest)
{
    if ((fd < 0 || fcntl(fd, F_SETFD, 0) < 0) && options->failure == 0)
        options->failure = errno;
    AUTO(mem_free) char *number = mem_format("%d", fd);
    OPTIONS_ADD(options, name, number, dest);
}

void options_add_data(struct options *options, const char *name, const char *bytes, size_t length,
                      const char *dest)
{
    options_add_fd(options, name, data_fd(bytes, length), dest);
}

int options_finish(const struct options *options)
{
    errno = options->failure;
    return errno != 0 ? -1 : data_fd(options->words.data, options->words.length);
}
