#include "runner/child.h"

#include "backend/backends.h"
#include "process/parent.h"
#include "runner/session.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct {
    const ks_backend *backend;
    ks_session *session;
    ks_recurring references;
} service;

static void send_watch(ks_culprit blame, double seconds)
{
    ks_buf body = {0};
    ks_put_u8(&body, (uint8_t)blame);
    ks_put_f64(&body, seconds);
    ks_parent_send(KS_RUNNER_WATCH, ks_buf_bytes(&body));
    ks_buf_free(&body);
}

static void send_interim(const ks_report *report)
{
    ks_buf body = {0};
    ks_report_encode(&body, report);
    ks_parent_send(KS_RUNNER_INTERIM, ks_buf_bytes(&body));
    ks_buf_free(&body);
}

static bool is_too_soon(const ks_backend *backend)
{
    return backend->is_recovering && backend->is_recovering();
}

/* False if it is too soon to tell. */
static bool list_devices(const ks_backend *backend, ks_buf *reply, ks_error *why_not)
{
    ks_device_info devices[KS_MAX_DEVICES];
    size_t count = backend->list(devices, why_not);
    if (is_too_soon(backend) && count == 0)
        return false;
    ks_put_u32(reply, (uint32_t)count);
    ks_buf_add(reply, devices, count * sizeof *devices);
    ks_put_text(reply, count ? "" : why_not->message);
    return true;
}

static bool open_session(service *self, ks_reader *in, ks_error *err)
{
    ks_device_info device;
    ks_timing timing;
    ks_get_raw(in, &device, sizeof device);
    ks_get_raw(in, &timing, sizeof timing);
    self->session = ks_session_open(self->backend, &device, &timing, send_watch, send_interim, err);
    return self->session != NULL;
}

/* Returns false when this process can do no more. */
static bool serve(service *self, ks_frame frame, ks_buf *reply)
{
    ks_reader in = ks_read(frame.body);
    ks_error err;
    bool works = true;
    ks_report report = {0};
    if (frame.tag == KS_RUNNER_LIST) {
        works = list_devices(self->backend, reply, &err);
    } else if (frame.tag == KS_RUNNER_OPEN) {
        if (open_session(self, &in, &err))
            return true;
        works = false;
    } else if (frame.tag == KS_RUNNER_CHECKS) {
        works = ks_session_self_test(self->session, frame.body, &err);
    } else {
        ks_request request = ks_request_decode(&in, &self->references);
        works = !in.failed || ks_fail(&err, KS_FAILED, "the runner's memory was overwritten");
        if (works) {
            report = ks_session_measure(self->session, &request);
            ks_report_encode(reply, &report);
        }
    }
    if (!works)
        ks_put_text(reply, err.message);
    uint32_t failure = is_too_soon(self->backend) ? KS_RUNNER_TOO_SOON : KS_RUNNER_BROKEN;
    ks_parent_send(works ? frame.tag : failure, ks_buf_bytes(reply));
    return works && !report.spoilt;
}

int ks_runner_main(int argc, char **argv)
{
    service self = {.backend = argc == 1 ? ks_backend_named(argv[0]) : NULL};
    if (!self.backend || !ks_parent_attach())
        return KS_BAD_INPUT;
    ks_parent_die_with();
    unsetenv("CUDA_LAUNCH_BLOCKING"); /* each launch would wait at the gate, and outlast it */
    /* MPI's libraries and sanitizers catch these to print a trace. A kernel's crash needs none. */
    static const int crashes[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT};
    for (size_t i = 0; i < KS_COUNT(crashes); i++)
        signal(crashes[i], SIG_DFL);
    ks_buf storage = {0};
    ks_buf reply = {0};
    for (ks_frame frame; ks_parent_receive(&storage, &frame) && serve(&self, frame, &reply);)
        ks_buf_truncate(&reply, 0);
    /* The device goes with the process. Taking it apart could hang after a crash. */
    _exit(KS_OK);
}
