/* Finds the imports in a Python text, without running it. Private to job_file/. */
#ifndef KS_JOB_FILE_PYTHON_IMPORTS_H
#define KS_JOB_FILE_PYTHON_IMPORTS_H

#include "job_file/words.h"

/* `from ..a.b import c, d` is {2, "a/b", {"c", "d"}}, and `import a.b` is {0, "a/b", {}}. */
typedef struct {
    size_t level;
    const char *path; /* may be "" */
    ks_texts names;   /* `*` is one */
} ks_import;

typedef struct {
    ks_import *items;
    size_t count, capacity;
    ks_texts exported; /* the names in `__all__` */
} ks_imports;

/* Takes those in functions and under conditions too, and import_module("a.b"), but none under
 * `if __name__ == "__main__":`. Any text will do. The result is in arena. */
ks_imports ks_python_imports(const char *text, ks_arena *arena);

#endif
