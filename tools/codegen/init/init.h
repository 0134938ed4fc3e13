/* A sandbox's first process: it starts the server, reaps orphans and serves the channel.
 *
 *     berth-codegen --init --status FD --channel FD [--port NUMBER=FD]... [--max-processes N]
 *                   [--proxy NUMBER] [-- COMMAND ARG...]
 *
 * The channel's and the ports' descriptors are listening Unix sockets, bound outside. Without a
 * COMMAND, a forked child runs codegen_serve on the first port's socket. With one, each socket's
 * connections are relayed to that port of the sandbox's loopback. --max-processes sets
 * RLIMIT_NPROC, which only from inside the user namespace counts this sandbox's processes alone.
 *
 * --proxy listens on that port of the loopback, and never accepts: the channel hands the socket to
 * the claim's proxy. Since this process keeps it too, no program can take the port, and
 * connections wait while a proxy restarts. No child of it has a copy.
 *
 *     berth-codegen --init --pod ADDRESS --listen NUMBER --lock FILE --report FILE
 *                   [--port NUMBER]... [--await IP:PORT] [--inode N] [-- COMMAND ARG...]
 *
 * In a pod it binds its own TCP ports; see pod.h. The channel is on the --listen port, which opens
 * once every other port answers, and so serves as the readiness probe.
 *
 *     berth-codegen --init --guest NUMBER --filter FILE [--preload FILE] [--port NUMBER]...
 *                   [-- COMMAND ARG...]
 *
 * That is how it runs under gVisor, with its channel on a TCP port; see guest.h. The one outside is
 * given that port as --front NUMBER, and is ready when it answers.
 *
 * With --terminals FD, it asks for terminals on that socket; see tools/spawner/kept/keeper.h.
 *
 * The status descriptor gets one line and is closed: "ready" once every port answers, or
 * "error TEXT" for a failure that another start will not mend. The --report file gets the
 * latter alone. */
#pragma once

/* Takes main's arguments, "--init" included. Returns only if it cannot start. The process ends
 * when the server does, with its exit code, or 128 plus the signal that killed it. */
int init_main(int argc, char **argv);
