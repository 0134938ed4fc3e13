/* What Glob and Grep run in an image that has no ripgrep: this same program, with FINDER_FLAG. It
 * takes the options that they give ripgrep, and prints the records that they expect of it. */
#pragma once

#define FINDER_FLAG "--find"

/* Exits with 2 if the search is incomplete, as ripgrep does. */
_Noreturn void finder_main(char **arguments);
