/* The contract of search.h, held against every row of the strategy table. */
#include "base/map.h"
#include "job_file/load.h"
#include "search/search.h"
#include "unit.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_PARAMS = 24, MOST_POINTS = 400, SMALL_SIZE = 96 };

/* 12 pairs of a and b, times 4, times 2. */
static const char small_job[] =
    "params: {a: [4, 1, 3, 2], b: 'range(1, 7)', c: [u, v, w, x], one: [9], d: [0, 1]}\n"
    "restrictions: [a * b <= 7]\n";
static const char large_job[] =
    "params: {a: range(12), b: range(12), c: range(12), d: range(12), e: range(12)}\n"
    "restrictions: [a + b < 20]\n";

typedef struct {
    ks_job *job;
    ks_space *space;
} fixture;

typedef struct {
    uint32_t points[MOST_POINTS][MOST_PARAMS];
    size_t count;
    double best;
} history;

typedef double cost_function(const uint32_t *point);

static double slope(const uint32_t *point)
{
    double cost = 1;
    for (int p = 0; p < 5; p++)
        cost += fabs(point[p] - 2.0 * p);
    return cost;
}

static double negative_slope(const uint32_t *point)
{
    return slope(point) - 12;
}

static double slope_with_failures(const uint32_t *point)
{
    return point[0] > 4 ? NAN : slope(point);
}

static double always_fails(const uint32_t *point)
{
    return point[0] % 2 ? NAN : -INFINITY;
}

static double always_zero(const uint32_t *point)
{
    return point[0] * 0.0;
}

static fixture load(const char *text)
{
    ks_error err;
    fixture f = {.job = ks_job_load(ks_test_file("job.yaml", text),
                                    &(ks_job_options){.space_only = true}, &err)};
    CU_ASSERT_PTR_NOT_NULL_FATAL(f.job);
    f.space = ks_space_create(f.job, 0, &err);
    CU_ASSERT_PTR_NOT_NULL_FATAL(f.space);
    return f;
}

static void unload(fixture f)
{
    ks_space_destroy(f.space);
    ks_job_destroy(f.job);
}

static ks_search *start(fixture f, ks_search_options options)
{
    ks_error err;
    ks_search *search = ks_search_create(f.space, &options, &err);
    CU_ASSERT_PTR_NOT_NULL_FATAL(search);
    return search;
}

static ks_search *start_plain(fixture f, const char *strategy, uint64_t budget, uint64_t seed)
{
    return start(f, (ks_search_options){.settings = {strategy, budget, .seed = seed}});
}

/* Adds the search's points to h and destroys it. Results come back in a shuffled order. */
static void finish(ks_search *search, cost_function *cost, size_t in_flight, history *h)
{
    size_t waiting[MOST_POINTS];
    size_t count = 0;
    ks_rng rng = {in_flight};
    ks_error err;
    h->best = INFINITY;
    for (ks_ask answer = KS_ASK_READY; answer != KS_ASK_DONE || count > 0;) {
        CU_ASSERT_FATAL(h->count < MOST_POINTS && answer != KS_ASK_FAILED);
        answer = ks_search_ask(search, h->points[h->count], &err);
        if (answer == KS_ASK_READY)
            waiting[count++] = h->count++;
        if (count == 0 || (count < in_flight && answer == KS_ASK_READY))
            continue;
        size_t at = ks_rng_below(&rng, count);
        const uint32_t *point = h->points[waiting[at]];
        waiting[at] = waiting[--count];
        ks_search_tell(search, point, cost(point));
        h->best = fmin(h->best, cost(point));
    }
    ks_search_destroy(search);
}

static history run(ks_search *search, cost_function *cost, size_t in_flight)
{
    history h = {0};
    finish(search, cost, in_flight, &h);
    return h;
}

static void expect_distinct_and_valid(fixture f, const history *h, size_t count)
{
    ks_map seen = {0};
    for (size_t i = 0; i < h->count; i++) {
        CU_ASSERT(ks_space_contains(f.space, h->points[i]));
        ks_map_put(&seen, ks_key_of(h->points[i], f.job->param_count * sizeof(uint32_t)), i);
    }
    CU_ASSERT_EQUAL(h->count, count);
    CU_ASSERT_EQUAL(seen.count, count);
    ks_map_free(&seen);
}

static bool same_start(const history *a, const history *b, size_t count)
{
    return memcmp(a->points, b->points, count * sizeof a->points[0]) == 0;
}

static bool learns(fixture f, const char *strategy)
{
    ks_search *search = start_plain(f, strategy, 1, 0);
    bool result = ks_search_learns(search);
    ks_search_destroy(search);
    return result;
}

static void for_each_strategy(const char *job_text, void (*check)(fixture f, const char *strategy))
{
    fixture f = load(job_text);
    for (size_t i = 0; ks_search_strategy_at(i); i++)
        check(f, ks_search_strategy_at(i));
    unload(f);
}

static void check_whole_space(fixture f, const char *strategy)
{
    cost_function *costs[] = {slope, negative_slope, always_fails, always_zero};
    static const size_t in_flight[] = {1, 7, 3, 200};
    for (size_t i = 0; i < KS_COUNT(costs); i++) {
        ks_search *search = start_plain(f, strategy, 1000, i);
        CU_ASSERT_EQUAL(ks_search_total(search), SMALL_SIZE);
        history h = run(search, costs[i], in_flight[i]);
        expect_distinct_and_valid(f, &h, SMALL_SIZE);
    }
}

static void a_large_budget_gives_each_point_once(void)
{
    for_each_strategy(small_job, check_whole_space);
}

static void check_one_point(fixture f, const char *strategy)
{
    history h = run(start_plain(f, strategy, 5, 0), slope, 2);
    expect_distinct_and_valid(f, &h, 1);
}

static void a_space_of_one_point_works(void)
{
    for_each_strategy("params: {a: [1, 2]}\nrestrictions: [a > 1]\n", check_one_point);
}

static void check_budgets(fixture f, const char *strategy)
{
    ks_search_options options = {.settings = {strategy, .fraction = 0.07}};
    CU_ASSERT_EQUAL(run(start(f, options), slope, 3).count, 7);
    options.settings.fraction = 1e-9;
    CU_ASSERT_EQUAL(run(start(f, options), slope, 3).count, 1);
    options.settings = (ks_search_settings){strategy, .budget = 20, .fraction = 0.5};
    CU_ASSERT_EQUAL(run(start(f, options), slope, 50).count, 20);
}

static void the_smaller_budget_holds(void)
{
    for_each_strategy("params: {a: range(10), b: range(10)}\n", check_budgets);
}

static void check_seeds(fixture f, const char *strategy)
{
    history first = run(start_plain(f, strategy, 40, 1), slope, 1);
    history again = run(start_plain(f, strategy, 40, 1), slope, 1);
    history other = run(start_plain(f, strategy, 40, 2), slope, 1);
    CU_ASSERT(same_start(&first, &again, 40));
    CU_ASSERT_EQUAL(same_start(&first, &other, 40), strcmp(strategy, "exhaustive") == 0);
}

static void one_seed_gives_one_sequence(void)
{
    for_each_strategy(large_job, check_seeds);
}

static void check_resume(fixture f, const char *strategy)
{
    history h = run(start_plain(f, strategy, 25, 1), slope, 4);
    ks_search *search = start_plain(f, strategy, 60, 1);
    for (size_t i = 0; i < 2 * h.count; i++)
        ks_search_tell(search, h.points[i / 2], slope(h.points[i / 2]));
    CU_ASSERT_EQUAL(ks_search_total(search), 60);
    finish(search, slope, 4, &h);
    expect_distinct_and_valid(f, &h, 60);
    history whole = run(start_plain(f, strategy, 60, 1), slope, 4);
    CU_ASSERT(learns(f, strategy) || same_start(&h, &whole, 60));
}

static void a_resume_spends_only_what_is_left(void)
{
    for_each_strategy(small_job, check_resume);
}

static void check_shards(fixture f, const char *strategy)
{
    for (uint64_t budget = 0; budget <= 50; budget += 50) {
        history h = {0};
        for (uint32_t shard = 0; shard < 3; shard++) {
            ks_search_options options = {
                {strategy, .budget = budget}, .shard_index = shard, .shard_count = 3};
            ks_search *search = start(f, options);
            if (shard == 2) /* as when two shards write one file */
                ks_search_tell(search, h.points[0], 1);
            finish(search, slope, 2, &h);
        }
        expect_distinct_and_valid(f, &h, budget ? budget : SMALL_SIZE);
        history whole = run(start_plain(f, strategy, budget, 0), slope, 1);
        for (size_t i = 0; !learns(f, strategy) && i < whole.count; i += 3)
            CU_ASSERT(memcmp(whole.points[i], h.points[i / 3], sizeof h.points[0]) == 0);
    }
}

static void shards_are_disjoint_and_share_the_budget(void)
{
    for_each_strategy(small_job, check_shards);
}

static double mean_best(fixture f, const char *strategy, cost_function *cost, size_t in_flight)
{
    double sum = 0;
    for (uint64_t seed = 0; seed < 4; seed++)
        sum += run(start_plain(f, strategy, 100, seed), cost, in_flight).best;
    return sum / 4;
}

static void check_learning(fixture f, const char *strategy)
{
    if (!learns(f, strategy))
        return;
    CU_ASSERT(mean_best(f, strategy, negative_slope, 1) <
              mean_best(f, "random", negative_slope, 1));
    CU_ASSERT(mean_best(f, strategy, slope_with_failures, 4) <
              mean_best(f, "random", slope_with_failures, 4));
}

static void learners_beat_random_on_a_slope(void)
{
    for_each_strategy(large_job, check_learning);
}

static void check_resume_learns(fixture f, const char *strategy)
{
    history h = run(start_plain(f, "random", 250, 7), slope, 1);
    ks_search *search = start_plain(f, strategy, 290, 1);
    double old_mean = 0;
    for (size_t i = 0; i < 250; i++) {
        ks_search_tell(search, h.points[i], slope(h.points[i]));
        old_mean += slope(h.points[i]) / 250;
    }
    finish(search, slope, 1, &h);
    double new_mean = 0;
    for (size_t i = 250; i < 260; i++)
        new_mean += slope(h.points[i]) / 10;
    expect_distinct_and_valid(f, &h, 290);
    CU_ASSERT(!learns(f, strategy) || new_mean < 0.6 * old_mean);
}

static void a_resume_learns_from_its_rows(void)
{
    for_each_strategy(large_job, check_resume_learns);
}

static void check_hints(fixture f, const char *strategy)
{
    history elsewhere = run(start_plain(f, "random", 300, 9), slope, 1);
    ks_search *search = start_plain(f, strategy, 30, 1);
    for (size_t i = 0; i < elsewhere.count; i++)
        ks_search_hint(search, elsewhere.points[i], 100 * slope_with_failures(elsewhere.points[i]));
    history h = run(search, slope, 1);
    expect_distinct_and_valid(f, &h, 30);
    CU_ASSERT(!learns(f, strategy) || slope(h.points[0]) == elsewhere.best);
}

static void hints_guide_but_spend_nothing(void)
{
    for_each_strategy(large_job, check_hints);
}

static void check_tangled(fixture f, const char *strategy)
{
    history h = run(start_plain(f, strategy, 40, 1), slope, 3);
    expect_distinct_and_valid(f, &h, 40);
    for (size_t i = 0; i < h.count; i++) {
        uint32_t sum = 0;
        for (size_t p = 0; p < MOST_PARAMS; p++)
            sum += h.points[i][p];
        CU_ASSERT_EQUAL(sum % 3, 1);
    }
}

static void a_space_past_64_bits_with_a_restriction_on_all_works(void)
{
    ks_buf text = {0};
    ks_buf_add_text(&text, "params:\n");
    for (int p = 0; p < MOST_PARAMS; p++)
        ks_buf_printf(&text, "  p%d: range(10)\n", p);
    for (int p = 0; p < MOST_PARAMS; p++)
        ks_buf_printf(&text, "%sp%d", p ? " + " : "restrictions:\n  - (", p);
    ks_buf_add_text(&text, ") % 3 == 1\n");
    for_each_strategy(text.data, check_tangled);
    ks_buf_free(&text);
}

static size_t ask_all(ks_search *search, history *h)
{
    ks_error err;
    size_t before = h->count;
    while (ks_search_ask(search, h->points[h->count], &err) == KS_ASK_READY)
        h->count++;
    return h->count - before;
}

/* Eight points drawn at random have about 11 of the 16 values. */
static void a_blind_batch_spreads_out(void)
{
    fixture f = load("params: {a: [s, t, u, v, w, x, y, z], b: [s, t, u, v, w, x, y, z]}\n");
    for (uint64_t seed = 0; seed < 5; seed++) {
        history h = {0};
        ks_search *search = start_plain(f, "auto", 8, seed);
        CU_ASSERT_EQUAL(ask_all(search, &h), 8);
        unsigned values = 0;
        for (size_t i = 0; i < h.count; i++)
            values |= 1U << h.points[i][0] | 256U << h.points[i][1];
        CU_ASSERT(__builtin_popcount(values) >= 14);
        ks_search_destroy(search);
    }
    unload(f);
}

/* Larger is better until it fails, which 72% of the space does. */
static double cliff(const uint32_t *point)
{
    double size = (point[0] + 1.0) * (point[1] + 1) * (point[2] + 1);
    return size > 72 ? NAN : 100 / size + fabs(point[3] - 5.0) + fabs(point[4] - 7.0);
}

static void failures_are_learnt(void)
{
    fixture f = load("params: {a: range(12), b: range(12), c: range(12), d: range(12), "
                     "e: range(12)}\n");
    size_t late_failures = 0;
    for (uint64_t seed = 0; seed < 4; seed++) {
        history h = run(start_plain(f, "auto", 80, seed), cliff, 1);
        for (size_t i = 40; i < 80; i++)
            late_failures += isnan(cliff(h.points[i])) != 0;
    }
    CU_ASSERT(late_failures < 4 * 40 / 2);
    unload(f);
}

/* The cliff as a limit. Too much shared memory does not compile, so its amount stays unknown. */
static size_t failures_with_demand(fixture f, int kind, double scale)
{
    size_t failures = 0;
    for (uint64_t seed = 0; seed < 6; seed++) {
        ks_search *search = start_plain(f, "auto", 50, seed);
        ks_error err;
        for (uint32_t point[5]; ks_search_ask(search, point, &err) == KS_ASK_READY;) {
            ks_demand demand = {0};
            bool fails = isnan(cliff(point));
            if (!fails || kind == KS_DEMAND_REGISTERS)
                demand.shares[kind] =
                    (float)(scale * (point[0] + 1) * (point[1] + 1) * (point[2] + 1) / 72);
            ks_search_tell(search, point, cliff(point));
            ks_search_note_demand(search, point, demand);
            failures += fails;
        }
        ks_search_destroy(search);
    }
    return failures;
}

static void demands_foretell_failures(void)
{
    fixture f = load("params: {a: 'range(1, 13)', b: 'range(1, 13)', c: 'range(1, 13)', "
                     "d: range(12), e: range(12)}\n");
    size_t unknown = failures_with_demand(f, KS_DEMAND_REGISTERS, 0);
    CU_ASSERT(failures_with_demand(f, KS_DEMAND_REGISTERS, 1) < unknown / 2);
    CU_ASSERT(failures_with_demand(f, KS_DEMAND_SHARED_MEMORY, 1) < unknown / 2);
    /* The limit is at least what has been seen to run. */
    CU_ASSERT(failures_with_demand(f, KS_DEMAND_REGISTERS, 4) < unknown / 2);
    /* Failures that have another cause leave the search as it was. */
    CU_ASSERT_EQUAL(failures_with_demand(f, KS_DEMAND_REGISTERS, 0.01), unknown);
    unload(f);
}

/* The last parameter does nothing for the cost, and decides what a point takes. */
static double seconds_of_40(fixture f, double time_limit_s)
{
    ks_search *search =
        start(f, (ks_search_options){.settings = {"auto", 40, .time_limit_s = time_limit_s}});
    ks_error err;
    double total_s = 0;
    for (uint32_t point[5]; ks_search_ask(search, point, &err) == KS_ASK_READY;) {
        ks_search_tell(search, point,
                       slope((uint32_t[]){point[0], point[1], point[2], point[3], 0}));
        ks_search_note_time(search, point, pow(1.5, point[4]));
        total_s += pow(1.5, point[4]);
    }
    ks_search_destroy(search);
    return total_s;
}

static void a_time_limit_favours_what_is_quick(void)
{
    fixture f = load(large_job);
    CU_ASSERT(seconds_of_40(f, 1e6) < seconds_of_40(f, 0) / 2);
    unload(f);
}

static void check_withdrawal(fixture f, const char *strategy)
{
    history h = {0};
    ks_search *search = start_plain(f, strategy, 12, 1);
    ask_all(search, &h);
    CU_ASSERT(isinf(ks_search_patience_s(search)));
    for (size_t i = 1; i < 12; i++) {
        ks_search_tell(search, h.points[i], slope(h.points[i]));
        ks_search_note_time(search, h.points[i], 5);
    }
    double patience_s = ks_search_patience_s(search);
    CU_ASSERT(learns(f, strategy) ? patience_s > 5 && patience_s < 20 : isinf(patience_s));
    if (isfinite(patience_s)) {
        ks_search_withdraw(search, h.points[0], patience_s);
        CU_ASSERT_EQUAL(ask_all(search, &h), 1);
        CU_ASSERT_EQUAL(ks_search_total(search), 12);
        expect_distinct_and_valid(f, &h, 13);
    }
    ks_search_destroy(search);
}

static void only_a_learner_gives_up_a_straggler_and_gets_its_budget_back(void)
{
    for_each_strategy(large_job, check_withdrawal);
}

static void check_passing_over(fixture f, const char *strategy)
{
    static const uint64_t budgets[] = {30, 70, 95};
    for (size_t b = 0; b < KS_COUNT(budgets); b++) {
        ks_search *search = start_plain(f, strategy, budgets[b], 1);
        history tried = {0};
        size_t passed = 0;
        ks_error err;
        while (ks_search_ask(search, tried.points[tried.count], &err) == KS_ASK_READY) {
            const uint32_t *point = tried.points[tried.count];
            if (ks_search_pass_over(search, point, slope(point)))
                passed++;
            else
                ks_search_tell(search, point, slope(tried.points[tried.count++]));
        }
        expect_distinct_and_valid(f, &tried, budgets[b]);
        CU_ASSERT(passed <= budgets[b] && (passed > 0) == learns(f, strategy));
        ks_search_destroy(search);
    }
}

static void points_that_are_passed_over_leave_the_budget_whole(void)
{
    for_each_strategy(small_job, check_passing_over);
}

/* The peer lists the values of `a` in another order, and has one that this space lacks. */
static void a_peer_gives_a_head_start(void)
{
    fixture f = load(large_job);
    fixture other = load("params: {a: 'range(12, -1, -1)', b: range(12), c: range(12), "
                         "d: range(12), e: range(12)}\n");
    ks_search *peer = start_plain(other, "auto", 80, 1);
    ks_error err;
    for (uint32_t p[5]; ks_search_ask(peer, p, &err) == KS_ASK_READY;)
        ks_search_tell(peer, p, 50 * slope((uint32_t[]){12 - p[0], p[1], p[2], p[3], p[4]}));
    for (uint64_t seed = 0; seed < 4; seed++) {
        ks_search *search = start_plain(f, "auto", 5, seed);
        ks_search_learn_from(search, peer);
        history h = run(search, slope, 1);
        expect_distinct_and_valid(f, &h, 5);
        CU_ASSERT(h.best <= 4); /* as are about one point in 1,300 */
    }
    ks_search_destroy(peer);
    unload(other);
    unload(f);
}

/* With 95 degrees of freedom, chi-square passes 150 about once in 3,000 fair trials. */
static void random_is_uniform(void)
{
    enum { EACH = 100 };
    fixture f = load(small_job);
    double counts[3][SMALL_SIZE] = {{0}};
    ks_rng rng = {5};
    ks_error err;
    for (uint64_t seed = 0; seed < EACH * SMALL_SIZE; seed++) {
        uint32_t point[MOST_PARAMS];
        ks_search *search = start_plain(f, "random", 2, seed);
        for (int i = 0; i < 2 && ks_search_ask(search, point, &err) == KS_ASK_READY; i++)
            counts[i][ks_space_rank(f.space, point)]++;
        ks_search_destroy(search);
        ks_space_draw(f.space, &rng, point);
        counts[2][ks_space_rank(f.space, point)]++;
    }
    for (size_t i = 0; i < KS_COUNT(counts); i++) {
        double chi_square = 0;
        for (size_t rank = 0; rank < SMALL_SIZE; rank++)
            chi_square += pow(counts[i][rank] - EACH, 2) / EACH;
        CU_ASSERT(chi_square < 150);
    }
    unload(f);
}

static void exhaustive_varies_inner_parameters_fastest(void)
{
    fixture f = load(small_job);
    const bool inner[] = {true, false, false, false, false};
    history h = run(start(f, (ks_search_options){.inner = inner}), slope, 1);
    expect_distinct_and_valid(f, &h, SMALL_SIZE);
    size_t programs = 1;
    for (size_t i = 1; i < h.count; i++)
        programs += memcmp(&h.points[i][1], &h.points[i - 1][1], 4 * sizeof(uint32_t)) != 0;
    CU_ASSERT_EQUAL(programs, 6 * 4 * 2);
    unload(f);
}

static void locate_needs_the_same_values_and_a_valid_point(void)
{
    fixture f = load(small_job);
    ks_value values[] = {ks_int(3), ks_int(2), ks_string("w"), ks_int(9), ks_int(1)};
    uint32_t point[5];
    CU_ASSERT(ks_space_locate(f.space, values, point));
    CU_ASSERT(memcmp(point, (uint32_t[]){2, 1, 2, 0, 1}, sizeof point) == 0);
    values[4] = ks_bool(true);
    CU_ASSERT_FALSE(ks_space_locate(f.space, values, point));
    values[4] = ks_int(1);
    values[1] = ks_int(3);
    CU_ASSERT_FALSE(ks_space_locate(f.space, values, point));
    unload(f);
}

static void names_and_defaults_choose_a_strategy(void)
{
    static const struct {
        ks_search_settings settings;
        const char *name;
    } cases[] = {
        {{0}, "exhaustive"},
        {{.budget = 5}, "auto"},
        {{.fraction = 0.1}, "auto"},
        {{.time_limit_s = 9}, "auto"},
        {{.confidence = 0.9}, "auto"},
        {{.strategy = "brute_force", .budget = 5}, "exhaustive"},
        {{.strategy = "random_sample"}, "random"},
        {{.strategy = "genetic_algorithm"}, "genetic"},
        {{.strategy = "simulated_annealing"}, "annealing"},
        {{.strategy = "greedy_mls"}, "local"},
        {{.strategy = "bayes_opt"}, "bayes"},
        {{.strategy = "Deterministic"}, "exhaustive"},
        {{.strategy = "Random"}, "random"},
        {{.strategy = "MCMC"}, "annealing"},
    };
    ks_error err;
    for (size_t i = 0; i < KS_COUNT(cases); i++) {
        const char *name = ks_search_strategy(&cases[i].settings, &err);
        CU_ASSERT(name && strcmp(name, cases[i].name) == 0);
    }
    CU_ASSERT_PTR_NULL(ks_search_strategy(&(ks_search_settings){"anealing", .where = "j:3"}, &err));
    CU_ASSERT_STRING_EQUAL(err.message,
                           "j:3: unknown strategy 'anealing'; did you mean 'annealing'?");
}

const ks_test ks_tests[] = {
    KS_TEST(a_large_budget_gives_each_point_once),
    KS_TEST(a_space_of_one_point_works),
    KS_TEST(the_smaller_budget_holds),
    KS_TEST(one_seed_gives_one_sequence),
    KS_TEST(a_resume_spends_only_what_is_left),
    KS_TEST(shards_are_disjoint_and_share_the_budget),
    KS_TEST(learners_beat_random_on_a_slope),
    KS_TEST(a_resume_learns_from_its_rows),
    KS_TEST(hints_guide_but_spend_nothing),
    KS_TEST(a_space_past_64_bits_with_a_restriction_on_all_works),
    KS_TEST(a_blind_batch_spreads_out),
    KS_TEST(failures_are_learnt),
    KS_TEST(demands_foretell_failures),
    KS_TEST(a_time_limit_favours_what_is_quick),
    KS_TEST(only_a_learner_gives_up_a_straggler_and_gets_its_budget_back),
    KS_TEST(points_that_are_passed_over_leave_the_budget_whole),
    KS_TEST(a_peer_gives_a_head_start),
    KS_TEST(random_is_uniform),
    KS_TEST(exhaustive_varies_inner_parameters_fastest),
    KS_TEST(locate_needs_the_same_values_and_a_valid_point),
    KS_TEST(names_and_defaults_choose_a_strategy),
    {0},
};
