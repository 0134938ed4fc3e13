/* What names and paths may look like. Each check is false for NULL. */
#pragma once

#include <stdbool.h>

/* Up to 63 of a-z, 0-9 and '-', with a letter or digit at each end. */
bool name_is_dns_label(const char *name);
/* Such runs joined by dots, up to 253 bytes in all: the name of a resource. */
bool name_is_dns_subdomain(const char *name);
/* The key of a label: up to 63 letters, digits and inner '-', '_' and '.', after an optional
 * subdomain and slash. */
bool name_is_qualified(const char *name);
/* Letters, digits and '_', with no digit first. */
bool name_is_env(const char *name);

/* A path that stays below where it starts, links aside: UTF-8 without control characters, and no
 * component that is empty, `.`, `..` or past NAME_MAX. */
bool path_is_safe_relative(const char *path);
/* A slash and then such a path. */
bool path_is_safe_absolute(const char *path);
/* Whether the safe `path` is `directory` or lies below it. */
bool path_is_within(const char *path, const char *directory);

/* The folders that berth keeps for itself in each namespace's content. */
#define PATH_SANDBOXES "sandboxes"
#define PATH_SESSIONS "sessions"
#define PATH_PRIVATE ".berth"

/* Whether a safe relative path lies in one of those, in any letter case. */
bool path_is_reserved(const char *path);
