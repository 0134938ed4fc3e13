/* A SandboxClass or ClusterSandboxClass, typed. Immutable and shared. Strings that are absent are
 * NULL; all are borrowed from `object`. */
#pragma once

#include "proto/resource/object.h"

struct class_port {
    const char *name;
    uint16_t port;
};

struct class_volume {
    const char *mount_path;
    int64_t size_limit; /* Bytes. */
    bool in_memory;
};

struct class_service {
    const char *name;
    const char *namespace; /* NULL for the claim's. */
};

struct sandbox_class {
    struct refs refs;
    const struct object *object;
    char *revision; /* A digest of the spec. */

    const char *image;
    const char *rootfs;     /* NULL for the machine's system directories. */
    struct strlist command; /* Empty for berth-codegen. */
    struct strlist args;
    struct strlist env; /* NAME=VALUE */
    struct class_port *ports;
    size_t port_count;

    int64_t cpu_millis, memory_bytes; /* 0 for no limit, which only a trusted class can have. */
    int64_t max_processes;
    bool trusted;

    const char *runtime_class;
    const char *launcher; /* NULL for the mode's default. */
    bool has_provider;

    bool has_egress; /* It asks for DNS or for services. */
    bool dns;
    struct class_service *services;
    size_t service_count;

    bool read_only_root;
    struct class_volume workspace;
    struct class_volume *scratch;
    size_t scratch_count;

    int64_t startup_timeout_ms;
    int64_t warm;
};

/* `object` has passed resource_admit. Holds a reference to it. */
const struct sandbox_class *class_decode(const struct object *object, struct berth_error *err);
const struct sandbox_class *class_hold(const struct sandbox_class *class); /* NULL stays NULL. */
void class_drop(const struct sandbox_class **class);

const struct class_port *class_find_port(const struct sandbox_class *class, const char *name);
