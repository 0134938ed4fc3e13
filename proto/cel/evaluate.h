/* Walks a resolved tree. */
#pragma once

#include "proto/cel/run.h"
#include "proto/cel/tree.h"

struct cel_value cel_evaluate_tree(struct cel_run *run, const struct cel_node *root);
