/* What the operator keeps for pods on the content volume. These calls block.
 *
 *     .pods/tools/DIGEST/berth-codegen      one for each version, since old pods start again
 *     .pods/claims/NAMESPACE.LINEAGE.lock   held by the claim's running pod
 *     .pods/claims/NAMESPACE.LINEAGE.pem    what a sandbox with a proxy trusts */
#pragma once

#include "proto/kube/workload.h"

/* It owns its strings. */
struct pod_files {
    char *root, *program_dir;
    char *directory, *lock, *trust; /* Relative to `root`. */
    char *tools;    /* The same. NULL until some call to pod_files_make has found it. */
    char *trusted;  /* PEM, or NULL if there is no proxy. */
    uint64_t inode; /* Of `directory`, afterwards. */
};

/* The operator cannot give files away, so pods run as it does; unless it is root. */
struct kube_user pod_user(void);

void pod_files_name(struct pod_files *files, const char *namespace, const char *lineage);
/* Each may be repeated. */
int pod_files_make(struct pod_files *files, struct berth_error *err);
void pod_files_remove(const struct pod_files *files);
void pod_files_free(struct pod_files *files);

/* Removes the files of claims that went while no operator ran. */
void pod_files_sweep(const char *root);
