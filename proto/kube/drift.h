/* Whether an object is still as berth made it, and how to make it so again. */
#pragma once

#include "runtime/base/json.h"

/* On a Deployment: the generation that berth's last write gave it, and its shape. */
#define KUBE_ANNOTATION_GENERATION "berth.dev/generation"
#define KUBE_ANNOTATION_SHAPE "berth.dev/shape"

/* A Service or NetworkPolicy is compared with `wanted`. A Deployment is intact while nobody else
 * has changed it and its shape is the wanted one: so a running sandbox is not restarted for a new
 * class, a new berth, or what an admission webhook added. */
bool kube_is_intact(const json_t *found, const json_t *wanted);
/* What to replace `found` with. It keeps the labels, annotations and finalizers of others, and
 * a spec that is intact: so no pod is restarted for a label or an owner. */
json_t *kube_mended(const json_t *found, const json_t *wanted);
