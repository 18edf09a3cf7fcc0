#include "runner/counting.h"

#include <stdlib.h>
#include <string.h>

static const double SET_UP_TIMEOUT_S = 120;

static void note_trouble(ks_buf *notes, const char *why)
{
    ks_buf_printf(notes, "hardware counters cannot be read, so they are NaN: %s\n", why);
}

static void open_counters(ks_counting *self, ks_open_device *device, ks_bytes all, ks_buf *notes)
{
    const char **names = ks_alloc(all.size, sizeof *names);
    size_t count = 0;
    for (const char *at = all.data; at < (const char *)all.data + all.size; at += strlen(at) + 1)
        names[count++] = at;
    ks_error err;
    ks_error_set(&err, KS_FAILED, "the %s device has none", device->backend->name);
    device->watch(KS_BLAME_JOB, SET_UP_TIMEOUT_S);
    if (device->backend->open_counters &&
        device->backend->open_counters(device->handle, names, count, &err))
        self->count = count;
    else if (err.code == KS_BAD_INPUT)
        self->bad_name = err;
    else
        note_trouble(notes, err.message);
    free(names);
}

bool ks_counting_open(ks_counting *self, ks_open_device *device, ks_bytes names, ks_buf *notes)
{
    if (names.size > 0 && !self->has_tried) {
        self->has_tried = true;
        open_counters(self, device, names, notes);
    }
    return self->bad_name.code == KS_OK ||
           ks_refuse(device, "timing.counters: %s", self->bad_name.message);
}

bool ks_counting_take(const ks_counting *self, ks_open_device *device, const ks_expectation *ask,
                      ks_subject *subject, ks_row *row)
{
    if (self->count == 0)
        return true;
    ks_count count = {.values = ks_arena_alloc(ask->arena, self->count, sizeof(double))};
    bool ok = true;
    while (ok && !count.is_done && !count.has_failed) {
        ks_bound_plan *bound = ks_subject_ready(subject);
        device->watch(KS_BLAME_VARIANT, ask->timing->timeout_s + SET_UP_TIMEOUT_S);
        ok = bound && ks_bound_count_pass(bound, &count) && ks_subject_review(subject, false);
    }
    if (!ok && device->fault < KS_FAULT_KERNEL)
        device->backend->stop_counting(device->handle);
    if (ok && count.has_failed)
        note_trouble(ask->notes, count.why_not.message);
    if (ok && !count.has_failed) {
        row->metrics = count.values;
        row->metric_count = self->count;
    }
    return ok;
}
