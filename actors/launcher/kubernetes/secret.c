/* The proxy's Secret. It is made once and read back by each later leader, which is how a claim
 * keeps its CA. The operator may not list Secrets, so no mirror has it. */
#include "actors/launcher/kubernetes/site.h"
#include "actors/service/pass.h"
#include "proto/kube/proxy.h"
#include "proto/reasons.h"
#include "runtime/base/text.h"
#include "runtime/base/timestamp.h"

enum {
    EXPIRY_MARGIN_MS = 3600 * 1000
};

char *site_secret_text(const struct site *site, const char *key)
{
    AUTO(buf_free) struct buf text = {0};
    return kube_secret_read(site->stay.secret, key, &text) ? buf_take(&text) : NULL;
}

static void call(struct site *site, enum kube_verb verb, const json_t *body, kube_done_fn *done)
{
    AUTO(mem_free) char *name = kube_name(&site->stay.owner, KUBE_PROXY);
    const struct kube_path path = {"v1", "secrets", site->namespace,
                                   .name = verb != KUBE_CREATE ? name : NULL};
    step_call(site, &(struct kube_request){verb, path, .body = body}, done);
}

static json_t *new_secret(const struct site *site)
{
    const struct kube_owner *owner = &site->stay.owner;
    const struct sandbox_egress *egress = site->stay.sandbox->egress;
    const struct kubernetes_proxies *link = &site->fleet->settings->proxies;
    AUTO(mem_free) char *subject = pass_claim_subject(owner->namespace, owner->name, owner->uid);
    AUTO(mem_free) char *pass = pass_make(link->secret, subject);
    return kube_proxy_secret(owner, &(struct kube_proxy_keys){
                                        .certificate = egress->identity.certificate,
                                        .key = egress->identity.key,
                                        .trusted = egress->trusted,
                                        .link_ca = link->ca,
                                        .link_certificate = link->certificate,
                                        .link_key = link->key,
                                        .pass = pass,
                                    });
}

static void on_written(void *user, struct kube_answer *answer UNUSED, const struct berth_error *err)
{
    struct site *site = user;
    step_end(site);
    if (err != NULL)
        step_failed(site, "Secret", err);
}

static int64_t expiry_of(const json_t *secret)
{
    int64_t created_ms = 0;
    timestamp_parse(kube_meta(secret, "creationTimestamp"), &created_ms);
    return created_ms + SANDBOX_CA_LIFETIME_MS - EXPIRY_MARGIN_MS;
}

/* Its claim starts it again, and brings a new CA. */
static void on_expiry(struct actor *self UNUSED, struct actor_timer *timer)
{
    struct site *site = CONTAINER_OF(timer, struct site, stay.expiry);
    site->ending = true;
    site_wake(site);
}

static bool is_usable(const struct site *site, const json_t *secret)
{
    return site_owns(site, secret) && expiry_of(secret) > actor_now(site->fleet->self) &&
           json_string_length(kube_at(secret, "data", KUBE_PROXY_CERTIFICATE)) > 0 &&
           json_string_length(kube_at(secret, "data", KUBE_PROXY_TRUSTED)) > 0;
}

static void keep(struct site *site, const json_t *secret)
{
    struct stay *stay = &site->stay;
    if (stay->secret == NULL)
        actor_timer_start(site->fleet->self, &stay->expiry, expiry_of(secret), on_expiry);
    json_drop(&stay->secret);
    stay->secret = json_pack("{s:o}", "data", json_deep_copy(json_object_get(secret, "data")));
    stay->secret_is_there = true;
    stay->files_are_there = false;
}

/* One that has been deleted is made again as it was. */
static void create(struct site *site)
{
    AUTO(json_drop) json_t *secret = new_secret(site);
    if (site->stay.secret != NULL)
        json_object_update(secret, site->stay.secret);
    call(site, KUBE_CREATE, secret, on_written);
}

static void on_found(void *user, struct kube_answer *answer, const struct berth_error *err)
{
    struct site *site = user;
    const json_t *found = answer->json;
    step_end(site);
    if (err != NULL && berth_error_is(err, BERTH_REASON_NOT_FOUND))
        create(site);
    else if (err != NULL)
        step_failed(site, "Secret", err);
    else if (is_usable(site, found))
        keep(site, found);
    else if (kube_is_ending(found))
        site_pause(site, NULL);
    else if (text_equal(kube_label(found, KUBE_LABEL_LINEAGE), site->lineage))
        call(site, KUBE_DELETE, NULL, on_written); /* Expired, or an earlier claim's. */
    else
        site_report(site,
                    &(struct berth_error){BERTH_REASON_LAUNCH_FAILED,
                                          "a Secret that is not berth's has its proxy's name"});
}

void step_secret(struct site *site)
{
    const struct kubernetes_proxies *settings = &site->fleet->settings->proxies;
    if (settings->image != NULL && settings->link != NULL)
        call(site, KUBE_GET, NULL, on_found);
    else
        site_report(site, &(struct berth_error){BERTH_REASON_CONNECTIONS_NOT_GRANTED,
                                                "Connections need a proxy pod; start the operator "
                                                "with --proxy-image and --proxy-link"});
}

static void on_removed(void *site, struct kube_answer *answer UNUSED,
                       const struct berth_error *err UNUSED)
{
    step_end(site);
}

/* Should this fail, the Secret goes with its claim. */
void step_remove_secret(struct site *site)
{
    json_drop(&site->stay.secret);
    call(site, KUBE_DELETE, NULL, on_removed);
}
