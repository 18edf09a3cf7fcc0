/* The one context: whether it is current, its settings, and its reset. */
#include "driver.h"

static CUcontext current;
static unsigned long long context_id = 1;
static size_t persisting_bytes;

CUresult cuCtxSetCurrent(CUcontext ctx)
{
    return ctx && ctx != (CUcontext)&fake ? CUDA_ERROR_INVALID_CONTEXT : FAKE_DO(current = ctx);
}

CUresult cuCtxGetCurrent(CUcontext *pctx)
{
    return FAKE_DO(*pctx = current);
}

CUresult cuCtxGetId(CUcontext ctx, unsigned long long *ctxId)
{
    return ctx || current ? FAKE_DO(*ctxId = context_id) : CUDA_ERROR_INVALID_CONTEXT;
}

/* As if the runtime had then started it again. */
CUresult cuDevicePrimaryCtxReset(CUdevice dev)
{
    (void)dev;
    return FAKE_DO(context_id++);
}

CUresult cuCtxSetLimit(CUlimit limit, size_t value)
{
    return limit == CU_LIMIT_PERSISTING_L2_CACHE_SIZE ? FAKE_DO(persisting_bytes = value)
                                                      : CUDA_ERROR_UNSUPPORTED_LIMIT;
}

CUresult cuCtxGetLimit(size_t *pvalue, CUlimit limit)
{
    return limit == CU_LIMIT_PERSISTING_L2_CACHE_SIZE ? FAKE_DO(*pvalue = persisting_bytes)
                                                      : CUDA_ERROR_UNSUPPORTED_LIMIT;
}

CUresult cuCtxResetPersistingL2Cache(void)
{
    return FAKE_DO(fake_log(fake.gpu, "released"));
}

CUresult cuCtxGetCacheConfig(CUfunc_cache *pconfig)
{
    return FAKE_DO(*pconfig = CU_FUNC_CACHE_PREFER_NONE);
}

/* Null unless the program is sanitized. */
void __lsan_ignore_object(const void *) /* NOLINT(bugprone-reserved-identifier) */
    __attribute__((weak));

void *fake_left_to_context(void *object)
{
    if (__lsan_ignore_object)
        __lsan_ignore_object(object);
    return object;
}
