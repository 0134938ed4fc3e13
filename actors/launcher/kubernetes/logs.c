/* A running pod's log, which Kubernetes keeps. The driver has the last words of those before it. */
#include <stdlib.h>

#include "actors/launcher/kubernetes/site.h"
#include "proto/kube/health.h"

struct log_read {
    struct list_node node;
    struct site *site;
    struct reply_to to;
    struct kube_call *call;
};

/* Fails if the sandbox has no container that is running. */
static int request_log(const struct site *site, struct kube_request *out)
{
    const json_t *pod = site_pod(site, KUBE_SANDBOX);
    AUTO(kube_health_free) struct kube_health health = kube_pod_health(pod);
    *out = (struct kube_request){
        .path = part_path(PART_POD, site->namespace, kube_meta(pod, "name")),
        .query = "container=" KUBE_SANDBOX "&tailLines=1000&limitBytes=1000000",
        .text = true,
        .timeout_ms = 5000,
    };
    out->path.part = "log";
    return health.running ? 0 : -1;
}

static void finish(struct log_read *read, const struct buf *text)
{
    struct stay *stay = &read->site->stay;
    launcher_sandbox_answer_logs(stay->sandbox, read->to, buf_text(text), text->length);
    list_remove(&stay->log_reads, &read->node);
    free(read);
}

static void on_read(void *user, struct kube_answer *answer, const struct berth_error *err)
{
    AUTO(buf_free) struct buf excuse = {0};
    if (err != NULL)
        buf_printf(&excuse, "berth: cannot read the pod's log: %s\n", err->message);
    finish(user, err != NULL ? &excuse : &answer->text);
}

void logs_read(struct site *site, struct reply_to to)
{
    struct log_read *read = mem_zalloc(sizeof *read);
    *read = (struct log_read){.site = site, .to = to};
    list_append(&site->stay.log_reads, &read->node);
    struct kube_request request;
    if (request_log(site, &request) == 0)
        read->call = kube_call_start(site->fleet->client, &request, on_read, read);
    else
        finish(read, &(struct buf){0});
}

void logs_cancel(struct site *site)
{
    list_each(node, &site->stay.log_reads) {
        struct log_read *read = CONTAINER_OF(node, struct log_read, node);
        kube_call_cancel(read->call);
        finish(read, &(struct buf){0});
    }
}

static void on_kept(void *user, struct kube_answer *answer, const struct berth_error *err)
{
    struct site *site = user;
    step_end(site);
    if (err == NULL)
        launcher_sandbox_log(site->stay.sandbox, buf_text(&answer->text), answer->text.length);
}

bool step_keep_log(struct site *site)
{
    struct stay *stay = &site->stay;
    struct kube_request request;
    if (stay->sandbox == NULL || stay->told != NULL || stay->log_is_kept ||
        request_log(site, &request) < 0)
        return false;
    stay->log_is_kept = true;
    step_call(site, &request, on_kept);
    return true;
}
