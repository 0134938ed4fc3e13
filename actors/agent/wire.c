/* How a sandbox_request and its answers cross a link. */
#include "actors/agent/request.h"
#include "actors/station/protocol.h"

static const struct wire_field address_fields[] = {
    {"name", WIRE(struct address, name)},
    {"address", WIRE(struct address, address)},
    {0},
};
static const struct wire_field an_address = {.kind = WIRE_KIND_STRUCT, .inner = address_fields};
static const struct wire_field granted_fields[] = {
    {"claim", WIRE(struct sandbox_granted, grant.claim)},
    {"uid", WIRE(struct sandbox_granted, grant.uid), .optional = true},
    {"phase", WIRE_ENUM(struct sandbox_granted, grant.phase, CLAIM_PHASE_COUNT)},
    {"position", WIRE(struct sandbox_granted, grant.position)},
    {"addresses",
     WIRE_ARRAY(struct sandbox_granted, grant.addresses.items, grant.addresses.count, &an_address)},
    {"channel", WIRE(struct sandbox_granted, grant.channel), .optional = true},
    {"idleTimeout", WIRE(struct sandbox_granted, grant.idle_timeout_ms)},
    {"revision", WIRE(struct sandbox_granted, grant.revision), .optional = true},
    {"previousWork", WIRE(struct sandbox_granted, grant.previous_work), .optional = true},
    {"proxied", WIRE(struct sandbox_granted, grant.proxied)},
    {0},
};
static const struct wire_field synced_fields[] = {
    {"claim", WIRE(struct sandbox_synced, claim)},
    {"syncedTo", WIRE(struct sandbox_synced, synced_to), .optional = true},
    {"skipped", WIRE(struct sandbox_synced, skipped)},
    {"skippedCount", WIRE(struct sandbox_synced, skipped_count)},
    {0},
};
static const struct wire_field logs_fields[] = {
    {"text", WIRE(struct sandbox_logs, text)},
    {"omitted", WIRE(struct sandbox_logs, omitted)},
    {0},
};
static const struct wire_field refusals_fields[] = {
    {"lines", WIRE(struct sandbox_refusals, refusals.lines)},
    {"omitted", WIRE(struct sandbox_refusals, refusals.omitted)},
    {0},
};
static const struct wire_field catalog_fields[] = {
    {"listing", WIRE(struct sandbox_catalog, listing)},
    {"ports", WIRE(struct sandbox_catalog, ports)},
    {0},
};

static const struct wire_type *answer_to(const void *request)
{
    static const struct wire_type answers[SANDBOX_VERB_COUNT] = {
        [SANDBOX_ACQUIRE] = {&sandbox_granted_type, .fields = granted_fields},
        [SANDBOX_RENEW] = {&sandbox_granted_type, .fields = granted_fields},
        [SANDBOX_PROMOTE] = {&sandbox_synced_type, .fields = synced_fields},
        [SANDBOX_RELEASE] = {&sandbox_synced_type, .fields = synced_fields},
        [SANDBOX_LOGS] = {&sandbox_logs_type, .fields = logs_fields},
        [SANDBOX_CATALOG] = {&sandbox_catalog_type, .fields = catalog_fields},
        [SANDBOX_REFUSALS] = {&sandbox_refusals_type, .fields = refusals_fields},
    };
    const struct wire_type *answer = &answers[((const struct sandbox_request *)request)->verb];
    return answer->type != NULL ? answer : NULL;
}

static const struct wire_field overrides_fields[] = {
    {"launcher", WIRE(struct overrides, launcher), .optional = true},
    {"env", WIRE(struct overrides, env)},
    {"dir", WIRE(struct overrides, dir), .optional = true},
    {"from", WIRE(struct overrides, from), .optional = true},
    {"repo", WIRE(struct overrides, repo), .optional = true},
    {"ro", WIRE(struct overrides, ro)},
    {"writableGit", WIRE(struct overrides, writable_git)},
    {"allow", WIRE(struct overrides, allow)},
    {"secrets",
     WIRE_ARRAY(struct overrides, secrets.items, secrets.count, &connection_wire_element)},
    {0},
};
static const struct wire_field mount_fields[] = {
    {"role", WIRE(struct mount, role), .optional = true},
    {"params", WIRE(struct mount, params)},
    {"directory", WIRE_LOCAL(struct mount, directory)},
    {0},
};
static const struct wire_field person_fields[] = {
    {"user", WIRE(struct person, user), .optional = true},
    {"workspace", WIRE(struct person, workspace), .optional = true},
    {"role", WIRE_ENUM(struct person, role, WORKSPACE_ROLE_COUNT)},
    {"doubt", WIRE(struct person, doubt), .optional = true},
    {0},
};
static const struct wire_field request_fields[] = {
    {"verb", WIRE_ENUM(struct sandbox_request, verb, SANDBOX_VERB_COUNT)},
    {"session", WIRE(struct sandbox_request, session), .optional = true},
    {"handle", WIRE(struct sandbox_request, handle), .optional = true},
    {"overrides", WIRE_STRUCT(struct sandbox_request, overrides, overrides_fields)},
    {"mount", WIRE_STRUCT(struct sandbox_request, mount, mount_fields)},
    {"person", WIRE_STRUCT(struct sandbox_request, person, person_fields)},
    {"wait", WIRE(struct sandbox_request, wait_ms)},
    {"position", WIRE_LOCAL(struct sandbox_request, position)},
    {0},
};
const struct wire_type sandbox_request_wire = {&sandbox_request_type, request_fields,
                                               .answer_to = answer_to};
