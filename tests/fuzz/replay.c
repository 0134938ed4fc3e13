/* Runs a fuzz target over every file of a directory, for builds without libFuzzer. */
#include <dirent.h>
#include <stdio.h>

#include "runtime/base/fd.h"
#include "tests/fuzz/fuzz.h"

enum {
    SEED_LIMIT = 1 << 24
};

int main(int argc, char **argv)
{
    DIR *dir = argc == 2 ? opendir(argv[1]) : NULL;
    if (dir == NULL) {
        fprintf(stderr, "usage: %s SEED_DIRECTORY\n", argv[0]);
        return 2;
    }
    int replayed = 0;
    for (const struct dirent *entry; (entry = readdir(dir)) != NULL;) {
        AUTO(buf_free) struct buf seed = {0};
        if (entry->d_name[0] == '.')
            continue;
        if (fd_read_file(dirfd(dir), entry->d_name, SEED_LIMIT, &seed) < 0) {
            perror(entry->d_name);
            return 1;
        }
        LLVMFuzzerTestOneInput((const uint8_t *)buf_text(&seed), seed.length);
        replayed++;
    }
    closedir(dir);
    printf("replayed %d seeds\n", replayed);
    return replayed > 0 ? 0 : 1;
}
