#include "backend/cuda/cupti.h"

#include "base/library.h"
#include "config.h"

#include <dlfcn.h>
#include <stddef.h>

/* Of CUptiResult, whose numbers never change. */
enum { NO_PRIVILEGES = 35, HAS_SUBSCRIBER = 39 };

static void *library;

void *ks_cupti_library(ks_error *err)
{
    static const char *const names[] = {"libcupti.so.13", "libcupti.so.12", NULL};
    /* PyTorch brings its own, and a process can have only one. */
    for (size_t i = 0; KS_HAVE_CUPTI && !library && names[i]; i++)
        library = dlopen(names[i], RTLD_LAZY | RTLD_NOLOAD);
    if (!KS_HAVE_CUPTI)
        ks_error_set(err, KS_FAILED, "ksweep was built without CUPTI's headers");
    else if (!library)
        library = ks_cuda_library_open("CUPTI", "KSWEEP_CUPTI", KS_CUPTI_LIBRARY, names, err);
    return library;
}

bool ks_cupti_check(int result, const char *name, ks_error *err)
{
    if (result == 0)
        return true;
    if (result == HAS_SUBSCRIBER)
        return ks_fail(err, KS_FAILED, "a profiler or debugger is using CUPTI");
    if (result == NO_PRIVILEGES)
        return ks_fail(err, KS_FAILED,
                       "the driver keeps them for administrators (ERR_NVGPUCTRPERM)");
    int (*describe)(int, const char **) = NULL;
    const char *text = NULL;
    ks_library_bind(library, "cuptiGetResultString", &describe, NULL);
    if (describe && describe(result, &text) == 0)
        return ks_fail(err, KS_FAILED, "%s in %s", text, name);
    return ks_fail(err, KS_FAILED, "CUPTI error %d in %s", result, name);
}
