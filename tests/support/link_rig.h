/* Systems to link, each as a node that a test drives from its own thread. */
#pragma once

#include <pthread.h>

#include "runtime/link/link.h"
#include "tests/support/link_samples.h"

#define RIG_TOKEN "the right token"
#define RIG_SOCKET "link.sock"
#define RIG_SERVER_NAME "listener.test"

enum {
    RIG_DEADLINE_MS = 30 * 1000,
    RIG_MAILBOX = 256, /* Of a collector. */
};

struct node {
    struct actor_system *system;
    /* Keeps what it is sent for node_next, and owns the node's links. Named collector/main. */
    struct actor_ref collector;
    struct actor_ref puppet; /* Does the deeds of notes. Supervised, and named puppet/main. */

    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct buf log;
    struct message *first, *last;
    bool paused, stuck;
};

struct node *node_new(void);
void node_free(struct node **slot);

/* Admits RIG_TOKEN, as the role "guest", which may find the collector, any puppet and the store. */
link_admit_fn rig_admit;
struct actor_ref node_listen(struct node *node, struct link_options options, uint16_t *port);
struct actor_ref node_dial(struct node *node, struct link_options options, const char *token);

/* Each of these waits, and fails the test at the deadline. */
void *node_next(struct node *node, const struct message_type *type); /* The caller frees it. */
struct actor_ref node_await_up(struct node *node);                   /* Returns the connection. */
void node_await_down(struct node *node, struct actor_ref actor);
void node_await_log(struct node *node, const char *part);
void node_await_count(struct node *node, const char *kind, size_t count);

bool node_logged(struct node *node, const char *part);
/* While it is paused, the collector's mailbox fills. */
void node_pause(struct node *node, bool paused);
/* Pauses the collector and fills its mailbox. */
void node_jam(struct node *node);
/* Has the collector monitor an actor. */
void node_monitor(struct node *node, struct actor_ref actor);

/* The peer's actor KIND/main: a request for it to the node's own puppet, and its address. */
struct note *note_find(struct actor_ref connection, const char *kind);
struct actor_ref node_find(struct node *node, struct actor_ref connection, const char *kind);
/* Returns the answer, which the caller frees. */
void *node_ask(struct node *node, struct actor_ref to, void *request);
void node_expect_refusal(struct node *node, struct actor_ref to, void *request, const char *reason,
                         const char *part);

/* Enters, and removes, a scratch working directory with these PEM files in it: ca, and
 * listener and dialer, which it signed; other-ca, and stranger, which that signed. */
void rig_enter(void);
void rig_leave(void);

struct rig_url {
    char text[32];
};

/* Options that work, in that directory. Port 0 means ipc. */
struct link_options rig_listening(bool tls);
struct link_options rig_dialing(uint16_t port, struct rig_url *url);

/* Two nodes that are linked. The far one listens. */
struct pair {
    struct node *near, *far;
    struct actor_ref connection, far_connection;
    struct actor_ref puppet; /* The far one, as the near node addresses it. */
};

/* The dialer has the listener's `queue_limit`, and the usual ones otherwise. */
struct pair pair_open(struct link_options listening);
void pair_close(struct pair *pair);
