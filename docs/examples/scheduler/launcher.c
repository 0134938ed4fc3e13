/* A launcher in the manner of inetd: it runs the class's command as a plain process, with a
 * listening socket for its stdin. It confines nothing, and its capabilities say so. */
#include <berth/berth.h>
#include <netinet/in.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

struct server {
    struct berth_sandbox *sandbox;
    pid_t pid;
    sem_t destroyed;
};

/* Returns a socket, and its port in *address; or -1. */
static int listen_on_loopback(struct sockaddr_in *address)
{
    socklen_t size = sizeof *address;
    *address = (struct sockaddr_in){.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (bind(fd, (struct sockaddr *)address, size) == 0 && listen(fd, SOMAXCONN) == 0 &&
        getsockname(fd, (struct sockaddr *)address, &size) == 0)
        return fd;
    close(fd);
    return -1;
}

static pid_t run(const struct berth_sandbox *sandbox, int listener)
{
    pid_t pid = fork();
    if (pid >= 0)
        setpgid(pid, pid); /* On both sides, so that `destroy` reaches its children too. */
    if (pid != 0)
        return pid;
    char *const *command = (char *const *)berth_sandbox_command(sandbox);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL); /* The library's threads block signals. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);      /* So there is never anything to recover. */
    if (dup2(listener, STDIN_FILENO) >= 0 && chdir(berth_sandbox_workspace(sandbox)) == 0)
        execvpe(command[0], command, (char *const *)berth_sandbox_environment(sandbox));
    _exit(127);
}

/* It reaps only after `destroy`, which so never signals an id that has gone to another. */
static void *watch(void *launched)
{
    struct server *server = launched;
    waitid(P_PID, (id_t)server->pid, &(siginfo_t){0}, WEXITED | WNOWAIT);
    berth_sandbox_failed(server->sandbox, "its process ended");
    sem_wait(&server->destroyed);
    waitpid(server->pid, NULL, 0);
    berth_sandbox_destroyed(server->sandbox);
    free(server);
    return NULL;
}

static void *launch(void *context, struct berth_sandbox *sandbox)
{
    (void)context;
    struct sockaddr_in address;
    int listener = listen_on_loopback(&address);
    pid_t pid = listener >= 0 ? run(sandbox, listener) : -1;
    close(listener);
    if (pid < 0) {
        berth_sandbox_failed(sandbox, "cannot start a process with a socket");
        return NULL;
    }

    char text[sizeof "127.0.0.1:65535"];
    snprintf(text, sizeof text, "127.0.0.1:%hu", ntohs(address.sin_port));
    berth_sandbox_ready(sandbox, (const char *[]){text, NULL}, NULL);

    pthread_t watcher;
    struct server *server = malloc(sizeof *server);
    if (server == NULL)
        abort();
    *server = (struct server){.sandbox = sandbox, .pid = pid};
    sem_init(&server->destroyed, 0, 0);
    if (pthread_create(&watcher, NULL, watch, server) != 0)
        abort();
    pthread_detach(watcher);
    return server;
}

static void destroy(void *context, struct berth_sandbox *sandbox, void *launched)
{
    (void)context;
    struct server *server = launched;
    if (server == NULL) {
        berth_sandbox_destroyed(sandbox);
        return;
    }
    kill(-server->pid, SIGKILL);
    sem_post(&server->destroyed);
}

const struct berth_launcher inetd_launcher = {
    .struct_size = sizeof inetd_launcher,
    .name = "inetd",
    .capabilities = BERTH_RESUMES,
    .launch = launch,
    .destroy = destroy,
};
