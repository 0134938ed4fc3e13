/* The far end is a process that counts a link's parcels and echoes nng's requests. */
#include "bench/link.h"

#include <nng/nng.h>
#include <nng/protocol/reqrep0/rep.h>
#include <nng/protocol/reqrep0/req.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bench/bench.h"
#include "bench/command.h"
#include "runtime/actor/post.h"
#include "runtime/link/link.h"

#define LINK_URL "ipc://link.sock"
#define NNG_URL "ipc://nng.sock"
#define SINK_NAME "only"
#define PAYLOAD "sixty-four bytes of text, about what a small request carries...."

enum {
    BURST = 1000, /* What the sender sends before it lets others run. */
    TIMEOUT_MS = 60 * 1000,
};

struct parcel {
    struct message head;
    uint64_t number; /* How many came before it. */
    char *text;
};

static void parcel_clear(struct message *message)
{
    free(((struct parcel *)message)->text);
}

static const struct message_type parcel_type = {"parcel", sizeof(struct parcel),
                                                .clear = parcel_clear};
static const struct wire_field parcel_fields[] = {
    {"number", WIRE(struct parcel, number)},
    {"text", WIRE(struct parcel, text)},
    {0},
};
static const struct wire_type parcel_wire = {&parcel_type, .fields = parcel_fields};
static const struct wire_type *const wire_types[] = {&parcel_wire, NULL};

static struct parcel *parcel_new(uint64_t number)
{
    struct parcel *parcel = message_new(&parcel_type);
    parcel->number = number;
    parcel->text = mem_strdup(PAYLOAD);
    return parcel;
}

static void check_nng(int status)
{
    if (status != 0)
        bench_fail("nng: %s", nng_strerror(status));
}

static void log_nothing(void *context UNUSED, const char *line UNUSED)
{
}

static struct actor_system *system_open(void)
{
    struct berth_error err = {0};
    struct actor_system *system =
        actor_system_new(&(struct actor_system_options){.threads = 1, .log = log_nothing}, &err);
    if (system == NULL)
        bench_fail("%s", err.message);
    return system;
}

/* The last parcel of a turn is a request. */
static void collect(struct actor *self, void *message)
{
    const struct parcel *parcel = message;
    uint64_t *received = actor_state(self);
    if (parcel->number != (*received)++ || strcmp(parcel->text, PAYLOAD) != 0)
        bench_fail("a link's messages were lost, repeated, changed or out of order");
    if (parcel->head.reply_to.actor.id != 0) {
        *received = 0;
        actor_reply(self, parcel->head.reply_to, NULL);
    }
}

static const struct actor_handler sink_handlers[] = {{&parcel_type, collect}, {0}};
static const struct actor_kind sink_kind = {"sink", sizeof(uint64_t), .handlers = sink_handlers};

static int admit(void *context UNUSED, const char *token UNUSED, struct link_role *role,
                 struct berth_error *err UNUSED)
{
    *role = (struct link_role){mem_strdup("sender"), .sends = wire_types};
    strlist_add(&role->finds, sink_kind.name);
    return 0;
}

int far_end_serve(void)
{
    struct berth_error err = {0};
    struct actor_system *system = system_open();
    actor_system_spawn(system, &sink_kind, &(struct actor_options){.name = SINK_NAME});
    if (link_listen(system, &(struct link_options){.url = LINK_URL}, admit, NULL, NULL, &err).id ==
        0)
        bench_fail("%s", err.message);
    nng_socket replier;
    check_nng(nng_rep0_open(&replier));
    check_nng(nng_listen(replier, NNG_URL, NULL, 0));
    puts("ready");
    fflush(stdout);

    for (;;) {
        nng_msg *message;
        check_nng(nng_recvmsg(replier, &message, 0));
        check_nng(nng_sendmsg(replier, message, 0));
    }
}

pid_t far_end_start(void)
{
    return command_start((char *[]){"/proc/self/exe", FAR_END_COMMAND, NULL}, -1);
}

void far_end_stop(pid_t far_end)
{
    kill(far_end, SIGTERM);
    command_wait(far_end);
}

/* The near end. */

struct turn {
    size_t messages, sent;
    struct actor_ref connection;
    struct actor_timer rest;
    double began, ended;
};

static const struct message_type go_on_type = {"go on", .size = sizeof(struct message)};

static struct turn *turn_of(const struct actor *self)
{
    return *(struct turn **)actor_state(self);
}

static void on_rested(struct actor *self, struct actor_timer *timer UNUSED)
{
    actor_send(self, actor_self(self), message_new(&go_on_type));
}

static void rest(struct actor *self)
{
    actor_timer_start(self, &turn_of(self)->rest, actor_now(self) + 1, on_rested);
}

static void on_arrived(struct actor *self, void *context UNUSED, void *reply UNUSED,
                       const struct berth_error *err)
{
    if (err != NULL && berth_error_is(err, BERTH_REASON_OVERLOADED)) {
        rest(self);
        return;
    }
    if (err != NULL)
        bench_fail("send over a link: %s", err->message);
    turn_of(self)->ended = bench_seconds();
    actor_system_quit(actor_system_of(self), 0);
}

static void send_burst(struct actor *self, void *message UNUSED)
{
    struct turn *turn = turn_of(self);
    for (size_t i = 0; i < BURST; i++, turn->sent++) {
        if (turn->sent + 1 == turn->messages) {
            actor_ask_named(self, turn->connection, sink_kind.name, SINK_NAME,
                            parcel_new(turn->sent), TIMEOUT_MS, on_arrived, NULL);
            return;
        }
        struct actor_post *post = actor_post_new(sink_kind.name, SINK_NAME, parcel_new(turn->sent));
        enum actor_delivery delivery = actor_send(self, turn->connection, post);
        if (delivery == ACTOR_GONE)
            bench_fail("a link was lost");
        if (delivery == ACTOR_FULL) {
            rest(self);
            return;
        }
    }
    actor_send(self, actor_self(self), message_new(&go_on_type));
}

static void on_up(struct actor *self, void *message)
{
    struct turn *turn = turn_of(self);
    actor_timer_stop(&turn->rest);
    turn->connection = ((const struct link_up *)message)->connection;
    turn->began = bench_seconds();
    send_burst(self, NULL);
}

static void on_never_up(struct actor *self UNUSED, struct actor_timer *timer UNUSED)
{
    bench_fail("a link did not come up");
}

static void sender_start(struct actor *self, const void *args)
{
    *(struct turn **)actor_state(self) = (struct turn *)args;
    actor_timer_start(self, &turn_of(self)->rest, actor_now(self) + TIMEOUT_MS, on_never_up);
}

static const struct actor_handler sender_handlers[] = {
    {&go_on_type, send_burst}, {&link_up_type, on_up}, {0}};
static const struct actor_kind sender_kind = {"sender", sizeof(struct turn *),
                                              .handlers = sender_handlers, .start = sender_start};

double far_end_pipeline(size_t messages)
{
    struct berth_error err = {0};
    struct turn turn = {.messages = messages};
    struct actor_system *system = system_open();
    const struct link_options options = {
        LINK_URL,
        .owner = actor_system_spawn(system, &sender_kind, &(struct actor_options){.args = &turn})};
    const struct link_role role = {"far end", .receives = wire_types};
    if (link_dial(system, &options, "any", &role, &err).id == 0)
        bench_fail("%s", err.message);
    actor_system_wait(system);
    actor_system_free(system);
    return (double)messages / (turn.ended - turn.began);
}

double far_end_round_trips(size_t trips)
{
    nng_socket requester;
    check_nng(nng_req0_open(&requester));
    check_nng(nng_socket_set_ms(requester, NNG_OPT_RECVTIMEO, TIMEOUT_MS));
    check_nng(nng_dial(requester, NNG_URL, NULL, 0));

    double began = bench_seconds();
    for (size_t i = 0; i < trips; i++) {
        char reply[sizeof PAYLOAD];
        size_t size = sizeof reply;
        check_nng(nng_send(requester, PAYLOAD, sizeof PAYLOAD, 0));
        check_nng(nng_recv(requester, reply, &size, 0));
        if (size != sizeof PAYLOAD || memcmp(reply, PAYLOAD, size) != 0)
            bench_fail("nng's reply is not the request");
    }
    double seconds = bench_seconds() - began;
    nng_close(requester);
    return (double)trips / seconds;
}
