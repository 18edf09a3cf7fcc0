/* The toolkit's programs that make and read cubins. */
#ifndef KS_LANGUAGE_CUDA_BINARY_TOOLS_H
#define KS_LANGUAGE_CUDA_BINARY_TOOLS_H

#include "base/buffer.h"

/* Adds what ptxas makes of the PTX to cubin. */
bool ks_assemble(ks_bytes ptx, const char *arch, ks_buf *cubin, ks_error *err);

/* Fails, saying how to get one, when there is neither nvdisasm nor cuobjdump. */
bool ks_check_disassembler(ks_error *err);

/* The SASS goes to this process's standard output. */
bool ks_disassemble(ks_bytes cubin, ks_error *err);

#endif
