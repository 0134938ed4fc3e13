#include "actors/session/job.h"

#include <stdlib.h>

#include "actors/session/delivery.h"
#include "actors/session/permit.h"
#include "actors/session/survey.h"
#include "proto/api/refusals.h"
#include "proto/mcp/tool.h"
#include "proto/reasons.h"

enum {
    CALL_LIMIT_MS = 3600 * 1000
};

struct job;

/* A step ends, now or later, in next_step or in an answer. */
typedef void job_step(struct job *job);

struct job {
    struct list_node node;
    struct session *session;
    struct session_request *request;
    job_step *const *steps; /* Those that are still to come. */

    struct survey *survey;
    const struct toolbox *toolbox;
    const struct tool_route *route;
    struct service_call *asking; /* For the policies' decision, or the proxy's refusals. */
    json_t *headers;             /* That the policies inject. */
    struct lease *lease;         /* Once the call is on its way. */
    struct delivery *delivery;
    json_t *result; /* While it waits for the refusals to add. */
};

static void next_step(struct job *job)
{
    job_step *step = *job->steps++;
    step(job);
}

/* Answers. Each frees the job. */

static void job_free(struct job *job)
{
    list_remove(&job->session->jobs, &job->node);
    delivery_close(&job->delivery);
    service_abandon(&job->asking);
    json_decref(job->headers);
    survey_close(&job->survey);
    json_decref(job->result);
    message_free(job->request);
    free(job);
}

static void refuse(struct job *job, const char *reason, const char *text)
{
    actor_refuse(job->session->self, job->request->head.reply_to, reason, "%s", text);
    job_free(job);
}

static void answer(struct job *job, json_t *result)
{
    struct session_result *reply = message_new(&session_result_type);
    reply->result = result;
    actor_reply(job->session->self, job->request->head.reply_to, reply);
    job_free(job);
}

static void add_notice(json_t *result, const char *text)
{
    json_array_append_new(json_object_get(result, "content"),
                          json_pack("{s:s, s:o}", "type", "text", "text", json_text(text)));
}

static void on_refusals(void *user, const json_t *refusals, UNUSED const struct berth_error *err)
{
    struct job *job = user;
    AUTO(strlist_free) struct strlist lines = {0};
    job->asking = NULL;
    refusals_describe(refusals, &lines);
    if (lines.count > 0) {
        AUTO(mem_free) char *joined = strlist_join(&lines, "\nberth: ");
        AUTO(mem_free) char *text = mem_format("berth: %s", joined);
        add_notice(job->result, text);
    }
    answer(job, mem_take(&job->result));
}

static void answer_call(struct job *job, json_t *result)
{
    for (size_t i = 0; i < job->session->settings->sandboxes->count; i++) {
        AUTO(mem_free) char *notice = mem_take(&job->session->leases[i].notice);
        if (notice != NULL)
            add_notice(result, notice);
    }
    if (job->lease == NULL || !job->lease->proxied) {
        answer(job, result);
        return;
    }
    job->result = result;
    job->asking = lease_take_refusals(job->lease, on_refusals, job);
}

static void fail_call(struct job *job, const struct berth_error *err, bool may_have_run)
{
    AUTO(mem_free)
    char *place = job->route != NULL ? mem_format("sandbox %s: ", job->route->sandbox->name) : NULL;
    const char *fate = may_have_run
                           ? "The call may have run, in whole or in part, so berth did not "
                             "repeat it."
                           : "The call did not run.";
    answer_call(job, mcp_tool_error("berth: %s: %s%s\n%s", err->reason, place != NULL ? place : "",
                                    err->message, fate));
}

static void on_progress(void *user, const struct mcp_progress *progress)
{
    const struct job *job = user;
    if (!job->request->wants_progress)
        return;
    struct session_progress *report = message_new(&session_progress_type);
    report->ticket = job->request->ticket;
    report->progress = progress->progress;
    report->total = progress->total;
    report->text = mem_strdup(progress->message);
    actor_send(job->session->self, job->request->head.reply_to.actor, report);
}

/* The steps. */

static void on_surveyed(void *user, const struct toolbox *toolbox, const struct berth_error *err)
{
    struct job *job = user;
    job->toolbox = toolbox;
    if (err == NULL)
        next_step(job);
    else if (job->request->tool != NULL)
        fail_call(job, err, false);
    else
        refuse(job, err->reason, err->message);
}

static void survey_tools(struct job *job)
{
    static const struct survey_events events = {on_progress, on_surveyed};
    job->survey = survey_start(job->session, job->request->tool, &events, job);
}

static void offer_tools(struct job *job)
{
    answer(job, toolbox_to_json(job->toolbox));
}

static void check_offered(struct job *job)
{
    job->route = toolbox_find(job->toolbox, job->request->tool);
    if (job->route != NULL) {
        next_step(job);
        return;
    }
    AUTO(mem_free)
    char *text = mem_format("no tool named %s is offered; tools/list shows those that are",
                            job->request->tool);
    refuse(job, BERTH_REASON_BAD_TOOL_CALL, text);
}

static void on_decided(void *user, const json_t *answer, const struct berth_error *cause)
{
    struct job *job = user;
    AUTO(berth_error_clear) struct berth_error err = {0};
    job->asking = NULL;
    job->headers = permit_read(job->session, answer, cause, &err);
    if (job->headers != NULL)
        next_step(job);
    else
        fail_call(job, &err, false);
}

static void ask_policy(struct job *job)
{
    job->asking = permit_ask(job->session, job->request, job->route, on_decided, job);
}

static void on_delivered(void *user, const struct mcp_outcome *outcome)
{
    struct job *job = user;
    const struct jsonrpc_message *reply = outcome->answer;
    if (reply == NULL) {
        fail_call(job, outcome->err, outcome->may_have_run);
    } else if (reply->code == JSONRPC_INVALID_PARAMS) {
        refuse(job, BERTH_REASON_BAD_TOOL_CALL, reply->error_text);
    } else if (reply->kind == JSONRPC_ERROR) {
        answer_call(job, mcp_tool_error("MCP error %d: %s", reply->code, reply->error_text));
    } else {
        AUTO(berth_error_clear) struct berth_error err = {0};
        json_t *result = mcp_tool_result_adopt(reply->result, &err);
        if (result != NULL)
            answer_call(job, result);
        else
            fail_call(job, &err, true);
    }
}

static void deliver(struct job *job)
{
    static const struct mcp_request_events events = {on_progress, on_delivered};
    const struct tool_route *route = job->route;
    AUTO(json_drop)
    json_t *params = json_pack("{s:O, s:O}", "name", json_object_get(route->tool, "name"),
                               "arguments", job->request->arguments);
    job->lease = lease_find(job->session, route->sandbox->name);
    struct delivery_options options = {
        .lease = job->lease,
        .sandbox = route->sandbox,
        .handler = route->handler,
        .request = {"tools/call", params, route->tool, job->request->wants_progress, job->headers},
        .limit_ms = CALL_LIMIT_MS,
    };
    job->delivery = delivery_start(&options, &events, job);
}

static job_step *const list_steps[] = {survey_tools, offer_tools};
static job_step *const call_steps[] = {survey_tools, check_offered, ask_policy, deliver};

void job_start(struct session *session, struct session_request *request)
{
    struct job *job = mem_zalloc(sizeof *job);
    *job = (struct job){
        .session = session,
        .request = request,
        .steps = request->tool != NULL ? call_steps : list_steps,
    };
    list_append(&session->jobs, &job->node);
    next_step(job);
}

void jobs_cancel(struct session *session, const void *ticket)
{
    list_each(node, &session->jobs) {
        struct job *job = CONTAINER_OF(node, struct job, node);
        if (ticket == NULL || job->request->ticket == ticket)
            refuse(job, BERTH_REASON_GONE, "the request was cancelled");
    }
}
