/* berth-bench BENCHMARK: chooses the parts, and runs one after another. */
#pragma once

#include "bench/arguments.h"
#include "bench/results.h"

/* Fills `results`, and returns an exit status. A part that fails ends the run, and what was found
 * before it is kept. With `at_length`, each row is printed as it comes. */
int compare_run(const struct arguments *given, const char *program_dir, bool at_length,
                struct results *results);
