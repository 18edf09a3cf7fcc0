/* Preprocesses a source but for the toolkit's headers, whose #include lines stay. So the result has
 * no macro, no #if and no local header, and is still as short as the code that it came from.
 *
 * No compiler's preprocessor will do. NVRTC has only the undocumented `-Xcudafe -E`, which reports
 * failure even when it works, and also expands the toolkit's macros, so that `__global__` comes out
 * as `__attribute__((global))`. It takes 11 ms a source in NVRTC 12.9 and 13.0 and 88 ms in 12.0,
 * where a whole exported row takes 0.7 ms. `c++ -E` may not be installed, and knows nothing of what
 * NVRTC and its headers define. */
#ifndef KS_CXX_PREPROCESS_H
#define KS_CXX_PREPROCESS_H

#include "cxx/tokens.h"

typedef struct {
    const char *source, *kernel;
    const char *const *options; /* the compiler's, of which -D and -U count */
    size_t option_count;

    /* The text of a header to inline, by the name that an #include spells; NULL for any other. */
    const char *(*header)(void *context, const char *name);
    /* Decides a condition that only a compiler can, such as `__CUDA_ARCH__ >= 800`, as it would
     * stand after the lines of `preamble`. False when it cannot. */
    bool (*decide)(void *context, const char *preamble, const char *condition, bool *truth);
    void *context;
} ks_preprocess_input;

typedef struct {
    ks_tokens code;
    ks_tokens kernel;    /* the input's, with macros expanded */
    const char *refusal; /* why there is no result, or NULL */
    bool doubtful;       /* it uses something that may now compile otherwise, such as __LINE__ */
} ks_preprocessed;

ks_preprocessed ks_preprocess(const ks_preprocess_input *input, ks_arena *arena);

/* A #define or #undef line for each -D or -U among a compiler's options. */
const char *ks_option_macros(const char *const *options, size_t count, ks_arena *arena);

#endif
