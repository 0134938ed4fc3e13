/* berth operator: its command line. tools/service/operator.c carries it out. */
#include "tools/berth/operator.h"

#include "tools/berth/commands.h"
#include "tools/berth/egress_flags.h"
#include "tools/berth/listen.h"
#include "tools/berth/serve.h"

// clang-format off
const struct flag kubeconfig_flag = {"kubeconfig", .value = "FILE",
    .help = "The cluster (default: $KUBECONFIG, this pod's, or ~/.kube/config)"};
const struct flag context_flag = {"context", .value = "NAME",
    .help = "A context of the kubeconfig, in place of the current one"};
const struct flag own_namespace_flag = {"namespace", .value = "NAME",
    .help = "Where its Lease and Secrets are (default: the pod's or context's)"};
const struct flag watch_namespace_flag = {"watch-namespace", .value = "NAME",
    .help = "Serve only this namespace"};
const struct flag content_flag = {"content", .value = "PATH",
    .help = "Where the content volume is mounted (default in a pod: /content)"};
const struct flag advertise_flag = {"advertise", .value = "IP",
    .help = "Its own address, for other replicas (default: $POD_IP)"};
const struct flag link_port_flag = {"link-port", .value = "PORT",
    .help = "Where they reach it while it leads (default in a pod: 7443)"};
const struct flag lease_duration_flag = {"lease-duration", .value = "DURATION",
    .help = "How long others wait for a silent leader (default: 15s)"};
const struct flag watch_timeout_flag = {"watch-timeout", .value = "DURATION",
    .help = "How long a watch lasts before it is opened again (default: 20s)"};
const struct flag agent_name_flag = {"agent-name", .value = "NAME",
    .help = "The app.kubernetes.io/name of the pods that may call sandboxes"};
const struct flag proxy_image_flag = {"proxy-image", .value = "IMAGE",
    .help = "The operator's own image, for the proxy pods of Connections"};
const struct flag proxy_link_flag = {"proxy-link", .value = "HOST:PORT",
    .help = "Where those pods reach the leader (default: this replica's link)"};
// clang-format on

const struct command operator_command = {
    .name = "operator",
    .summary = "Run the service on Kubernetes",
    .description =
        "Resources are Kubernetes' own, and sandboxes are pods. The Helm chart runs this;\n"
        "it also works from outside the cluster. Any number of replicas may run: all\n"
        "serve the API, and the holder of the Lease does the rest. It ends on SIGTERM or\n"
        "SIGINT, and sandboxes run on. In a pod it listens on port 8080.\n",
    .examples = "berth operator --kubeconfig ~/.kube/config --content /mnt/content --listen 8080\n",
    .flags =
        (const struct flag *const[]){&kubeconfig_flag, &context_flag, &own_namespace_flag,
                                     &watch_namespace_flag, &content_flag, LISTEN_FLAGS,
                                     EGRESS_FLAGS, &jwks_flag, &agent_name_flag, &proxy_image_flag,
                                     &proxy_link_flag, &advertise_flag, &link_port_flag,
                                     &lease_duration_flag, &watch_timeout_flag, NULL},
};
