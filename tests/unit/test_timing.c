/* How many samples a variant gets, and how the leaders are judged. */
#include "base/random.h"
#include "runner/sampler.h"
#include "sweep/finals.h"
#include "unit.h"

#include <math.h>

enum { MOST = 100 };
static const ks_timing ADAPTIVE = {
    .min_samples = 7, .max_samples = MOST, .precision = 0.01, .max_time_s = 0.25};

static size_t samples_taken(ks_timing timing, double time_ms, double noise)
{
    double samples_ms[2 * MOST];
    ks_rng rng = {3};
    size_t count = 0;
    for (size_t more; (more = ks_samples_wanted(&timing, samples_ms, count));)
        while (more-- > 0)
            samples_ms[count++] = time_ms * (1 + noise * (2 * ks_rng_unit(&rng) - 1));
    return count;
}

static void sampling_stops_at_the_first_bound_that_it_meets(void)
{
    CU_ASSERT_EQUAL(samples_taken(ADAPTIVE, 1, 0.005), 7);
    CU_ASSERT_EQUAL(samples_taken(ADAPTIVE, 1, 0.5), MOST);
    CU_ASSERT_EQUAL(samples_taken(ADAPTIVE, 1000, 0.5), 7);
    CU_ASSERT_EQUAL(samples_taken(ADAPTIVE, 1e-4, 0.2), 7); /* finer than events can tell */
    CU_ASSERT_DOUBLE_EQUAL((double)samples_taken(ADAPTIVE, 10, 0.2), 25, 2);
    size_t between = samples_taken(ADAPTIVE, 1, 0.025);
    CU_ASSERT(between > 7 && between < MOST);
    ks_timing fixed = ADAPTIVE;
    for (fixed.samples = 1; fixed.samples < 2 * MOST; fixed.samples += 49)
        CU_ASSERT_EQUAL(samples_taken(fixed, 1000, 0.5), fixed.samples);
}

static void offer(ks_finals *finals, uint32_t point, double cost)
{
    ks_finals_offer(finals, &point, &(ks_row){.time_ms = 1}, cost);
}

static void the_finalists_are_the_cheapest_and_the_earliest_among_equals(void)
{
    ks_finals finals = {.room = 5, .param_count = 1};
    ks_rng rng = {4};
    double costs[200];
    for (uint32_t i = 0; i < KS_COUNT(costs); i++) {
        costs[i] = i % 9 ? (double)ks_rng_below(&rng, 60) - 30 : NAN;
        offer(&finals, i, costs[i]);
    }
    CU_ASSERT_EQUAL(finals.count, 5);
    for (size_t place = 0; place < finals.count; place++) {
        uint32_t own = finals.finalists[place].point[0];
        size_t ahead = 0;
        for (uint32_t i = 0; i < KS_COUNT(costs); i++)
            ahead += costs[i] < costs[own] || (costs[i] == costs[own] && i < own);
        CU_ASSERT(ahead == place && !isnan(costs[own]));
    }
    ks_finals_clear(&finals);
}

static void entries_close_on_those_with_no_chance_or_no_time(void)
{
    static const double costs[] = {-100, -99, -98, -97, -90, -50};
    ks_finals finals = {.room = 16, .param_count = 1};
    for (uint32_t i = 0; i < KS_COUNT(costs); i++)
        offer(&finals, i, costs[i]);
    ks_finals_close_entries(&finals, 1000, 1);
    CU_ASSERT_EQUAL(finals.count, 5);
    ks_finals_close_entries(&finals, 4.5 * KS_FINAL_ROUNDS, 1);
    CU_ASSERT_EQUAL(finals.count, 4);
    ks_finals_close_entries(&finals, 0, 1);
    CU_ASSERT_EQUAL(finals.count, 3);
    ks_finals_clear(&finals);
}

static void ten_equals_tie_through_drift_and_a_slower_one_does_not(void)
{
    enum { SLOWER = 10, WITHDRAWN = 11 };
    for (uint64_t seed = 0; seed < 100; seed++) {
        ks_finals finals = {.room = 16, .param_count = 1};
        ks_rng rng = {seed};
        for (uint32_t i = 0; i <= WITHDRAWN; i++)
            offer(&finals, i, 1);
        for (size_t round = 0; round < KS_FINAL_ROUNDS; round++) {
            double drift = 1 + 0.3 * ks_rng_unit(&rng);
            for (size_t i = 0; i < WITHDRAWN; i++)
                finals.finalists[i].costs[round] =
                    drift * (i == SLOWER ? 1.1 : 1) * (1 + 0.01 * ks_rng_normal(&rng));
        }
        finals.finalists[WITHDRAWN].withdrawn = true;
        ks_finals_judge(&finals, 0.02);
        int winners = 0;
        for (size_t i = 0; i <= WITHDRAWN; i++) {
            CU_ASSERT_EQUAL(finals.finalists[i].tied, i < SLOWER);
            winners += finals.finalists[i].winner && finals.finalists[i].tied;
        }
        CU_ASSERT_EQUAL(winners, 1);
        ks_finals_clear(&finals);
    }
}

/* At the power limit, each turn is fast or slow by chance, so no finalist trails in most rounds. */
static void throttling_does_not_tie_variants_4_percent_apart(void)
{
    for (int is_throttled = 0; is_throttled < 2; is_throttled++) {
        ks_finals finals = {.room = 3, .param_count = 1, .is_throttled = is_throttled};
        static const double costs[] = {1, 1.01, 1.04};
        for (uint32_t i = 0; i < KS_COUNT(costs); i++) {
            offer(&finals, i, costs[i]);
            for (size_t round = 0; round < KS_FINAL_ROUNDS; round++)
                finals.finalists[i].costs[round] = costs[i] * ((round + i) % 3 ? 1 : 1.1);
        }
        ks_finals_judge(&finals, 0.02);
        CU_ASSERT(finals.finalists[0].winner && finals.finalists[1].tied);
        CU_ASSERT_EQUAL(finals.finalists[2].tied, !is_throttled);
        ks_finals_clear(&finals);
    }
}

const ks_test ks_tests[] = {
    KS_TEST(sampling_stops_at_the_first_bound_that_it_meets),
    KS_TEST(the_finalists_are_the_cheapest_and_the_earliest_among_equals),
    KS_TEST(entries_close_on_those_with_no_chance_or_no_time),
    KS_TEST(ten_equals_tie_through_drift_and_a_slower_one_does_not),
    KS_TEST(throttling_does_not_tie_variants_4_percent_apart),
    {0},
};
