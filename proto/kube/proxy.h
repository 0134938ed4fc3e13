/* A claim's proxy pod, and the Secret that it starts from. That holds no Connection's credential:
 * those reach the pod over its link, and stay in its memory. */
#pragma once

#include "proto/kube/workload.h"

/* Where the pod sees the Secret, and its keys. */
#define KUBE_PROXY_KEYS "/keys"
#define KUBE_PROXY_CERTIFICATE "claim.crt"
#define KUBE_PROXY_KEY "claim.key"
#define KUBE_PROXY_TRUSTED "trusted.pem"
#define KUBE_PROXY_LINK_CA "link-ca.crt"
#define KUBE_PROXY_LINK_CERTIFICATE "link.crt"
#define KUBE_PROXY_LINK_KEY "link.key"
#define KUBE_PROXY_PASS "pass"

/* Each but `pass` is PEM. */
struct kube_proxy_keys {
    const char *certificate, *key; /* The claim's CA. */
    const char *trusted;           /* What its sandbox trusts, besides the public CAs. */
    const char *link_ca, *link_certificate, *link_key;
    const char *pass;
};

json_t *kube_proxy_secret(const struct kube_owner *owner, const struct kube_proxy_keys *keys);
/* Appends the value of any Secret's key. False if it has none. */
bool kube_secret_read(const json_t *secret, const char *key, struct buf *out);

struct kube_proxy {
    struct kube_owner owner;
    struct kube_user user;
    const char *image;
    const char *link;        /* HOST:PORT, where the leader listens. */
    const char *server_name; /* In the leader's certificate. */
    const char *authority;   /* The certificate in its Secret. */
};

json_t *kube_proxy_deployment(const struct kube_proxy *proxy);
