/* The coordinator's parts, each by itself. No process is started, and no kernel compiled. */
#include "backend/backends.h"
#include "backend/limits.h"
#include "sweep/coordinator.h"
#include "sweep/device_health.h"
#include "sweep/finals.h"
#include "sweep/job_faults.h"
#include "sweep/leaders.h"
#include "sweep/messages.h"
#include "sweep/planner.h"
#include "sweep/proposer.h"
#include "sweep/row_builder.h"
#include "unit.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#define REFERENCE_BINARY "the reference's binary"

enum { RANKS = 2, POINTS = 9 };

/* Nine points: three programs, each on two blocks that fit and one that does not. */
static const char job_text[] =
    "source: k.cu\nkernel: k\nparams: {tile: [1, 2, 3], threads: [32, 64, 2048]}\n"
    "block: [threads]\ngrid: [1]\narguments: [{name: y, type: float, size: 64, access: out}]\n"
    "verify: {source: naive.cu, kernel: naive, block: [64], grid: [1]}\n";

typedef struct {
    ks_prepared_job *job;
    ks_member members[RANKS];
    ks_cluster cluster;
    ks_lanes lanes;
    ks_scheduler *scheduler;
    ks_arena arena;
    ks_error err;
} rig;

static void ignore_progress(void *context, const ks_progress *progress)
{
    (void)context, (void)progress;
}

static void ignore_text(void *context, ks_tone tone, const char *text)
{
    (void)context, (void)tone, (void)text;
}

static const ks_observer observer = {NULL, ignore_progress, ignore_text};

static void open_rig(rig *r, size_t ranks)
{
    *r = (rig){0};
    ks_test_file("k.cu", "__global__ void k(float *y) { y[0] = tile; }");
    ks_test_file("naive.cu", "__global__ void naive(float *y) { y[0] = 1; }");
    r->job = ks_prepared_job_open(ks_test_file("job.yaml", job_text), NULL, &observer, &r->err);
    CU_ASSERT_FATAL(r->job != NULL);
    for (size_t rank = 0; rank < ranks; rank++) {
        r->members[rank] = (ks_member){
            .compilers = 4, .has_device = true, .device = ks_limits_of_arch(90), .arch = "sm_90"};
        snprintf(r->members[rank].device.kind, sizeof r->members->device.kind, "recorded");
    }
    r->cluster = (ks_cluster){
        .backend = ks_backends[0], .members = r->members, .size = ranks, .compilers = ""};
    r->lanes = ks_lanes_of(&r->cluster, 1, false, (ks_key){0}, 0, &r->arena);
    r->scheduler = ks_scheduler_create(
        &(ks_scheduler_options){.ranks = r->lanes.ranks, .rank_count = ranks, .silence_s = 30}, 0);
}

static void close_rig(rig *r)
{
    ks_scheduler_destroy(r->scheduler);
    ks_prepared_job_close(r->job);
    ks_arena_free(&r->arena);
}

static ks_task task_at(rig *r, const uint32_t *point)
{
    return (ks_task){.lane = r->lanes.items,
                     .variant = ks_source_variant(r->job->source, 0, point, &r->arena)};
}

/* Plays a compiler. Returns whether the program was the reference's. */
static bool compile(ks_reader in, size_t param_count, ks_buf *out)
{
    ks_arena arena = {0};
    ks_program program;
    ks_program_decode(&in, &arena, &program);
    bool is_reference = strcmp(program.kernel, "naive") == 0;
    const char *binary = is_reference ? REFERENCE_BINARY : program.source;
    ks_artifact artifact = ks_artifact_bare(KS_STATUS_COMPILED, "");
    artifact.binary = (ks_bytes){binary, strlen(binary)};
    artifact.entries = &(ks_compiled_entry){.mangled = program.kernel,
                                            .param_bytes = (const uint32_t[]){8, 8},
                                            .param_count = is_reference ? 1 : param_count};
    artifact.entry_count = 1;
    ks_artifact_encode(out, &artifact);
    ks_arena_free(&arena);
    return is_reference;
}

static bool wants_all_if(void *context, const ks_task *task)
{
    (void)task;
    return *(bool *)context;
}

typedef struct {
    size_t programs, references, dropped;
    size_t statuses[KS_STATUS_COUNT], job_faults;
} planning;

static void check_request(ks_planner *planner, const ks_task *task, ks_arena *arena)
{
    ks_request request = ks_planner_request(planner, task);
    ks_plan plan;
    ks_plan reference;
    CU_ASSERT_FATAL(ks_plan_decode(request.plan, arena, &plan));
    CU_ASSERT_FATAL(ks_plan_decode(request.reference.bytes, arena, &reference));
    const char *macro = ks_arena_format(arena, "#define tile %d\n", (int)task->variant.slots[0].i);
    CU_ASSERT(memmem(plan.binary.data, plan.binary.size, macro, strlen(macro)) != NULL);
    CU_ASSERT(plan.step_count == 1 && plan.steps[0].launch.block[0] == task->variant.slots[1].i);
    CU_ASSERT(reference.step_count == 1 && reference.steps[0].launch.block[0] == 64);
}

/* Takes all the points through a planner, with kernels that have so many parameters. */
static planning plan_all(size_t param_count, bool wanted)
{
    rig r;
    open_rig(&r, 1);
    planning found = {0};
    ks_program_table *programs = ks_program_table_create(&(ks_program_table_options){
        .scheduler = r.scheduler, .is_wanted = wants_all_if, .context = &wanted});
    ks_planner *planner = ks_planner_create(r.job->job, r.job->source, &r.lanes, programs, NULL);
    for (uint32_t i = 0; i < POINTS; i++)
        ks_planner_add(planner, &(ks_task){.lane = r.lanes.items}, (uint32_t[]){i / 3, i % 3});
    for (ks_lease lease; ks_scheduler_next(r.scheduler, false, &lease);) {
        ks_buf program = {0};
        ks_buf artifact = {0};
        ks_scheduler_finish(r.scheduler, lease.ticket, 0);
        if (ks_program_table_write(programs, lease.item, &program)) {
            found.programs++;
            found.references += compile(ks_read(ks_buf_bytes(&program)), param_count, &artifact);
            CU_ASSERT(
                ks_program_table_complete(programs, lease.item, ks_buf_bytes(&artifact), &r.err));
        } else {
            found.dropped++;
        }
        ks_buf_free(&program);
        ks_buf_free(&artifact);
    }
    ks_report report;
    for (ks_task *task; (task = ks_planner_next(planner, &report));
         ks_planner_release(planner, task)) {
        found.statuses[report.row.status]++;
        found.job_faults += report.outcome == KS_OUTCOME_JOB_FAULT;
        if (report.row.status == KS_STATUS_COMPILED)
            check_request(planner, task, &r.arena);
    }
    ks_planner_destroy(planner);
    ks_program_table_destroy(programs);
    close_rig(&r);
    return found;
}

static void each_program_is_compiled_once_and_each_task_comes_out_once(void)
{
    planning found = plan_all(1, true);
    CU_ASSERT(found.programs == 4 && found.references == 1);
    CU_ASSERT(found.statuses[KS_STATUS_COMPILED] == 6 &&
              found.statuses[KS_STATUS_INVALID_LAUNCH] == 3);
}

static void arguments_that_do_not_fit_are_the_jobs_fault(void)
{
    planning found = plan_all(2, true);
    CU_ASSERT(found.job_faults == 6 && found.statuses[KS_STATUS_COMPILED] == 0);
}

static void compiles_that_nobody_wants_are_dropped(void)
{
    planning found = plan_all(1, false);
    CU_ASSERT(found.dropped == 3 && found.statuses[KS_STATUS_COMPILED] == 0);
}

static void the_proposer_is_done_when_all_it_gave_has_ended(void)
{
    rig r;
    open_rig(&r, 1);
    ks_proposer *proposer =
        ks_proposer_create(r.job, &r.lanes, r.scheduler, &(ks_sweep_options){0}, &r.err);
    ks_proposer_tell(proposer, r.lanes.items, (uint32_t[]){0, 0}, 1);
    ks_proposer_go_on_from(proposer, r.lanes.items, 40, 100);
    unsigned seen = 0;
    int64_t number = 41;
    for (ks_proposal next; ks_proposer_next(proposer, &next, &r.err) == KS_PROPOSER_READY;) {
        seen += 1U << (next.point[0] * 3 + next.point[1]);
        CU_ASSERT_EQUAL(next.number, number++);
    }
    CU_ASSERT_EQUAL(seen, (1U << POINTS) - 2);
    CU_ASSERT(ks_proposer_elapsed_s(proposer, r.lanes.items) >= 100);
    for (int i = 1; i < POINTS; i++) {
        CU_ASSERT(!ks_proposer_is_done(proposer));
        ks_proposer_end(proposer, r.lanes.items, false);
    }
    CU_ASSERT(ks_proposer_is_done(proposer));
    ks_proposer_destroy(proposer);
    close_rig(&r);
}

static void a_lane_out_of_time_waits_only_for_what_is_on_a_device(void)
{
    rig r;
    open_rig(&r, 1);
    ks_sweep_options options = {.search = {.strategy = "exhaustive", .time_limit_s = 50}};
    ks_proposer *proposer = ks_proposer_create(r.job, &r.lanes, r.scheduler, &options, &r.err);
    const ks_lane *lane = r.lanes.items;
    ks_proposal next;
    for (int i = 0; i < 2; i++)
        CU_ASSERT(ks_proposer_next(proposer, &next, &r.err) == KS_PROPOSER_READY);
    ks_proposer_note_on_device(proposer, lane);
    ks_proposer_go_on_from(proposer, lane, 0, 60);
    CU_ASSERT(ks_proposer_keep_time(proposer, &observer) < 0);
    CU_ASSERT(ks_proposer_next(proposer, &next, &r.err) == KS_PROPOSER_WAIT);
    CU_ASSERT(!ks_proposer_wants(proposer, &(ks_task){.lane = lane}));
    CU_ASSERT(ks_proposer_wants(proposer, &(ks_task){.lane = lane, .turn.samples = 1}));
    CU_ASSERT(!ks_proposer_is_done(proposer));
    ks_proposer_end(proposer, lane, true);
    CU_ASSERT(ks_proposer_is_done(proposer));
    ks_proposer_destroy(proposer);
    close_rig(&r);
}

static ks_report timed(double time_ms)
{
    ks_report report =
        ks_report_of(KS_OUTCOME_ROW, isnan(time_ms) ? KS_STATUS_RUNTIME_ERROR : KS_STATUS_OK, "");
    report.row.time_ms = time_ms;
    return report;
}

static void the_finals_overturn_a_lucky_time_and_drop_a_failure(void)
{
    static const double first_ms[] = {1, 1.01, 1.02};
    static const double later_ms[] = {1.5, NAN, 1.02};
    rig r;
    open_rig(&r, 1);
    const ks_lane *lane = r.lanes.items;
    ks_leaders *leaders = ks_leaders_create(r.job, &r.lanes, r.scheduler, &observer);
    for (uint32_t tile = 0; tile < 3; tile++) {
        ks_task task = task_at(&r, (uint32_t[]){tile, 0});
        ks_report report = timed(first_ms[tile]);
        const char *log = NULL;
        ks_row row = ks_row_build(&task.variant, NULL, &report, &r.arena, &log);
        CU_ASSERT(row.block[0] == 32 && ks_text_length(row.texts[KS_TEXT_SOURCE]) > 0);
        CU_ASSERT_EQUAL(ks_leaders_offer(leaders, lane, task.variant.point, &row), first_ms[tile]);
    }
    ks_leaders_begin_finals(leaders, lane, 1);
    size_t turns = 0;
    ks_finals_step step;
    for (; (step = ks_leaders_step(leaders, lane, &r.arena)).news == KS_FINALS_TURN; turns++) {
        ks_task task = task_at(&r, step.point);
        ks_report report = timed(later_ms[step.point[0]]);
        task.turn = step.turn;
        ks_leaders_take_turn(leaders, &task, &report, step.turn.rank);
    }
    CU_ASSERT_EQUAL(turns, 2 * KS_FINAL_ROUNDS + 1);
    CU_ASSERT_FATAL(step.news == KS_FINALS_JUDGED && step.final_count == 2);
    CU_ASSERT(!step.finals[0].tied && step.finals[1].winner && step.finals[1].params[0].i == 3);
    CU_ASSERT(ks_leaders_step(leaders, lane, &r.arena).news == KS_FINALS_OVER);
    ks_leaders_destroy(leaders);
    close_rig(&r);
}

static void a_device_is_unfit_once_another_has_overturned_three_of_its_failures(void)
{
    rig r;
    open_rig(&r, RANKS);
    ks_device_health *health = ks_device_health_create(r.scheduler, RANKS, &r.arena);
    ks_report good = timed(1);
    ks_report bad = timed(NAN);
    for (int i = 1; i <= 3; i++) {
        ks_task task = {.lane = r.lanes.items};
        CU_ASSERT_EQUAL(ks_device_health_review(health, &task, &bad, 1).judge, 0);
        CU_ASSERT_EQUAL(ks_device_health_review(health, &task, &good, 0).unfit,
                        i < 3 ? KS_ANY_RANK : 1);
    }
    ks_task task = {.lane = r.lanes.items};
    CU_ASSERT_EQUAL(ks_device_health_review(health, &task, &bad, 0).judge, KS_ANY_RANK);
    close_rig(&r);
}

static void a_fault_is_the_jobs_only_while_no_variant_has_worked(void)
{
    ks_arena arena = {0};
    ks_job_faults *faults = ks_job_faults_create(&arena);
    ks_task task = {0};
    CU_ASSERT(ks_job_faults_set_aside(faults, &task, "why"));
    CU_ASSERT(!ks_job_faults_next(faults, false).task && ks_job_faults_next(faults, true).is_jobs);
    ks_job_faults_acquit(faults);
    ks_fault_verdict verdict = ks_job_faults_next(faults, true);
    CU_ASSERT(verdict.task == &task && !verdict.is_jobs && strcmp(verdict.reason, "why") == 0);
    CU_ASSERT(!ks_job_faults_next(faults, true).task &&
              !ks_job_faults_set_aside(faults, &task, ""));
    ks_arena_free(&arena);
}

/* Plays the worker. Returns whether the order carried the reference's binary. */
static bool obey(ks_world *world, const ks_message *order)
{
    ks_reader in = ks_read(order->body);
    bool has_reference = memmem(in.at, in.left, REFERENCE_BINARY, strlen(REFERENCE_BINARY));
    ks_buf reply = {0};
    ks_put_u64(&reply, ks_get_u64(&in));
    int tag = KS_MESSAGE_STOPPED;
    if (order->tag == KS_MESSAGE_COMPILE) {
        ks_buf artifact = {0};
        compile(in, 1, &artifact);
        ks_put_f64(&reply, 0);
        ks_put_bytes(&reply, ks_buf_bytes(&artifact));
        ks_buf_free(&artifact);
        tag = KS_MESSAGE_COMPILED;
    } else if (order->tag == KS_MESSAGE_MEASURE) {
        ks_report report = timed(1);
        ks_report_encode(&reply, &report);
        tag = KS_MESSAGE_MEASURED;
    }
    ks_world_send(world, 0, tag, &reply);
    return has_reference;
}

static void a_whole_sweep_sends_its_reference_once(void)
{
    rig r;
    open_rig(&r, 1);
    ks_world *world = r.cluster.world = ks_world_join(&r.err);
    ks_sweep_job job = {
        r.job, .options = {.output = ks_test_path("out.h5"), .command = "", .silence_s = 30}};
    ks_sweep_job *jobs[] = {&job};
    ks_coordinator *coordinator = ks_coordinator_create(&r.cluster, jobs, 1, &observer);
    size_t references = 0;
    while (!ks_coordinator_is_over(coordinator)) {
        for (ks_message message; ks_world_receive(world, &message);)
            if (message.tag >= KS_FIRST_ANSWER)
                ks_coordinator_receive(coordinator, &message);
            else
                references += obey(world, &message);
        ks_coordinator_step(coordinator);
    }
    bool abandon = true;
    CU_ASSERT(ks_coordinator_finish(coordinator, &abandon, &r.err) && !abandon);
    CU_ASSERT_EQUAL(job.verdict.code, KS_OK);
    CU_ASSERT(job.tally.rows == POINTS && job.tally.compiled == 4 && job.tally.shared == 3);
    CU_ASSERT_EQUAL(references, 1);
    ks_world_leave(world, false, 0);
    close_rig(&r);
}

const ks_test ks_tests[] = {
    KS_TEST(each_program_is_compiled_once_and_each_task_comes_out_once),
    KS_TEST(arguments_that_do_not_fit_are_the_jobs_fault),
    KS_TEST(compiles_that_nobody_wants_are_dropped),
    KS_TEST(the_proposer_is_done_when_all_it_gave_has_ended),
    KS_TEST(a_lane_out_of_time_waits_only_for_what_is_on_a_device),
    KS_TEST(the_finals_overturn_a_lucky_time_and_drop_a_failure),
    KS_TEST(a_device_is_unfit_once_another_has_overturned_three_of_its_failures),
    KS_TEST(a_fault_is_the_jobs_only_while_no_variant_has_worked),
    KS_TEST(a_whole_sweep_sends_its_reference_once),
    {0},
};
