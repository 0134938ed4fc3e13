/* What Glob and Grep run in an image that has no ripgrep: this same program, with FINDER_FLAG. It
 * takes the options that they give ripgrep, and prints the records that they expect of it. */
#pragma once

#define FINDER_FLAG "--find"

/* Returns ripgrep's exit status. */
int finder_main(char **arguments);
