/* Scripted errors, and the names of errors. */
#include "driver.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { HANG = -1, ANY_GPU = -2 };

fake_process fake = {.gpu = -1};
CUresult fake_last;

/* FAKE_GPU_FAIL holds rules of five words: GPU, first call, last call, error, function or '*'. */
static long scripted_error(const char *function)
{
    size_t length = strcspn(function, "_"); /* without its _v2 */
    long error = 0;
    char *at = (char *)fake_text("FAKE_GPU_FAIL");
    for (int rule = 0; *at && rule < FAKE_MAX_RULES; rule++) {
        long gpu = strtol(at, &at, 10);
        long first = strtol(at, &at, 10);
        long last = strtol(at, &at, 10);
        long code = strtol(at, &at, 10);
        const char *name = at + strspn(at, " ");
        size_t name_length = strcspn(name, " ");
        at = (char *)name + name_length;
        bool named = *name == '*' || (name_length == length && !strncmp(name, function, length));
        if (!named || (gpu != ANY_GPU && gpu != fake.gpu))
            continue;
        long number = ++fake_state_of(fake.gpu)->calls[rule];
        error = number >= first && number <= last ? code : error;
    }
    return error;
}

CUresult fake_verdict(const char *function)
{
    long error = scripted_error(function);
    if (error) {
        fake_log(fake.gpu, "failed %.*s", (int)strcspn(function, "_"), function);
        fake.any_call_failed = true;
    }
    if (error == HANG)
        for (;;)
            pause();
    return error ? (CUresult)error : fake.crash_is_known ? fake.crash : CUDA_SUCCESS;
}

bool fake_miscounts(void)
{
    long number = ++fake_state_of(fake.gpu)->scripted_launches;
    double first = fake_number("FAKE_GPU_WRONG_FROM");
    double last = fake_number("FAKE_GPU_WRONG_TO");
    return fake.gpu == 0 && first > 0 && (double)number >= first &&
           (last == 0 || (double)number <= last);
}

#define NAMED(code, meaning)                                                                       \
    {                                                                                              \
        code, #code, meaning                                                                       \
    }
static const struct {
    CUresult code;
    const char *name, *meaning;
} errors[] = {
    NAMED(CUDA_ERROR_INVALID_VALUE, "invalid argument"),
    NAMED(CUDA_ERROR_OUT_OF_MEMORY, "out of memory"),
    NAMED(CUDA_ERROR_NO_DEVICE, "no CUDA-capable device is detected"),
    NAMED(CUDA_ERROR_NO_BINARY_FOR_GPU, "no kernel image is available for the device"),
    NAMED(CUDA_ERROR_ECC_UNCORRECTABLE, "uncorrectable ECC error encountered"),
    NAMED(CUDA_ERROR_NOT_FOUND, "named symbol not found"),
    NAMED(CUDA_ERROR_ILLEGAL_ADDRESS, "an illegal memory access was encountered"),
    NAMED(CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES, "too many resources requested for launch"),
    NAMED(CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE, "too many blocks in cooperative launch"),
    NAMED(CUDA_ERROR_INVALID_CLUSTER_SIZE, "cluster misconfiguration"),
    NAMED(CUDA_ERROR_UNKNOWN, "unknown error"),
};

static CUresult describe(CUresult error, bool by_name, const char **text)
{
    for (size_t i = 0; i < sizeof errors / sizeof *errors; i++) {
        if (errors[i].code == error) {
            *text = by_name ? errors[i].name : errors[i].meaning;
            return CUDA_SUCCESS;
        }
    }
    return CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGetErrorName(CUresult error, const char **pStr)
{
    return describe(error, true, pStr);
}

CUresult cuGetErrorString(CUresult error, const char **pStr)
{
    return describe(error, false, pStr);
}
