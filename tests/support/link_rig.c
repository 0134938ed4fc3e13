#include "tests/support/link_rig.h"

#include <fcntl.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>
#include <unistd.h>

#include "actors/content/tree.h"
#include "runtime/actor/post.h"
#include "runtime/base/text.h"
#include "tests/support/test.h"

static const struct actor_kind puppet_kind;

static void tell(struct actor *self, struct note *note)
{
    actor_send(self, note->actor, note_new(DEED_ECHO, 1));
    actor_reply(self, note->head.reply_to, note_new(DEED_ECHO, 2));
    actor_send(self, note->actor, note_new(DEED_ECHO, 3));
}

static void do_deed(struct actor *self, void *message)
{
    struct note *note = message;
    struct reply_to asker = note->head.reply_to;
    switch (note->deed) {
    case DEED_ACK:
    case DEED_MISREPLY:
        actor_reply(self, asker, NULL);
        return;
    case DEED_REFUSE:
        actor_refuse(self, asker, "Unwilling", "%s", note->text);
        return;
    case DEED_IGNORE:
        actor_send(self, actor_find(actor_system_of(self), "collector", "main"), actor_keep(self));
        return;
    case DEED_TELL:
        tell(self, note);
        return;
    case DEED_SPAWN:
        note->actor = actor_spawn(self, &puppet_kind, NULL);
        break;
    case DEED_FIND:
        if (note->actor.id != 0) {
            struct actor_ref via = note->actor;
            note->actor = (struct actor_ref){0};
            actor_send_named(self, via, "puppet", "main", actor_keep(self));
            return;
        }
        note->actor = actor_find(actor_system_of(self), note->text, "main");
        break;
    case DEED_IS_SELF:
        note->flag = note->actor.id == actor_self(self).id;
        break;
    case DEED_INFLATE:
        note_fill(note, (size_t)note->number);
        break;
    case DEED_EXIT:
        actor_exit(self);
        break;
    case DEED_FAIL:
        actor_fail(self, &(struct berth_error){"Asked", "it was told to"});
        break;
    default:
        break;
    }
    actor_reply(self, asker, actor_keep(self));
}

static const struct actor_handler puppet_handlers[] = {{&note_type, do_deed}, {0}};
static const struct actor_kind puppet_kind = {"puppet", .mailbox_limit = 2 * LINK_ASK_LIMIT,
                                              .handlers = puppet_handlers};

struct watch {
    struct message head;
    struct actor_ref actor;
};
static const struct message_type watch_type = {"watch", .size = sizeof(struct watch)};

static void on_watch(struct actor *self, void *message)
{
    const struct watch *watch = message;
    actor_monitor(self, watch->actor);
    actor_reply(self, watch->head.reply_to, NULL);
}

static void collect(struct actor *self, void *message)
{
    struct node *node = *(struct node **)actor_state(self);
    pthread_mutex_lock(&node->lock);
    while ((node->stuck = node->paused)) {
        pthread_cond_broadcast(&node->changed);
        pthread_cond_wait(&node->changed, &node->lock);
    }
    *(node->first != NULL ? &node->last->next : &node->first) = actor_keep(self);
    node->last = message;
    pthread_cond_broadcast(&node->changed);
    pthread_mutex_unlock(&node->lock);
}

static void collector_start(struct actor *self, const void *node)
{
    *(const void **)actor_state(self) = node;
}

static const struct actor_handler collector_handlers[] = {
    {&note_type, collect},        {&link_up_type, collect}, {&actor_down_type, collect},
    {&store_event_type, collect}, {&watch_type, on_watch},  {0}};
static const struct actor_kind collector_kind = {"collector", sizeof(struct node *), RIG_MAILBOX,
                                                 collector_handlers, .start = collector_start};

static void keep_log(void *context, const char *line)
{
    struct node *node = context;
    pthread_mutex_lock(&node->lock);
    buf_printf(&node->log, "%s\n", line);
    pthread_cond_broadcast(&node->changed);
    pthread_mutex_unlock(&node->lock);
}

struct node *node_new(void)
{
    struct node *node = mem_zalloc(sizeof *node);
    pthread_mutex_init(&node->lock, NULL);
    pthread_cond_init(&node->changed, NULL);
    node->system = actor_system_new(&(struct actor_system_options){2, keep_log, node}, NULL);
    assert_non_null(node->system);
    node->collector =
        actor_system_spawn(node->system, &collector_kind,
                           &(struct actor_options){"main", ACTOR_OWN_THREAD, .args = node});
    node->puppet = actor_system_spawn(node->system, &puppet_kind,
                                      &(struct actor_options){"main", .supervised = true});
    return node;
}

void node_free(struct node **slot)
{
    AUTO(mem_free) struct node *node = mem_take(slot);
    if (node == NULL)
        return;
    node_pause(node, false);
    actor_system_free(node->system);
    for (struct message *message; (message = node->first) != NULL; message_free(message))
        node->first = message->next;
    buf_free(&node->log);
    pthread_cond_destroy(&node->changed);
    pthread_mutex_destroy(&node->lock);
}

static struct link_role role_named(const char *name)
{
    struct link_role role = {mem_strdup(name), .sends = sample_wires, .receives = sample_wires};
    strlist_add(&role.finds, "puppet");
    strlist_add(&role.finds, "collector/main");
    return role;
}

int rig_admit(void *context UNUSED, const char *token, struct link_role *role,
              struct berth_error *err)
{
    if (!text_equal(token, RIG_TOKEN))
        return berth_fail(err, "Unauthenticated", "nobody has been given it");
    *role = role_named("guest");
    return 0;
}

struct actor_ref node_listen(struct node *node, struct link_options options, uint16_t *port)
{
    AUTO(berth_error_clear) struct berth_error err = {0};
    options.owner = node->collector;
    struct actor_ref listener = link_listen(node->system, &options, rig_admit, NULL, port, &err);
    if (listener.id == 0)
        fail_msg("%s", err.message);
    return listener;
}

struct actor_ref node_dial(struct node *node, struct link_options options, const char *token)
{
    AUTO(berth_error_clear) struct berth_error err = {0};
    struct link_role role = role_named("host");
    options.owner = node->collector;
    struct actor_ref dialer = link_dial(node->system, &options, token, &role, &err);
    free(role.name);
    strlist_free(&role.finds);
    if (dialer.id == 0)
        fail_msg("%s", err.message);
    return dialer;
}

static struct timespec deadline(void)
{
    return (struct timespec){.tv_sec = time(NULL) + RIG_DEADLINE_MS / 1000};
}

/* Under the lock. */
static void await_change(struct node *node, const struct timespec *until, const char *what)
{
    if (pthread_cond_timedwait(&node->changed, &node->lock, until) == 0)
        return;
    fprintf(stderr, "The log:\n%s", buf_text(&node->log));
    pthread_mutex_unlock(&node->lock);
    fail_msg("gave up waiting for %s", what);
}

void *node_next(struct node *node, const struct message_type *type)
{
    const struct timespec until = deadline();
    pthread_mutex_lock(&node->lock);
    while (node->first == NULL)
        await_change(node, &until, type->name);
    struct message *message = node->first;
    node->first = message->next;
    pthread_mutex_unlock(&node->lock);
    assert_string_equal(message->type->name, type->name);
    return message;
}

struct actor_ref node_await_up(struct node *node)
{
    struct link_up *up = node_next(node, &link_up_type);
    struct actor_ref connection = up->connection;
    assert_true(text_equal(up->role, "guest") || text_equal(up->role, "host"));
    message_free(up);
    return connection;
}

void node_await_down(struct node *node, struct actor_ref actor)
{
    struct actor_down *down = node_next(node, &actor_down_type);
    assert_int_equal(down->actor.id, actor.id);
    message_free(down);
}

void node_await_log(struct node *node, const char *part)
{
    const struct timespec until = deadline();
    pthread_mutex_lock(&node->lock);
    while (strstr(buf_text(&node->log), part) == NULL)
        await_change(node, &until, part);
    pthread_mutex_unlock(&node->lock);
}

bool node_logged(struct node *node, const char *part)
{
    pthread_mutex_lock(&node->lock);
    bool found = strstr(buf_text(&node->log), part) != NULL;
    pthread_mutex_unlock(&node->lock);
    return found;
}

struct census {
    const char *kind;
    size_t count;
};

static void count_actor(void *context, const struct actor_report *report)
{
    struct census *census = context;
    census->count += text_equal(report->kind, census->kind);
}

void node_await_count(struct node *node, const char *kind, size_t count)
{
    for (time_t until = deadline().tv_sec;; usleep(1000)) {
        struct census census = {.kind = kind};
        actor_system_survey(node->system, count_actor, &census);
        if (census.count == count)
            return;
        if (time(NULL) > until)
            fail_msg("there are %zu %s actors, not %zu", census.count, kind, count);
    }
}

void node_pause(struct node *node, bool paused)
{
    pthread_mutex_lock(&node->lock);
    node->paused = paused;
    pthread_cond_broadcast(&node->changed);
    pthread_mutex_unlock(&node->lock);
}

void node_jam(struct node *node)
{
    const struct timespec until = deadline();
    node_pause(node, true);
    actor_system_send(node->system, node->collector, note_new(DEED_ECHO, 0));
    pthread_mutex_lock(&node->lock);
    while (!node->stuck)
        await_change(node, &until, "the collector");
    pthread_mutex_unlock(&node->lock);
    for (int i = 0; i < RIG_MAILBOX; i++)
        actor_system_send(node->system, node->collector, note_new(DEED_ECHO, 0));
}

void *node_ask(struct node *node, struct actor_ref to, void *request)
{
    AUTO(berth_error_clear) struct berth_error err = {0};
    struct message *reply = NULL;
    if (actor_system_call(node->system, to, request, RIG_DEADLINE_MS, &reply, &err) < 0)
        fail_msg("%s: %s", err.reason, err.message);
    return reply;
}

void node_expect_refusal(struct node *node, struct actor_ref to, void *request, const char *reason,
                         const char *part)
{
    AUTO(berth_error_clear) struct berth_error err = {0};
    assert_int_equal(actor_system_call(node->system, to, request, RIG_DEADLINE_MS, NULL, &err), -1);
    assert_contains(err.message, part);
    assert_string_equal(err.reason, reason);
}

void node_monitor(struct node *node, struct actor_ref actor)
{
    struct watch *watch = message_new(&watch_type);
    watch->actor = actor;
    node_ask(node, node->collector, watch);
}

struct note *note_find(struct actor_ref connection, const char *kind)
{
    struct note *note = note_new(DEED_FIND, 0);
    note->actor = connection;
    note->text = mem_strdup(kind);
    return note;
}

struct actor_ref node_find(struct node *node, struct actor_ref connection, const char *kind)
{
    struct note *found = node_ask(node, node->puppet, note_find(connection, kind));
    struct actor_ref actor = found->actor;
    message_free(found);
    return actor;
}

struct identity {
    X509 *cert;
    EVP_PKEY *key;
};

static void identity_free(struct identity *identity)
{
    X509_free(identity->cert);
    EVP_PKEY_free(identity->key);
}

/* Writes a certificate and its key to `path`. With no issuer it is an authority. */
static struct identity certify(const char *path, const struct identity *issuer)
{
    struct identity made = {X509_new(), EVP_EC_gen("P-256")};
    const struct identity *signer = issuer != NULL ? issuer : &made;
    X509_EXTENSION *extension =
        issuer != NULL
            ? X509V3_EXT_conf_nid(NULL, NULL, NID_subject_alt_name, "DNS:" RIG_SERVER_NAME)
            : X509V3_EXT_conf_nid(NULL, NULL, NID_basic_constraints, "CA:TRUE");
    X509_set_version(made.cert, X509_VERSION_3);
    X509_NAME_add_entry_by_txt(X509_get_subject_name(made.cert), "O", MBSTRING_ASC,
                               (const unsigned char *)path, -1, -1, 0);
    X509_set_issuer_name(made.cert, X509_get_subject_name(signer->cert));
    X509_gmtime_adj(X509_getm_notBefore(made.cert), -3600);
    X509_gmtime_adj(X509_getm_notAfter(made.cert), 3600);
    X509_set_pubkey(made.cert, made.key);
    X509_add_ext(made.cert, extension, -1);
    X509_EXTENSION_free(extension);
    assert_true(X509_sign(made.cert, signer->key, EVP_sha256()) > 0);

    BIO *file = BIO_new_file(path, "w");
    PEM_write_bio_X509(file, made.cert);
    PEM_write_bio_PrivateKey(file, made.key, NULL, NULL, 0, NULL, NULL);
    BIO_free(file);
    return made;
}

void rig_enter(void)
{
    const char *parent = getenv("TMPDIR");
    AUTO(mem_free) char *dir = mem_format("%s/link-XXXXXX", parent != NULL ? parent : "/tmp");
    assert_true(mkdtemp(dir) != NULL && chdir(dir) == 0);
    struct identity made[5];
    made[0] = certify("ca", NULL);
    made[1] = certify("listener", &made[0]);
    made[2] = certify("dialer", &made[0]);
    made[3] = certify("other-ca", NULL);
    made[4] = certify("stranger", &made[3]);
    for (size_t i = 0; i < COUNT(made); i++)
        identity_free(&made[i]);
}

void rig_leave(void)
{
    AUTO(mem_free) char *dir = getcwd(NULL, 0);
    assert_true(chdir("/") == 0 && tree_remove(AT_FDCWD, dir, NULL) == 0);
}

struct link_options rig_listening(bool tls)
{
    return (struct link_options){tls ? "tls+tcp://127.0.0.1:0" : "ipc://" RIG_SOCKET,
                                 .tls = {"ca", "listener", .key_file = "listener"}};
}

struct link_options rig_dialing(uint16_t port, struct rig_url *url)
{
    snprintf(url->text, sizeof url->text, "tls+tcp://127.0.0.1:%u", port);
    return (struct link_options){port != 0 ? url->text : "ipc://" RIG_SOCKET,
                                 .tls = {"ca", "dialer", "dialer", RIG_SERVER_NAME}};
}

struct pair pair_open(struct link_options listening)
{
    struct pair pair = {node_new(), .far = node_new()};
    struct rig_url url;
    uint16_t port;
    node_listen(pair.far, listening, &port);
    struct link_options dialing = rig_dialing(port, &url);
    dialing.queue_limit = listening.queue_limit;
    node_dial(pair.near, dialing, RIG_TOKEN);
    pair.connection = node_await_up(pair.near);
    pair.far_connection = node_await_up(pair.far);
    pair.puppet = node_find(pair.near, pair.connection, "puppet");
    return pair;
}

void pair_close(struct pair *pair)
{
    node_free(&pair->near);
    node_free(&pair->far);
}
