/* Plans of several steps, in a session of this process, on every back end that has a device. */
#include "backend/backends.h"
#include "base/file.h"
#include "language/languages.h"
#include "runner/session.h"
#include "unit.h"
#include "variant/plan.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { COUNT = 256, OUTPUT = 0, INPUT = 1, FIRST_NUMBER = 2 };

/* Doubles y and adds a multiple of x, so the order of steps matters. With 0 it sets y to x. */
static const char source[] =
    "extern \"C\" __global__ void add(int *y, const int *x, int number) {\n"
    "  extern __shared__ int room[];\n"
    "  int i = threadIdx.x;\n"
    "  y[i] = number ? 2 * y[i] + number * x[i] : x[i]; }";

typedef struct {
    ks_session *session;
    ks_buf binary;
    ks_arena arena;
} rig;

static void ignore_deadline(ks_culprit blame, double seconds)
{
    (void)blame, (void)seconds;
}

static void ignore_interim(const ks_report *report)
{
    (void)report;
}

static ks_buf compile(const ks_backend *backend, const char *arch, ks_program program)
{
    ks_error err;
    const char *scratch = ks_test_path("scratch");
    CU_ASSERT_FATAL(ks_make_folders(scratch, &err));
    program.arch = arch;
    ks_build build = {0};
    ks_buf binary = {0};
    CU_ASSERT_FATAL(ks_languages[0]->compile(&program, scratch, &build));
    if (backend->build)
        CU_ASSERT_FATAL(backend->build(&program, scratch, &binary, &build.log))
    else
        ks_buf_add(&binary, build.binary.data, build.binary.size);
    ks_build_free(&build);
    return binary;
}

static bool open_rig(const ks_backend *backend, rig *r)
{
    static const ks_timing timing = {.samples = 3, .timeout_s = 10};
    ks_device_info devices[KS_MAX_DEVICES];
    ks_error err;
    *r = (rig){0};
    if (backend->list(devices, &err) == 0)
        return false;
    const char *arch = ks_arena_format(&r->arena, "sm_%d", devices->arch ? (int)devices->arch : 90);
    ks_file header;
    ks_buf checks = backend->checks_program
                        ? compile(backend, arch, backend->checks_program(&header))
                        : (ks_buf){0};
    r->binary = compile(backend, arch,
                        (ks_program){.source = source,
                                     .kernel = "add",
                                     .entries = &(ks_entry){.name = "add"},
                                     .entry_count = 1});
    r->session = ks_session_open(backend, devices, &timing, ignore_deadline, ignore_interim, &err);
    CU_ASSERT_FATAL(r->session && ks_session_self_test(r->session, ks_buf_bytes(&checks), &err));
    ks_buf_free(&checks);
    return true;
}

/* A plan with a step for each number. The first takes the most shared memory. */
static ks_keyed_bytes plan_of(rig *r, const int32_t *numbers, size_t count, int64_t threads)
{
    ks_type type = {KS_TYPE_INT32, 1};
    ks_plan_buffer array = {
        .kind = KS_BUFFER_ARRAY, .type = type, .count = COUNT, .rtol = NAN, .atol = NAN};
    ks_plan plan = {.entries = &(ks_plan_entry){.mangled = "add"},
                    .entry_count = 1,
                    .buffers = ks_arena_alloc(&r->arena, FIRST_NUMBER + count, sizeof array),
                    .buffer_count = FIRST_NUMBER + count,
                    .steps = ks_arena_alloc(&r->arena, count, sizeof(ks_step)),
                    .step_count = count};
    plan.buffers[OUTPUT] = plan.buffers[INPUT] = array;
    plan.buffers[OUTPUT].name = "y";
    plan.buffers[OUTPUT].access = KS_ACCESS_OUT;
    plan.buffers[INPUT].name = "x";
    plan.buffers[INPUT].fill = (ks_recipe){.fill.kind = KS_FILL_RULE, .text = "i + 1"};
    for (uint32_t i = 0; i < count; i++) {
        ks_plan_buffer *number = &plan.buffers[FIRST_NUMBER + i];
        *number = (ks_plan_buffer){
            .name = "number", .type = type, .value = {&numbers[i], sizeof numbers[i]}};
        uint32_t arguments[] = {OUTPUT, INPUT, FIRST_NUMBER + i};
        ks_launch launch = {.grid = {1, 1, 1},
                            .block = {i + 1 < count ? COUNT : threads, 1, 1},
                            .shared_bytes = i ? 16 : 60000};
        plan.steps[i] =
            (ks_step){0, i, launch, ks_arena_copy(&r->arena, arguments, sizeof arguments),
                      KS_COUNT(arguments)};
    }
    ks_buf encoded = {0};
    ks_plan_describe(&encoded, &plan);
    ks_key key = ks_key_of(encoded.data, encoded.size);
    ks_put_bytes(&encoded, ks_buf_bytes(&r->binary));
    ks_bytes kept = {ks_arena_copy(&r->arena, encoded.data, encoded.size), encoded.size};
    ks_buf_free(&encoded);
    return (ks_keyed_bytes){key, kept};
}

/* The reference gives 2x + 7x. */
static ks_report measure(rig *r, const int32_t *numbers, size_t count, int64_t threads)
{
    ks_request request = {.plan = plan_of(r, numbers, count, threads).bytes,
                          .reference = plan_of(r, (int32_t[]){0, 7}, 2, COUNT)};
    return ks_session_measure(r->session, &request);
}

static void check_steps(rig *r)
{
    ks_report report = measure(r, (int32_t[]){0, 2, 1}, 3, COUNT); /* 2 (2x + 2x) + x */
    CU_ASSERT(report.row.status == KS_STATUS_OK && report.row.verified);
    CU_ASSERT(report.row.sample_count == 3 && report.row.time_ms > 0 &&
              report.row.reference_ms > 0);

    report = measure(r, (int32_t[]){0, 1, 2}, 3, COUNT); /* 2 (2x + x) + 2x */
    CU_ASSERT(report.row.status == KS_STATUS_WRONG_RESULT && isnan(report.row.time_ms));
    CU_ASSERT(strstr(report.reason, "y[0]: expected 9, found 8") != NULL);

    report = measure(r, (int32_t[]){0, 2, 1}, 3, 2048);
    CU_ASSERT(report.row.status == KS_STATUS_LAUNCH_ERROR && !report.spoilt);
    CU_ASSERT_EQUAL(measure(r, (int32_t[]){0, 7}, 2, COUNT).row.status, KS_STATUS_OK);

    ks_request damaged = {.plan = plan_of(r, (int32_t[]){0}, 1, COUNT).bytes};
    damaged.plan.size--;
    CU_ASSERT_EQUAL(ks_session_measure(r->session, &damaged).outcome, KS_OUTCOME_JOB_FAULT);
}

static void steps_run_in_order_and_are_checked_and_timed_as_one(void)
{
    size_t tried = 0;
    for (const ks_backend *const *backend = ks_backends; *backend; backend++) {
        rig r;
        if (!open_rig(*backend, &r))
            continue;
        fprintf(stderr, "on %s\n", (*backend)->name);
        check_steps(&r);
        ks_session_close(r.session);
        ks_buf_free(&r.binary);
        ks_arena_free(&r.arena);
        tried++;
    }
    CU_ASSERT(tried > 0);
}

const ks_test ks_tests[] = {
    KS_TEST(steps_run_in_order_and_are_checked_and_timed_as_one),
    {0},
};
