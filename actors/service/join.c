#include "actors/service/join.h"

#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "actors/service/files.h"
#include "actors/service/pass.h"
#include "runtime/base/text.h"

struct link_options join_link(const struct join *join)
{
    return (struct link_options){
        .url = join->url,
        .tls = {join->ca_file, join->cert_file, join->key_file, join->server_name},
    };
}

void join_free(struct join *join)
{
    mem_free(&join->url);
    mem_free(&join->ca_file);
    mem_free(&join->cert_file);
    mem_free(&join->key_file);
    mem_free(&join->server_name);
    mem_free(&join->token);
}

static bool is_state_dir(const char *dir, const char *own)
{
    AUTO(mem_free) char *token = mem_format("%s/" SERVICE_LINK_TOKEN, dir);
    AUTO(mem_free) char *real_own = realpath(own, NULL);
    struct stat status;
    return text_equal(dir, real_own) || (lstat(token, &status) == 0 && status.st_uid == geteuid());
}

/* The one that a path is, or is directly in; or NULL. */
static char *state_dir_at(const char *path, const char *own)
{
    AUTO(mem_free) char *copy = mem_strdup(path);
    AUTO(mem_free) char *itself = realpath(path, NULL);
    AUTO(mem_free) char *parent = realpath(dirname(copy), NULL);
    if (itself != NULL && is_state_dir(itself, own))
        return mem_take(&itself);
    return parent != NULL && is_state_dir(parent, own) ? mem_take(&parent) : NULL;
}

static char *url_in(const char *state_dir)
{
    return mem_format(LINK_IPC_SCHEME "%s/" SERVICE_LINK_SOCKET, state_dir);
}

/* nng would replace a file at the path, taking it for a socket that was left behind. */
static int check_free(const char *path, struct berth_error *err)
{
    struct stat status;
    if (lstat(path, &status) == 0 && !S_ISSOCK(status.st_mode))
        return berth_fail(err, BERTH_REASON_BAD_REQUEST, "--join names %s, which is not a socket",
                          path);
    return 0;
}

static int find_url(const char *given, const char *state_dir, bool leads, struct meeting *out,
                    struct berth_error *err)
{
    bool local = given != NULL && text_starts_with(given, LINK_IPC_SCHEME);
    const char *path = local ? given + strlen(LINK_IPC_SCHEME) : NULL;
    AUTO(mem_free) char *named = local ? state_dir_at(path, state_dir) : NULL;
    AUTO(mem_free) char *real_own = realpath(state_dir, NULL);
    bool foreign = named != NULL && !text_equal(named, real_own);
    if (foreign && leads)
        return berth_fail(err, BERTH_REASON_BAD_REQUEST,
                          "--join names the state directory %s, but this reconciler's is %s; set "
                          "BERTH_STATE, or leave the role reconciler out of --roles",
                          named, state_dir);

    out->state_dir = mem_strdup(foreign ? named : state_dir);
    out->own_url = url_in(state_dir);
    out->url = given == NULL || named != NULL ? url_in(out->state_dir) : mem_strdup(given);
    return local && named == NULL ? check_free(path, err) : 0;
}

static int check_token(const char *token, unsigned roles, struct berth_error *err)
{
    AUTO(mem_free) char *subject = pass_subject(token);
    AUTO(mem_free) char *wanted = roles_format(roles);
    if (subject == NULL || (text_equal(subject, wanted) && !roles_have(roles, ROLE_RECONCILER)))
        return 0;
    return berth_fail(
        err, BERTH_REASON_FORBIDDEN,
        "a link token with a colon is a pass for one role, and this one is not for %s", wanted);
}

int meeting_find(const struct join *join, const char *state_dir, unsigned roles,
                 struct meeting *out, struct berth_error *err)
{
    if (find_url(join->url, state_dir, roles_have(roles, ROLE_RECONCILER), out, err) < 0)
        return -1;
    out->link = join_link(join);
    out->link.url = out->url;
    out->token =
        join->token != NULL ? mem_strdup(join->token) : pass_state_secret(out->state_dir, err);
    return out->token != NULL ? check_token(out->token, roles, err) : -1;
}

void meeting_set_port(struct meeting *meeting, uint16_t port)
{
    if (port == 0)
        return;
    AUTO(mem_free) char *given = meeting->url;
    meeting->url = mem_format("%.*s:%u", (int)(strrchr(given, ':') - given), given, port);
    meeting->link.url = meeting->url;
}

void meeting_free(struct meeting *meeting)
{
    mem_free(&meeting->url);
    mem_free(&meeting->token);
    mem_free(&meeting->own_url);
    mem_free(&meeting->state_dir);
}
