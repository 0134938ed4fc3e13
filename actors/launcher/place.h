/* What the driver keeps for one lineage. Only its own files share this. */
#pragma once

#include "actors/launcher/driver.h"
#include "runtime/base/list.h"

enum run_phase {
    RUN_NONE,
    RUN_LIVE,
    RUN_DESTROYED,
    RUN_ENDED
};

struct place {
    struct launcher_sandbox sandbox;
    struct actor *driver;
    const char *lineage;
    char *namespace;        /* Of the latest start or stop. */
    struct actor_ref owner; /* The latest; nobody once it has left. */
    enum run_phase phase;
    struct driver_start *run;  /* What `sandbox` was started from. */
    struct driver_start *next; /* Waits for that to end. */
    struct launch_id stopper;  /* The same, to hear of it. */
    struct berth_error loss;
    struct driver_report *readiness; /* Of a warm sandbox, while it is ready: for its claim. */
    struct list_node in_abandoned;
    bool keeps_log;
    struct buf log;
    uint64_t log_omitted;
};

/* Lets a launcher report an end from inside any call. */
struct vacancy {
    struct message head;
    struct place *place;
};
extern const struct message_type driver_vacancy_type;

void driver_report_end(struct actor *self, struct launch_id id, const struct berth_error *cause);
void driver_report_unready(struct actor *self, struct launch_id id,
                           const struct berth_error *cause);
