#include "base/random.h"
#include "search/forecast.h"
#include "sweep/scheduler.h"
#include "unit.h"

#include <math.h>

enum { ITEMS = 300, SILENCE_S = 8 };
static const ks_rank_powers RANKS[] = {{1, 0}, {2, 0}, {3, KS_NO_MODEL}, {1, 1}, {1, 0}};
enum { RANK_COUNT = KS_COUNT(RANKS), RETIRING = 1 };

static double own_value(void *context, const void *item)
{
    (void)context;
    return *(const double *)item;
}

static void compiles_go_urgent_first_then_longest_first_to_free_compilers(void)
{
    ks_scheduler *s =
        ks_scheduler_create(&(ks_scheduler_options){RANKS, 1, 1, .expected = own_value}, 0);
    double lengths[50];
    double urgent = -1;
    for (size_t i = 0; i < KS_COUNT(lengths); i++) {
        lengths[i] = (double)(i * 7 % KS_COUNT(lengths));
        ks_scheduler_add_compile(s, NULL, &lengths[i], false);
    }
    ks_lease lease;
    ks_lease second;
    CU_ASSERT(!ks_scheduler_next(s, true, &lease));
    ks_scheduler_add_compile(s, NULL, &urgent, true);
    CU_ASSERT(ks_scheduler_next(s, true, &lease) && lease.item == &urgent);
    for (size_t left = KS_COUNT(lengths); left-- > 0;) {
        CU_ASSERT(!ks_scheduler_next(s, false, &second));
        CU_ASSERT_PTR_EQUAL(ks_scheduler_finish(s, lease.ticket, 1).item, lease.item);
        CU_ASSERT(ks_scheduler_next(s, false, &lease) && *(double *)lease.item == (double)left);
    }
    ks_scheduler_destroy(s);
}

static void measurements_are_spread_bounded_and_may_be_pinned(void)
{
    ks_scheduler_options options = {RANKS, RANK_COUNT, 1, .expected = NULL};
    ks_scheduler *s = ks_scheduler_create(&options, 0);
    int item = 0;
    unsigned ranks = 0;
    ks_lease lease;
    for (int i = 0; i < 3; i++)
        ks_scheduler_add_measure(s, NULL, &item, 0, KS_ANY_RANK);
    while (ks_scheduler_next(s, false, &lease))
        ranks |= 1U << lease.rank;
    CU_ASSERT_EQUAL(ranks, 1U << 0 | 1U << 1 | 1U << 4);
    for (int i = 0; i < 5; i++) {
        ks_scheduler_add_measure(s, NULL, &item, 0, 4);
        CU_ASSERT(ks_scheduler_next(s, false, &lease) && lease.rank == 4);
    }
    size_t queued = 0;
    for (; queued < 10000 && ks_scheduler_has_room(s, 0, queued); queued++)
        ks_scheduler_add_measure(s, NULL, &item, 0, KS_ANY_RANK);
    CU_ASSERT(queued > 3 && queued < 10000);
    ks_scheduler_destroy(s);
}

typedef struct {
    ks_scheduler *s;
    int stages[ITEMS]; /* how many of its leases have been finished */
    ks_lease sent[8 * ITEMS];
    size_t sent_count, done;
    bool retired;
} cluster;

static int model_of(const cluster *self, const int *stage)
{
    return (stage - self->stages) % 4 == 0;
}

static void send_leases(cluster *self)
{
    for (ks_lease lease; ks_scheduler_next(self->s, false, &lease);) {
        bool compiles = lease.kind == KS_LEASE_COMPILE;
        CU_ASSERT(!ks_scheduler_is_silent(self->s, lease.rank));
        CU_ASSERT_EQUAL(*(int *)lease.item, !compiles);
        CU_ASSERT(compiles || (RANKS[lease.rank].model == model_of(self, lease.item) &&
                               !(self->retired && lease.rank == RETIRING)));
        self->sent[self->sent_count++] = lease;
    }
}

static void answer(cluster *self, size_t which, double now_s)
{
    ks_lease lease = self->sent[which];
    self->sent[which] = self->sent[--self->sent_count];
    ks_scheduler_heard(self->s, lease.rank, now_s);
    int *stage = ks_scheduler_finish(self->s, lease.ticket, 0.01).item;
    if (stage && ++*stage == 1)
        ks_scheduler_add_measure(self->s, NULL, stage, model_of(self, stage), KS_ANY_RANK);
    else
        self->done += stage != NULL;
}

static void all_is_done_exactly_once_though_ranks_fall_silent_and_retire(void)
{
    size_t expiries = 0;
    for (uint64_t seed = 0; seed < 30; seed++) {
        ks_rng rng = {seed};
        ks_scheduler_options options = {RANKS, RANK_COUNT, SILENCE_S, .expected = NULL};
        cluster self = {.s = ks_scheduler_create(&options, 0)};
        for (size_t i = 0; i < ITEMS; i++)
            ks_scheduler_add_compile(self.s, NULL, &self.stages[i], false);
        for (int step = 0; self.done < ITEMS && step < 100 * ITEMS; step++) {
            send_leases(&self);
            if (self.sent_count > 0)
                answer(&self, ks_rng_below(&rng, self.sent_count), step);
            ks_scheduler_heard(self.s, (int)ks_rng_below(&rng, RANK_COUNT), step);
            while (ks_scheduler_expire(self.s, step) != KS_ANY_RANK)
                expiries++;
            if (step == ITEMS / 2)
                ks_scheduler_retire(self.s, RETIRING);
            self.retired = step >= ITEMS / 2;
        }
        for (size_t i = 0; i < ITEMS; i++)
            CU_ASSERT_EQUAL(self.stages[i], 2);
        for (int rank = 0; rank < RANK_COUNT; rank++)
            ks_scheduler_heard(self.s, rank, 0);
        CU_ASSERT(ks_scheduler_compilers(self.s) == 8 && ks_scheduler_devices(self.s, 0) == 2);
        ks_scheduler_destroy(self.s);
    }
    CU_ASSERT(expiries > 30);
}

static double true_seconds(const uint32_t *point)
{
    return 0.2 * pow(2, point[0]) / pow(1.5, point[1]) * (point[2] == 1 ? 3 : 1);
}

static void the_forecast_learns_slopes_and_odd_values(void)
{
    ks_value values[] = {ks_list(NULL, 6), ks_list(NULL, 4), ks_list(NULL, 3), ks_list(NULL, 1)};
    ks_arena arena = {0};
    ks_forecast *forecast = ks_forecast_create(values, KS_COUNT(values), &arena);
    ks_rng rng = {5};
    double worst = 0;
    for (int i = 0; i < 1000; i++) {
        uint32_t point[KS_COUNT(values)];
        for (size_t p = 0; p < KS_COUNT(values); p++)
            point[p] = (uint32_t)ks_rng_below(&rng, values[p].count);
        if (i < 900)
            ks_forecast_learn(forecast, point, true_seconds(point));
        else
            worst =
                fmax(worst, fabs(ks_forecast_seconds(forecast, point) / true_seconds(point) - 1));
    }
    CU_ASSERT(worst < 0.2);
    ks_arena_free(&arena);
}

static void a_forgotten_owners_items_never_come_back(void)
{
    ks_scheduler_options options = {RANKS, RANK_COUNT, 1, .expected = NULL};
    ks_scheduler *s = ks_scheduler_create(&options, 0);
    int owners[2];
    for (size_t i = 0; i < ITEMS; i++) {
        ks_scheduler_add_compile(s, &owners[i % 2], owners, false);
        ks_scheduler_add_measure(s, &owners[i % 2], owners, 0, i % 3 ? KS_ANY_RANK : 4);
    }
    ks_lease leases[20];
    for (size_t i = 0; i < KS_COUNT(leases); i++)
        CU_ASSERT(ks_scheduler_next(s, false, &leases[i]));
    ks_scheduler_forget(s, &owners[0]);
    size_t kept = 0;
    for (size_t i = 0; i < KS_COUNT(leases) / 2; i++)
        kept += ks_scheduler_finish(s, leases[i].ticket, 1).item != NULL;
    while (ks_scheduler_expire(s, 10) != KS_ANY_RANK) /* the others go back to the queue */
        continue;
    for (ks_lease lease; ks_scheduler_next(s, false, &lease); kept++)
        CU_ASSERT_PTR_EQUAL(ks_scheduler_finish(s, lease.ticket, 1).owner, &owners[1]);
    CU_ASSERT_EQUAL(kept, ITEMS);
    CU_ASSERT(ks_scheduler_wants_work(s));
    ks_scheduler_destroy(s);
}

const ks_test ks_tests[] = {
    KS_TEST(a_forgotten_owners_items_never_come_back),
    KS_TEST(compiles_go_urgent_first_then_longest_first_to_free_compilers),
    KS_TEST(measurements_are_spread_bounded_and_may_be_pinned),
    KS_TEST(all_is_done_exactly_once_though_ranks_fall_silent_and_retire),
    KS_TEST(the_forecast_learns_slopes_and_odd_values),
    {0},
};
