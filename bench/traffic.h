/* The two ends of the proxy's benchmark, each a process of this program. Both speak TLS 1.3 with
 * X25519 on one libuv loop. GET /SIZE is answered with that many bytes of text. */
#pragma once

#include "runtime/io/tls.h"

#define ORIGIN_COMMAND "origin"
#define LOAD_COMMAND "load"

#define TRAFFIC_CA "ca.pem"
#define TRAFFIC_CERTIFICATE "origin.pem" /* For 127.0.0.1, with its key. */
#define TRAFFIC_SECRET "ghs_Zq3vB8nK1xW7cT5mR9dF2hJ6sL0pY4gA8eUo"

/* What the load asks for, and demands of each answer. */
#define LOAD_PLAIN "plain"       /* Nothing. */
#define LOAD_INJECTED "injected" /* That the origin got the secret, which it echoes. */
#define LOAD_REDACTED "redacted" /* The same, and that the echo was hidden. */

/* Writes the two files in the working directory. */
void traffic_certify(void);
struct tls *traffic_tls_server(void);
struct tls *traffic_tls_client(const char *ca_file);

/* Serves the listening socket on stdin until it is killed. */
int origin_serve(void);
/* The words are ADDRESS DEMAND SIZE REQUESTS CONNECTIONS. It goes by $HTTPS_PROXY if that is set,
 * trusts $SSL_CERT_FILE, and prints the seconds that the requests took. */
int load_run(char *const *words);
