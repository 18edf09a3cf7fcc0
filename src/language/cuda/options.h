/* The compilers' options: whose they are, and what the tuned ones come to. */
#ifndef KS_LANGUAGE_CUDA_OPTIONS_H
#define KS_LANGUAGE_CUDA_OPTIONS_H

#include "language/language.h"

/* Whether the option, less its value, is one of `names`, which is like "-std --std". */
bool ks_option_among(const char *option, const char *names);

bool ks_option_is_nvccs(const char *option);  /* NVRTC does not know it */
bool ks_option_is_nvrtcs(const char *option); /* nvcc does not know it, and does without */

/* A reference takes only the tuned options that are macros, or whose parameters it pins. */
bool ks_takes_tuned_option(const ks_source_template *text, const ks_define *option);

/* Gives a variant's tuned options, one on each line; or NULL for none. */
bool ks_tuned_options(const ks_source_template *text, const ks_value *slots, ks_arena *arena,
                      const char **options, ks_error *err);

#endif
