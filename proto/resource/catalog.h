/* A registry with its sandboxes resolved to classes. Immutable and shared. */
#pragma once

#include "proto/resource/class.h"
#include "proto/resource/registry.h"

struct catalog_entry {
    const struct registry_sandbox *sandbox;
    const struct sandbox_class *class; /* NULL if it is missing. */
    struct berth_error problem;        /* Why it cannot be used, if it cannot. */
    char *revision;                    /* Changes when the entry or its class does. */
};

struct catalog {
    struct refs refs;
    const struct tool_registry *registry;
    struct catalog_entry *entries;
    size_t count;
};

/* Every class of a service. Immutable and shared. */
struct class_set {
    struct refs refs;
    const struct sandbox_class **classes;
    size_t count;
};

/* Holds a reference to each of the classes. */
const struct class_set *class_set_new(const struct sandbox_class *const *classes, size_t count);
const struct class_set *class_set_hold(const struct class_set *set);
void class_set_drop(const struct class_set **set);
const struct sandbox_class *class_set_find(const struct class_set *set, enum kind kind,
                                           const char *namespace, const char *name);

const struct catalog *catalog_resolve(const struct tool_registry *registry,
                                      const struct class_set *classes);
const struct catalog *catalog_hold(const struct catalog *catalog); /* NULL stays NULL. */
void catalog_drop(const struct catalog **catalog);
/* The entry that a handle (SANDBOX/INSTANCE) names, or NULL. `catalog` may be NULL. */
const struct catalog_entry *catalog_find(const struct catalog *catalog, const char *handle);
/* Whether a handle is an instance of the sandbox of that name. */
bool handle_is_of(const char *handle, const char *sandbox);
