/* The objects of a pod whose entrypoint is berth-host. All three have the sandbox's name. */
#pragma once

#include "proto/resource/class.h"
#include "runtime/base/endpoint.h"

json_t *kube_host_pod(const char *name, const struct sandbox_class *class);
json_t *kube_host_secret(const char *name, json_t *variables); /* Takes that object. */
/* Lets nothing in, and out only to these, whose hosts are addresses. With none, anything out. */
json_t *kube_host_policy(const char *name, const struct endpoint *allowed, size_t count);
