#include "actors/operator/succession.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <time.h>

#include "actors/operator/custodian.h"
#include "actors/operator/elector.h"
#include "actors/service/control.h"
#include "actors/service/uplink.h"
#include "actors/store/kubernetes.h"
#include "actors/store/store.h"
#include "runtime/base/text.h"

enum {
    GLANCE_MS = 250, /* While it waits for the store, between looks at the election. */
    RESIGN_MS = 2000,
    REST_SECONDS = 2, /* After it has failed to lead, to let another try. */
};

/* What the thread has been told. */
struct news {
    bool leading, deposed, ending;
    char *leader;
};

struct succession {
    struct succession_options options;
    struct elector_options election;
    struct actor_ref elector;
    pthread_t thread;

    pthread_mutex_t lock;
    pthread_cond_t told;
    struct news news;
    bool unread;

    /* The thread's own. */
    struct control *control;
    struct actor_ref custodian;
    char *followed;
};

static void on_election(void *context, bool leading, const char *leader)
{
    struct succession *succession = context;
    pthread_mutex_lock(&succession->lock);
    succession->news.deposed |= succession->news.leading && !leading;
    succession->news.leading = leading;
    mem_set(&succession->news.leader, leader);
    succession->unread = true;
    pthread_cond_signal(&succession->told);
    pthread_mutex_unlock(&succession->lock);
}

/* The caller frees its `leader`. */
static struct news await_news(struct succession *succession)
{
    pthread_mutex_lock(&succession->lock);
    while (!succession->unread)
        pthread_cond_wait(&succession->told, &succession->lock);
    struct news news = succession->news;
    news.leader = news.ending ? NULL : mem_strdup(news.leader);
    succession->news.deposed = succession->unread = false;
    pthread_mutex_unlock(&succession->lock);
    return news;
}

static bool is_to_lead(struct succession *succession)
{
    pthread_mutex_lock(&succession->lock);
    bool wanted = succession->news.leading && !succession->news.ending;
    pthread_mutex_unlock(&succession->lock);
    return wanted;
}

static void rest(struct succession *succession)
{
    struct timespec until;
    clock_gettime(CLOCK_MONOTONIC, &until);
    until.tv_sec += REST_SECONDS;
    pthread_mutex_lock(&succession->lock);
    while (!succession->news.ending && pthread_cond_clockwait(&succession->told, &succession->lock,
                                                              CLOCK_MONOTONIC, &until) == 0)
        continue;
    pthread_mutex_unlock(&succession->lock);
}

static void tell_elector(const struct succession *succession, void *message)
{
    actor_system_send(succession->options.system, succession->elector, message);
}

/* Leading. */

/* A follower's cache may lag behind what the last leader acknowledged. */
static int catch_up(struct succession *succession, struct berth_error *err)
{
    const struct succession_options *options = &succession->options;
    actor_system_send(options->system, options->plane.store,
                      message_new(&kubernetes_store_refresh_type));
    int result;
    do
        result = actor_system_call(options->system, options->plane.store,
                                   message_new(&kubernetes_store_await_type), GLANCE_MS, NULL, err);
    while (result < 0 && berth_error_is(err, BERTH_REASON_TIMEOUT) && is_to_lead(succession));
    return result;
}

/* Of the built-in resources, only this one lies in no namespace and names no image. The store logs
 * a refusal, and a runtime that needs it says so. */
static void restore_default_workspace(const struct succession_options *options)
{
    json_t *workspace = object_skeleton(KIND_WORKSPACE, NULL, BERTH_DEFAULT_NAME);
    json_object_set_new(workspace, "spec", json_object());
    actor_system_call(options->system, options->plane.store,
                      store_write_add(store_write(), STORE_CREATE, workspace), STORE_TIMEOUT_MS,
                      NULL, NULL);
}

static char *url_of(const struct endpoint *link)
{
    AUTO(mem_free) char *address = endpoint_format(link);
    return mem_format("tls+tcp://%s", address);
}

static int take_office(struct succession *succession, struct berth_error *err)
{
    const struct succession_options *options = &succession->options;
    if (catch_up(succession, err) < 0)
        return -1;
    restore_default_workspace(options);
    const struct control_options control = {options->plane, .reaps = true,
                                            .secret = options->keys->texts[LINK_KEY_SECRET]};
    succession->control = control_start(options->system, &control, err);
    if (succession->control == NULL)
        return -1;

    struct endpoint link = options->link;
    AUTO(mem_free) char *asked = url_of(&link);
    const struct link_options listening = {asked, .tls = link_keys_of_leader(options->keys)};
    if (control_listen(succession->control, &listening, &link.port, err) < 0)
        return -1;
    AUTO(mem_free) char *url = url_of(&link);
    tell_elector(succession, elector_announce(url));
    uplink_lead_here(options->system, options->uplink);
    succession->custodian =
        custodian_spawn(options->system, options->cluster, options->plane.store, options->identity);
    return 0;
}

static void leave_office(struct succession *succession)
{
    struct actor_system *system = succession->options.system;
    if (succession->control == NULL)
        return;
    uplink_lead_nowhere(system, succession->options.uplink);
    actor_system_end(system, succession->custodian);
    control_stop(mem_take(&succession->control));
}

static void resign(struct succession *succession)
{
    leave_office(succession);
    actor_system_call(succession->options.system, succession->elector,
                      message_new(&elector_resign_type), RESIGN_MS, NULL, NULL);
}

static void lead(struct succession *succession)
{
    AUTO(berth_error_clear) struct berth_error err = {0};
    if (succession->control != NULL || take_office(succession, &err) == 0)
        return;
    tell_elector(succession, elector_report("cannot lead", &err));
    resign(succession);
    rest(succession);
}

/* Following. */

static void follow(struct succession *succession, const char *leader)
{
    const struct succession_options *options = &succession->options;
    if (text_equal(leader, succession->followed))
        return;
    mem_set(&succession->followed, leader);
    uplink_lead_nowhere(options->system, options->uplink);
    const struct link_options link = {leader, .tls = link_keys_of_peer(options->keys)};
    AUTO(berth_error_clear) struct berth_error err = {0};
    /* Whoever can write the Lease chooses this URL, and only TLS shows who is there. */
    if (leader != NULL && text_starts_with(leader, "tls+tcp://") &&
        uplink_join(options->system, options->uplink, ROLE_API, &link,
                    options->keys->texts[LINK_KEY_SECRET], &err) < 0)
        tell_elector(succession, elector_report("cannot follow the leader", &err));
}

static void *run(void *context)
{
    struct succession *succession = context;
    tell_elector(succession, message_new(&elector_stand_type));
    for (struct news news; !(news = await_news(succession)).ending; free(news.leader)) {
        if (news.deposed) {
            leave_office(succession);
            tell_elector(succession, message_new(&elector_stand_type));
        }
        follow(succession, news.leader);
        if (news.leading)
            lead(succession);
    }
    resign(succession);
    return NULL;
}

static void succession_free(struct succession *succession)
{
    free(succession->news.leader);
    free(succession->followed);
    free(succession);
}

struct succession *succession_start(const struct succession_options *options,
                                    struct berth_error *err)
{
    struct succession *succession = mem_zalloc(sizeof *succession);
    *succession = (struct succession){
        .options = *options,
        .election = {options->cluster, options->identity, options->lease_ms, on_election,
                     succession},
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .told = PTHREAD_COND_INITIALIZER,
    };
    succession->elector = elector_spawn(options->system, &succession->election);
    errno = pthread_create(&succession->thread, NULL, run, succession);
    if (errno == 0)
        return succession;
    berth_fail_errno(err, BERTH_REASON_INTERNAL, "cannot start a thread");
    actor_system_end(options->system, succession->elector);
    succession_free(succession);
    return NULL;
}

void succession_stop(struct succession *succession)
{
    if (succession == NULL)
        return;
    pthread_mutex_lock(&succession->lock);
    succession->news.ending = succession->unread = true;
    pthread_cond_signal(&succession->told);
    pthread_mutex_unlock(&succession->lock);
    pthread_join(succession->thread, NULL);
    actor_system_end(succession->options.system, succession->elector);
    succession_free(succession);
}
