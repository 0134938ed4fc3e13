/* URLs as Kubernetes' url() reads them, which is as Go's net/url does. */
#pragma once

#include "proto/cel/run.h"

/* A part that is absent is empty. */
struct cel_url {
    struct cel_text scheme; /* In lower case. */
    struct cel_text after_scheme;
    struct cel_text host;           /* With its port and its brackets. */
    struct cel_text hostname, port; /* Without. */
    struct cel_text path, query;    /* As they were written. */
};

/* Takes an absolute URL or an absolute path. Gives a URL, or an error. */
struct cel_value cel_url_parse(struct cel_run *run, struct cel_text text);
struct cel_value cel_url_escaped_path(struct cel_run *run, const struct cel_url *url);
/* A map from each name to the list of its values. */
struct cel_value cel_url_query(struct cel_run *run, const struct cel_url *url);
