#include "unit.h"

#include "base/file.h"
#include "base/memory.h"

#include <CUnit/Basic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SKIPPED = 77 };

static ks_arena paths;
static char *folder;

const char *ks_test_path(const char *name)
{
    if (!folder) {
        const char *parent = getenv("TMPDIR");
        folder = ks_arena_format(&paths, "%s/ksweep-test-XXXXXX", parent ? parent : "/tmp");
        if (!mkdtemp(folder))
            abort();
    }
    return ks_arena_format(&paths, "%s/%s", folder, name);
}

const char *ks_test_file(const char *name, const char *text)
{
    const char *path = ks_test_path(name);
    char *parent = ks_path_folder(path);
    ks_error err;
    CU_ASSERT(ks_make_folders(parent, &err));
    CU_ASSERT(ks_file_write(path, (ks_bytes){text, strlen(text)}, &err));
    free(parent);
    return path;
}

static _Noreturn void finish(int status)
{
    if (folder)
        ks_remove_tree(folder);
    ks_arena_free(&paths);
    exit(status);
}

void ks_test_skip(const char *why)
{
    printf("skipped: %s\n", why);
    finish(SKIPPED);
}

/* Arguments, if any, name the tests to run. */
int main(int argc, char **argv)
{
    if (CU_initialize_registry() != CUE_SUCCESS)
        return EXIT_FAILURE;
    CU_pSuite suite = CU_add_suite(ks_path_name(argv[0]), NULL, NULL);
    for (const ks_test *test = ks_tests; test->name; test++) {
        bool wanted = argc == 1;
        for (int i = 1; i < argc; i++)
            wanted = wanted || strcmp(argv[i], test->name) == 0;
        if (wanted)
            CU_add_test(suite, test->name, test->run);
    }
    CU_basic_set_mode(CU_BRM_VERBOSE);
    CU_basic_run_tests();
    bool passed = CU_get_number_of_failures() == 0 && CU_get_number_of_asserts() > 0;
    CU_cleanup_registry();
    finish(passed ? EXIT_SUCCESS : EXIT_FAILURE);
}
