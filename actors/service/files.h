/* What a service keeps in its state directory. */
#pragma once

#define SERVICE_PROGRAM "berth-service" /* This one is beside `berth`. */

#define SERVICE_API_SOCKET "api.sock"
#define SERVICE_AUDIT "audit.jsonl"
#define SERVICE_DEBUG_SOCKET "debug.sock"
#define SERVICE_CONTENT "content"
#define SERVICE_LOCK "service.lock"
#define SERVICE_LOG "service.log"
#define SERVICE_STORE "store.db"
#define SERVICE_LINK_SOCKET "link.sock"
#define SERVICE_LINK_TOKEN "link.token"
