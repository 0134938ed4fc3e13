#include "actors/session/sockets.h"

#include <stdlib.h>

#include "proto/api/exchange.h"
#include "proto/delegation/claims.h"
#include "proto/jwt/jwt.h"
#include "proto/limits.h"
#include "proto/omnia.h"
#include "proto/reasons.h"
#include "runtime/http/websocket/accept.h"
#include "runtime/http/websocket/websocket.h"

enum {
    /* Anybody can get this far, so one more pushes out the oldest. */
    OPENING_SOCKET_LIMIT = 256,
    SILENCE_MS = 30 * 1000,
    MINT_TIMEOUT_MS = 30 * 1000,
    DECLARE_TIMEOUT_MS = 10 * 60 * 1000,
    GOODBYE_MS = 5 * 1000,
    RECHECK_MS = 500, /* While the service gives no verdict on a token, for up to SILENCE_MS. */
};

struct socket {
    struct list_node node;
    struct list *list; /* Which of `sockets` it is on. */
    struct sockets *sockets;
    struct websocket *websocket;
    struct actor_timer deadline; /* For the first message, another check, or the goodbye. */
    char *user, *token;

    /* While it opens. */
    struct opening opening;
    struct service_call *minting;
    struct conversation *conversation;
    struct actor_ask *declaring;

    /* Once it is open, and until it closes. */
    struct mcp_session *session;
    struct mcp_sink sink;

    /* Each message needs a token that is still good. */
    double token_ends_s; /* A dashboard's. With 0, the service is asked. */
    struct service_call *check;
    bool holding;
    struct buf held; /* The message, meanwhile. */
    int64_t held_since_ms;
};

static struct actor *actor_of(const struct socket *socket)
{
    return socket->sockets->conversations->self;
}

static void leave_conversation(struct socket *socket)
{
    service_abandon(&socket->minting);
    service_abandon(&socket->check);
    actor_ask_cancel(mem_take(&socket->declaring));
    if (socket->conversation != NULL)
        conversation_let_go(mem_take(&socket->conversation));
    if (socket->session != NULL)
        mcp_session_close(mem_take(&socket->session));
}

static void socket_free(void *user)
{
    struct socket *socket = user;
    leave_conversation(socket);
    websocket_close(socket->websocket);
    actor_timer_stop(&socket->deadline);
    list_remove(socket->list, &socket->node);
    opening_free(&socket->opening);
    buf_free(&socket->held);
    free(socket->user);
    free(socket->token);
    free(socket);
}

static void on_goodbye_over(struct actor *self UNUSED, struct actor_timer *timer)
{
    socket_free(CONTAINER_OF(timer, struct socket, deadline));
}

static void on_closing(void *user)
{
    struct socket *socket = user;
    struct actor *self = actor_of(socket);
    leave_conversation(socket);
    actor_timer_start(self, &socket->deadline, actor_now(self) + GOODBYE_MS, on_goodbye_over);
}

/* Opening. */

static void answer(struct socket *socket, const struct berth_error *refusal)
{
    AUTO(json_drop) json_t *json = opening_answer_encode(refusal);
    AUTO(buf_free) struct buf text = {0};
    json_write(&text, json);
    websocket_send(socket->websocket, WEBSOCKET_TEXT, text.data, text.length);
}

static void refuse(struct socket *socket, const struct berth_error *err)
{
    answer(socket, err);
    websocket_finish(socket->websocket, WEBSOCKET_REFUSED, "refused");
    on_closing(socket);
}

static void on_silence(struct actor *self UNUSED, struct actor_timer *timer)
{
    refuse(CONTAINER_OF(timer, struct socket, deadline),
           &(struct berth_error){BERTH_REASON_TIMEOUT, "no open message came within 30 s"});
}

static void on_declared(struct actor *self UNUSED, void *context, void *reply UNUSED,
                        const struct berth_error *err)
{
    struct socket *socket = context;
    socket->declaring = NULL;
    if (err != NULL) {
        refuse(socket, err);
        return;
    }
    conversation_confirm(socket->conversation);
    socket->session = mcp_session_open(socket->sockets->server, mem_take(&socket->conversation));
    answer(socket, NULL);
    websocket_set_limit(socket->websocket, LIMIT_MCP_MESSAGE);
    websocket_resume(socket->websocket);
}

/* The user is known. Takes `claims`. */
static void declare(struct socket *socket, const char *delegation, json_t *claims)
{
    struct sockets *sockets = socket->sockets;
    AUTO(berth_error_clear) struct berth_error err = {0};
    if (sockets->open.count >= sockets->limit)
        berth_fail(&err, BERTH_REASON_OVERLOADED, "the limit of %zu WebSockets is reached",
                   sockets->limit);
    else
        socket->conversation = conversation_hold_session(
            sockets->conversations, socket->opening.session, socket->user, sockets->limit, &err);
    if (socket->conversation == NULL) {
        json_decref(claims);
        refuse(socket, &err);
        return;
    }
    list_remove(socket->list, &socket->node);
    socket->list = &sockets->open;
    list_append(socket->list, &socket->node);

    struct session_declare *request = message_new(&session_declare_type);
    request->opening = socket->opening;
    socket->opening = (struct opening){0};
    request->delegation = mem_strdup(delegation);
    request->claims = claims;
    socket->declaring = actor_ask(actor_of(socket), socket->conversation->session, request,
                                  DECLARE_TIMEOUT_MS, on_declared, socket);
}

static void on_minted(void *user, const json_t *minted, const struct berth_error *cause)
{
    struct socket *socket = user;
    AUTO(berth_error_clear) struct berth_error err = {0};
    AUTO(jwt_free) struct jwt believed = {0};
    socket->minting = NULL;
    const char *delegation = cause == NULL ? exchange_answer_token(minted, &err) : NULL;
    if (delegation == NULL || jwt_read(socket->token, &believed, &err) < 0) {
        refuse(socket, cause != NULL ? cause : &err);
        return;
    }
    AUTO(person_free) struct person person = {0};
    claims_read_person(believed.claims, &person);
    socket->user = person.user != NULL
                       ? mem_format("user/%s", person.user)
                       : mem_format("subject/%s", json_get_text(believed.claims, "sub"));
    socket->token_ends_s = json_number_value(json_object_get(believed.claims, "exp"));
    declare(socket, delegation, mem_take(&believed.claims));
}

static void mint(struct socket *socket)
{
    const struct session_settings *settings = socket->sockets->conversations->settings;
    const struct exchange_request exchange = {
        .key = {(char *)settings->namespace, (char *)settings->runtime,
                .session = socket->opening.session},
        .subject_token = socket->token,
        .audience = OMNIA_SANDBOX_AUDIENCE,
    };
    const struct service_request request = {
        .path = EXCHANGE_PATH,
        .body = exchange_request_encode(&exchange),
        .timeout_ms = MINT_TIMEOUT_MS,
        .revives = true,
    };
    socket->minting = service_call(socket->sockets->service, &request, on_minted, socket);
}

static void on_open_message(struct socket *socket, const char *bytes, size_t length)
{
    AUTO(berth_error_clear) struct berth_error err = {0};
    actor_timer_stop(&socket->deadline);
    websocket_pause(socket->websocket);
    if (opening_decode(bytes, length, &socket->opening, &err) < 0)
        refuse(socket, &err);
    else if (socket->user == NULL)
        mint(socket);
    else
        declare(socket, NULL, NULL);
}

/* MCP. Nothing is read while the client lags behind the answers, and it then gets no progress. */

static void on_notify(struct mcp_sink *sink, const struct buf *text)
{
    const struct socket *socket = CONTAINER_OF(sink, struct socket, sink);
    if (!websocket_is_full(socket->websocket))
        websocket_send(socket->websocket, WEBSOCKET_TEXT, text->data, text->length);
}

static void on_answer(struct mcp_sink *sink, const struct buf *text, int refusal UNUSED)
{
    const struct socket *socket = CONTAINER_OF(sink, struct socket, sink);
    if (text != NULL)
        websocket_send(socket->websocket, WEBSOCKET_TEXT, text->data, text->length);
    if (websocket_is_full(socket->websocket))
        websocket_pause(socket->websocket);
}

static void read_on(void *user)
{
    const struct socket *socket = user;
    if (socket->session != NULL && !socket->holding && !websocket_is_full(socket->websocket))
        websocket_resume(socket->websocket);
}

static void dismiss(struct socket *socket, const char *why)
{
    websocket_finish(socket->websocket, WEBSOCKET_REFUSED, why);
    on_closing(socket);
}

static void check_token(struct actor *self, struct actor_timer *timer);

static void on_checked(void *user, const json_t *identity UNUSED, const struct berth_error *err)
{
    struct socket *socket = user;
    struct actor *self = actor_of(socket);
    socket->check = NULL;
    if (err == NULL) {
        mcp_session_receive(socket->session, buf_text(&socket->held), socket->held.length,
                            &socket->sink);
        buf_free(&socket->held);
        socket->holding = false;
        read_on(socket);
    } else if (service_refused_token(err)) {
        dismiss(socket, "the token has expired or was revoked");
    } else if (actor_now(self) < socket->held_since_ms + SILENCE_MS) {
        actor_timer_start(self, &socket->deadline, actor_now(self) + RECHECK_MS, check_token);
    } else {
        dismiss(socket, "the service did not answer, so the token cannot be checked");
    }
}

static void check_token(struct actor *self UNUSED, struct actor_timer *timer)
{
    struct socket *socket = CONTAINER_OF(timer, struct socket, deadline);
    socket->check = service_identify(socket->sockets->service, socket->token, on_checked, socket);
}

static void on_message(void *user, const char *bytes, size_t length)
{
    struct socket *socket = user;
    struct actor *self = actor_of(socket);
    if (socket->session == NULL) {
        on_open_message(socket, bytes, length);
    } else if (socket->token_ends_s == 0) {
        websocket_pause(socket->websocket);
        socket->holding = true;
        socket->held_since_ms = actor_now(self);
        buf_add(&socket->held, bytes, length);
        check_token(self, &socket->deadline);
    } else if ((double)actor_now(self) < 1000 * socket->token_ends_s) {
        mcp_session_receive(socket->session, bytes, length, &socket->sink);
    } else {
        dismiss(socket, "the token has expired; open the session again with a new one");
    }
}

bool sockets_token_is_dashboards(const char *token)
{
    AUTO(jwt_free) struct jwt jwt = {0};
    jwt_read(token, &jwt, NULL);
    return claims_are_a_dashboards(jwt.claims);
}

int sockets_accept(struct sockets *sockets, struct http_request *request, const char *user,
                   const char *token, struct berth_error *err)
{
    static const struct websocket_events events = {on_message, read_on, on_closing, socket_free};
    struct socket *socket = mem_zalloc(sizeof *socket);
    *socket = (struct socket){
        .list = &sockets->opening,
        .sockets = sockets,
        .user = mem_strdup(user),
        .token = mem_strdup(token), /* Before the request, which holds it, ends. */
        .sink = {on_notify, on_answer},
    };
    list_append(socket->list, &socket->node);
    struct stream *stream = websocket_accept(request, err);
    if (stream == NULL) {
        socket_free(socket);
        return -1;
    }
    struct actor *self = actor_of(socket);
    socket->websocket = websocket_open(stream, WEBSOCKET_SERVER, OPENING_LIMIT, &events, socket);
    actor_timer_start(self, &socket->deadline, actor_now(self) + SILENCE_MS, on_silence);
    if (sockets->opening.count > OPENING_SOCKET_LIMIT)
        socket_free(CONTAINER_OF(sockets->opening.first, struct socket, node));
    return 0;
}

void sockets_close(struct sockets *sockets)
{
    list_each(node, &sockets->opening)
        socket_free(CONTAINER_OF(node, struct socket, node));
    list_each(node, &sockets->open)
        socket_free(CONTAINER_OF(node, struct socket, node));
}
