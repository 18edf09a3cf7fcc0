/* A unit test program defines ks_tests, and unit.c runs them under CUnit. */
#ifndef KS_TESTS_UNIT_H
#define KS_TESTS_UNIT_H

#include <CUnit/CUnit.h>

typedef struct {
    const char *name;
    void (*run)(void);
} ks_test;

// clang-format off
#define KS_TEST(function) {#function, function}
// clang-format on

extern const ks_test ks_tests[]; /* ends with {0} */

/* The path of `name` in a folder that is removed when the program ends. */
const char *ks_test_path(const char *name);

/* Writes a file there, making its folders, and returns its path. */
const char *ks_test_file(const char *name, const char *text);

/* Ends the program as skipped. */
_Noreturn void ks_test_skip(const char *why);

#endif
