#include "proto/kube/health.h"

#include <inttypes.h>
#include <string.h>

#include "proto/kube/sandbox.h"
#include "proto/reasons.h"
#include "runtime/base/text.h"

/* How the first process begins the report of a failure that another start will not mend. */
#define FINAL_REPORT "error "

static const char *text_of(const json_t *object, const char *key)
{
    const char *text = json_get_text(object, key);
    return text != NULL ? text : "";
}

/* Sets "WHAT: REASON: MESSAGE" from anything that has those two members. */
static void quote(struct berth_error *out, const char *reason, const char *what,
                  const json_t *source)
{
    AUTO(mem_free) char *message = text_printable(text_of(source, "message"), TEXT_ONE_LINE);
    berth_fail(out, reason, "%s: %s%s%s", what, text_of(source, "reason"),
               *message != '\0' ? ": " : "", message);
}

static bool says(const json_t *source, const char *words)
{
    return strstr(text_of(source, "message"), words) != NULL;
}

static char *last_line(const char *text)
{
    size_t end = strlen(text);
    while (end > 0 && text[end - 1] == '\n')
        end--;
    size_t start = end;
    while (start > 0 && text[start - 1] != '\n')
        start--;
    AUTO(mem_free) char *line = mem_strndup(text + start, end - start);
    return text_printable(line, TEXT_ONE_LINE);
}

static void wrong_volume(struct kube_health *health, const json_t *ended)
{
    quote(&health->trouble, BERTH_REASON_WORKSPACE,
          "the Workspace's contentClaimName must name the same storage as the operator's content "
          "volume, mounted without noexec, and the pod cannot use the operator's files there",
          ended);
}

static void read_end(const json_t *ended, struct kube_health *health)
{
    const char *reason = text_of(ended, "reason"), *message = text_of(ended, "message");
    AUTO(mem_free) char *line = last_line(message);
    bool unstarted = text_equal(reason, "StartError") || text_equal(reason, "ContainerCannotRun");
    bool reported = text_starts_with(message, FINAL_REPORT);
    health->last_words = unstarted || *message == '\0' ? NULL : message;

    if (text_equal(reason, "OOMKilled"))
        berth_fail(&health->death, BERTH_REASON_SANDBOX_EXITED,
                   "its container was killed at its memory limit");
    else
        berth_fail(&health->death, BERTH_REASON_SANDBOX_EXITED,
                   "its container exited with status %" PRId64 "%s%s",
                   json_get_int(ended, "exitCode", 0), *line != '\0' ? ", after printing: " : "",
                   line);
    if (!health->down)
        return;
    if ((unstarted && says(ended, KUBE_FIRST_PROCESS)) || (reported && says(ended, KUBE_LOCK)))
        wrong_volume(health, ended);
    else if (unstarted)
        quote(&health->trouble, BERTH_REASON_LAUNCH_FAILED, "its container cannot start", ended);
    else if (reported && text_starts_with(line, FINAL_REPORT))
        berth_fail(&health->trouble, BERTH_REASON_LAUNCH_FAILED, "%s", line + strlen(FINAL_REPORT));
}

static void read_wait(const json_t *waiting, struct kube_health *health)
{
    static const char *const hopeless[] = {
        "ErrImagePull",     "ImagePullBackOff",           "ErrImageNeverPull",
        "InvalidImageName", "CreateContainerConfigError", "CreateContainerError",
    };
    bool passing = says(waiting, "pull QPS exceeded") || says(waiting, "context deadline exceeded");
    for (size_t i = 0; i < COUNT(hopeless); i++)
        if (text_equal(text_of(waiting, "reason"), hopeless[i]))
            quote(&health->trouble, passing ? BERTH_REASON_NOT_READY : BERTH_REASON_LAUNCH_FAILED,
                  "its container cannot start", waiting);
}

static bool holds(const json_t *condition)
{
    return text_equal(json_get_text(condition, "status"), "True");
}

/* A node may yet be added for it; a volume that nobody has made will not be. */
static void read_scheduling(const json_t *scheduled, struct kube_health *health)
{
    if (scheduled == NULL || holds(scheduled))
        return;
    if (says(scheduled, "persistentvolumeclaim") && says(scheduled, "not found"))
        quote(&health->trouble, BERTH_REASON_WORKSPACE,
              "the Workspace's contentClaimName must exist in the claim's namespace", scheduled);
    else
        quote(&health->trouble, BERTH_REASON_NOT_READY, "its pod has no node", scheduled);
}

/* An admission webhook may have added others. */
static const json_t *own_container(const json_t *pod)
{
    const json_t *all = kube_at(pod, "status", "containerStatuses");
    for (size_t i = 0; i < json_array_size(all); i++)
        if (text_equal(text_of(json_array_get(all, i), "name"),
                       kube_label(pod, KUBE_LABEL_COMPONENT)))
            return json_array_get(all, i);
    return NULL;
}

struct kube_health kube_pod_health(const json_t *pod)
{
    const json_t *status = json_object_get(pod, "status");
    const json_t *container = own_container(pod);
    const json_t *waiting = kube_at(container, "state", "waiting");
    const json_t *ended = kube_at(container, "state", "terminated");
    const json_t *earlier = kube_at(container, "lastState", "terminated");

    struct kube_health health = {
        .running = kube_at(container, "state", "running") != NULL,
        .down = ended != NULL || (waiting != NULL && earlier != NULL),
        .evicted = text_equal(text_of(status, "phase"), "Failed") ||
                   text_equal(text_of(status, "phase"), "Succeeded"),
    };
    health.ready = holds(kube_condition(pod, "Ready")) && !health.down && !health.evicted;
    health.placed = kube_at(pod, "spec", "nodeName") != NULL && !health.down && !health.ready &&
                    !health.running;
    health.deaths = json_get_int(container, "restartCount", 0) + (health.down || health.evicted);

    read_scheduling(kube_condition(pod, "PodScheduled"), &health);
    read_wait(waiting, &health);
    if (health.evicted)
        quote(&health.death, BERTH_REASON_SANDBOX_EXITED, "its pod was ended", status);
    else if (health.deaths > 0)
        read_end(ended != NULL ? ended : earlier, &health);
    return health;
}

void kube_health_free(struct kube_health *health)
{
    berth_error_clear(&health->death);
    berth_error_clear(&health->trouble);
}

void kube_deployment_trouble(const json_t *deployment, struct berth_error *trouble)
{
    const json_t *failure = kube_condition(deployment, "ReplicaFailure");
    if (!holds(failure))
        return;
    /* A new namespace lacks its ServiceAccount, and a new quota its status, for a moment. */
    bool passing = !says(failure, "is forbidden") && !says(failure, "is invalid") &&
                   !says(failure, "denied the request");
    passing |= says(failure, "service account") || says(failure, "status unknown for quota");
    quote(trouble, passing ? BERTH_REASON_NOT_READY : BERTH_REASON_LAUNCH_FAILED,
          "its pod cannot be made", failure);
}

bool kube_deployment_is_ready(const json_t *deployment)
{
    return json_integer_value(kube_at(deployment, "status", "readyReplicas")) > 0;
}

void kube_events_trouble(const json_t *events, struct berth_error *trouble)
{
    for (size_t i = 0; i < json_array_size(events); i++) {
        const json_t *event = json_array_get(events, i);
        bool lacks_runtime = says(event, "no runtime for") || says(event, "runtime handler");
        quote(trouble, lacks_runtime ? BERTH_REASON_LAUNCH_FAILED : BERTH_REASON_NOT_READY,
              "its node does not start its pod", event);
        if (lacks_runtime)
            return;
    }
}
