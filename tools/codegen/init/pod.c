#include "tools/codegen/init/pod.h"

#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proto/reasons.h"
#include "runtime/base/fd.h"
#include "runtime/io/process.h"
#include "runtime/io/socket.h"
#include "tools/codegen/init/child.h"
#include "tools/codegen/init/port.h"
#include "tools/codegen/init/request.h"

enum {
    /* Until a Service's address is routed, packets to it are lost, so each try is short. */
    CONNECT_FIRST_MS = 250,
    CONNECT_STEP_MS = 10,
    CONNECT_PAUSE_MS = 50,
    TRIM_MS = 2000,
};

/* A first process ignores every signal that it does not handle. */
static void on_terminated(int number)
{
    _exit(128 + number);
}

/* Returns a descriptor that stays open for as long as the process lasts. */
static int take_lock(const char *path, struct berth_error *err)
{
    AUTO(fd_close) int fd = open(path, O_RDWR | O_CLOEXEC);
    if (fd < 0)
        return berth_fail_errno(err, BERTH_REASON_WORKSPACE,
                                "the operator's lock file is not on this volume: %s", path);
    if (flock(fd, LOCK_EX | LOCK_NB) < 0) {
        if (errno == EWOULDBLOCK)
            fputs("berth-codegen: waiting for this claim's last pod to end\n", stderr);
        if (TEMP_FAILURE_RETRY(flock(fd, LOCK_EX)) < 0)
            return berth_fail_errno(err, BERTH_REASON_WORKSPACE,
                                    "the content volume must support locks: flock %s", path);
    }
    return fd_take(&fd);
}

/* The kubelet follows links in a subPath, and another sandbox may have planted one. */
static int check_directory(const char *inode, struct berth_error *err)
{
    struct stat status;
    if (inode != NULL && (stat(".", &status) < 0 || status.st_ino != strtoull(inode, NULL, 10)))
        return berth_fail(err, BERTH_REASON_WORKSPACE,
                          "the mounted directory has been replaced since it was granted");
    return 0;
}

static bool answers(const struct addrinfo *address, int patience_ms)
{
    AUTO(fd_close) int fd = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    const struct timeval patience = {patience_ms / 1000, (suseconds_t)(patience_ms % 1000) * 1000};
    return setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience) == 0 &&
           connect(fd, address->ai_addr, address->ai_addrlen) == 0;
}

static int await_address(const char *text, struct berth_error *err)
{
    AUTO(endpoint_free) struct endpoint endpoint = {0};
    if (endpoint_parse(text, &endpoint, err) < 0)
        return -1;
    AUTO(mem_free) char *port = mem_format("%u", endpoint.port);
    struct addrinfo *address;
    if (getaddrinfo(endpoint.host, port, &(struct addrinfo){.ai_flags = AI_NUMERICHOST}, &address))
        return berth_fail(err, BERTH_REASON_BAD_REQUEST, "--await %s: give IP:PORT", text);

    for (int tries = 0; !answers(address, CONNECT_FIRST_MS + tries * CONNECT_STEP_MS); tries++) {
        if (tries == 0)
            fprintf(stderr, "berth-codegen: waiting for the proxy at %s\n", text);
        poll(NULL, 0, CONNECT_PAUSE_MS);
    }
    freeaddrinfo(address);
    return 0;
}

static int listen_on(const struct init_pod *pod, uint16_t port, struct berth_error *err)
{
    return socket_listen(&(struct endpoint){.host = pod->address, .port = port}, err);
}

int pod_enter(struct init_options *options, struct berth_error *err)
{
    struct init_pod *pod = &options->pod;
    signal(SIGTERM, on_terminated);
    options->status_fd = open(pod->report, O_WRONLY | O_TRUNC | O_CLOEXEC);
    pod->lock_fd = take_lock(pod->lock, err);
    if (pod->lock_fd < 0 || check_directory(pod->inode, err) < 0 ||
        (pod->await != NULL && await_address(pod->await, err) < 0))
        return -1;
    if (options->command != NULL)
        return 0;
    options->ports[0].fd = socket_listen(&(struct endpoint){.port = options->ports[0].number}, err);
    return options->ports[0].fd < 0 ? -1 : 0;
}

/* NFS locks only a file that can be written, and what is written there counts towards no limit. */
static void trim_lock(uv_timer_t *timer)
{
    const struct init_pod *pod = timer->data;
    struct stat status;
    if (fstat(pod->lock_fd, &status) == 0 && (status.st_size > 0 || status.st_blocks > 0) &&
        ftruncate(pod->lock_fd, 0) < 0)
        child_end_all(EXIT_FAILURE);
}

void pod_guard(struct init_pod *pod, uv_loop_t *loop)
{
    uv_timer_init(loop, &pod->trimming);
    pod->trimming.data = pod;
    uv_timer_start(&pod->trimming, trim_lock, TRIM_MS, TRIM_MS);
}

int pod_open(const struct init_options *options, struct jobs *jobs, struct berth_error *err)
{
    for (size_t i = 0; options->command != NULL && i < options->port_count; i++) {
        uint16_t port = options->ports[i].number;
        int fd = listen_on(&options->pod, port, NULL); /* Fails if the command has it. */
        if (fd >= 0 && port_relay(jobs->loop, fd, port, err) < 0)
            return -1;
    }
    int fd = listen_on(&options->pod, options->pod.channel_port, err);
    return fd < 0 ? -1 : requests_serve(fd, jobs, -1, 0, err);
}
