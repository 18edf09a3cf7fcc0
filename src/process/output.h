/* The buffer of fixed size that takes a child's standard output and error. */
#ifndef KS_PROCESS_OUTPUT_H
#define KS_PROCESS_OUTPUT_H

#include "base/buffer.h"

int ks_output_create(void); /* a descriptor, or -1 */

/* Adds up to max_bytes of what was written to out, and empties the buffer. */
void ks_output_take(int fd, size_t max_bytes, ks_buf *out);

#endif
