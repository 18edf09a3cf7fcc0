#include "runner/runner.h"

#include "base/clock.h"
#include "base/map.h"
#include "process/fork_server.h"
#include "process/room.h"
#include "runner/child.h"
#include "runner/clock_keeper.h"
#include "runner/loss.h"
#include "runner/restart.h"
#include "runner/sanitizer.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { PLANS_IN_CHILD = 3 }; /* so that the child never waits for the rank */
static const double START_TIMEOUT_S = 120;

/* A plan that fails so often as if for want of processes, though there is room, is itself at fault.
 */
enum { CROWDED_TRIES = 3 };
static const double START_POLL_S = 0.05;

struct ks_runner {
    const ks_backend *backend;
    ks_child *child;
    ks_recurring references; /* that the child has */
    ks_device_info device;
    ks_timing timing;
    ks_buf checks;
    bool has_checks, ready, retired;

    ks_plan_queue *queue;
    ks_culprit blame;
    double started_s, deadline_s, allowed_s;
    ks_restart *restart;
    int crowded_tries;
    ks_buf interim;            /* of the plan at hand */
    ks_map keeping_own_inputs; /* the jobs whose references fail on others */

    ks_sanitizer *sanitizer; /* while it is busy, the child has no plan */
    ks_error refusal;        /* its code is KS_OK unless the job needs what is not here */

    ks_clock_keeper *keeper;
    ks_clocks clocks;
    ks_arena arena;
};

static void start_child(ks_runner *runner)
{
    const char *argv[] = {"ksweep", KS_RUNNER_ROLE, runner->backend->name, NULL};
    /* One stream needs one channel, and each channel slows the making of a context. Host functions
     * may use more, and must find this device when they ask for the first. */
    ks_buf setting = {0};
    bool has_functions = runner->timing.has_functions;
    if (has_functions && runner->backend->single_out)
        runner->backend->single_out(&runner->device, &setting);
    const char *environment[] = {has_functions ? setting.data : "CUDA_DEVICE_MAX_CONNECTIONS=1",
                                 NULL};
    ks_child_options options = {.argv = argv,
                                .is_self = true,
                                .environment = environment,
                                .overrides = has_functions,
                                .own_group = true,
                                .door = ks_fork_server_door()};
    ks_error err;
    runner->child = ks_child_start(&options, &err);
    ks_buf_free(&setting);
    if (runner->child)
        return;
    ks_restart_note_loss(runner->restart, NULL);
    /* Compiles that end make room. */
    if (!runner->has_checks || !ks_may_lack_room(err.message) ||
        !ks_restart_may_wait(runner->restart))
        ks_plan_queue_take_fault(runner->queue, err.message);
}

static void start_listing(ks_runner *runner)
{
    start_child(runner);
    if (runner->child)
        ks_child_send(runner->child, KS_RUNNER_LIST, (ks_bytes){0});
}

ks_runner *ks_runner_create(const ks_backend *backend)
{
    ks_runner *runner = ks_alloc(1, sizeof *runner);
    runner->backend = backend;
    runner->deadline_s = INFINITY;
    runner->queue = ks_plan_queue_create();
    runner->restart = ks_restart_create();
    start_listing(runner);
    return runner;
}

static void stop_child(ks_runner *runner, double grace_s, ks_child_end *end)
{
    ks_child_stop(runner->child, grace_s, end);
    runner->child = NULL;
    runner->ready = false;
    ks_recurring_clear(&runner->references);
    ks_buf_free(&runner->interim);
    runner->deadline_s = INFINITY;
    ks_restart_note_loss(runner->restart, NULL);
}

/* Does not wait for it. */
static void abandon_child(ks_runner *runner)
{
    ks_restart_note_loss(runner->restart, runner->child);
    runner->child = NULL;
    stop_child(runner, 0, NULL);
}

void ks_runner_destroy(ks_runner *runner)
{
    if (!runner)
        return;
    abandon_child(runner);
    ks_sanitizer_destroy(runner->sanitizer);
    ks_clock_keeper_destroy(runner->keeper);
    ks_restart_destroy(runner->restart);
    ks_plan_queue_destroy(runner->queue);
    ks_buf_free(&runner->checks);
    ks_map_free(&runner->keeping_own_inputs);
    ks_arena_free(&runner->arena);
    free(runner);
}

static void explain_fault(const ks_runner *runner, ks_error *err)
{
    const char *reason = NULL;
    ks_plan_queue_faults(runner->queue, &reason);
    ks_error_set(err, KS_FAILED, "%s", reason);
}

static bool await_list(ks_runner *runner, ks_frame *frame, ks_error *why)
{
    if (!runner->child) {
        explain_fault(runner, why);
        return false;
    }
    if (ks_child_receive(runner->child, START_TIMEOUT_S, frame) != KS_CHILD_FRAME) {
        ks_child_end end;
        stop_child(runner, 0.1, &end);
        return ks_fail(why, KS_FAILED, "the process that looks for devices %s", end.text);
    }
    if (frame->tag == KS_RUNNER_LIST)
        return true;
    ks_reader in = ks_read(frame->body);
    ks_error_set(why, KS_FAILED, "%s", ks_get_text(&in));
    stop_child(runner, 0, NULL);
    if (!ks_restart_may_wait(runner->restart))
        return false;
    while (!ks_restart_is_due(runner->restart, 0))
        ks_sleep_s(START_POLL_S);
    start_listing(runner);
    return await_list(runner, frame, why);
}

size_t ks_runner_devices(ks_runner *runner, ks_device_info *devices, ks_error *why)
{
    ks_frame frame;
    if (!await_list(runner, &frame, why))
        return 0;
    ks_reader in = ks_read(frame.body);
    size_t listed = ks_get_count(&in, sizeof *devices);
    size_t count = KS_MIN(listed, KS_MAX_DEVICES);
    ks_get_raw(&in, devices, count * sizeof *devices);
    ks_error_set(why, KS_FAILED, "%s", ks_get_text(&in));
    return count;
}

/* Until the child says that it has begun on a plan, any trouble is the device's. */
static void watch_device(ks_runner *runner, bool expects_news)
{
    runner->blame = KS_BLAME_DEVICE;
    runner->allowed_s = START_TIMEOUT_S;
    runner->deadline_s = expects_news ? ks_awake_s() + START_TIMEOUT_S : INFINITY;
}

static void send_checks(ks_runner *runner)
{
    ks_child_send(runner->child, KS_RUNNER_CHECKS, ks_buf_bytes(&runner->checks));
    watch_device(runner, true);
}

static void send_opening(ks_runner *runner)
{
    if (!runner->child)
        return;
    ks_buf body = {0};
    ks_buf_add(&body, &runner->device, sizeof runner->device);
    ks_buf_add(&body, &runner->timing, sizeof runner->timing);
    ks_child_send(runner->child, KS_RUNNER_OPEN, ks_buf_bytes(&body));
    ks_buf_free(&body);
    if (runner->has_checks)
        send_checks(runner);
}

void ks_runner_open(ks_runner *runner, const ks_device_info *device, const ks_timing *timing)
{
    runner->device = *device;
    runner->timing = *timing;
    if (timing->sanitize && runner->backend->has_profilers)
        runner->sanitizer = ks_sanitizer_create(runner->backend, device, timing, &runner->refusal);
    if (timing->modules.is_on && device->is_reserved)
        ks_error_set(&runner->refusal, KS_BAD_INPUT,
                     "%s on %s serves one process at a time, and a PyTorch solution is judged "
                     "from another than its own; ask for the default compute mode",
                     device->name, device->host);
    if (timing->has_functions) { /* they need another environment */
        stop_child(runner, 0, NULL);
        start_child(runner);
    }
    send_opening(runner);
}

void ks_runner_give_checks(ks_runner *runner, ks_bytes binary)
{
    ks_buf_add(&runner->checks, binary.data, binary.size);
    runner->has_checks = true;
    if (runner->child)
        send_checks(runner);
}

void ks_runner_submit(ks_runner *runner, uint64_t ticket, const ks_request *request, ks_bytes note)
{
    if (!runner->retired)
        ks_plan_queue_add(runner->queue, ticket, request, note);
}

static void settle(ks_runner *runner, const ks_report *report)
{
    runner->crowded_tries = 0;
    ks_restart_note_success(runner->restart);
    if (ks_plan_queue_take_report(runner->queue, report))
        watch_device(runner, ks_plan_queue_sent(runner->queue) > 0);
    else
        stop_child(runner, 0, NULL);
}

/* A plan may start tools or threads, as when a PyTorch solution builds an extension. Returns
 * whether it is to be tried again, for want of room for them. */
static bool waits_for_room(ks_runner *runner, const ks_report *report)
{
    ks_error no_room;
    if (report->row.status == KS_STATUS_OK || !ks_may_lack_room(report->reason))
        return false;
    bool has_room = ks_has_room(&no_room);
    if (has_room && ++runner->crowded_tries >= CROWDED_TRIES)
        return false;
    if (!ks_restart_may_wait(runner->restart) && !has_room)
        runner->refusal = no_room;
    ks_plan_queue_take_back(runner->queue);
    stop_child(runner, 0, NULL);
    return true;
}

static void conclude(ks_runner *runner, ks_report report)
{
    if (waits_for_room(runner, &report))
        return;
    const ks_request *request = ks_plan_queue_first(runner->queue);
    if (report.needs_own_inputs &&
        ks_map_put(&runner->keeping_own_inputs, (ks_key){.low = request->method.job}, 0) ==
            KS_ABSENT) {
        report.notes = ks_arena_format(&runner->arena, "%s%s", report.notes,
                                       request->method.distrusted
                                           ? "the reference fails on inputs of other signs or "
                                             "scales, so `robust` is not known\n"
                                           : "");
    }
    if (!runner->sanitizer || !request->method.sanitizes || report.row.status != KS_STATUS_OK) {
        settle(runner, &report);
        return;
    }
    report.spoilt |= runner->device.is_reserved || !runner->child;
    ks_sanitizer_begin(runner->sanitizer, request->plan, &report);
    if (report.spoilt)
        stop_child(runner, 0, NULL);
    watch_device(runner, false);
}

static void take_report(ks_runner *runner, ks_bytes bytes)
{
    ks_reader in =
        ks_read((ks_bytes){ks_arena_copy(&runner->arena, bytes.data, bytes.size), bytes.size});
    ks_report report;
    ks_report_decode(&in, &runner->arena, &report);
    ks_buf_free(&runner->interim);
    if (in.failed) {
        report = ks_report_of(KS_OUTCOME_ROW, KS_STATUS_RUNTIME_ERROR,
                              "the kernel overwrote the runner's memory");
        report.spoilt = true;
    }
    conclude(runner, report);
}

static void note_loss(ks_runner *runner, bool overran)
{
    bool had_plan = ks_plan_queue_sent(runner->queue) > 0 && runner->blame != KS_BLAME_DEVICE;
    double run_s = ks_awake_s() - runner->started_s;
    size_t interim_bytes = runner->interim.size;
    ks_bytes interim = {ks_buf_keep(&runner->interim, &runner->arena), interim_bytes};
    ks_child_end end;
    if (overran)
        abandon_child(runner);
    else
        stop_child(runner, 0.5, &end);
    const ks_method *method = had_plan ? &ks_plan_queue_first(runner->queue)->method : NULL;
    ks_loss loss = {had_plan ? runner->blame : KS_BLAME_DEVICE, runner->allowed_s,
                    method && method->job ? &method->timing : &runner->timing,
                    overran ? NULL : &end};
    ks_report report = ks_loss_report(loss, &runner->arena);
    report.row.run_ms = run_s * 1e3;
    if (!had_plan)
        ks_plan_queue_take_fault(runner->queue, report.reason);
    else if (interim.size > 0 && report.outcome != KS_OUTCOME_DEVICE_FAULT)
        take_report(runner, interim);
    else
        conclude(runner, report);
}

static void take_frame(ks_runner *runner, ks_frame frame)
{
    ks_reader in = ks_read(frame.body);
    if (frame.tag == KS_RUNNER_WATCH) {
        if (runner->blame == KS_BLAME_DEVICE)
            runner->started_s = ks_awake_s();
        runner->blame = (ks_culprit)ks_get_u8(&in);
        runner->allowed_s = ks_get_f64(&in);
        runner->deadline_s = ks_awake_s() + runner->allowed_s;
    } else if (frame.tag == KS_RUNNER_INTERIM) {
        ks_buf_truncate(&runner->interim, 0);
        ks_buf_add(&runner->interim, frame.body.data, frame.body.size);
    } else if (frame.tag == KS_RUNNER_CHECKS) {
        runner->ready = true;
        watch_device(runner, false);
        ks_plan_queue_take_readiness(runner->queue);
    } else if (frame.tag == KS_RUNNER_PLAN && ks_plan_queue_sent(runner->queue) > 0) {
        take_report(runner, frame.body);
    } else {
        if (frame.tag == KS_RUNNER_TOO_SOON && ks_restart_may_wait(runner->restart))
            ks_plan_queue_take_back(runner->queue);
        else
            ks_plan_queue_take_fault(runner->queue, ks_get_text(&in));
        stop_child(runner, 0, NULL);
    }
}

/* Values that the GPU refuses fail the first plan. False when no clocks may be set at all. */
static bool set_clocks(ks_runner *runner, ks_clocks clocks, ks_error *err)
{
    if (!runner->keeper)
        runner->keeper = ks_clock_keeper_create(runner->device.uuid, err);
    if (!runner->keeper)
        return false;
    bool set = ks_clock_keeper_set(runner->keeper, clocks, err);
    runner->clocks = set ? clocks : (ks_clocks){UINT32_MAX, UINT32_MAX, UINT32_MAX};
    if (set || err->code != KS_FAILED)
        return set;
    ks_report report = ks_report_of(KS_OUTCOME_ROW, KS_STATUS_LAUNCH_ERROR, err->message);
    settle(runner, &report);
    return true;
}

static bool feed(ks_runner *runner, ks_error *err)
{
    for (const ks_request *next; runner->ready && (next = ks_plan_queue_unsent(runner->queue));) {
        size_t sent = ks_plan_queue_sent(runner->queue);
        ks_clocks clocks = next->method.clocks;
        bool changes_clocks = memcmp(&clocks, &runner->clocks, sizeof clocks) != 0;
        /* Nothing may be timed while the sanitizer runs. */
        bool goes_alone =
            runner->sanitizer &&
            (next->method.sanitizes || ks_plan_queue_first(runner->queue)->method.sanitizes);
        if (sent >= (changes_clocks || goes_alone ? 1 : PLANS_IN_CHILD))
            break;
        if (changes_clocks && !set_clocks(runner, clocks, err))
            return false;
        if (changes_clocks)
            continue;
        ks_buf body = {0};
        ks_request request = *next;
        request.method.keeps_own_inputs =
            ks_map_get(&runner->keeping_own_inputs, (ks_key){.low = next->method.job}) != KS_ABSENT;
        ks_request_encode(&body, &runner->references, &request);
        ks_child_send(runner->child, KS_RUNNER_PLAN, ks_buf_bytes(&body));
        ks_buf_free(&body);
        ks_plan_queue_mark_sent(runner->queue);
        if (sent == 0)
            watch_device(runner, true);
    }
    return true;
}

static bool is_worn_out(const ks_runner *runner)
{
    return ks_plan_queue_faults(runner->queue, NULL) >= KS_FAULTS_THAT_RETIRE;
}

/* Returns whether anything happened. */
static bool hear_child(ks_runner *runner)
{
    if (ks_sanitizer_is_busy(runner->sanitizer)) {
        const ks_report *report = ks_sanitizer_next(runner->sanitizer);
        if (report)
            settle(runner, report);
        return report != NULL;
    }
    if (!runner->child) {
        if (!ks_restart_is_due(runner->restart, ks_plan_queue_faults(runner->queue, NULL)))
            return false;
        start_child(runner);
        send_opening(runner);
        return runner->child != NULL;
    }
    ks_frame frame;
    ks_child_news news = ks_child_receive(runner->child, 0, &frame);
    if (news == KS_CHILD_FRAME)
        take_frame(runner, frame);
    else if (news == KS_CHILD_GONE || ks_awake_s() > runner->deadline_s)
        note_loss(runner, news == KS_CHILD_QUIET);
    else
        return false;
    return true;
}

ks_runner_news ks_runner_next(ks_runner *runner, ks_runner_result *result, ks_error *err)
{
    ks_arena_reset(&runner->arena);
    if (runner->retired)
        return KS_RUNNER_QUIET;
    if (runner->refusal.code != KS_OK) {
        *err = runner->refusal;
        runner->retired = true;
        return KS_RUNNER_REFUSED;
    }
    while (!is_worn_out(runner) && hear_child(runner))
        continue;
    if (!feed(runner, err))
        return KS_RUNNER_REFUSED;
    if (ks_plan_queue_deliver(runner->queue, result))
        return KS_RUNNER_RESULT;
    if (!is_worn_out(runner))
        return KS_RUNNER_QUIET;
    runner->retired = true;
    explain_fault(runner, err);
    return KS_RUNNER_RETIRED;
}

struct pollfd ks_runner_pollfd(const ks_runner *runner)
{
    if (ks_sanitizer_is_busy(runner->sanitizer))
        return ks_sanitizer_pollfd(runner->sanitizer);
    return runner->child ? ks_child_pollfd(runner->child) : (struct pollfd){.fd = -1};
}
