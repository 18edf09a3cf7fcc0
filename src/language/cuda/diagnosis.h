/* Reads the logs of failed compiles. The compilers tell their failures apart in no other way. */
#ifndef KS_LANGUAGE_CUDA_DIAGNOSIS_H
#define KS_LANGUAGE_CUDA_DIAGNOSIS_H

#include "base/buffer.h"

bool ks_log_has_reason(const char *log); /* a line that states an error */

/* Makes the log start with its first error, or if it has none with `otherwise`. */
void ks_state_reason(ks_buf *log, const char *otherwise);

/* Whether NVRTC's log complains of something that nvcc has: host code, headers or options. */
bool ks_log_asks_for_nvcc(const char *log);

/* Whether the log complains of an instruction that only the likes of sm_90a have. */
bool ks_log_asks_for_own_arch(const char *log);

/* Whether nvcc's log shows a failure that the program alone does not decide: a full disk, a killed
 * process, a missing file, or a failed link. */
bool ks_log_blames_machine(const char *log);

/* The header that NVRTC's log says it cannot open, for the caller to free; or NULL. */
char *ks_log_missing_header(const char *log);

#endif
