/* An open device that carries out requests: prepare, launch, verify, time, verify again. It knows
 * nothing of other processes, so a kernel that crashes or hangs takes its caller along. */
#ifndef KS_RUNNER_SESSION_H
#define KS_RUNNER_SESSION_H

#include "runner/other_inputs.h"
#include "runner/request.h"

typedef struct ks_session ks_session;

ks_session *ks_session_open(const ks_backend *backend, const ks_device_info *device,
                            const ks_timing *timing, ks_watcher watch, ks_interim_sink send_interim,
                            ks_error *err);
void ks_session_close(ks_session *session); /* accepts NULL */

/* Call once, first, with the binary of the back end's checks_program if it has one. Proves that the
 * device can hold memory and run the checks, and that they can fail. */
bool ks_session_self_test(ks_session *session, ks_bytes checks, ks_error *err);

/* The report is good until the next call. After one that is `spoilt`, the session is no use. */
ks_report ks_session_measure(ks_session *session, const ks_request *request);

#endif
