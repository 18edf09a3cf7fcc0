#include "runner/runner.h"

#include "base/clock.h"
#include "process/child.h"
#include "runner/bench.h"
#include "runner/clocks.h"
#include "runner/service.h"

#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

enum {
    PLANS_IN_CHILD = 3,    /* so that the child never waits for the rank */
    MAX_DEVICE_FAULTS = 4, /* with no good plan between them */
    MAX_PLAN_FAULTS = 2,
};
static const double START_TIMEOUT_S = 120;
static const double QUICK_PLAN_MS = 100;

typedef struct order {
    TAILQ_ENTRY(order) link;
    uint64_t ticket;
    ks_buf plan, note;
    ks_buf report; /* a failure that is held back until the device has proved sound */
    int faults;
    bool sent, is_canary;
} order;

struct ks_runner {
    const char *kind;
    ks_child *child;
    ks_device_info device;
    ks_timing timing;
    ks_buf checks;
    bool has_checks, ready, retired;

    TAILQ_HEAD(, order) orders; /* those that were sent come first */
    size_t sent;
    order *suspect, *delivered;
    ks_buf canary; /* a plan that worked, and should again on a sound device */
    ks_blame blame;
    double started_s, deadline_s;
    int faults;
    ks_error fault;

    ks_clock_keeper *keeper;
    ks_clocks clocks;
    ks_arena arena;
};

static void start_child(ks_runner *runner)
{
    const char *argv[] = {"ksweep", KS_RUNNER_ROLE, runner->kind, NULL};
    /* One stream needs one channel, and each channel slows the making of a context. */
    const char *environment[] = {"CUDA_DEVICE_MAX_CONNECTIONS=1", NULL};
    ks_child_options options = {
        .argv = argv, .is_self = true, .environment = environment, .own_group = true};
    runner->child = ks_child_start(&options, &runner->fault);
    runner->faults += !runner->child;
}

ks_runner *ks_runner_create(const char *kind)
{
    ks_runner *runner = ks_alloc(1, sizeof *runner);
    runner->kind = kind;
    runner->deadline_s = INFINITY;
    TAILQ_INIT(&runner->orders);
    start_child(runner);
    if (runner->child)
        ks_child_send(runner->child, KS_RUNNER_LIST, (ks_bytes){0});
    return runner;
}

static void free_order(order *item)
{
    if (!item)
        return;
    ks_buf_free(&item->plan);
    ks_buf_free(&item->note);
    ks_buf_free(&item->report);
    free(item);
}

static void stop_child(ks_runner *runner, double grace_s, ks_child_end *end)
{
    ks_child_stop(runner->child, grace_s, end);
    runner->child = NULL;
    runner->ready = false;
    runner->deadline_s = INFINITY;
    runner->sent = 0;
    for (order *item = TAILQ_FIRST(&runner->orders); item; item = TAILQ_NEXT(item, link))
        item->sent = false;
}

void ks_runner_destroy(ks_runner *runner)
{
    if (!runner)
        return;
    stop_child(runner, 0, NULL);
    ks_clock_keeper_destroy(runner->keeper);
    for (order *item = TAILQ_FIRST(&runner->orders), *next; item; item = next) {
        next = TAILQ_NEXT(item, link);
        free_order(item);
    }
    free_order(runner->suspect);
    free_order(runner->delivered);
    ks_buf_free(&runner->checks);
    ks_buf_free(&runner->canary);
    ks_arena_free(&runner->arena);
    free(runner);
}

size_t ks_runner_devices(ks_runner *runner, ks_device_info *devices, ks_error *why)
{
    ks_frame frame;
    if (!runner->child) {
        *why = runner->fault;
        return 0;
    }
    if (ks_child_receive(runner->child, START_TIMEOUT_S, &frame) != KS_CHILD_FRAME) {
        ks_child_end end;
        stop_child(runner, 0.1, &end);
        ks_error_set(why, KS_FAILED, "the process that looks for devices %s", end.text);
        return 0;
    }
    ks_reader in = ks_read(frame.body);
    size_t listed = ks_get_count(&in, sizeof *devices);
    size_t count = KS_MIN(listed, KS_MAX_DEVICES);
    ks_get_raw(&in, devices, count * sizeof *devices);
    ks_error_set(why, KS_FAILED, "%s", ks_get_text(&in));
    return count;
}

static void send_checks(ks_runner *runner)
{
    ks_child_send(runner->child, KS_RUNNER_CHECKS, ks_buf_bytes(&runner->checks));
    runner->blame = KS_BLAME_DEVICE;
    runner->deadline_s = ks_awake_s() + START_TIMEOUT_S;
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
    send_opening(runner);
}

void ks_runner_give_checks(ks_runner *runner, ks_bytes binary)
{
    ks_buf_add(&runner->checks, binary.data, binary.size);
    runner->has_checks = true;
    if (runner->child)
        send_checks(runner);
}

void ks_runner_submit(ks_runner *runner, uint64_t ticket, ks_bytes plan, ks_bytes note)
{
    if (runner->retired)
        return;
    order *item = ks_alloc(1, sizeof *item);
    item->ticket = ticket;
    ks_buf_add(&item->plan, plan.data, plan.size);
    ks_buf_add(&item->note, note.data, note.size);
    TAILQ_INSERT_TAIL(&runner->orders, item, link);
}

static order *take_first(ks_runner *runner)
{
    order *item = TAILQ_FIRST(&runner->orders);
    TAILQ_REMOVE(&runner->orders, item, link);
    runner->sent -= item->sent;
    item->sent = false;
    return item;
}

static order *conclude(ks_runner *runner, const ks_report *report)
{
    order *item = take_first(runner);
    ks_buf_truncate(&item->report, 0);
    ks_report_encode(&item->report, report);
    return item;
}

/* A failing device clears the suspect, which is tried again. */
static void count_fault(ks_runner *runner, const char *reason)
{
    runner->faults++;
    ks_error_set(&runner->fault, KS_FAILED, "%s", reason);
    if (runner->suspect)
        TAILQ_INSERT_TAIL(&runner->orders, runner->suspect, link);
    runner->suspect = NULL;
}

static void convict(ks_runner *runner)
{
    runner->delivered = runner->suspect;
    runner->suspect = NULL;
}

/* The first plan has cost the child its life. */
static void take_fatal_report(ks_runner *runner, const ks_report *report)
{
    order *item = TAILQ_FIRST(&runner->orders);
    if (report->outcome != KS_OUTCOME_DEVICE_FAULT && !item->is_canary) {
        runner->suspect = conclude(runner, report);
        return;
    }
    /* A plan under which a device fails again, having worked in between, is itself at fault. */
    item->faults += runner->faults == 0;
    count_fault(runner, report->reason);
    if (item->is_canary) {
        free_order(take_first(runner));
    } else if (item->faults >= MAX_PLAN_FAULTS) {
        ks_report own = ks_report_of(KS_OUTCOME_ROW, KS_STATUS_RUNTIME_ERROR, report->reason);
        runner->suspect = conclude(runner, &own);
    } else {
        take_first(runner);
        TAILQ_INSERT_TAIL(&runner->orders, item, link);
    }
}

static void take_report(ks_runner *runner, ks_bytes bytes)
{
    ks_reader in = ks_read(bytes);
    ks_report report;
    ks_report_decode(&in, &runner->arena, &report);
    if (in.failed) {
        report = ks_report_of(KS_OUTCOME_ROW, KS_STATUS_RUNTIME_ERROR,
                              "the kernel overwrote the runner's memory");
        report.spoilt = true;
    }
    if (report.spoilt) {
        take_fatal_report(runner, &report);
        stop_child(runner, 0, NULL);
        return;
    }
    order *item = conclude(runner, &report);
    runner->faults = 0;
    runner->blame = KS_BLAME_DEVICE;
    runner->deadline_s = runner->sent ? ks_awake_s() + START_TIMEOUT_S : INFINITY;
    if (item->is_canary) {
        free_order(item);
        convict(runner);
        return;
    }
    runner->delivered = item;
    if (report.row.status == KS_STATUS_OK &&
        (!runner->canary.size || report.row.run_ms < QUICK_PLAN_MS)) {
        ks_buf_free(&runner->canary);
        runner->canary = item->plan;
        item->plan = (ks_buf){0};
    }
}

static void note_loss(ks_runner *runner, bool overran)
{
    bool had_plan = runner->sent > 0 && runner->blame != KS_BLAME_DEVICE;
    bool is_job = had_plan && runner->blame == KS_BLAME_JOB;
    double run_s = ks_awake_s() - runner->started_s;
    ks_child_end end;
    stop_child(runner, overran ? 0 : 0.5, &end);
    const char *who = is_job ? "the reference kernel" : had_plan ? "the kernel" : "the runner";
    const char *reason =
        !overran ? ks_arena_format(&runner->arena, "%s crashed: its process %s", who, end.text)
        : had_plan && !is_job
            ? ks_arena_format(&runner->arena, "the kernel ran for over %g s (timing.timeout)",
                              runner->timing.timeout_s)
            : ks_arena_format(&runner->arena, "%s did not finish in time", who);
    if (!had_plan) {
        count_fault(runner, reason);
        return;
    }
    bool killed = !overran && end.signal == SIGKILL; /* no kernel does that to itself */
    ks_report report = ks_report_of(killed   ? KS_OUTCOME_DEVICE_FAULT
                                    : is_job ? KS_OUTCOME_JOB_FAULT
                                             : KS_OUTCOME_ROW,
                                    overran ? KS_STATUS_TIMEOUT : KS_STATUS_RUNTIME_ERROR, reason);
    report.row.run_ms = run_s * 1e3;
    take_fatal_report(runner, &report);
}

/* The child has passed its self-test. After trouble, the canary must pass too. */
static void note_ready(ks_runner *runner)
{
    runner->ready = true;
    runner->deadline_s = INFINITY;
    const order *first = TAILQ_FIRST(&runner->orders);
    if (!runner->canary.size) {
        convict(runner);
    } else if ((runner->suspect || runner->faults) && !(first && first->is_canary)) {
        order *item = ks_alloc(1, sizeof *item);
        item->is_canary = true;
        ks_buf_add(&item->plan, runner->canary.data, runner->canary.size);
        TAILQ_INSERT_HEAD(&runner->orders, item, link);
    }
}

static void take_frame(ks_runner *runner, ks_frame frame)
{
    ks_reader in = ks_read(frame.body);
    if (frame.tag == KS_RUNNER_WATCH) {
        if (runner->blame == KS_BLAME_DEVICE)
            runner->started_s = ks_awake_s();
        runner->blame = (ks_blame)ks_get_u8(&in);
        runner->deadline_s = ks_awake_s() + ks_get_f64(&in);
    } else if (frame.tag == KS_RUNNER_CHECKS) {
        note_ready(runner);
    } else if (frame.tag == KS_RUNNER_PLAN && runner->sent > 0) {
        take_report(runner, frame.body);
    } else {
        count_fault(runner, ks_get_text(&in));
        stop_child(runner, 0, NULL);
    }
}

/* Clocks change only between plans. False when they may not be set at all. */
static bool set_clocks(ks_runner *runner, ks_clocks clocks, ks_error *err)
{
    if (!runner->keeper)
        runner->keeper = ks_clock_keeper_create(runner->device.uuid, err);
    if (!runner->keeper)
        return false;
    bool set = ks_clock_keeper_set(runner->keeper, clocks, err);
    runner->clocks = set ? clocks : (ks_clocks){UINT32_MAX, UINT32_MAX, UINT32_MAX};
    if (!set && err->code == KS_FAILED) {
        ks_report report = ks_report_of(KS_OUTCOME_ROW, KS_STATUS_LAUNCH_ERROR, err->message);
        runner->delivered = conclude(runner, &report);
        return !runner->delivered->is_canary; /* its clocks were fine before */
    }
    return set;
}

static bool feed(ks_runner *runner, ks_error *err)
{
    order *item = TAILQ_FIRST(&runner->orders);
    for (; item && runner->ready && runner->sent < PLANS_IN_CHILD; item = TAILQ_NEXT(item, link)) {
        if (item->sent)
            continue;
        ks_clocks clocks = ks_plan_clocks(ks_buf_bytes(&item->plan));
        if (memcmp(&clocks, &runner->clocks, sizeof clocks) != 0) {
            if (runner->sent > 0 || runner->delivered)
                break;
            if (!set_clocks(runner, clocks, err))
                return false;
            if (runner->delivered)
                break;
        }
        ks_child_send(runner->child, KS_RUNNER_PLAN, ks_buf_bytes(&item->plan));
        item->sent = true;
        if (runner->sent++ == 0)
            runner->deadline_s = ks_awake_s() + START_TIMEOUT_S;
    }
    return true;
}

/* Returns whether anything happened. */
static bool hear_child(ks_runner *runner)
{
    if (!runner->child) {
        start_child(runner);
        send_opening(runner);
        return true;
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
    free_order(runner->delivered);
    runner->delivered = NULL;
    ks_arena_reset(&runner->arena);
    if (runner->retired)
        return KS_RUNNER_QUIET;
    while (!runner->delivered && runner->faults < MAX_DEVICE_FAULTS && hear_child(runner))
        continue;
    if (runner->faults >= MAX_DEVICE_FAULTS) {
        stop_child(runner, 0, NULL);
        runner->retired = true;
        *err = runner->fault;
        return KS_RUNNER_RETIRED;
    }
    if (!feed(runner, err))
        return KS_RUNNER_REFUSED;
    if (!runner->delivered)
        return KS_RUNNER_QUIET;
    result->ticket = runner->delivered->ticket;
    result->note = ks_buf_bytes(&runner->delivered->note);
    ks_reader in = ks_read(ks_buf_bytes(&runner->delivered->report));
    ks_report_decode(&in, &runner->arena, &result->report);
    return KS_RUNNER_RESULT;
}

struct pollfd ks_runner_pollfd(const ks_runner *runner)
{
    return runner->child ? ks_child_pollfd(runner->child) : (struct pollfd){.fd = -1};
}
