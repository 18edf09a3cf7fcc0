#include "runner/session.h"

#include "base/clock.h"
#include "base/map.h"
#include "process/output.h"
#include "runner/answer_facts.h"
#include "runner/counting.h"
#include "runner/energy.h"
#include "runner/modules/judge.h"
#include "runner/sampler.h"
#include "runner/step_times.h"

#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    /* A sweep of parameters spends little on finding out whether its inputs matter. */
    CHEAP_ARRAY_BYTES = 32 << 20,
    CHEAP_REFERENCE_MS = 100,
};

/* A chore of small arrays takes milliseconds, but may wait for a lock that another process holds in
 * the driver. The rate is far below that of any bus, and of the checks on one core. */
static const double LEAST_CHORE_S = 10, CHORE_TIMEOUTS = 5;
static const double CHORE_BYTES_PER_S = 25e6, MOST_FOR_BYTES_S = 1800;
static const double TENSOR_BYTES = 4e9; /* a PyTorch problem's plan does not tell */
static const double CUPTI_START_S = 60;

struct ks_session {
    ks_open_device device;
    ks_device_info info;
    uint64_t job; /* of the latest request */
    ks_timing timing;
    ks_sensors *sensors; /* or NULL */
    ks_buffer_cache *cache;
    ks_sampler *sampler;
    ks_judge *judge; /* of PyTorch solutions; NULL in any other job */
    ks_counting counting;
    ks_interim_sink send_interim;
    ks_map tried_inputs; /* the jobs for which it has seen whether they matter */
    bool has_begun, has_told_coverage;
    /* These last for one request. */
    double start_s, kernel_ms;
    ks_bytes outputs;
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
                            const ks_timing *timing, ks_watcher watch, ks_interim_sink send_interim,
                            ks_error *err)
{
    ks_session *self = ks_alloc(1, sizeof *self);
    *self = (ks_session){.device = {.backend = backend, .watch = watch},
                         .info = *device,
                         .timing = *timing,
                         .send_interim = send_interim};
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
    ks_judge_destroy(self->judge);
    ks_sampler_destroy(self->sampler);
    ks_buffer_cache_destroy(self->cache);
    ks_sensors_close(self->sensors);
    if (self->device.handle)
        self->device.backend->close(self->device.handle);
    ks_arena_free(&self->arena);
    ks_buf_free(&self->notes);
    ks_map_free(&self->tried_inputs);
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
    else if (self->timing.modules.is_on)
        self->judge = ks_judge_create(device, &self->info, &self->timing, self->sampler, checks);
    return works;
}

/* What the kernel has printed since the last call. */
static const char *take_printed(ks_session *self)
{
    ks_buf printed = {0};
    fflush(stdout);
    ks_output_take(STDOUT_FILENO, KS_MAX_PRINTED_BYTES, &printed);
    return ks_buf_keep(&printed, &self->arena);
}

/* False if the request insists on a timer that this device cannot have. */
static bool choose_timer(ks_session *self, ks_timer wanted, ks_timer *timer)
{
    ks_open_device *device = &self->device;
    ks_error why_not;
    if (self->timing.timer == KS_TIMER_RETURNED) {
        *timer = KS_TIMER_RETURNED;
        return true;
    }
    *timer = device->backend->use_timer(device->handle, wanted, &why_not);
    if (*timer != KS_TIMER_EVENTS || wanted == KS_TIMER_EVENTS)
        return true;
    if (wanted == KS_TIMER_UNKNOWN) {
        ks_buf_printf(&self->notes, KS_EVENTS_WARNING ": %s\n", why_not.message);
        return true;
    }
    device->fault = KS_FAULT_DEVICE;
    return ks_fail(&device->err, KS_FAILED, "this sweep is timed with CUPTI, but %s",
                   why_not.message);
}

static void judge_coverage(ks_session *self, const ks_verdict *verdict, ks_row *row)
{
    row->verified = row->coverage > 0 && (row->coverage >= self->timing.coverage || verdict->flaw);
    if (row->verified || !(row->coverage > 0) || self->has_told_coverage)
        return;
    self->has_told_coverage = true;
    ks_buf_printf(
        &self->notes,
        "only %.3g%% of the elements that a variant wrote were compared, so it is not "
        "verified: the right answer leaves out some or all of '%s'. Check the reference's "
        "launch, give a work array `access: scratch`, or lower verify.coverage\n",
        row->coverage * 100, verdict->uncompared);
}

static bool check_first_launch(ks_session *self, const ks_method *method, ks_subject *subject,
                               ks_report *report, double *time_ms)
{
    bool is_loaded = ks_subject_load(subject);
    take_printed(self); /* by the reference, or by earlier launches */
    bool ran = is_loaded && ks_subject_launch(subject, time_ms);
    report->printed = take_printed(self);
    ran = ran && (self->outputs.size == 0 || ks_subject_save(subject, self->outputs));
    /* A candidate's arrays will have moved by the next check. */
    bool is_right = ran && ks_subject_judge(subject, method->distrusted || method->checks_only);
    judge_coverage(self, &ks_subject_state_of(subject)->verdict, &report->row);
    return is_right;
}

static bool take_energy(ks_session *self, ks_subject *subject, ks_row *row)
{
    if (!self->timing.energy || row->gave_up)
        return true;
    if (!ks_energy_take(&self->device, self->sensors, &self->timing, subject, row))
        return false;
    if (isnan(row->energy_j))
        ks_buf_printf(&self->notes, "power and energy cannot be measured on %s, so they are NaN\n",
                      self->info.name);
    return true;
}

/* Stops at a fault of the device, or at a flaw in the verdict. */
static bool check_and_time(ks_session *self, const ks_method *method, const ks_expectation *ask,
                           ks_subject *subject, ks_report *report)
{
    ks_row *row = &report->row;
    double first_ms = 0;
    if (!check_first_launch(self, method, subject, report, &first_ms) || method->checks_only)
        return false;
    if (!ks_subject_begin_timing(subject, &first_ms) ||
        !ks_sampler_time(self->sampler, ks_subject_as_sampled(subject), method, first_ms, row))
        return false;
    bool is_brief = method->final_samples || row->gave_up;
    return (is_brief || ask->plan->step_count == 1 ||
            ks_time_steps(&self->device, ask, subject, report)) &&
           (is_brief || ks_counting_take(&self->counting, &self->device, ask, subject, row)) &&
           ks_subject_end_timing(subject) && take_energy(self, subject, row);
}

static void note_effort(const ks_session *self, ks_report *report)
{
    report->kernel_s = self->kernel_ms / 1e3;
    report->row.run_ms = (ks_now_s() - self->start_s) * 1e3;
}

static void try_other_inputs(ks_session *self, const ks_expectation *ask, ks_subject *subject,
                             ks_report *report)
{
    const ks_subject_state *state = ks_subject_state_of(subject);
    const ks_other_inputs others = {&self->device, subject, ask, self->send_interim, report};
    bool is_cheap =
        state->array_bytes <= CHEAP_ARRAY_BYTES && report->row.reference_ms <= CHEAP_REFERENCE_MS;
    bool tries_inputs = (is_cheap || state->is_distrusted) &&
                        ks_map_put(&self->tried_inputs, (ks_key){.low = self->job}, 0) == KS_ABSENT;
    note_effort(self, report);
    if ((!tries_inputs || ks_check_inputs_matter(&others)) && state->is_distrusted)
        ks_check_robustness(&others);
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

static void warn_of_fixed_inputs(ks_session *self, const ks_expectation *ask)
{
    ks_buf_printf(&self->notes,
                  "every timed launch gets the same inputs, so a candidate that has the answer "
                  "written into it would pass; %s\n",
                  ask->reference ? "give an input a random fill"
                                 : "give `verify` a reference, and an input a random fill");
}

static void carry_out(ks_session *self, const ks_request *request, const ks_expectation *ask,
                      ks_report *report)
{
    ks_open_device *device = &self->device;
    const ks_method *method = &request->method;
    ks_timer timer = KS_TIMER_UNKNOWN;
    if (!choose_timer(self, method->timer, &timer) ||
        !ks_counting_open(&self->counting, device, request->counters, &self->notes)) {
        report_fault(device, KS_OUTCOME_JOB_FAULT, KS_STATUS_LAUNCH_ERROR, report);
        return;
    }
    ks_subject *subject =
        ks_subject_create(device, self->cache, ask, method->distrusted, &report->row);
    const ks_subject_state *state = ks_subject_state_of(subject);
    bool has_passed = check_and_time(self, method, ask, subject, report);
    report->row.timer = has_passed ? timer : KS_TIMER_UNKNOWN;
    if (has_passed && state->is_distrusted && !state->has_new_inputs && report->row.coverage > 0)
        warn_of_fixed_inputs(self, ask);
    bool goes_on =
        has_passed && ask->reference && !method->final_samples && !method->keeps_own_inputs;
    if (goes_on)
        try_other_inputs(self, ask, subject, report);
    if (ks_subject_close(subject)) {
        if (!state->verdict.flaw)
            return;
        report->row.status = KS_STATUS_WRONG_RESULT;
        report->reason = state->verdict.flaw;
        report->spoilt = state->verdict.strayed; /* there is no telling what else it hit */
    } else if (!(report->spoilt && device->fault == KS_FAULT_KERNEL)) { /* on other inputs */
        bool is_bad_assembly =
            ask->plan->is_assembly && !state->has_loaded && !state->is_jobs_fault;
        report_fault(device, state->is_jobs_fault ? KS_OUTCOME_JOB_FAULT : KS_OUTCOME_ROW,
                     is_bad_assembly ? KS_STATUS_COMPILE_ERROR : KS_STATUS_LAUNCH_ERROR, report);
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

/* Decides what its `auto` arrays are, and adds those that are taken for inputs to `inputs`. */
static bool decode(ks_session *self, ks_bytes encoded, ks_plan *plan, ks_buf *inputs)
{
    if (!ks_plan_decode(encoded, &self->arena, plan))
        return false;
    for (ks_plan_buffer *b = plan->buffers; b < plan->buffers + plan->buffer_count; b++) {
        if (b->access != KS_ACCESS_AUTO)
            continue;
        bool is_written = ks_buffer_cache_saw_written(self->cache, b->name);
        b->access = is_written ? KS_ACCESS_SCRATCH : KS_ACCESS_IN;
        if (!is_written)
            ks_put_text(inputs, b->name);
    }
    return true;
}

static bool any_was_written(const ks_session *self, ks_bytes names)
{
    for (ks_reader in = ks_read(names); in.left > 0;)
        if (ks_buffer_cache_saw_written(self->cache, ks_get_text(&in)))
            return true;
    return false;
}

static double array_bytes(const ks_plan *plan)
{
    double bytes = 0;
    for (size_t i = 0; plan && i < plan->buffer_count; i++)
        bytes += (double)ks_buffer_bytes(&plan->buffers[i]);
    return bytes;
}

static void begin_chores(ks_session *self, const ks_expectation *ask, double rest_s)
{
    ks_open_device *device = &self->device;
    double bytes =
        self->judge ? TENSOR_BYTES : array_bytes(ask->plan) + array_bytes(ask->reference);
    device->chore_s = LEAST_CHORE_S + CHORE_TIMEOUTS * self->timing.timeout_s +
                      fmin(bytes / CHORE_BYTES_PER_S, MOST_FOR_BYTES_S);
    device->watch(KS_BLAME_JOB_CHORE,
                  device->chore_s + rest_s + (self->has_begun ? 0 : CUPTI_START_S));
    self->has_begun = true;
    if (rest_s > 0)
        ks_sleep_s(rest_s);
}

static ks_report attempt(ks_session *self, const ks_request *request, ks_buf *inputs)
{
    ks_arena_reset(&self->arena);
    ks_buf_truncate(&self->notes, 0);
    self->device.fault = KS_FAULT_NONE;

    ks_plan plan;
    ks_plan reference;
    ks_expectation ask = {.plan = &plan,
                          .reference = request->reference.bytes.size ? &reference : NULL,
                          .reference_key = request->reference.key,
                          .reference_timeout_s = self->timing.timeout_s * KS_REFERENCE_PATIENCE,
                          .timing = &self->timing,
                          .arena = &self->arena,
                          .notes = &self->notes,
                          .kernel_ms = &self->kernel_ms};
    if (!decode(self, request->plan, &plan, inputs) ||
        (ask.reference && !decode(self, request->reference.bytes, &reference, inputs)))
        return ks_report_of(KS_OUTCOME_JOB_FAULT, KS_STATUS_LAUNCH_ERROR, "a damaged plan");
    begin_chores(self, &ask, request->method.rest_s);
    ks_report report = ks_report_of(KS_OUTCOME_ROW, KS_STATUS_OK, "");
    if (self->judge) {
        ks_judge_measure(self->judge, &request->method, &ask, &report);
    } else {
        carry_out(self, request, &ask, &report);
        look_for_litter(self, &ask, &report);
    }
    if (report.row.status != KS_STATUS_OK)
        ks_report_forget_times(&report);
    report.notes = ks_buf_text(&self->notes);
    note_effort(self, &report);
    return report;
}

ks_report ks_session_measure(ks_session *self, const ks_request *request)
{
    self->start_s = ks_now_s();
    self->kernel_ms = 0;
    self->outputs = request->outputs;
    if (request->method.job != self->job) {
        self->job = request->method.job;
        self->timing = request->method.timing;
        self->has_told_coverage = false;
    }
    ks_buf inputs = {0};
    ks_report report;
    do {
        ks_buf_truncate(&inputs, 0);
        report = attempt(self, request, &inputs);
    } while (!report.spoilt && any_was_written(self, ks_buf_bytes(&inputs)));
    ks_buf_free(&inputs);
    return report;
}
