#include "bench/deployment.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bench/arrivals.h"
#include "bench/bench.h"
#include "bench/results.h"
#include "proto/duration.h"
#include "runtime/base/random.h"
#include "runtime/base/text.h"
#include "tools/berth/interrupts.h"

#define LEAST_RATE 0.001
#define MOST_RATE 100000

enum {
    USUAL_MAX_OPEN = 1000,
    MOST_OPEN = 20000,
};

static const char *given_or(const char *text, const char *usual)
{
    return text != NULL ? text : usual;
}

static double parse_rate(const char *text)
{
    char *end;
    double rate = strtod(text, &end);
    if (*end != '\0' || !(rate >= LEAST_RATE && rate <= MOST_RATE))
        bench_refuse("--rate must be a number of arrivals a second, from %g to %d", LEAST_RATE,
                     MOST_RATE);
    return rate;
}

static int64_t parse_duration(const char *flag, const char *text, const char *longest)
{
    int64_t ms, most;
    duration_parse(longest, &most);
    if (!duration_parse(text, &ms) || ms == 0 || ms > most)
        bench_refuse("--%s must be a time such as 30s or 5m, and at most %s", flag, longest);
    return ms;
}

static void override(struct client_setting *setting, const char *flag, const char *value)
{
    if (value != NULL)
        *setting = (struct client_setting){flag, value};
}

/* The flags stand for the variables, so the service is found just as `berth` finds it. */
static void locate(const struct arguments *given, struct client *client)
{
    struct client_settings settings = client_environment();
    if (given->token != NULL && given->token_file != NULL)
        bench_refuse("give --token or --token-file, not both");
    if (given->token_file != NULL)
        settings.token.value = NULL;
    override(&settings.url, "the URL", given->operands[0]);
    override(&settings.token, "--token", given->token);
    override(&settings.token_file, "--token-file", given->token_file);
    override(&settings.ca_file, "--ca-file", given->ca_file);
    if (settings.url.value == NULL)
        bench_refuse("name the deployment: `berth-bench churn URL`, or set BERTH_URL");
    struct berth_error err = {0};
    if (client_locate_remote(client, &settings, &err) < 0)
        bench_refuse("%s", err.message);
}

/* In the runtime of the plan's key. `given` is SANDBOX[/INSTANCE], or NULL for the first. */
static char *choose_handle(const struct plan *plan, const char *given)
{
    struct berth_error err = {0};
    AUTO(sandbox_listing_free) struct sandbox_listing listing = {0};
    AUTO(mem_free) char *name = given != NULL ? mem_strndup(given, strcspn(given, "/")) : NULL;
    if (client_list(&plan->client, &plan->key, &listing, &err) < 0)
        bench_fail("%s", err.message);
    const struct listed_sandbox *sandbox = sandbox_listing_find(&listing, name, &err);
    if (sandbox == NULL)
        bench_fail("%s", err.message);
    const char *instance = given != NULL ? strchr(given, '/') : NULL;
    return mem_format("%s%s", sandbox->name, given_or(instance, "/default"));
}

static void check_key(const struct sandbox_key *key)
{
    struct berth_error err = {0};
    if (sandbox_key_check(key, &err) < 0)
        bench_refuse("%s", err.message);
}

/* Asks the service, so that a wrong URL, token or name is one error and not a run of refusals. */
static void choose_key(const struct arguments *given, struct plan *plan)
{
    struct berth_error err = {0};
    AUTO(json_drop) json_t *identity = NULL;
    if (client_send(&plan->client, "GET", "/v1/whoami", NULL, &identity, &err) < 0)
        bench_fail("%s", err.message);
    const char *runtime = given_or(given->runtime, json_get_text(identity, "runtime"));
    const char *namespace = given_or(given->namespace, json_get_text(identity, "namespace"));
    AUTO(mem_free) char *mark = random_hex(4);
    plan->key = (struct sandbox_key){
        .namespace = mem_strdup(given_or(namespace, "default")),
        .runtime = mem_strdup(given_or(runtime, "default")),
        .session = mem_format("berth-bench-%s", mark),
    };
    check_key(&plan->key);
    plan->key.handle = choose_handle(plan, given->handle);
    check_key(&plan->key);
}

static struct plan plan_new(const struct arguments *given)
{
    if (given->bash != NULL && given->no_call != NULL)
        bench_refuse("give --bash or --no-call, not both");
    struct plan plan = {
        .rate = parse_rate(given_or(given->rate, "10")),
        .duration_ms = parse_duration("duration", given_or(given->duration, "10s"), "30d"),
        .timeout_ms = parse_duration("timeout", given_or(given->timeout, "2m"), "1h"),
        .max_open = arguments_size("max-open", given->max_open, USUAL_MAX_OPEN, 1, MOST_OPEN),
        .calls = given->no_call == NULL,
        .bash = given->bash,
    };
    locate(given, &plan.client);
    choose_key(given, &plan);
    return plan;
}

static void plan_free(struct plan *plan)
{
    client_close(&plan->client);
    sandbox_key_free(&plan->key);
}

static void print_plan(const struct plan *plan)
{
    struct duration_text duration = duration_format(plan->duration_ms);
    AUTO(mem_free) char *address = text_printable(plan->client.address, TEXT_ONE_LINE);
    printf("Churning %s of the runtime %s/%s at %s\n%g arrivals a second for %s, in the sessions "
           "%s-N.\n\n",
           plan->key.handle, plan->key.namespace, plan->key.runtime, address, plan->rate,
           duration.text, plan->key.session);
    fflush(stdout);
}

static void print_json(const struct plan *plan, const struct tally *tally)
{
    const struct sandbox_key *key = &plan->key;
    AUTO(json_drop) json_t *json = results_heading("deployment", NULL);
    json_object_set_new(json, "plan",
                        json_pack("{s:o, s:s, s:s, s:s, s:s, s:f, s:f}", "url",
                                  json_text(plan->client.address), "namespace", key->namespace,
                                  "runtime", key->runtime, "handle", key->handle, "sessionPrefix",
                                  key->session, "rate", plan->rate, "seconds",
                                  (double)plan->duration_ms / 1000));
    json_object_update_new(json, tally_encode(tally));
    results_print_json(json);
}

int deployment_churn(const struct arguments *given)
{
    AUTO(plan_free) struct plan plan = plan_new(given);
    AUTO(tally_free) struct tally tally = {0};
    if (!given->json)
        print_plan(&plan);
    int interrupt = arrivals_run(&plan, &tally);
    if (given->json)
        print_json(&plan, &tally);
    else
        tally_print(&tally);
    fflush(stdout);

    if (tally.unreleased > 0)
        fprintf(stderr,
                "berth-bench: claims that may not be released: %zu. Their sessions begin with %s, "
                "and each ends at the runtime's idleTimeout\n",
                tally.unreleased, plan.key.session);
    if (interrupt != 0)
        return INTERRUPT_EXIT_BASE + interrupt;
    return tally.completed > 0 && tally.unreleased == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
