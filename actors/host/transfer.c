/* The work, between a claim's directory and its host. That directory always holds a whole copy:
 * what returns is unpacked beside it, and the two then change places. Sync-back publishes it from
 * there, and trusts it no more than it does a local sandbox's. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "actors/content/tree.h"
#include "actors/host/internal.h"
#include "actors/host/shared/archive.h"
#include "actors/host/shared/tunnel.h"
#include "runtime/base/backoff.h"
#include "runtime/base/fd.h"
#include "runtime/base/text.h"

enum {
    TRANSFER_MS = 60 * 60 * 1000,
    SILENCE_S = 10 * 60,
    ANSWER_LIMIT = 4096,
    MOST_FAILURES = 5, /* Of putting the work in place. */
    TOLD_FAILURES = 3, /* Of fetching it, before its claim is told. */
    RETRY_FIRST_MS = 100,
    RETRY_MOST_MS = 30 * 1000,
};

static void begin(struct host *host, uint32_t target, errand_work *work, errand_finish *finish)
{
    mem_set(&host->cargo.directory, host->record.workspace);
    host->cargo.size_limit = host->record.size_limit;
    host->cargo.last = target == TUNNEL_LAST_WORK;
    host->transfer.socket = -1;
    host->transfer.work = work;
    host->transfer.finish = finish;

    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0) {
        errand_refuse(host, &host->transfer, "a socket", errno);
        return;
    }
    const struct timeval silence = {.tv_sec = SILENCE_S};
    setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &silence, sizeof silence);
    tunnel_open(host->line.tunnel, target, ends[1]);
    host->transfer.socket = ends[0];
    errand_start(host, &host->transfer, TRANSFER_MS);
}

/* To the host. */

static int put(struct host *host, struct berth_error *err)
{
    int socket = host->transfer.socket;
    AUTO(berth_error_clear) struct berth_error own = {0};
    AUTO(buf_free) struct buf answer = {0};
    bool is_own_fault =
        work_pack(host->cargo.directory, socket, &own) < 0 && errno != EPIPE && errno != ECONNRESET;
    shutdown(socket, SHUT_WR);
    fd_read_all(socket, ANSWER_LIMIT, &answer);
    if (text_equal(buf_text(&answer), TUNNEL_DONE))
        return 0;
    if (answer.length == 0)
        return berth_fail(err, BERTH_REASON_GONE, "the tunnel kept breaking");
    AUTO(mem_free) char *shown = text_printable(answer.data, TEXT_ONE_LINE);
    return berth_fail(err, BERTH_REASON_WORKSPACE, "%s", is_own_fault ? own.message : shown);
}

static void count_failure(struct host *host)
{
    host->transfer_ms = actor_now(host->self) +
                        backoff_ms(++host->transfer_failures, RETRY_FIRST_MS, RETRY_MOST_MS);
}

static void on_put(struct host *host, const struct berth_error *err)
{
    if (host->phase != HOST_BOOTING)
        return;
    if (err == NULL) {
        host->record.has_work = true;
        host->phase = HOST_RUNNING;
        host->transfer_failures = 0;
        host->edits++;
        return;
    }
    count_failure(host);
    bool may_pass =
        berth_error_is(err, BERTH_REASON_GONE) || berth_error_is(err, BERTH_REASON_OVERLOADED);
    if (!may_pass || host->transfer_failures >= MOST_FAILURES) {
        AUTO(berth_error_clear) struct berth_error cause = {0};
        berth_fail(&cause, BERTH_REASON_LAUNCH_FAILED, "%s: cannot put the work in place: %s",
                   host->order.provider->title, err->message);
        life_fail(host, &cause);
    }
}

void transfer_put(struct host *host)
{
    begin(host, TUNNEL_PUT_WORK, put, on_put);
}

/* From the host. */

static int exchange(const char *stage, const char *directory, struct berth_error *err)
{
    AUTO(mem_free) char *above = mem_format("%s/..", stage);
    AUTO(fd_close) int parent = open(above, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (renameat2(AT_FDCWD, stage, AT_FDCWD, directory, RENAME_EXCHANGE) < 0 || fsync(parent) < 0)
        return berth_fail_errno(err, BERTH_REASON_WORKSPACE, "cannot replace %s", directory);
    return 0;
}

static int get(struct host *host, struct berth_error *err)
{
    const char *directory = host->cargo.directory;
    AUTO(mem_free) char *stage = mem_format("%s.incoming", directory);
    struct stat status;
    if (tree_remove(AT_FDCWD, stage, NULL) < 0 || stat(directory, &status) < 0 ||
        mkdir(stage, (status.st_mode & ACCESSPERMS) | S_IRWXU) < 0)
        return berth_fail_errno(err, BERTH_REASON_WORKSPACE, "cannot make %s", stage);
    int result = work_unpack(host->transfer.socket, stage, host->cargo.size_limit, err) < 0
                     ? -1
                     : exchange(stage, directory, err);
    if (result < 0 || !host->cargo.keeps_old)
        tree_remove(AT_FDCWD, stage, NULL);
    return result;
}

void transfer_lose(struct host *host, const char *why)
{
    AUTO(berth_error_clear) struct berth_error loss = {0};
    berth_fail(&loss, BERTH_REASON_SYNC_FAILED, "%s, so what it wrote after its last sync is lost",
               why);
    actor_log(host->self, "%s", loss.message);
    if (host->sandbox != NULL && host->destroying)
        launcher_sandbox_lost_work(host->sandbox, &loss);
    actor_refuse_with(host->self, host->fetcher, &loss);
    host->fetcher = (struct reply_to){0};
}

static void retry_last(struct host *host, const struct berth_error *cause)
{
    AUTO(berth_error_clear) struct berth_error err = {0};
    berth_fail(&err, BERTH_REASON_SYNC_FAILED, "cannot fetch the work from %s: %s",
               host->record.sandbox.provider, cause->message);
    actor_log(host->self, "%s; it will try again", err.message);
    count_failure(host);
    host->claim_read_ms = 0;
    if (host->destroying && host->sandbox != NULL && host->transfer_failures >= TOLD_FAILURES)
        launcher_sandbox_stuck(host->sandbox, &err);
}

static void on_got_last(struct host *host, const struct berth_error *err)
{
    if (err != NULL && !host_record_gives_work_up(&host->record, err, actor_now(host->self))) {
        retry_last(host, err);
        return;
    }
    if (err != NULL)
        transfer_lose(host, err->message);
    life_abandon(host);
}

static void on_got(struct host *host, const struct berth_error *err)
{
    struct reply_to fetcher = host->cargo.fetcher;
    if (err == NULL)
        actor_reply(host->self, fetcher, NULL);
    else
        actor_refuse(host->self, fetcher, BERTH_REASON_SYNC_FAILED, "%s", err->message);
    if (err != NULL && berth_error_is(err, BERTH_REASON_TOO_LARGE) && life_is_wanted(host))
        launcher_sandbox_unready(host->sandbox,
                                 &(struct berth_error){BERTH_REASON_WORKSPACE_FULL, err->message});
    if (host->cargo.last && host->phase == HOST_DRAINING)
        on_got_last(host, err);
}

void transfer_get(struct host *host)
{
    bool last = host->phase == HOST_DRAINING;
    host->cargo.fetcher = host->fetcher;
    host->fetcher = (struct reply_to){0};
    /* A promote may still be copying the old tree, which then goes at the next fetch. */
    host->cargo.keeps_old = last && life_is_wanted(host);
    begin(host, last ? TUNNEL_LAST_WORK : TUNNEL_GET_WORK, get, on_got);
}
