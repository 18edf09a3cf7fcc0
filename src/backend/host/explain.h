/* Says in plain words why the C++ compiler could not build a program for the host. */
#ifndef KS_BACKEND_HOST_EXPLAIN_H
#define KS_BACKEND_HOST_EXPLAIN_H

#include "base/buffer.h"

#define KS_CANNOT_RUN "the host device cannot run "

/* Adds a line to log. It is `otherwise` if the compiler's messages hold no reason. */
void ks_host_explain(const char *messages, const char *otherwise, ks_buf *log);

#endif
