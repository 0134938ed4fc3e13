#include "tools/service/whereabouts.h"

#include <arpa/inet.h>
#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <netdb.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "actors/service/files.h"
#include "runtime/base/fd.h"
#include "runtime/io/socket.h"
#include "tools/berth/operator.h"
#include "tools/berth/places.h"

#define POD_CONTENT "/content"
#define POD_LINK_PORT "7443"

static char *find_name(void)
{
    char host[HOST_NAME_MAX + 1] = "berth";
    gethostname(host, HOST_NAME_MAX);
    return mem_strdup(places_env("POD_NAME") != NULL ? places_env("POD_NAME") : host);
}

/* It holds only sockets, so without $BERTH_STATE each replica makes one of its own. */
static int find_state_dir(struct whereabouts *out, struct berth_error *err)
{
    if (places_env("BERTH_STATE") != NULL)
        return (out->state_dir = places_state_dir(err)) != NULL ? 0 : -1;
    const char *parent = places_env("TMPDIR");
    parent = parent != NULL && parent[0] == '/' ? parent : "/tmp";
    out->state_dir = mem_format("%s/berth-operator-XXXXXX", parent);
    out->transient = mkdtemp(out->state_dir) != NULL;
    if (!out->transient)
        return berth_fail_errno(err, BERTH_REASON_INTERNAL,
                                "BERTH_STATE is not set, and no directory can be made in %s",
                                parent);
    return 0;
}

/* Work outlasts a transient state directory, and is kept apart from that of `berth serve`. */
static char *usual_content(const struct whereabouts *out, bool in_pod, struct berth_error *err)
{
    if (in_pod)
        return mem_strdup(POD_CONTENT);
    AUTO(mem_free) char *lasting = places_state_dir(err);
    if (lasting == NULL)
        return NULL;
    return mem_format("%s/%s" SERVICE_CONTENT, lasting, out->transient ? "operator-" : "");
}

static int find_content(const struct args *args, bool in_pod, struct whereabouts *out,
                        struct berth_error *err)
{
    AUTO(mem_free)
    char *path = args_has(args, &content_flag) ? mem_strdup(args_text(args, &content_flag, NULL))
                                               : usual_content(out, in_pod, err);
    if (path == NULL)
        return -1;
    AUTO(mem_free) char *within = mem_format("%s/.", path);
    if ((mkdir(path, 0755) < 0 && errno != EEXIST) || access(within, W_OK) < 0 ||
        (out->content_root = realpath(path, NULL)) == NULL)
        return berth_fail_errno(err, BERTH_REASON_BAD_REQUEST,
                                "--content must name a directory that berth can write: %s", path);
    return 0;
}

/* The address that this machine reaches the API server from. Nothing is sent. */
static char *address_towards(const char *url)
{
    AUTO(endpoint_free) struct endpoint server = {0};
    AUTO(endpoint_free) struct endpoint own = {0};
    struct addrinfo *found = NULL;
    if (endpoint_parse(url, &server, NULL) == 0 &&
        getaddrinfo(server.host, "443", &(struct addrinfo){.ai_socktype = SOCK_DGRAM}, &found) ==
            0) {
        AUTO(fd_close) int fd = socket(found->ai_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
        if (fd >= 0 && connect(fd, found->ai_addr, found->ai_addrlen) == 0)
            socket_local_endpoint(fd, &own, NULL);
        freeaddrinfo(found);
    }
    return mem_strdup(own.host != NULL ? own.host : "127.0.0.1");
}

static int find_link(const struct args *args, const struct kube_cluster *cluster,
                     struct endpoint *link, struct berth_error *err)
{
    const char *host = args_text(args, &advertise_flag, places_env("POD_IP"));
    const char *port =
        args_text(args, &link_port_flag, kube_cluster_is_around_us(cluster) ? POD_LINK_PORT : "0");
    AUTO(mem_free) char *anywhere = mem_format(":%s", port);
    if (endpoint_parse(anywhere, link, NULL) < 0 || link->host != NULL)
        return usage_fail(err, "--link-port takes a number up to 65535, not \"%s\"", port);
    struct in6_addr parsed;
    if (host != NULL &&
        inet_pton(strchr(host, ':') != NULL ? AF_INET6 : AF_INET, host, &parsed) != 1)
        return usage_fail(err, "--advertise and POD_IP take an IP address, not \"%s\"", host);
    link->host = host != NULL ? mem_strdup(host) : address_towards(kube_cluster_server(cluster));

    /* Better to learn now than on winning the Lease. */
    AUTO(fd_close) int trial = socket_listen(&(struct endpoint){.host = link->host}, err);
    return trial < 0 ? berth_fail_context(err, "--advertise must be an address of this machine")
                     : 0;
}

static int find_proxy_link(const struct args *args, struct whereabouts *out,
                           struct berth_error *err)
{
    const char *given = args_text(args, &proxy_link_flag, NULL);
    AUTO(endpoint_free) struct endpoint parsed = {0};
    if (given != NULL && (strchr(given, '/') != NULL || endpoint_parse(given, &parsed, NULL) < 0 ||
                          parsed.host == NULL))
        return usage_fail(err, "--proxy-link takes HOST:PORT, not \"%s\"", given);
    if (given != NULL || out->link.port != 0)
        out->proxy_link = endpoint_format(given != NULL ? &parsed : &out->link);
    return 0;
}

int whereabouts_find(const struct args *args, const struct kube_cluster *cluster,
                     struct whereabouts *out, struct berth_error *err)
{
    out->name = find_name();
    if (find_link(args, cluster, &out->link, err) < 0 || find_proxy_link(args, out, err) < 0 ||
        find_state_dir(out, err) < 0)
        return -1;
    return find_content(args, kube_cluster_is_around_us(cluster), out, err);
}

static void remove_state_dir(const char *path)
{
    DIR *directory = opendir(path);
    if (directory == NULL)
        return;
    for (const struct dirent *entry; (entry = readdir(directory)) != NULL;)
        unlinkat(dirfd(directory), entry->d_name, 0);
    closedir(directory);
    rmdir(path);
}

void whereabouts_free(struct whereabouts *whereabouts)
{
    if (whereabouts->transient)
        remove_state_dir(whereabouts->state_dir);
    mem_free(&whereabouts->name);
    mem_free(&whereabouts->state_dir);
    mem_free(&whereabouts->content_root);
    mem_free(&whereabouts->proxy_link);
    endpoint_free(&whereabouts->link);
}
