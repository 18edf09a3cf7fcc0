#include "probe/library.h"

#include "backend/backends.h"
#include "base/clock.h"
#include "language/torch.h"
#include "probe/sighting.h"
#include "process/parent.h"

#include <string.h>
#include <time.h>

/* Python takes longer than C++ to queue its launches. */
static const double PATIENCE_MS = 20;

static struct {
    const ks_backend *backend;
    ks_device *device;
    ks_timer timer;
    ks_fault fault;
    ks_error err;
    ks_shared_memory memory;
    ks_address address;
    double others_s; /* CPU time of other threads, when the last call ended */

    /* Of the call at hand. */
    ks_buf shapes, outputs, gatherings, kernels;
    double entered_s;
    ks_arena names;
} probe;

#define DEVICE(function, ...)                                                                      \
    ((probe.fault = probe.backend->function(probe.device, __VA_ARGS__, &probe.err)) ==             \
     KS_FAULT_NONE)

const char *ks_probe_error(void)
{
    return probe.err.message;
}

bool ks_probe_lacks_memory(void)
{
    return probe.fault == KS_FAULT_MEMORY;
}

bool ks_probe_open(const char *backend, const char *uuid, const void *checks, size_t check_bytes,
                   int *timer)
{
    probe.backend = ks_backend_named(backend);
    if ((probe.fault = probe.backend->open(uuid, &probe.device, &probe.err)) ||
        (probe.backend->load_checks && !DEVICE(load_checks, (ks_bytes){checks, check_bytes})))
        return false;
    *timer = probe.timer = probe.backend->use_timer(probe.device, (ks_timer)*timer, &probe.err);
    return true;
}

bool ks_probe_attach(const ks_shared_memory *memory, ks_address *address)
{
    ks_address old = probe.address;
    if (!memory || !old || memcmp(memory, &probe.memory, sizeof *memory) != 0) {
        probe.address = 0;
        if ((old && !DEVICE(detach, old, false)) ||
            (memory && !DEVICE(attach, memory, &probe.address)))
            return false;
        probe.memory = memory ? *memory : (ks_shared_memory){0};
    }
    *address = probe.address;
    return true;
}

bool ks_probe_copy(ks_address to, ks_address from, size_t bytes)
{
    return bytes == 0 || DEVICE(copy, (ks_transfer){to, from, bytes});
}

bool ks_probe_poison(ks_address address, size_t bytes)
{
    return DEVICE(set, address, 0xff, bytes);
}

void ks_probe_note_nesting(const char *text)
{
    ks_buf_add_text(&probe.shapes, text);
}

bool ks_probe_note_output(ks_address address, const char *type, int axes, const ks_u64 *shape,
                          const ks_u64 *strides)
{
    ks_type parsed;
    if (!ks_type_parse(type, &parsed, &probe.err) || axes > KS_MAX_AXES)
        return ks_fail(&probe.err, KS_BAD_INPUT,
                       "an output of type %s with %d axes cannot be compared", type, axes);
    ks_gathering gathering = {
        .from = address, .count = 1, .bytes = (int)ks_scalar_bytes(parsed.scalar), .axes = axes};
    ks_buf_printf(&probe.shapes, "%s[", ks_scalar_name(parsed.scalar));
    for (int axis = 0; axis < axes; axis++) {
        ks_buf_printf(&probe.shapes, "%s%llu", axis ? ", " : "", shape[axis]);
        gathering.count *= gathering.shape[axis] = shape[axis];
        gathering.strides[axis] = strides[axis];
    }
    ks_buf_add_text(&probe.shapes, "]");
    ks_buf_add(&probe.gatherings, &gathering, sizeof gathering);
    ks_buf_add(&probe.outputs, &(ks_seen_output){parsed.scalar, gathering.count},
               sizeof(ks_seen_output));
    return true;
}

void ks_probe_enter_kernel(const char *name, int64_t x, int64_t y, int64_t z)
{
    ks_seen_kernel kernel = {ks_arena_strdup(&probe.names, name),
                             {x, y, z},
                             {-1, -1, -1},
                             .shared_bytes = -1,
                             .facts = {-1, -1, -1}};
    ks_buf_add(&probe.kernels, &kernel, sizeof kernel);
    probe.entered_s = ks_now_s();
}

void ks_probe_leave_kernel(void)
{
    if (probe.kernels.size > 0)
        ((ks_seen_kernel *)(probe.kernels.data + probe.kernels.size))[-1].time_ms =
            (ks_now_s() - probe.entered_s) * 1e3;
}

static bool is_packed(const ks_gathering *gathering)
{
    ks_u64 stride = 1;
    for (int axis = gathering->axes - 1; axis >= 0; stride *= gathering->shape[axis--])
        if (gathering->shape[axis] > 1 && gathering->strides[axis] != stride)
            return false;
    return true;
}

/* Outputs that do not fit have the wrong shapes, which the runner will see. */
static bool copy_outputs(ks_address to)
{
    const ks_seen_output *output = (const ks_seen_output *)probe.outputs.data;
    uint8_t waited = 0;
    for (size_t i = 0; i < probe.outputs.size / sizeof *output; i++) {
        ks_gathering *g = (ks_gathering *)probe.gatherings.data + i;
        g->to = to;
        to += ks_output_room_bytes(output[i]);
        if (to <= probe.address + probe.memory.bytes && g->count > 0 &&
            !(is_packed(g) ? ks_probe_copy(g->to, g->from, g->count * (size_t)g->bytes)
                           : DEVICE(gather, g)))
            return false;
    }
    return DEVICE(download, &waited, probe.address, sizeof waited);
}

static void forget_call(void)
{
    ks_buf *const all[] = {&probe.shapes, &probe.outputs, &probe.gatherings, &probe.kernels};
    for (size_t i = 0; i < KS_COUNT(all); i++)
        ks_buf_truncate(all[i], 0);
    ks_arena_reset(&probe.names);
}

bool ks_probe_deliver(ks_address outputs)
{
    bool ok = copy_outputs(outputs);
    forget_call();
    return ok;
}

static void report(ks_sighting sighting)
{
    ks_buf body = {0};
    sighting.shapes = ks_buf_text(&probe.shapes);
    sighting.outputs = (const ks_seen_output *)probe.outputs.data;
    sighting.output_count = probe.outputs.size / sizeof *sighting.outputs;
    ks_sighting_encode(&body, &sighting);
    ks_parent_send(KS_MODULE_SEEN, ks_buf_bytes(&body));
    ks_buf_free(&body);
}

void ks_probe_report(void)
{
    report((ks_sighting){0});
}

static double other_threads_s(void)
{
    struct timespec all;
    struct timespec own;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &all);
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &own);
    return (double)(all.tv_sec - own.tv_sec) + (double)(all.tv_nsec - own.tv_nsec) / 1e9;
}

/* On a CPU, what other threads do outside a call cannot be told from waiting, so it is added. */
static bool find_late_work(ks_sighting *sighting)
{
    bool found = false;
    if (probe.timer == KS_TIMER_CPU)
        sighting->time_ms += fmax(other_threads_s() - probe.others_s, 0) * 1e3;
    probe.others_s = other_threads_s();
    bool ok = !probe.backend->find_late_work || DEVICE(find_late_work, &found);
    sighting->is_late |= found;
    return ok;
}

static void list_kernels(double time_ms, ks_sighting *sighting)
{
    size_t count = 0;
    const ks_seen_kernel *seen =
        probe.timer == KS_TIMER_CUPTI
            ? probe.backend->seen_kernels(probe.device, &count, &sighting->other_ms)
            : NULL;
    if (seen)
        ks_buf_add(&probe.kernels, seen, count * sizeof *seen);
    sighting->knows_kernels = probe.timer != KS_TIMER_EVENTS;
    sighting->kernels = (const ks_seen_kernel *)probe.kernels.data;
    sighting->kernel_count = probe.kernels.size / sizeof *seen;
    for (size_t i = 0; !seen && i < sighting->kernel_count; i++)
        time_ms -= sighting->kernels[i].time_ms;
    sighting->other_ms = seen ? sighting->other_ms : time_ms;
}

bool ks_probe_call(ks_callback call, ks_address inputs, size_t input_bytes, ks_address outputs,
                   bool is_timed, bool flush_l2)
{
    const ks_launch_order order = {.flush_l2 = flush_l2,
                                   .preloads = &(ks_transfer){.from = inputs, .bytes = input_bytes},
                                   .preload_count = 1,
                                   .patience_ms = is_timed ? PATIENCE_MS : 0};
    ks_sighting sighting = {0};
    double time_ms = 0;
    forget_call();
    if (!find_late_work(&sighting) || !DEVICE(time_call, call, &order, &time_ms))
        return false;
    probe.others_s = other_threads_s();
    list_kernels(time_ms, &sighting);
    sighting.time_ms += time_ms;
    bool ok = (!outputs || copy_outputs(outputs)) && find_late_work(&sighting);
    if (ok)
        report(sighting);
    forget_call();
    return ok;
}
