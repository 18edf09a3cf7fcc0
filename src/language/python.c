#include "language/python.h"

#include "base/file.h"

#include <stdlib.h>
#include <string.h>

#define SHARED_SCRIPTS "python/"

const char *ks_python_program(void)
{
    const char *python = getenv("KSWEEP_PYTHON");
    return python && *python ? python : "python3";
}

bool ks_python_imports_from(const char *script, const ks_embedded_file *file)
{
    return strncmp(file->name, script, strcspn(script, "/") + 1) == 0 ||
           strncmp(file->name, SHARED_SCRIPTS, strlen(SHARED_SCRIPTS)) == 0;
}

static bool write_scripts(const char *script, const char *folder, ks_error *err)
{
    bool ok = ks_make_folders(folder, err);
    for (const ks_embedded_file *file = ks_embedded_files; ok && file->name; file++) {
        if (!ks_python_imports_from(script, file))
            continue;
        char *path = ks_path_join(folder, ks_path_name(file->name));
        ok = ks_file_write(path, (ks_bytes){file->text, strlen(file->text)}, err);
        free(path);
    }
    return ok;
}

ks_child *ks_python_start(const char *script, const char *folder, ks_error *err)
{
    char *path = ks_path_join(folder, ks_path_name(script));
    /* There is a Python for each core, so none needs a pool of threads, and all should put a set in
     * the same order. The script imports the others from its own folder. */
    const ks_child_options options = {
        .argv = (const char *const[]){ks_python_program(), path, folder, NULL},
        .environment = (const char *const[]){"OMP_NUM_THREADS=1", "OPENBLAS_NUM_THREADS=1",
                                             "PYTHONHASHSEED=0", "PYTHONSAFEPATH=", NULL},
    };
    ks_child *python = write_scripts(script, folder, err) ? ks_child_start(&options, err) : NULL;
    free(path);
    return python;
}
