#include "actors/operator/keys.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "actors/proxy/certificate.h"
#include "actors/store/store.h"
#include "runtime/base/fd.h"
#include "runtime/base/random.h"
#include "runtime/base/wall_clock.h"

#define SECRET_NAME "link"
#define LIFETIME_MS (INT64_C(20) * 365 * 24 * 3600 * 1000)

enum {
    SECRET_BYTES = 32
};

static const char *const names[LINK_KEY_COUNT] = {
    [LINK_KEY_SECRET] = "secret",          [LINK_KEY_CA] = "ca.crt",
    [LINK_KEY_LEADER_CERT] = "leader.crt", [LINK_KEY_LEADER_KEY] = "leader.key",
    [LINK_KEY_PEER_CERT] = "peer.crt",     [LINK_KEY_PEER_KEY] = "peer.key",
};

static void put(json_t *spec, enum link_key which, char *taken)
{
    json_set_text(spec, names[which], taken);
    mem_free(&taken);
}

/* The CA's own key is not kept, so it vouches for these two alone. */
static json_t *make_keys(void)
{
    EVP_PKEY *ca_key = certificate_key_new();
    EVP_PKEY *leader_key = certificate_key_new();
    EVP_PKEY *peer_key = certificate_key_new();
    X509 *ca = certificate_for_ca(ca_key, wall_clock_ms(), LIFETIME_MS);
    X509 *leader = certificate_for_host(LINK_KEYS_SERVER_NAME, leader_key, ca, ca_key);
    X509 *peer = certificate_for_client(peer_key, ca, ca_key);

    json_t *spec = json_object();
    put(spec, LINK_KEY_SECRET, random_hex(SECRET_BYTES));
    put(spec, LINK_KEY_CA, certificate_pem(ca));
    put(spec, LINK_KEY_LEADER_CERT, certificate_pem(leader));
    put(spec, LINK_KEY_LEADER_KEY, certificate_key_pem(leader_key));
    put(spec, LINK_KEY_PEER_CERT, certificate_pem(peer));
    put(spec, LINK_KEY_PEER_KEY, certificate_key_pem(peer_key));
    X509_free(ca);
    X509_free(leader);
    X509_free(peer);
    EVP_PKEY_free(ca_key);
    EVP_PKEY_free(leader_key);
    EVP_PKEY_free(peer_key);

    json_t *resource = object_skeleton(KIND_SECRET, NULL, SECRET_NAME);
    json_object_set_new(resource, "spec", spec);
    return resource;
}

static int save(const char *path, const char *text, struct berth_error *err)
{
    AUTO(fd_close) int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (fd < 0 || fd_write_all(fd, text, strlen(text)) < 0)
        return berth_fail_errno(err, BERTH_REASON_INTERNAL, "cannot write %s", path);
    return 0;
}

int link_keys_fetch(struct actor_system *system, struct actor_ref store, const char *directory,
                    struct link_keys *keys, struct berth_error *err)
{
    struct message *reply = NULL;
    if (actor_system_call(system, store, store_write_add(store_write(), STORE_CREATE, make_keys()),
                          2 * (int64_t)STORE_TIMEOUT_MS, &reply, err) < 0)
        return -1;
    const struct object *agreed = ((struct store_objects *)reply)->items[0];
    for (enum link_key which = 0; agreed != NULL && which < LINK_KEY_COUNT; which++)
        keys->texts[which] = mem_strdup(json_get_text(agreed->spec, names[which]));
    message_free(reply);

    for (enum link_key which = 0; which < LINK_KEY_COUNT; which++) {
        if (keys->texts[which] == NULL)
            return berth_fail(err, BERTH_REASON_INTERNAL,
                              "the Secret berth-secret-" SECRET_NAME
                              " lacks its %s; delete it, and "
                              "restart every replica",
                              names[which]);
        if (which == LINK_KEY_SECRET)
            continue;
        keys->files[which] = mem_format("%s/link-%s", directory, names[which]);
        if (save(keys->files[which], keys->texts[which], err) < 0)
            return -1;
    }
    return 0;
}

void link_keys_free(struct link_keys *keys)
{
    for (enum link_key which = 0; which < LINK_KEY_COUNT; which++) {
        if (keys->files[which] != NULL)
            unlink(keys->files[which]);
        mem_free(&keys->files[which]);
        mem_free(&keys->texts[which]);
    }
}

struct link_tls link_keys_of_leader(const struct link_keys *keys)
{
    return (struct link_tls){keys->files[LINK_KEY_CA], keys->files[LINK_KEY_LEADER_CERT],
                             .key_file = keys->files[LINK_KEY_LEADER_KEY]};
}

struct link_tls link_keys_of_peer(const struct link_keys *keys)
{
    return (struct link_tls){keys->files[LINK_KEY_CA], keys->files[LINK_KEY_PEER_CERT],
                             keys->files[LINK_KEY_PEER_KEY], LINK_KEYS_SERVER_NAME};
}
