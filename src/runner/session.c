#include "runner/session.h"

#include "base/clock.h"
#include "process/output.h"
#include "runner/energy.h"
#include "runner/sampler.h"
#include "runner/step_times.h"
#include "runner/verifier.h"

#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { MAX_PRINTED_BYTES = 4096 };

struct ks_session {
    ks_open_device device;
    ks_device_info info;
    ks_timing timing;
    ks_sensors *sensors; /* or NULL */
    ks_buffer_cache *cache;
    ks_sampler *sampler;
    /* These last for one request. */
    ks_arena arena;
    ks_buf notes;
};

static void *open_sensors(void *context)
{
    ks_session *self = context;
    ks_error optional;
    self->sensors = ks_sensors_open(self->info.uuid, &optional);
    return NULL;
}

ks_session *ks_session_open(const ks_backend *backend, const ks_device_info *device,
                            const ks_timing *timing, ks_watcher watch, ks_error *err)
{
    ks_session *self = ks_alloc(1, sizeof *self);
    *self = (ks_session){
        .device = {.backend = backend, .watch = watch}, .info = *device, .timing = *timing};
    /* NVML and the context each take a while, so they start together. */
    pthread_t opener;
    bool sensing = backend->has_sensors && pthread_create(&opener, NULL, open_sensors, self) == 0;
    ks_fault fault = backend->open(device->uuid, &self->device.handle, err);
    if (sensing)
        pthread_join(opener, NULL);
    self->cache = ks_buffer_cache_create(&self->device, (size_t)device->memory_bytes);
    self->sampler = ks_sampler_create(&self->device, self->sensors, &self->timing);
    if (!fault)
        return self;
    ks_session_close(self);
    return NULL;
}

void ks_session_close(ks_session *self)
{
    if (!self)
        return;
    ks_sampler_destroy(self->sampler);
    ks_buffer_cache_destroy(self->cache);
    ks_sensors_close(self->sensors);
    if (self->device.handle)
        self->device.backend->close(self->device.handle);
    ks_arena_free(&self->arena);
    ks_buf_free(&self->notes);
    free(self);
}

static bool finds_a_difference(ks_session *self)
{
    static const int32_t numbers[] = {1, 2, 3, 4, 1, 2, 7, 4};
    ks_block *block = NULL;
    if (!ks_buffer_cache_make(self->cache, (ks_key){0}, "self-test", KS_BLOCK_HIDDEN,
                              sizeof numbers, numbers, &block))
        return false;
    ks_element type = ks_element_of(KS_TYPE_INT32);
    ks_comparison comparison = {.found = block->address + sizeof numbers / 2,
                                .expected = block->address,
                                .count = KS_COUNT(numbers) / 2,
                                .found_type = type,
                                .expected_type = type};
    ks_difference found = {0};
    ks_inspection one = {.comparisons = &comparison, .comparison_count = 1, .differences = &found};
    if (!KS_DEVICE(&self->device, inspect, &one))
        return false;
    return (found.wrong == 1 && found.first_from_end == 2 && found.max_error == 4) ||
           ks_fail(&self->device.err, KS_FAILED, "it gave a wrong answer in its self-test");
}

bool ks_session_self_test(ks_session *self, ks_bytes checks, ks_error *err)
{
    ks_open_device *device = &self->device;
    bool works = (!device->backend->load_checks || KS_DEVICE(device, load_checks, checks)) &&
                 finds_a_difference(self);
    if (!works)
        *err = device->err;
    return works;
}

/* What the kernel has printed since the last call. */
static const char *take_printed(ks_session *self)
{
    ks_buf printed = {0};
    fflush(stdout);
    ks_output_take(STDOUT_FILENO, MAX_PRINTED_BYTES, &printed);
    return ks_buf_keep(&printed, &self->arena);
}

static bool load(ks_session *self, const ks_plan *plan, ks_bound_plan *bound, ks_row *row)
{
    self->device.watch(KS_BLAME_VARIANT, ks_load_timeout_s(plan, &self->timing));
    ks_kernel_facts facts;
    if (!ks_bound_load(bound, &facts))
        return false;
    row->registers = facts.registers;
    row->static_shared_bytes = facts.static_shared_bytes;
    row->local_bytes = facts.local_bytes;
    return true;
}

static bool is_right(ks_session *self, const ks_verifier *verifier, bool audit, ks_row *row,
                     ks_verdict *verdict)
{
    self->device.watch(KS_BLAME_VARIANT, KS_ARRAY_TIMEOUT_S);
    return ks_verifier_judge(verifier, audit, row, verdict) && !verdict->flaw;
}

/* A host function's first call starts its libraries, so it says nothing of the calls to come. */
static bool warm_up(ks_session *self, const ks_plan *plan, ks_bound_plan *bound, double *time_ms)
{
    double occupancy = 0;
    if (!ks_plan_has_function(plan))
        return true;
    self->device.watch(KS_BLAME_VARIANT, self->timing.timeout_s);
    return ks_bound_launch(bound, time_ms, &occupancy);
}

static bool time_steps(ks_session *self, const ks_method *method, const ks_plan *plan,
                       ks_bound_plan *bound, ks_report *report)
{
    if (plan->step_count == 1 || method->final_samples || report->row.gave_up)
        return true;
    self->device.watch(KS_BLAME_VARIANT, self->timing.timeout_s + 2e-3 * report->row.time_ms);
    return ks_time_steps(plan, bound, &self->arena, report);
}

/* Stops at a fault of the device, or at a flaw in the verdict. */
static void check_and_time(ks_session *self, const ks_method *method, const ks_plan *plan,
                           ks_bound_plan *bound, const ks_verifier *verifier, ks_report *report,
                           ks_verdict *verdict)
{
    ks_row *row = &report->row;
    ks_buffer_cache_expose(self->cache);
    take_printed(self);
    double first_ms = 0;
    self->device.watch(KS_BLAME_VARIANT, self->timing.timeout_s);
    bool ran = ks_verifier_poison(verifier) && ks_bound_launch(bound, &first_ms, &row->occupancy);
    report->printed = take_printed(self);
    /* Poisoned again: a kernel that works only once must not be timed doing nothing. */
    bool timed =
        ran && is_right(self, verifier, false, row, verdict) &&
        warm_up(self, plan, bound, &first_ms) &&
        (method->distrusted ? ks_bound_wipe_outputs(bound) : ks_verifier_poison(verifier)) &&
        ks_sampler_time(self->sampler, bound, method, first_ms, row) &&
        time_steps(self, method, plan, bound, report) &&
        is_right(self, verifier, true, row, verdict);
    if (timed && self->timing.energy && !row->gave_up &&
        ks_energy_take(&self->device, self->sensors, &self->timing, bound, row) &&
        isnan(row->energy_j))
        ks_buf_printf(&self->notes, "power and energy cannot be measured on %s, so they are NaN\n",
                      self->info.name);
}

/* `outcome` and `refused` are for a fault that is not the device's own, or not a crash. */
static void report_fault(const ks_open_device *device, ks_outcome outcome, ks_status refused,
                         ks_report *report)
{
    bool crashed = device->fault >= KS_FAULT_KERNEL;
    report->reason = device->err.message;
    /* Another process may have taken the memory, so the device must prove itself again. */
    report->spoilt = crashed || device->fault == KS_FAULT_MEMORY;
    report->outcome = device->fault == KS_FAULT_DEVICE ? KS_OUTCOME_DEVICE_FAULT : outcome;
    report->row.status = crashed ? KS_STATUS_RUNTIME_ERROR : refused;
}

static void carry_out(ks_session *self, const ks_method *method, const ks_expectation *ask,
                      ks_report *report)
{
    ks_open_device *device = &self->device;
    const ks_plan *plan = ask->plan;
    size_t most = KS_MAX(plan->buffer_count, ask->reference ? ask->reference->buffer_count : 0);
    ks_block **answers = ks_arena_alloc(ask->arena, most, sizeof *answers);
    ks_bound_plan *bound = NULL;
    if (method->final_samples || ks_expected_outputs(device, self->cache, ask, answers))
        bound = ks_plan_bind(plan, device, self->cache, self->timing.flush_l2, ask->kernel_ms,
                             ask->arena);
    if (!bound) {
        report_fault(device, KS_OUTCOME_JOB_FAULT, KS_STATUS_LAUNCH_ERROR, report);
        return;
    }
    ks_verdict verdict = {0};
    if (load(self, plan, bound, &report->row))
        check_and_time(self, method, plan, bound,
                       ks_verifier_create(device, self->cache, ask, answers, bound), report,
                       &verdict);
    if (!ks_bound_unload(bound)) {
        bool is_bad_assembly = plan->is_assembly && !ks_bound_is_loaded(bound);
        report_fault(device, KS_OUTCOME_ROW,
                     is_bad_assembly ? KS_STATUS_COMPILE_ERROR : KS_STATUS_LAUNCH_ERROR, report);
    } else if (verdict.flaw) {
        report->row.status = KS_STATUS_WRONG_RESULT;
        report->reason = verdict.flaw;
        report->spoilt = verdict.strayed; /* there is no telling what else it hit */
    }
}

/* The row stands, but the next variant must not pay for what this one left behind. */
static void look_for_litter(ks_session *self, const ks_expectation *ask, ks_report *report)
{
    const ks_open_device *device = &self->device;
    bool ran_function =
        ks_plan_has_function(ask->plan) || (ask->reference && ks_plan_has_function(ask->reference));
    if (!ran_function || report->spoilt || !device->backend->is_littered ||
        !device->backend->is_littered(device->handle))
        return;
    report->spoilt = true;
    ks_buf_add_text(
        &self->notes,
        "a host function left memory, threads or files behind, so its process was replaced\n");
}

static void forget_times(ks_report *report)
{
    ks_row *row = &report->row;
    report->step_count = 0;
    row->time_ms = row->time_min_ms = row->time_mean_ms = row->time_std_ms = NAN;
    row->power_w = row->energy_j = NAN;
    row->sample_count = 0;
    row->gave_up = 0;
}

ks_report ks_session_measure(ks_session *self, const ks_request *request)
{
    double start_s = ks_now_s();
    ks_arena_reset(&self->arena);
    ks_buf_truncate(&self->notes, 0);
    ks_buffer_cache_begin_plan(self->cache);
    self->device.fault = KS_FAULT_NONE;
    self->device.watch(KS_BLAME_JOB, KS_ARRAY_TIMEOUT_S);

    ks_plan plan;
    ks_plan reference;
    double kernel_ms = 0;
    ks_expectation ask = {.plan = &plan,
                          .reference = request->reference.bytes.size ? &reference : NULL,
                          .reference_key = request->reference.key,
                          .timing = &self->timing,
                          .arena = &self->arena,
                          .notes = &self->notes,
                          .kernel_ms = &kernel_ms};
    if (!ks_plan_decode(request->plan, &self->arena, &plan) ||
        (ask.reference && !ks_plan_decode(request->reference.bytes, &self->arena, &reference)))
        return ks_report_of(KS_OUTCOME_JOB_FAULT, KS_STATUS_LAUNCH_ERROR, "a damaged plan");
    ks_report report = ks_report_of(KS_OUTCOME_ROW, KS_STATUS_OK, "");
    carry_out(self, &request->method, &ask, &report);
    look_for_litter(self, &ask, &report);
    if (report.row.status != KS_STATUS_OK)
        forget_times(&report);
    report.notes = ks_buf_text(&self->notes);
    report.kernel_s = kernel_ms / 1e3;
    report.row.run_ms = (ks_now_s() - start_s) * 1e3;
    return report;
}
