#include "cluster/mpi_library.h"

#include "base/memory.h"
#include "cluster/launcher.h"

#include <dlfcn.h>
#include <libgen.h>
#include <stdlib.h>

#ifdef OPEN_MPI
#define LIBRARY_NAME "libmpi.so.40"
#define OBJECTS(X) X(ompi_mpi_comm_world) X(ompi_mpi_byte) X(ompi_request_null)
#else
#define LIBRARY_NAME "libmpi.so.12"
#define OBJECTS(X)
#endif

enum { MODE = RTLD_LAZY | RTLD_GLOBAL }; /* its plug-ins look for its symbols */

ks_mpi_library ks_mpi;

static bool open_launchers(void)
{
    char *program = ks_launcher_program();
    char *path = program ? ks_format("%s/../lib/" LIBRARY_NAME, dirname(program)) : NULL;
    bool is_open = path && dlopen(path, MODE);
    free(path);
    free(program);
    return is_open;
}

bool ks_mpi_load(ks_error *err)
{
    if (!open_launchers() && !dlopen(LIBRARY_NAME, MODE))
        return ks_fail(err, KS_FAILED,
                       "several ranks need Open MPI: load its module, or add its `lib` folder to "
                       "LD_LIBRARY_PATH (%s)",
                       dlerror());
    /* Not from that library alone, since a profiler may have put its own functions first. */
    const char *missing = NULL;
#define BIND(name) ks_library_bind(RTLD_DEFAULT, #name, &ks_mpi.name, &missing);
    KS_MPI_FUNCTIONS(BIND)
    OBJECTS(BIND)
#undef BIND
    return !missing || ks_fail(err, KS_FAILED, LIBRARY_NAME " has no %s", missing);
}
