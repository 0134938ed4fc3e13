/* A scheduler that hosts berth's service: one slot, urgent jobs first, and a launcher of its own.
 *
 *     scheduler STATE_DIR */
#include <berth/berth.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

extern const struct berth_launcher inetd_launcher;

/* `sleep` stands in for a server. */
static const char resources[] = "apiVersion: berth.dev/v1alpha1\n"
                                "kind: SandboxClass\n"
                                "metadata: {name: worker}\n"
                                "spec:\n"
                                "  launcher: inetd\n"
                                "  command: [sleep, infinity]\n"
                                "  resources: {limits: {cpu: 1, memory: 64Mi}}\n"
                                "---\n"
                                "apiVersion: berth.dev/v1alpha1\n"
                                "kind: ToolRegistry\n"
                                "metadata: {name: jobs}\n"
                                "spec: {sandboxes: [{name: worker, class: {name: worker}}]}\n"
                                "---\n"
                                "apiVersion: berth.dev/v1alpha1\n"
                                "kind: AgentRuntime\n"
                                "metadata: {name: jobs}\n"
                                "spec:\n"
                                "  toolRegistryRef: {name: jobs}\n"
                                "  sandbox: {maxConcurrent: 1}\n";

static const char *const jobs[] = {"nightly-1", "nightly-2", "nightly-3", "urgent-fix"};
enum {
    JOB_COUNT = sizeof jobs / sizeof *jobs
};

struct scheduler {
    struct berth_service *service;
    sem_t finished;
};

static int32_t priority_of(void *context, const struct berth_claim *claim)
{
    (void)context;
    return strncmp(berth_claim_session(claim), "urgent-", strlen("urgent-")) == 0 ? 10 : 0;
}

static struct berth_request request_for(const char *job)
{
    return (struct berth_request){.struct_size = sizeof(struct berth_request),
                                  .runtime = "jobs",
                                  .session = job,
                                  .handle = "worker/default"};
}

static void die_on(const struct berth_error *err)
{
    if (err == NULL)
        return;
    fprintf(stderr, "scheduler: %s: %s\n", berth_error_reason(err), berth_error_message(err));
    _Exit(1); /* The claims are stored, and carry on in the next run. */
}

static void on_released(void *context, const struct berth_claim *claim,
                        const struct berth_error *err)
{
    (void)claim;
    die_on(err);
    sem_post(&((struct scheduler *)context)->finished);
}

static void on_acquired(void *context, const struct berth_claim *claim,
                        const struct berth_error *err)
{
    struct scheduler *scheduler = context;
    die_on(err);
    printf("%s is %s\n", berth_claim_session(claim), berth_claim_phase(claim));

    /* A real job would now talk to berth_claim_address(claim, "mcp"). */
    struct berth_request request = request_for(berth_claim_session(claim));
    struct berth_error *refusal = NULL;
    berth_service_release(scheduler->service, &request, on_released, scheduler, &refusal);
    die_on(refusal);
}

static void acquire_all(struct scheduler *scheduler, uint32_t wait_ms, berth_done_fn *done)
{
    for (size_t i = 0; i < JOB_COUNT; i++) {
        struct berth_request request = request_for(jobs[i]);
        struct berth_error *err = NULL;
        berth_service_acquire(scheduler->service, &request, wait_ms, done, scheduler, &err);
        die_on(err);
    }
}

int main(int argc, char **argv)
{
    const struct berth_service_options options = {
        .struct_size = sizeof options,
        .state_dir = argc > 1 ? argv[1] : NULL,
        .launchers = (const struct berth_launcher *const[]){&inetd_launcher, NULL},
        .priority = priority_of,
    };
    struct berth_error *err = NULL;
    struct scheduler scheduler = {.service = berth_service_open(&options, &err)};
    die_on(err);
    sem_init(&scheduler.finished, 0, 0);
    berth_service_apply(scheduler.service, resources, NULL, NULL, &err);
    die_on(err);

    acquire_all(&scheduler, 0, NULL); /* Each joins the line, the urgent one last. */
    puts("the jobs are in line; press Enter to run them");
    fflush(stdout);
    getchar();

    acquire_all(&scheduler, 60 * 1000, on_acquired);
    for (size_t i = 0; i < JOB_COUNT; i++)
        sem_wait(&scheduler.finished);
    return berth_service_close(scheduler.service, NULL);
}
