/* berth-gvisor.so. The gVisor of Debian 12 refuses AT_NO_AUTOMOUNT, which `ls` and `stat` always
 * pass and which means nothing there. Under such a one, programs are given these to preload. It
 * links to no C library, and so uses the program's own. */
#include <linux/fcntl.h>
#include <sys/syscall.h>

#define EXPORTED __attribute__((visibility("default")))

long syscall(long number, ...);
EXPORTED int statx(int dir, const char *path, int flags, unsigned mask, void *status);
EXPORTED int fstatat(int dir, const char *path, void *status, int flags);

int statx(int dir, const char *path, int flags, unsigned mask, void *status)
{
    return (int)syscall(SYS_statx, dir, path, flags & ~AT_NO_AUTOMOUNT, mask, status);
}

int fstatat(int dir, const char *path, void *status, int flags)
{
    return (int)syscall(SYS_newfstatat, dir, path, status, flags & ~AT_NO_AUTOMOUNT);
}
