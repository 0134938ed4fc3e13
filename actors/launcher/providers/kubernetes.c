/* Kubernetes as a remote provider, for a service outside the cluster. berth-host is the pod's
 * entrypoint, so provisioning only reserves the name, and starting makes the objects. */
#include <sys/socket.h>

#include "actors/kube/internal.h"
#include "actors/launcher/providers/rest.h"
#include "proto/kube/host.h"
#include "runtime/base/text.h"

#define CONFIG "KUBECONFIG"

enum {
    KEEP_ALIVE_S = 600
};

struct collection {
    const char *api_version, *plural;
};

static const struct collection policies = {"networking.k8s.io/v1", "networkpolicies"};
static const struct collection secrets = {"v1", "secrets"};
static const struct collection pods = {"v1", "pods"};

/* The kubeconfig is read for each operation, so credentials may rotate. */
struct api {
    struct provider_call *call;
    struct kube_cluster *cluster;
    const struct kube_credential *credential;
};

static int api_open(struct api *api, struct berth_error *err)
{
    if (provider_credential(CONFIG, err) == NULL ||
        (api->cluster = kube_cluster_open(&(struct kube_cluster_options){0}, err)) == NULL)
        return -1;
    if (api->cluster->config.as_user != NULL)
        berth_fail(err, BERTH_REASON_UNSUPPORTED, "the kubeconfig must not impersonate");
    else
        api->credential = kube_credential_make(&api->cluster->config, err);
    return api->credential != NULL ? 0 : -1;
}

static void api_close(struct api *api)
{
    kube_credential_drop(&api->credential);
    kube_cluster_close(api->cluster);
}

/* Names are ours alone, so a second creation finds the first, and a second deletion nothing. */
static json_t *api_ask(const struct api *api, const char *method, const struct collection *in,
                       const char *name, const json_t *body, struct berth_error *err)
{
    const struct kubeconfig *config = &api->cluster->config;
    const struct kube_credential *credential = api->credential;
    const struct kube_request where = {.path = {.api_version = in->api_version,
                                                .namespace = kube_cluster_namespace(api->cluster),
                                                .plural = in->plural,
                                                .name = name}};
    AUTO(kube_message_free) struct kube_message message = kube_message_new(api->cluster, &where);
    AUTO(mem_free)
    char *bearer = mem_format("Bearer %s", credential->token ? credential->token : "");
    const struct http_header headers[] = {{"Authorization", bearer}, {0}};
    const struct provider_request request = {
        .web = {method, message.url, .headers = credential->token != NULL ? headers : NULL,
                .tls = {credential->ca, credential->cert, credential->key, config->server_name,
                        config->insecure},
                .proxy = config->proxy},
        .json = body,
        .repeatable = true,
        .tolerated = {body != NULL ? 409 : 0, text_equal(method, "DELETE") ? 404 : 0},
    };
    return provider_fetch(api->call, &request, err);
}

static int api_tell(const struct api *api, const char *method, const struct collection *in,
                    const char *name, const json_t *body, struct berth_error *err)
{
    AUTO(json_drop) json_t *answer = api_ask(api, method, in, name, body, err);
    return answer != NULL ? 0 : -1;
}

static int kubernetes_check(const struct sandbox_class *class, const json_t *options UNUSED,
                            struct berth_error *err)
{
    if (class->image != NULL)
        return 0;
    return berth_fail(err, BERTH_REASON_CLASS_REFUSED,
                      "the launcher kubernetes needs an image with berth-host on its PATH; "
                      "`tools/images host` builds one");
}

static int kubernetes_prepare(struct provider_call *call UNUSED, const struct provider_plan *plan,
                              struct provider_sandbox *sandbox UNUSED, struct berth_error *err)
{
    for (size_t i = 0; i < plan->allowed_count; i++)
        if (rest_host_family(plan->allowed[i].host) == AF_UNSPEC)
            return rest_refuse_host(&plan->allowed[i], "a NetworkPolicy takes only addresses", err);
    AUTO(api_close) struct api api = {0};
    return api_open(&api, err);
}

static int kubernetes_provision(struct provider_call *call UNUSED, const struct provider_plan *plan,
                                struct provider_sandbox *sandbox, struct berth_error *err UNUSED)
{
    json_object_set_new(sandbox->memo, pods.plural, kube_host_pod(sandbox->name, plan->class));
    json_object_set_new(sandbox->memo, policies.plural,
                        kube_host_policy(sandbox->name, plan->allowed, plan->allowed_count));
    return 0;
}

/* Sets *runs. Fails as NotFound for a pod that has ended, or will not begin. */
static int look(const struct api *api, const char *name, bool *runs, struct berth_error *err)
{
    AUTO(json_drop) json_t *pod = api_ask(api, "GET", &pods, name, NULL, err);
    if (pod == NULL)
        return -1;
    const json_t *status = json_object_get(pod, "status");
    const json_t *container = json_array_get(json_object_get(status, "containerStatuses"), 0);
    const json_t *state = json_object_get(container, "state");
    const json_t *waiting = json_object_get(state, "waiting");
    const json_t *ended = json_object_get(state, "terminated");
    const char *phase = json_get_text(status, "phase");
    *runs = text_equal(phase, "Running");
    if (ended == NULL && !text_equal(phase, "Failed") &&
        !text_equal(json_get_text(waiting, "reason"), "ImagePullBackOff") &&
        !text_equal(json_get_text(waiting, "reason"), "InvalidImageName"))
        return 0;
    const char *why = json_get_text(ended ? ended : waiting ? waiting : status, "message");
    AUTO(mem_free) char *shown = provider_quote_text(why != NULL ? why : "it has ended");
    return berth_fail(err, BERTH_REASON_NOT_FOUND, "the pod %s does not run: %s", name, shown);
}

static int kubernetes_start(struct provider_call *call, struct provider_sandbox *sandbox,
                            const struct provider_command *command,
                            struct provider_result *result UNUSED, struct berth_error *err)
{
    AUTO(api_close) struct api api = {.call = call};
    AUTO(json_drop) json_t *secret = kube_host_secret(sandbox->name, rest_env(command->env));
    const json_t *policy = json_object_get(sandbox->memo, policies.plural);
    const json_t *pod = json_object_get(sandbox->memo, pods.plural);
    if (api_open(&api, err) < 0 || api_tell(&api, "POST", &policies, NULL, policy, err) < 0 ||
        api_tell(&api, "POST", &secrets, NULL, secret, err) < 0 ||
        api_tell(&api, "POST", &pods, NULL, pod, err) < 0)
        return -1;
    sandbox->id = mem_strdup(sandbox->name);
    bool runs = false;
    for (unsigned round = 0; !runs; round++)
        if (provider_pause(call, round, err) < 0 || look(&api, sandbox->name, &runs, err) < 0)
            return -1;
    return 0;
}

static int kubernetes_keep_alive(struct provider_call *call, struct provider_sandbox *sandbox,
                                 struct berth_error *err)
{
    AUTO(api_close) struct api api = {.call = call};
    bool runs;
    return api_open(&api, err) < 0 ? -1 : look(&api, sandbox->name, &runs, err);
}

/* The policy stays until the pod has gone. */
static int kubernetes_terminate(struct provider_call *call, struct provider_sandbox *sandbox,
                                struct berth_error *err)
{
    AUTO(api_close) struct api api = {.call = call};
    if (api_open(&api, err) < 0 || api_tell(&api, "DELETE", &secrets, sandbox->name, NULL, err) < 0)
        return -1;
    for (unsigned round = 0;; round++) {
        AUTO(json_drop) json_t *answer = api_ask(&api, "DELETE", &pods, sandbox->name, NULL, err);
        if (json_get_int(answer, "code", 0) == 404)
            return api_tell(&api, "DELETE", &policies, sandbox->name, NULL, err);
        if (answer == NULL || provider_pause(call, round, err) < 0)
            return -1;
    }
}

const struct provider kubernetes_provider = {
    .name = "kubernetes",
    .title = "Kubernetes",
    .summary = "a pod in another cluster, whose entrypoint dials back",
    .credentials = (const char *const[]){CONFIG, NULL},
    .takes_image = true,
    .narrows_network = true,
    .token_lifetime_s = REST_WEEK_S,
    .keep_alive_s = KEEP_ALIVE_S,
    .check = kubernetes_check,
    .prepare = kubernetes_prepare,
    .provision = kubernetes_provision,
    .start = kubernetes_start,
    .keep_alive = kubernetes_keep_alive,
    .terminate = kubernetes_terminate,
};
