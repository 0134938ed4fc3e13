#include "bench/rivals.h"

#include <arpa/inet.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "bench/bench.h"
#include "bench/command.h"
#include "bench/traffic.h"
#include "runtime/base/fd.h"

enum {
    START_SECONDS = 60,
    POLL_MICROSECONDS = 20000,
};

#define SQUID_CONF                                                                                 \
    "http_port %s\n"                                                                               \
    "acl loopback dst -n 127.0.0.1\n"                                                              \
    "http_access allow CONNECT loopback\n"                                                         \
    "http_access deny all\n"                                                                       \
    "cache deny all\n"                                                                             \
    "cache_mem 0\n"                                                                                \
    "access_log none\n"                                                                            \
    "cache_log /dev/null\n"                                                                        \
    "pid_filename none\n"                                                                          \
    "netdb_filename none\n"                                                                        \
    "pinger_enable off\n"                                                                          \
    "visible_hostname bench\n"                                                                     \
    "dns_nameservers 127.0.0.1\n"                                                                  \
    "udp_incoming_address 127.0.0.1\n"                                                             \
    "shutdown_lifetime 0 seconds\n"

#define NGINX_CONF                                                                                 \
    "daemon off; master_process off; pid nginx.pid; error_log stderr;\n"                           \
    "events { worker_connections 1024; }\n"                                                        \
    "http {\n"                                                                                     \
    "  access_log off; keepalive_requests 1000000000;\n"                                           \
    "  client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .;\n"                         \
    "  uwsgi_temp_path .; scgi_temp_path .;\n"                                                     \
    "  upstream origin { server %s; keepalive 128; keepalive_requests 1000000000; }\n"             \
    "  server {\n"                                                                                 \
    "    listen %s ssl; ssl_protocols TLSv1.3; ssl_ecdh_curve X25519;\n"                           \
    "    ssl_certificate " TRAFFIC_CERTIFICATE "; ssl_certificate_key " TRAFFIC_CERTIFICATE ";\n"  \
    "    location / {\n"                                                                           \
    "      proxy_pass https://origin; proxy_ssl_protocols TLSv1.3; proxy_http_version 1.1;\n"      \
    "      proxy_buffering off; proxy_buffer_size 64k; proxy_buffers 4 64k;\n"                     \
    "      proxy_set_header Connection '';\n"                                                      \
    "      proxy_set_header Authorization 'Bearer " TRAFFIC_SECRET "';\n"                          \
    "    }\n"                                                                                      \
    "  }\n"                                                                                        \
    "}\n"

/* A port that is bound, so that nobody is given it, and that the rival may bind too. */
struct reservation {
    int fd;
    struct sockaddr_in address;
};

static char *reserve(struct reservation *port)
{
    port->fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    port->address = (struct sockaddr_in){AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof port->address;
    if (setsockopt(port->fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) < 0 ||
        bind(port->fd, (struct sockaddr *)&port->address, size) < 0 ||
        getsockname(port->fd, (struct sockaddr *)&port->address, &size) < 0)
        bench_fail("find a free port: %s", strerror(errno));
    return mem_format("127.0.0.1:%u", ntohs(port->address.sin_port));
}

static void await_listener(struct reservation *port, const char *name)
{
    for (double began = bench_seconds();; usleep(POLL_MICROSECONDS)) {
        AUTO(fd_close) int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
        if (connect(fd, (struct sockaddr *)&port->address, sizeof port->address) == 0)
            break;
        if (bench_seconds() - began > START_SECONDS)
            bench_fail("%s did not start", name);
    }
    fd_close(&port->fd);
}

struct rival rival_start_squid(struct report *report)
{
    if (!command_try_peer(report, "squid", (char *[]){"squid", "-v", NULL}))
        return (struct rival){0};
    struct reservation port;
    struct rival rival = {.address = reserve(&port)};
    AUTO(mem_free) char *conf = mem_format(SQUID_CONF, rival.address);
    bench_write_file("squid.conf", conf);

    /* As root it changes its user, which would cancel the signal that our end sends it; so that
     * goes to `timeout`, which passes it on. The name keeps its shared memory apart from others'.
     */
    AUTO(mem_free) char *name = mem_format("berthbench%d", getpid());
    rival.pid = command_spawn(
        (char *[]){"timeout", "1d", "squid", "-N", "-n", name, "-f", "./squid.conf", NULL});
    await_listener(&port, "squid");
    return rival;
}

struct rival rival_start_nginx(struct report *report, const char *origin)
{
    struct reservation port;
    struct rival rival = {.address = reserve(&port)};
    AUTO(mem_free) char *conf = mem_format(NGINX_CONF, origin, rival.address);
    AUTO(mem_free) char *here = get_current_dir_name();
    bench_write_file("nginx.conf", conf);
#define NGINX "nginx", "-e", "stderr", "-p", here, "-c", "nginx.conf"
    if (!command_try_peer(report, "nginx", (char *[]){NGINX, "-tq", NULL})) {
        fd_close(&port.fd);
        return rival;
    }
    rival.pid = command_spawn((char *[]){NGINX, NULL});
    await_listener(&port, "nginx");
    return rival;
}

void rival_stop(struct rival *rival)
{
    if (rival->pid != 0) {
        kill(rival->pid, SIGTERM);
        command_wait(rival->pid);
    }
    mem_free(&rival->address);
}
