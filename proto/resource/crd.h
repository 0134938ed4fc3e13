/* The CustomResourceDefinitions in crds/, compiled in. */
#pragma once

#include "proto/resource/kind.h"
#include "runtime/base/json.h"

/* Parses the definition of any kind but KIND_TOKEN, and returns a new reference. */
json_t *crd_load(enum kind kind);

/* Each borrows from `crd`. */
json_t *crd_schema(const json_t *crd);
const json_t *crd_columns(const json_t *crd); /* additionalPrinterColumns */
