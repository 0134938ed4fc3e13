#include "actors/session/gate.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "actors/session/mcp/http.h"
#include "actors/session/sockets.h"
#include "proto/api/error.h"
#include "proto/limits.h"
#include "proto/mcp/headers.h"
#include "proto/omnia.h"
#include "runtime/base/text.h"
#include "runtime/http/server.h"
#include "runtime/http/url.h"

struct gate {
    const struct executor_http *options;
    struct service *service;
    struct conversations *conversations;
    struct http_server *server;
    struct mcp_http *transport;
    struct sockets sockets;
    struct list callers;
};

/* A request, from its head until it is refused or let in. */
struct caller {
    struct list_node node;
    struct gate *gate;
    struct http_request *request;
    struct service_call *check;
    char *user;
    char *conversation; /* Its name, or NULL if the request gives none. */
    struct mcp_caller admitted;
};

static void caller_free(void *user)
{
    struct caller *caller = user;
    list_remove(&caller->gate->callers, &caller->node);
    service_abandon(&caller->check);
    free(caller->user);
    free(caller->conversation);
    free(caller);
}

static void refuse(struct http_request *request, const struct berth_error *err)
{
    int status = api_error_status(err->reason);
    if (status == 401)
        http_add_header(request, "WWW-Authenticate", "Bearer");
    http_respond_error(request, status, err->reason, "%s", err->message);
}

static const char *bearer_of(const struct http_request *request)
{
    static const char scheme[] = "Bearer ";
    const char *given = http_header_get(request->headers, "Authorization");
    return given != NULL && strncasecmp(given, scheme, strlen(scheme)) == 0 ? given + strlen(scheme)
                                                                            : NULL;
}

/* Which conversation. */

static char *token_conversation(const struct caller *caller)
{
    return mem_format("token/%s", caller->user);
}

static int name_conversation(struct caller *caller, struct berth_error *err)
{
    const struct conversations *all = caller->gate->conversations;
    const char *in_header = http_header_get(caller->request->headers, OMNIA_HEADER_SESSION);
    AUTO(mem_free) char *in_query = NULL;
    if (url_query_get(caller->request->query, "session", &in_query, err) < 0)
        return -1;
    if (in_query != NULL && in_header != NULL && !text_equal(in_query, in_header))
        return berth_fail(err, BERTH_REASON_BAD_REQUEST,
                          "?session= and " OMNIA_HEADER_SESSION " name different conversations");

    const char *name = in_query != NULL ? in_query : in_header;
    if (name != NULL && (name[0] == '\0' || strlen(name) > LIMIT_SESSION_ID))
        return berth_fail(err, BERTH_REASON_BAD_REQUEST, "a conversation's name has 1 to %d bytes",
                          LIMIT_SESSION_ID);
    if (name != NULL && conversations_check_session(all, name, err) < 0)
        return -1;
    name = all->session != NULL ? all->session : name;
    if (name == NULL)
        return 0;

    caller->conversation = mem_format("name/%s", name);
    return conversations_check_user(all, caller->conversation, caller->user, err);
}

static void *open_conversation(struct mcp_caller *admitted, const char *session_id,
                               struct berth_error *err)
{
    struct caller *caller = CONTAINER_OF(admitted, struct caller, admitted);
    const struct gate *gate = caller->gate;
    if (caller->conversation == NULL && session_id == NULL)
        caller->conversation = token_conversation(caller);

    if (caller->conversation != NULL &&
        conversations_check_room(gate->conversations, caller->conversation,
                                 gate->options->conversation_limit, err) < 0)
        return NULL;
    return conversation_hold(gate->conversations, caller->conversation, caller->user);
}

static int dismiss_conversation(struct caller *caller, struct berth_error *err)
{
    const struct conversations *all = caller->gate->conversations;
    if (all->session != NULL)
        return berth_fail(err, BERTH_REASON_FORBIDDEN,
                          "a session that --session names is ended by `berth release`");
    if (caller->conversation == NULL)
        caller->conversation = token_conversation(caller);
    struct conversation *conversation = map_get(&all->named, caller->conversation);
    if (conversation == NULL)
        return berth_fail(err, BERTH_REASON_NOT_FOUND, "the conversation is unknown or has ended");

    conversation_dismiss(conversation);
    http_respond(caller->request, 200, NULL, "", 0);
    return 0;
}

/* On success the request is answered, or is the transport's. */
static int enter(struct caller *caller, struct berth_error *err)
{
    struct http_request *request = caller->request;
    if (text_equal(request->method, "DELETE") && text_equal(request->path, "/mcp") &&
        http_header_get(request->headers, MCP_HEADER_SESSION) == NULL)
        return dismiss_conversation(caller, err);

    if (text_equal(request->path, SOCKETS_PATH))
        return sockets_accept(&caller->gate->sockets, request, caller->user, bearer_of(request),
                              err);

    caller->admitted = (struct mcp_caller){caller->user, open_conversation};
    if (!mcp_http_serve(caller->gate->transport, request, &caller->admitted))
        return berth_fail(err, BERTH_REASON_NOT_FOUND, "MCP is served on /mcp, /sse and /ws");
    return 0;
}

/* Who. */

static int identify(struct caller *caller, const json_t *identity, const struct berth_error *cause,
                    struct berth_error *err)
{
    if (service_refused_token(cause))
        return berth_fail_copy(err, cause);
    if (cause != NULL)
        return berth_fail(err, BERTH_REASON_OVERLOADED, "cannot check the token: %s",
                          cause->message);

    const struct gate *gate = caller->gate;
    const char *runtime = gate->conversations->settings->runtime;
    AUTO(strlist_free) struct strlist shared = {0};
    json_get_strlist(identity, "runtimes", &shared);
    bool for_runtime =
        text_equal(json_get_text(identity, "runtime"), runtime) || strlist_has(&shared, runtime);
    bool for_namespace = text_equal(json_get_text(identity, "namespace"), gate->options->namespace);
    caller->user = mem_strdup(json_get_text(identity, "subject"));
    if (caller->user == NULL || !for_runtime || !for_namespace)
        return berth_fail(err, BERTH_REASON_FORBIDDEN,
                          "the token is not for this executor's runtime");
    return 0;
}

static void on_checked(void *user, const json_t *identity, const struct berth_error *cause)
{
    struct caller *caller = user;
    AUTO(berth_error_clear) struct berth_error err = {0};
    caller->check = NULL;
    if (identify(caller, identity, cause, &err) < 0 || name_conversation(caller, &err) < 0 ||
        enter(caller, &err) < 0)
        refuse(caller->request, &err);
    caller_free(caller);
}

static int check_token(struct gate *gate, struct http_request *request, struct berth_error *err)
{
    static const struct http_request_events events = {.gone = caller_free};
    const char *token = bearer_of(request);
    if (token == NULL)
        return berth_fail(err, BERTH_REASON_UNAUTHENTICATED,
                          "send `Authorization: Bearer TOKEN`, with a token from `berth token`");

    if (text_equal(request->path, SOCKETS_PATH) && sockets_token_is_dashboards(token))
        return sockets_accept(&gate->sockets, request, NULL, token, err);

    struct caller *caller = mem_zalloc(sizeof *caller);
    *caller = (struct caller){.gate = gate, .request = request};
    list_append(&gate->callers, &caller->node);
    http_watch(request, &events, caller);
    caller->check = service_identify(gate->service, token, on_checked, caller);
    return 0;
}

/* From where. */

static int check_origin(const struct gate *gate, struct http_request *request,
                        struct berth_error *err)
{
    const char *origin = http_header_get(request->headers, "Origin");
    if (origin == NULL)
        return 0;
    if (!mcp_origin_is_local(origin) && !strlist_has(gate->options->origins, origin))
        return berth_fail(err, BERTH_REASON_FORBIDDEN,
                          "requests from this Origin are not allowed; see --allow-origin");
    http_add_header(request, "Access-Control-Allow-Origin", origin);
    http_add_header(request, "Access-Control-Expose-Headers", MCP_HEADER_SESSION);
    return 0;
}

/* A browser sends no token with this question, and learns nothing from the answer. */
static bool answer_preflight(struct http_request *request)
{
    if (!text_equal(request->method, "OPTIONS") ||
        http_header_get(request->headers, "Origin") == NULL)
        return false;
    http_add_header(request, "Access-Control-Allow-Methods", "GET, POST, DELETE");
    http_add_header(request, "Access-Control-Allow-Headers", "Authorization, *");
    http_respond(request, 204, NULL, "", 0);
    return true;
}

static void on_request(void *user, struct http_request *request)
{
    AUTO(berth_error_clear) struct berth_error err = {0};
    if (check_origin(user, request, &err) < 0 ||
        (!answer_preflight(request) && check_token(user, request, &err) < 0))
        refuse(request, &err);
}

struct gate *gate_open(const struct executor_http *options, struct service *service,
                       struct mcp_server *server, struct conversations *conversations)
{
    uv_loop_t *loop = actor_loop(service->self);
    AUTO(mem_free) struct gate *gate = mem_zalloc(sizeof *gate);
    *gate = (struct gate){.options = options, .service = service, .conversations = conversations};

    gate->sockets =
        (struct sockets){service, server, conversations, .limit = options->conversation_limit};

    struct http_server_options http = {.request = on_request, .user = gate, .tls = options->tls};
    gate->server = http_server_start(loop, options->fd, &http);
    if (gate->server == NULL)
        return NULL;

    struct mcp_http_config transport = {
        .server = server,
        .session_limit = options->conversation_limit,
        .session_idle_ms = options->conversation_idle_ms,
    };
    gate->transport = mcp_http_create(loop, &transport);
    return mem_take(&gate);
}

void gate_close(struct gate *gate)
{
    if (gate == NULL)
        return;
    http_server_close(gate->server);
    list_each(node, &gate->callers)
        caller_free(CONTAINER_OF(node, struct caller, node));
    sockets_close(&gate->sockets);
    mcp_http_destroy(gate->transport);
    free(gate);
}
