/* Turns the parts of CUDA that no macro can express into plain C++. */
#ifndef KS_BACKEND_HOST_REWRITE_H
#define KS_BACKEND_HOST_REWRITE_H

#include "backend/host/recipe.h"
#include "base/buffer.h"

/* Adds preprocessed `text` to out, without the declarations that no entry reaches, which it blanks
 * in `text` itself. Launches, __shared__, a kernel's attributes and inline PTX are put in the terms
 * of embed/host/launch.h. Every line keeps its number. What is malformed is left for the compiler
 * to report. */
void ks_host_rewrite(char *text, const ks_host_recipe *recipe, ks_buf *out);

#endif
