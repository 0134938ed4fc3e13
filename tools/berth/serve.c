/* berth serve: its command line. tools/service/serve.c carries it out. */
#include "tools/berth/serve.h"

#include "actors/service/files.h"
#include "tools/berth/commands.h"
#include "tools/berth/egress_flags.h"
#include "tools/berth/join.h"
#include "tools/berth/listen.h"
#include "tools/berth/resource_files.h"

// clang-format off
const struct flag allow_unconfined_flag = {"allow-unconfined",
    .help = "Let sandboxes use the launcher none, which isolates nothing"};
const struct flag background_flag = {"background",
    .help = "Return once it is ready, and log to " SERVICE_LOG};
const struct flag jwks_flag = {"jwks", .value = "URL|FILE",
    .help = "The keys of the dashboard that vouches for people"};
const struct flag public_url_flag = {"public-url", .value = "URL",
    .help = "Where sandboxes at remote providers reach --listen"};
const struct flag public_ca_flag = {"public-ca", .value = "FILE",
    .help = "The authority that they trust there, if not a public one"};
const struct flag roles_flag = {"roles", .value = "LIST", .repeats = true,
    .help = "Run only some of api,reconciler,reaper,proxy in this process"};
const struct flag systemd_flag = {"systemd",
    .help = "Run as a systemd unit that has Type=notify and Delegate=yes"};
// clang-format on

const struct command serve_command = {
    .name = "serve",
    .summary = "Run the service",
    .description = "Other commands start the service when they need it. Run it yourself to serve\n"
                   "other machines, or under a supervisor. It prints where it listens once it is\n"
                   "ready, and ends on SIGTERM, SIGINT or `berth stop`.\n"
                   "\n"
                   "With --roles, processes that share a state directory find each other there,\n"
                   "in any order. The reconciler has the store, and listens at --join.\n",
    .examples = "berth serve -f resources/\n"
                "berth serve --listen :8443 --tls-cert cert.pem --tls-key key.pem\n"
                "berth serve --roles reconciler,reaper,proxy & berth serve --roles api\n",
    .flags = (const struct flag *const[]){&filename_flag, LISTEN_FLAGS, EGRESS_FLAGS, &jwks_flag,
                                          &public_url_flag, &public_ca_flag, &allow_unconfined_flag,
                                          &background_flag, &systemd_flag, &roles_flag, JOIN_FLAGS,
                                          NULL},
};
