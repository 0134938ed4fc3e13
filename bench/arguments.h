/* The command line, as it was typed. What was not given is NULL, and a switch that was is "". */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct arguments {
    const char *command;
    char **operands; /* Ends in NULL. */
    bool json;
    const char *rows, *rounds, *count, *alive, *scratch, *kubeconfig;
    const char *chart, *publish;
    const char *rate, *duration, *timeout, *max_open, *runtime, *namespace, *handle;
    const char *bash, *no_call;
    const char *token, *token_file, *ca_file;
};

enum mode {
    MODE_COMPARE = 1 << 0,    /* A benchmark, or all. */
    MODE_REPORT = 1 << 1,     /* report FILE... */
    MODE_DEPLOYMENT = 1 << 2, /* churn URL */
};

/* Refuses a flag that does not belong to the mode. Prints the help and exits, if asked to. */
enum mode arguments_parse(int argc, char **argv, struct arguments *given);
/* The value of a flag that takes a whole number, or `usual` if `text` is NULL. */
size_t arguments_size(const char *flag, const char *text, size_t usual, size_t least, size_t most);
