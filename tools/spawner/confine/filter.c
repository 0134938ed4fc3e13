#include "tools/spawner/confine/filter.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/ioprio.h>
#include <sched.h>
#include <seccomp.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proto/reasons.h"
#include "runtime/base/fd.h"

/* Calls that libseccomp may be too old to name. Their numbers are the same on every architecture.
 * Those that came after this filter was written could do anything, and so do not exist. */
enum {
    CALL_OPENAT2 = 437,
    CALL_FCHMODAT2 = 452,
    CALL_FIRST_UNKNOWN = 467,
    CALL_LAST_UNKNOWN = 511,
};

enum {
    PROGRAM_LIMIT = 32 << 10, /* The kernel's. */
    BINARY_TREE = 2,          /* For SCMP_FLTATR_CTL_OPTIMIZE. */
    SOCKET_TYPE_BITS = 0xf,
};

// clang-format off
static const int namespace_calls[] = {
    SCMP_SYS(mount), SCMP_SYS(umount2), SCMP_SYS(pivot_root), SCMP_SYS(chroot), SCMP_SYS(fsopen),
    SCMP_SYS(fsconfig), SCMP_SYS(fsmount), SCMP_SYS(fspick), SCMP_SYS(open_tree),
    SCMP_SYS(move_mount), SCMP_SYS(mount_setattr), SCMP_SYS(unshare), SCMP_SYS(setns),
};

static const int forbidden_calls[] = {
    SCMP_SYS(open_by_handle_at),
    /* Parts of the kernel that have no namespace, or a long record of exploits. */
    SCMP_SYS(add_key), SCMP_SYS(keyctl), SCMP_SYS(request_key), SCMP_SYS(bpf),
    SCMP_SYS(perf_event_open), SCMP_SYS(userfaultfd), SCMP_SYS(fanotify_init), SCMP_SYS(syslog),
    SCMP_SYS(modify_ldt), SCMP_SYS(uselib),
    /* Running the machine. */
    SCMP_SYS(init_module), SCMP_SYS(finit_module), SCMP_SYS(delete_module), SCMP_SYS(kexec_load),
    SCMP_SYS(kexec_file_load), SCMP_SYS(reboot), SCMP_SYS(swapon), SCMP_SYS(swapoff),
    SCMP_SYS(acct), SCMP_SYS(quotactl), SCMP_SYS(quotactl_fd), SCMP_SYS(settimeofday),
    SCMP_SYS(clock_settime), SCMP_SYS(iopl), SCMP_SYS(ioperm),
};

/* A filter cannot see these calls' arguments. Told that they do not exist, programs fall back. */
static const int absent_calls[] = {
    SCMP_SYS(clone3), CALL_OPENAT2,
    SCMP_SYS(io_uring_setup), SCMP_SYS(io_uring_enter), SCMP_SYS(io_uring_register),
};

/* The machine's sockets, and its System V and POSIX queues, semaphores and memory. */
static const int shared_calls[] = {
    SCMP_SYS(socket), SCMP_SYS(bind), SCMP_SYS(connect),
    SCMP_SYS(msgget), SCMP_SYS(msgsnd), SCMP_SYS(msgrcv), SCMP_SYS(msgctl),
    SCMP_SYS(semget), SCMP_SYS(semop), SCMP_SYS(semtimedop), SCMP_SYS(semctl),
    SCMP_SYS(shmget), SCMP_SYS(shmat), SCMP_SYS(shmctl), SCMP_SYS(mq_open), SCMP_SYS(mq_unlink),
};

/* These act on any process of the user's, unless the argument says "this one". */
static const struct own_call {
    int call;
    unsigned argument;
    uint32_t own;
} own_calls[] = {
    {SCMP_SYS(prlimit64), 0, 0},          {SCMP_SYS(sched_setaffinity), 0, 0},
    {SCMP_SYS(sched_setscheduler), 0, 0}, {SCMP_SYS(sched_setparam), 0, 0},
    {SCMP_SYS(sched_setattr), 0, 0},
    {SCMP_SYS(setpriority), 0, PRIO_PROCESS},      {SCMP_SYS(setpriority), 1, 0},
    {SCMP_SYS(ioprio_set), 0, IOPRIO_WHO_PROCESS}, {SCMP_SYS(ioprio_set), 1, 0},
};

/* Each call that can give a file its mode; mkdir ignores the bits in question. */
static const struct mode_call {
    int call;
    unsigned mode; /* Which argument. */
    bool opens;    /* The argument before is flags, which say whether the mode counts. */
} mode_calls[] = {
    {SCMP_SYS(chmod), 1, false},    {SCMP_SYS(fchmod), 1, false},
    {SCMP_SYS(fchmodat), 2, false}, {CALL_FCHMODAT2, 2, false},
    {SCMP_SYS(mknod), 1, false},    {SCMP_SYS(mknodat), 2, false},
    {SCMP_SYS(creat), 1, false},
    {SCMP_SYS(open), 2, true},      {SCMP_SYS(openat), 3, true},
};
// clang-format on

struct builder {
    scmp_filter_ctx context;
    int result; /* libseccomp's first failure. */
};

static void refuse(struct builder *builder, int call, int error, unsigned count,
                   const struct scmp_arg_cmp *conditions)
{
    if (builder->result == 0)
        builder->result = seccomp_rule_add_array(builder->context, SCMP_ACT_ERRNO((uint32_t)error),
                                                 call, count, conditions);
}

static void refuse_if(struct builder *builder, int call, int error, struct scmp_arg_cmp condition)
{
    refuse(builder, call, error, 1, &condition);
}

static struct scmp_arg_cmp masked(unsigned argument, uint32_t mask, uint32_t value)
{
    return (struct scmp_arg_cmp){argument, SCMP_CMP_MASKED_EQ, mask, value};
}

static void refuse_mode(struct builder *builder, const struct mode_call *call, uint32_t bit)
{
    static const uint32_t creating[] = {O_CREAT, O_TMPFILE & ~O_DIRECTORY};
    if (!call->opens) {
        refuse_if(builder, call->call, EPERM, masked(call->mode, bit, bit));
        return;
    }
    for (size_t i = 0; i < COUNT(creating); i++) {
        struct scmp_arg_cmp both[] = {masked(call->mode - 1, creating[i], creating[i]),
                                      masked(call->mode, bit, bit)};
        refuse(builder, call->call, EPERM, COUNT(both), both);
    }
}

/* Some families, such as vsock, reach past a network namespace. */
static void refuse_families(struct builder *builder, int call)
{
    for (uint32_t family = AF_INET + 1; family < AF_NETLINK; family++) {
        if (family != AF_INET6)
            refuse_if(builder, call, EAFNOSUPPORT, SCMP_A0(SCMP_CMP_EQ, family, 0));
    }
    refuse_if(builder, call, EAFNOSUPPORT, SCMP_A0(SCMP_CMP_GT, AF_NETLINK, 0));
}

static void refuse_namespaces(struct builder *builder)
{
    for (size_t i = 0; i < COUNT(namespace_calls); i++)
        refuse(builder, namespace_calls[i], EPERM, 0, NULL);
    refuse_if(builder, SCMP_SYS(clone), EPERM, masked(0, CLONE_NEWUSER, CLONE_NEWUSER));
}

static void refuse_shared(struct builder *builder)
{
    for (size_t i = 0; i < COUNT(shared_calls); i++)
        refuse(builder, shared_calls[i], EPERM, 0, NULL);
    for (size_t i = 0; i < COUNT(own_calls); i++)
        refuse_if(builder, own_calls[i].call, EPERM,
                  SCMP_CMP(own_calls[i].argument, SCMP_CMP_NE, own_calls[i].own, 0));
    /* One of a pair of these can still send to any address. */
    refuse_if(builder, SCMP_SYS(socketpair), EPERM, masked(1, SOCKET_TYPE_BITS, SOCK_DGRAM));
    refuse_if(builder, SCMP_SYS(socketpair), EPERM, masked(1, SOCKET_TYPE_BITS, SOCK_RAW));
}

static void add_rules(struct builder *builder, enum filter_kind kind)
{
    if (kind != FILTER_RUNSC)
        refuse_namespaces(builder);
    if (kind == FILTER_LANDLOCK)
        refuse_shared(builder);
    else
        refuse_families(builder, SCMP_SYS(socket));
    for (size_t i = 0; i < COUNT(forbidden_calls); i++)
        refuse(builder, forbidden_calls[i], EPERM, 0, NULL);
    for (size_t i = 0; i < COUNT(absent_calls); i++)
        refuse(builder, absent_calls[i], ENOSYS, 0, NULL);
    for (int call = CALL_FIRST_UNKNOWN; call <= CALL_LAST_UNKNOWN; call++)
        refuse(builder, call, ENOSYS, 0, NULL);
    for (size_t i = 0; i < COUNT(mode_calls); i++) {
        refuse_mode(builder, &mode_calls[i], S_ISUID);
        refuse_mode(builder, &mode_calls[i], S_ISGID);
    }
    refuse_families(builder, SCMP_SYS(socketpair));
    /* The kernel reads 32 bits of a request, so the rest must not hide it. */
    refuse_if(builder, SCMP_SYS(ioctl), EPERM, masked(1, UINT32_MAX, TIOCSTI));
    refuse_if(builder, SCMP_SYS(ioctl), EPERM, masked(1, UINT32_MAX, TIOCLINUX));
}

static int export(scmp_filter_ctx context, struct buf *program)
{
    AUTO(fd_close) int fd = memfd_create("filter", MFD_CLOEXEC);
    int result = fd < 0 ? -errno : seccomp_export_bpf(context, fd);
    if (result == 0 && (lseek(fd, 0, SEEK_SET) < 0 || fd_read_all(fd, PROGRAM_LIMIT, program) < 0))
        return -errno;
    return result;
}

int filter_compile(enum filter_kind kind, struct buf *program, struct berth_error *err)
{
    struct builder builder = {.context = seccomp_init(SCMP_ACT_ALLOW)};
    builder.result =
        seccomp_attr_set(builder.context, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_KILL_PROCESS);
    seccomp_attr_set(builder.context, SCMP_FLTATR_CTL_OPTIMIZE, BINARY_TREE);
    add_rules(&builder, kind);
    int result = builder.result == 0 ? export(builder.context, program) : builder.result;
    seccomp_release(builder.context);
    if (result < 0)
        return berth_fail(err, BERTH_REASON_LAUNCH_FAILED, "cannot compile the seccomp filter: %s",
                          strerror(-result));
    return 0;
}
