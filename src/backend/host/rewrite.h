/* Turns the parts of CUDA that no macro can express into plain C++. */
#ifndef KS_BACKEND_HOST_REWRITE_H
#define KS_BACKEND_HOST_REWRITE_H

#include "base/buffer.h"

/* Adds preprocessed `text` to out, with __shared__, __launch_bounds__ and inline PTX put in the
 * terms of embed/host/launch.h. Every line keeps its number. What is malformed is left for the
 * compiler to report. */
void ks_host_rewrite(const char *text, ks_buf *out);

#endif
