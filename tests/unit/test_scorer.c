#include "unit.h"

#include "store/scorer.h"

#include <math.h>
#include <string.h>

static ks_error err;

static ks_scorer *scorer_of(const ks_metric *metrics, size_t count, const char *maximized)
{
    static const ks_param params[] = {{"tile", true, ""}, {"rank", true, ""}};
    static const ks_constant constants[] = {{"n", true}};
    static const ks_value sizes[] = {{.kind = KS_INT, .i = 10}, {.kind = KS_INT, .i = 1000}};
    static const ks_workload workloads[] = {{"small", &sizes[0], NULL, ""},
                                            {"large", &sizes[1], NULL, ""}};
    static ks_objective objective;
    static ks_manifest manifest = {.params = params,
                                   .param_count = 2,
                                   .constants = constants,
                                   .constant_count = 1,
                                   .workloads = workloads,
                                   .workload_count = 2,
                                   .objectives = &objective,
                                   .objective_count = 1};
    objective = (ks_objective){maximized, true, "job.yaml:9"};
    manifest.metrics = metrics;
    manifest.metric_count = count;
    return ks_scorer_create(&manifest, &err);
}

static ks_row example(void)
{
    static const ks_value params[] = {{.kind = KS_INT, .i = 4}, {.kind = KS_INT, .i = 77}};
    ks_row row = ks_row_empty();
    row.workload = 1, row.rank = 3, row.time_ms = 2, row.grid[1] = 5;
    row.params = params, row.param_count = 2;
    return row;
}

static void metrics_use_each_other_in_any_order(void)
{
    static const ks_metric metrics[] = {
        {"TFLOP/s", "GFLOP/s / 1000", ""}, {"GFLOP/s", "flops / (time_ms * 1e6)", ""},
        {"flops", "2 * n**3", ""},         {"tiles", "grid_y * tile + rank", ""},
        {"doubled", "2 * measured", ""},   {"measured", "", ""},
    };
    ks_scorer *scorer = scorer_of(metrics, KS_COUNT(metrics), "TFLOP/s");
    CU_ASSERT_PTR_NOT_NULL_FATAL(scorer);
    ks_row row = example();
    row.metrics = (double[]){0, 0, 0, 0, 0, 21}, row.metric_count = 6;
    const double *values = ks_scorer_metrics(scorer, &row);
    CU_ASSERT(values[0] == 1 && values[1] == 1000 && values[2] == 2e9);
    CU_ASSERT_EQUAL(values[3], 97); /* the parameter hides the column `rank` */
    CU_ASSERT(values[4] == 42 && values[5] == 21);
    CU_ASSERT(ks_scorer_objective(scorer, &row, 0) == 1 && ks_scorer_cost(scorer, &row) == -1);
    row.status = KS_STATUS_WRONG_RESULT;
    CU_ASSERT(isnan(ks_scorer_cost(scorer, &row)));
    ks_scorer_destroy(scorer);
}

static void what_cannot_be_worked_out_is_nan(void)
{
    static const ks_metric metrics[] = {
        {"a", "registers * 2", ""}, {"b", "1 / (tile - 4)", ""}, {"c", "'text'", ""}};
    ks_scorer *scorer = scorer_of(metrics, KS_COUNT(metrics), "energy_j");
    CU_ASSERT_PTR_NOT_NULL_FATAL(scorer);
    ks_row row = example();
    const double *values = ks_scorer_metrics(scorer, &row);
    CU_ASSERT(isnan(values[0]) && isnan(values[1]) && isnan(values[2]));
    CU_ASSERT(isnan(ks_scorer_cost(scorer, &row)));
    ks_scorer_destroy(scorer);
}

static void expect_refusal(const ks_metric *metrics, size_t count, const char *objective,
                           const char *place, const char *words)
{
    CU_ASSERT_PTR_NULL(scorer_of(metrics, count, objective));
    CU_ASSERT(err.code == KS_BAD_INPUT && strstr(err.message, place) && strstr(err.message, words));
}

static void mistakes_are_refused_with_their_place(void)
{
    expect_refusal((ks_metric[]){{"a", "b", "j:1"}, {"b", "a + 1", "j:2"}}, 2, "a", "j:2", "cycle");
    expect_refusal(&(ks_metric){"a", "a", "j:1"}, 1, "a", "j:1", "cycle");
    expect_refusal(&(ks_metric){"a", "time_sm", "j:3"}, 1, "a", "j:3", "time_ms");
    expect_refusal(&(ks_metric){"registers", "1", "j:4"}, 1, "time_ms", "j:4", "has that name");
    expect_refusal(NULL, 0, "speed", "job.yaml:9", "speed");
}

const ks_test ks_tests[] = {
    KS_TEST(metrics_use_each_other_in_any_order),
    KS_TEST(what_cannot_be_worked_out_is_nan),
    KS_TEST(mistakes_are_refused_with_their_place),
    {0},
};
