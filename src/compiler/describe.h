/* Turns a compiler's raw output into an artifact. */
#ifndef KS_COMPILER_DESCRIBE_H
#define KS_COMPILER_DESCRIBE_H

#include "variant/artifact.h"
#include "variant/program.h"

enum { KS_MAX_LOG_BYTES = 1 << 16 };

/* Fills in all but the binary and the time, and leaves the status a compile error. Returns whether
 * the program was compiled and has all its entries. */
bool ks_artifact_describe(const ks_program *program, const ks_build *raw, bool compiled,
                          ks_arena *arena, ks_artifact *artifact);

#endif
