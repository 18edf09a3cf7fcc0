/* Runs one launch of a plan under each of the job's tools of compute-sanitizer, seen from the rank.
 * A tool cannot share a process with CUPTI or with another tool, so each gets its own. */
#ifndef KS_RUNNER_SANITIZER_H
#define KS_RUNNER_SANITIZER_H

#include "backend/backend.h"
#include "runner/report.h"

#include <poll.h>

typedef struct ks_sanitizer ks_sanitizer;

/* Fails if compute-sanitizer is missing. Copies device and timing. */
ks_sanitizer *ks_sanitizer_create(const ks_backend *backend, const ks_device_info *device,
                                  const ks_timing *timing, ks_error *err);
void ks_sanitizer_destroy(ks_sanitizer *sanitizer); /* accepts NULL */

/* Copies an encoded plan, and the report that it has earned so far. */
void ks_sanitizer_begin(ks_sanitizer *sanitizer, ks_bytes plan, const ks_report *report);
bool ks_sanitizer_is_busy(const ks_sanitizer *sanitizer); /* accepts NULL */

/* Never blocks. Once all tools are done, or one has found a fault, gives the report with that
 * failure, or with a note of any tool that could not tell. It is good until the next begin. */
const ks_report *ks_sanitizer_next(ks_sanitizer *sanitizer);

struct pollfd ks_sanitizer_pollfd(const ks_sanitizer *sanitizer);

#endif
