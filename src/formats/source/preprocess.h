/* Preprocesses a source but for the toolkit's headers, whose #include lines stay. So the result has
 * no macro, no #if and no local header, and is still as short as the code that it came from. */
#ifndef KS_FORMATS_SOURCE_PREPROCESS_H
#define KS_FORMATS_SOURCE_PREPROCESS_H

#include "formats/source/lexemes.h"
#include "variant/program.h"

/* Decides a condition that only a compiler can, such as `__CUDA_ARCH__ >= 800`, as it would stand
 * after the lines of `preamble`. False when it cannot. */
typedef struct {
    bool (*decide)(void *context, const char *preamble, const char *condition, bool *truth);
    void *context;
} ks_oracle;

typedef struct {
    ks_lexemes code;
    ks_lexemes kernel;   /* the program's, with macros expanded */
    const char *refusal; /* why there is no result, or NULL */
    bool doubtful;       /* it uses something that may now compile otherwise, such as __LINE__ */
} ks_preprocessed;

/* Reads the program's source, kernel, headers and -D and -U options. The result lives in arena. */
ks_preprocessed ks_preprocess(const ks_program *program, ks_oracle oracle, ks_arena *arena);

#endif
