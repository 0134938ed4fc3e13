/* The names of warm sandboxes: warm-POOL-NUMBER, in hexadecimal. No claim or lineage has one. */
#pragma once

#include "proto/resource/object.h"

/* The caller frees each string. */
char *warm_name(const struct object *class, uint64_t number);
/* Relative to the content root. */
char *warm_directory(const char *workspace, const char *namespace, const char *name);

bool warm_is_name(const char *text); /* NULL is not. */
/* Whether `other` is a warm sandbox's name too, and of a class of the same name and namespace. */
bool warm_same_pool(const char *name, const char *other);
