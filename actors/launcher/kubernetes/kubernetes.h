/* The launcher `kubernetes`: a Deployment, a Service and a NetworkPolicy for each claim, and as
 * much again for its proxy. It is not in launcher_registry, since it needs a cluster. */
#pragma once

#include "actors/kube/cluster.h"
#include "actors/launcher/launcher.h"

/* How proxy pods are made, and how they reach the leader. */
struct kubernetes_proxies {
    const char *image, *link; /* Without both, a claim with Connections fails. */
    const char *server_name;
    const char *ca, *certificate, *key; /* PEM, for their end of the link. */
    const char *secret;                 /* That passes are made from. */
};

/* What launcher_env.context points to. It must outlive the plane. */
struct kubernetes_settings {
    struct kube_cluster *cluster;
    const char *namespace;    /* The one that it serves; NULL for all. */
    const char *content_root; /* Absolute. */
    const char *agent_name;   /* The app.kubernetes.io/name of agents' pods; NULL for the usual. */
    struct kubernetes_proxies proxies;
};

extern const struct launcher kubernetes_launcher;
