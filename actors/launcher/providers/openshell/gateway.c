#include "actors/launcher/providers/openshell/openshell.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "runtime/base/fd.h"
#include "runtime/base/text.h"

enum {
    FILE_LIMIT = 1 << 20
};

/* Leaves *out NULL if there is no such file. */
static int read_optional(const char *folder, const char *name, char **out, struct berth_error *err)
{
    AUTO(mem_free) char *path = mem_format("%s/%s", folder, name);
    AUTO(buf_free) struct buf content = {0};
    if (fd_read_file(AT_FDCWD, path, FILE_LIMIT, &content) == 0)
        *out = mem_strdup(buf_text(&content));
    else if (errno != ENOENT)
        return berth_fail_errno(err, BERTH_REASON_MISSING_CREDENTIAL, "read %s", path);
    return 0;
}

/* A file's object, which must have the string `key`. A parser's complaint could quote a token. */
static json_t *read_object(const char *folder, const char *name, const char *key,
                           struct berth_error *err)
{
    AUTO(mem_free) char *text = NULL;
    if (read_optional(folder, name, &text, err) < 0)
        return NULL;
    AUTO(json_drop) json_t *object = text != NULL ? json_parse(text, strlen(text), NULL) : NULL;
    if (json_get_text(object, key) != NULL)
        return json_incref(object);
    berth_fail(err, BERTH_REASON_MISSING_CREDENTIAL,
               "%s/%s %s%s; register the gateway with `openshell gateway add`, and log in", folder,
               name, text != NULL ? "is not JSON with " : "is missing", text != NULL ? key : "");
    return NULL;
}

static char *config_folder(void)
{
    const char *base = provider_setting("XDG_CONFIG_HOME", NULL);
    return base != NULL ? mem_format("%s/openshell", base)
                        : mem_format("%s/.config/openshell", provider_setting("HOME", ""));
}

/* Leaves *folder NULL if no gateway is chosen. */
static int find_folder(const char *chosen, char **folder, struct berth_error *err)
{
    AUTO(mem_free) char *config = config_folder();
    AUTO(mem_free) char *name = mem_strdup(chosen);
    if (name == NULL && read_optional(config, "active_gateway", &name, err) < 0)
        return -1;
    int length = name != NULL ? (int)strcspn(name, "\r\n") : 0;
    if (length > 0)
        *folder = mem_format("%s/gateways/%.*s", config, length, name);
    return 0;
}

static int add_token(struct rpc *gateway, const char *folder, struct berth_error *err)
{
    AUTO(json_drop) json_t *tokens = read_object(folder, "oidc_token.json", "access_token", err);
    if (tokens == NULL)
        return -1;
    AUTO(mem_free) char *bearer = mem_format("Bearer %s", json_get_text(tokens, "access_token"));
    rpc_add_metadata(gateway, "authorization", bearer);
    return 0;
}

static int add_credentials(struct rpc *gateway, const char *folder, const char *mode,
                           struct berth_error *err)
{
    if (read_optional(folder, "mtls/ca.crt", &gateway->ca, err) < 0 ||
        read_optional(folder, "mtls/tls.crt", &gateway->cert, err) < 0 ||
        read_optional(folder, "mtls/tls.key", &gateway->key, err) < 0)
        return -1;
    if (text_equal(mode, "oidc"))
        return add_token(gateway, folder, err);
    if (text_equal(mode, "plaintext") || text_starts_with(gateway->url, "http://"))
        return 0;
    if (mode != NULL && !text_equal(mode, "mtls"))
        return berth_fail(err, BERTH_REASON_MISSING_CREDENTIAL,
                          "the auth_mode in %s/metadata.json must be mtls, oidc or plaintext",
                          folder);
    if (gateway->cert == NULL || gateway->key == NULL)
        return berth_fail(err, BERTH_REASON_MISSING_CREDENTIAL,
                          "%s/mtls must hold tls.crt and tls.key", folder);
    return 0;
}

int openshell_connect(struct rpc *gateway, struct provider_call *call, struct berth_error *err)
{
    gateway->call = call;
    gateway->service = "openshell.v1.OpenShell";
    gateway->url = mem_strdup(provider_setting("OPENSHELL_GATEWAY_ENDPOINT", NULL));
    const char *chosen = provider_setting("OPENSHELL_GATEWAY", NULL);
    AUTO(mem_free) char *folder = NULL;
    if (find_folder(chosen, &folder, err) < 0)
        return -1;
    if (folder == NULL && gateway->url != NULL)
        return 0;
    if (folder == NULL)
        return berth_fail(err, BERTH_REASON_MISSING_CREDENTIAL,
                          "OPENSHELL_GATEWAY is not set, and no gateway is active; set it, or "
                          "OPENSHELL_GATEWAY_ENDPOINT, in the environment of `berth serve`");

    AUTO(json_drop)
    json_t *metadata = read_object(folder, "metadata.json", "gateway_endpoint", err);
    if (metadata == NULL)
        return -1;
    const char *registered = json_get_text(metadata, "gateway_endpoint");
    if (gateway->url == NULL)
        gateway->url = mem_strdup(registered);
    if (chosen == NULL && !text_equal(gateway->url, registered))
        return 0; /* The active gateway's credentials are not for another server. */
    return add_credentials(gateway, folder, json_get_text(metadata, "auth_mode"), err);
}
