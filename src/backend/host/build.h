/* Builds a CUDA source for the `host` device, with the system's C++ compiler. */
#ifndef KS_BACKEND_HOST_BUILD_H
#define KS_BACKEND_HOST_BUILD_H

#include "variant/program.h"

/* Says why this machine cannot build for the host, or adds the compiler's name and version, and
 * whatever else decides its output, to `identity`. */
bool ks_host_compiler(ks_buf *identity, ks_error *err);

/* Whether a program in this language is worth compiling for the host. If not, log says why. */
bool ks_host_accepts(const ks_language *language, ks_buf *log);

/* Adds a shared object that host.c can load to `binary`. On failure the first line of `log`
 * says why, in plain words for what the host cannot run, such as inline PTX. Works in `scratch`, a
 * folder of this process's own that lasts from call to call. The C++ compiler stays in the
 * caller's process group. */
bool ks_host_build(const ks_program *program, const char *scratch, ks_buf *binary, ks_buf *log);

#endif
