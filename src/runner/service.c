#include "runner/service.h"

#include "process/parent.h"
#include "runner/measure.h"
#include "runner/stock.h"

#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

static void send_watch(ks_blame blame, double seconds)
{
    ks_buf body = {0};
    ks_put_u8(&body, (uint8_t)blame);
    ks_put_f64(&body, seconds);
    ks_parent_send(KS_RUNNER_WATCH, ks_buf_bytes(&body));
    ks_buf_free(&body);
}

static void list_devices(ks_bench *bench, ks_buf *reply)
{
    ks_device_info devices[KS_MAX_DEVICES];
    size_t count = bench->kind->list(devices, &bench->err);
    ks_put_u32(reply, (uint32_t)count);
    ks_buf_add(reply, devices, count * sizeof *devices);
    ks_put_text(reply, count ? "" : bench->err.message);
}

static void *open_sensors(void *context)
{
    ks_bench *bench = context;
    ks_error optional;
    bench->sensors = ks_sensors_open(bench->info.uuid, &optional);
    return NULL;
}

static bool open_device(ks_bench *bench, ks_bytes request)
{
    ks_reader in = ks_read(request);
    ks_get_raw(&in, &bench->info, sizeof bench->info);
    ks_get_raw(&in, &bench->timing, sizeof bench->timing);
    /* NVML and the context each take a while, so they start together. */
    pthread_t opener;
    bool sensing =
        bench->kind == &ks_cuda_device && pthread_create(&opener, NULL, open_sensors, bench) == 0;
    bench->fault = bench->kind->open(bench->info.uuid, &bench->device, &bench->err);
    if (sensing)
        pthread_join(opener, NULL);
    bench->stock = ks_stock_create();
    return bench->fault == KS_FAULT_NONE;
}

/* Returns false when this process can do no more. */
static bool serve(ks_bench *bench, ks_frame frame, ks_buf *reply)
{
    bool works = true;
    ks_report report = {0};
    if (frame.tag == KS_RUNNER_LIST) {
        list_devices(bench, reply);
    } else if (frame.tag == KS_RUNNER_OPEN) {
        if (open_device(bench, frame.body))
            return true;
        works = false;
    } else if (frame.tag == KS_RUNNER_CHECKS) {
        works = KS_DEVICE(bench, load_checks, frame.body) && ks_measure_self_test(bench);
    } else {
        ks_measure(bench, frame.body, &report);
        /* Another process may have taken the memory, so the device must prove itself again. */
        report.spoilt = report.spoilt || bench->fault == KS_FAULT_MEMORY;
        ks_report_encode(reply, &report);
    }
    if (!works)
        ks_put_text(reply, bench->err.message);
    ks_parent_send(works ? frame.tag : KS_RUNNER_BROKEN, ks_buf_bytes(reply));
    return works && !report.spoilt;
}

int ks_runner_main(int argc, char **argv)
{
    ks_bench bench = {.kind = argc == 1 ? ks_device_kind_named(argv[0]) : NULL,
                      .watch = send_watch};
    if (!bench.kind || !ks_parent_attach())
        return KS_BAD_INPUT;
    ks_parent_die_with();
    /* MPI's libraries and sanitizers catch these to print a trace. A kernel's crash needs none. */
    static const int crashes[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT};
    for (size_t i = 0; i < KS_COUNT(crashes); i++)
        signal(crashes[i], SIG_DFL);
    ks_buf storage = {0};
    ks_buf reply = {0};
    for (ks_frame frame; ks_parent_receive(&storage, &frame) && serve(&bench, frame, &reply);)
        ks_buf_truncate(&reply, 0);
    /* The device goes with the process. Taking it apart could hang after a crash. */
    _exit(KS_OK);
}
