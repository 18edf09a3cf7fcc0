#include "base/file.h"
#include "fuzz.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static char folder[4096];

static void remove_folder(void)
{
    ks_remove_tree(folder);
}

void ks_fuzz_write(const char *name, const void *data, size_t size)
{
    if (!folder[0]) {
        const char *parent = getenv("TMPDIR");
        snprintf(folder, sizeof folder, "%s/ksweep-fuzz-XXXXXX",
                 parent && parent[0] == '/' ? parent : "/tmp");
        ks_fuzz_require(mkdtemp(folder) && chdir(folder) == 0, "a folder to work in");
        atexit(remove_folder);
    }
    ks_error err;
    ks_fuzz_require(ks_file_write(name, (ks_bytes){data, size}, &err), "a file to work on");
}

void ks_fuzz_require(bool condition, const char *what)
{
    if (condition)
        return;
    fprintf(stderr, "expected %s\n", what);
    abort();
}

void ks_fuzz_require_refusal(const ks_error *err)
{
    ks_fuzz_require(err->code == KS_BAD_INPUT && err->message[0], "a refusal with a reason");
}
