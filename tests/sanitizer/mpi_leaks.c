/* Linked into a sanitized ksweep, so that LeakSanitizer reports our leaks and not Open MPI's. */
#include <dlfcn.h>
#include <mpi.h>
#include <sanitizer/lsan_interface.h>

/* The leak check guesses the bounds of a loaded library's thread-local storage, and can crash on a
 * wrong guess. Such storage is on the heap, where it is scanned anyway. */
const char *__lsan_default_options(void) /* NOLINT(bugprone-reserved-identifier) */
{
    return "print_suppressions=0:intercept_tls_get_addr=0";
}

const char *__lsan_default_suppressions(void) /* NOLINT(bugprone-reserved-identifier) */
{
    return "leak:libmpi.so\nleak:libopen-pal.so\nleak:libopen-rte.so\nleak:libpmix.so\n"
           "leak:libevent\nleak:libhwloc.so\nleak:/mca_\nleak:/hwloc_\n";
}

/* Some of what this leaks has a stack that ends inside libc, which no suppression could name. */
int MPI_Init_thread(int *argc, char ***argv, int required, int *provided)
{
    __lsan_disable();
    int result = PMPI_Init_thread(argc, argv, required, provided);
    __lsan_enable();
    return result;
}

/* A plugin that was unloaded has no name to suppress, so only ksweep itself may unload. */
int dlclose(void *handle)
{
    Dl_info caller;
    Dl_info self;
    if (dladdr(__builtin_return_address(0), &caller) && dladdr((void *)dlclose, &self) &&
        caller.dli_fbase != self.dli_fbase)
        return 0;
    int (*unload)(void *) = (int (*)(void *))dlsym(RTLD_NEXT, "dlclose");
    return unload(handle);
}
