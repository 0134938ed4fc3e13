/* A blocking call is an ordinary one, on a loop of its own. */
#include "actors/kube/client.h"

struct fetch {
    struct kube_client *client;
    json_t **out;
    struct berth_error *err;
    int result;
};

static void on_done(void *user, struct kube_answer *answer, const struct berth_error *err)
{
    struct fetch *fetch = user;
    if (err != NULL)
        fetch->result = berth_fail_copy(fetch->err, err);
    else if (fetch->out != NULL)
        *fetch->out = mem_take(&answer->json);
    kube_client_close(fetch->client);
}

int kube_fetch(struct kube_cluster *cluster, const struct kube_request *request, json_t **out,
               struct berth_error *err)
{
    uv_loop_t loop;
    int status = uv_loop_init(&loop);
    if (status < 0)
        return berth_fail(err, BERTH_REASON_INTERNAL, "start an event loop: %s",
                          uv_strerror(status));
    struct fetch fetch = {kube_client_new(&loop, cluster), out, .err = err};
    kube_call_start(fetch.client, request, on_done, &fetch);
    uv_run(&loop, UV_RUN_DEFAULT);
    uv_loop_close(&loop);
    return fetch.result;
}
