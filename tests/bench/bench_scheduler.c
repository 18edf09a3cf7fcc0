/* The real dealer, schedulers and forecasts, driving simulated workers in teams.
 *
 *     bench_scheduler FILE RANK_0_US LEAD_US [WORKERS [COMPILERS [VARIANTS [TEAM_SIZE]]]]
 *
 * FILE is a results file, such as an imported one. Its rows are drawn at random, and take as long
 * to compile and to run as they did when recorded. Each worker has one GPU and COMPILERS compilers.
 * Rank 0 and each lead do one thing at a time, and a row costs them what bench_coordinator has
 * measured. Efficiency is the time that the busier kind of resource would need if it never idled,
 * over the simulated time. */
#include "base/map.h"
#include "base/random.h"
#include "search/forecast.h"
#include "store/results.h"
#include "sweep/dealer.h"
#include "sweep/scheduler.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* These are assumed, not measured. */
static const double LATENCY_S = 0.001;
static const double BATCH_S = 50e-6; /* of rank 0's, for a team's rows and its new points */
static const double SYNC_S = 0.05;   /* a row leaves with the sync after the next */
static const double FORMING_S = 2;   /* until there are teams, in which nothing is done */

typedef struct {
    double compile_s, run_s;
    uint32_t *point;
} record;

typedef struct variant {
    const record *record;
    uint32_t ticket;
    struct variant *next; /* of those that wait at their lead */
} variant;

typedef struct {
    ks_scheduler *scheduler;
    ks_forecast *forecast;
    variant *first, *last;
    size_t pending;
    double free_s, batch_s, *gpu_free_s;
} team;

typedef struct {
    double time_s;
    enum { POINT, ANSWER, ROW } kind;
    size_t team;
    ks_lease lease; /* but for an answer, only its item */
} event;

typedef struct {
    record *records;
    size_t record_count, param_count;
    const ks_value *lists;
    double root_s, lead_s; /* for a row */
    ks_dealer *dealer;
    team *teams;
    size_t team_count, left;
    event *events; /* a heap, the earliest first */
    size_t event_count, event_capacity;
    double root_free_s, root_busy_s, compile_s, run_s;
    ks_rng rng;
    ks_arena arena;
} simulation;

static void schedule(simulation *s, event fresh)
{
    s->events = ks_grow(s->events, &s->event_capacity, s->event_count + 1, sizeof fresh);
    size_t at = s->event_count++;
    for (; at > 0 && fresh.time_s < s->events[(at - 1) / 2].time_s; at = (at - 1) / 2)
        s->events[at] = s->events[(at - 1) / 2];
    s->events[at] = fresh;
}

static event next_event(simulation *s)
{
    event first = s->events[0];
    event last = s->events[--s->event_count];
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < s->event_count; at = child) {
        child +=
            child + 1 < s->event_count && s->events[child + 1].time_s < s->events[child].time_s;
        if (last.time_s <= s->events[child].time_s)
            break;
        s->events[at] = s->events[child];
    }
    s->events[at] = last;
    return first;
}

/* Values are numbered as they first appear, which in a recorded sweep is their lists' order. */
static bool load(simulation *s, ks_results *results, ks_error *err)
{
    const ks_contents *contents = ks_results_contents(results);
    size_t params = contents->manifest.param_count;
    ks_value *lists = ks_arena_alloc(&s->arena, params, sizeof *lists);
    s->records = ks_arena_alloc(&s->arena, contents->row_count, sizeof *s->records);
    ks_map numbers = {0};
    ks_buf scratch = {0};
    for (ks_row row; s->record_count < contents->row_count &&
                     ks_results_row(results, s->record_count, 0, &row, err);) {
        record *r = &s->records[s->record_count++];
        *r = (record){fmax(row.compile_ms, 0) / 1e3, fmax(row.run_ms, 0) / 1e3,
                      ks_arena_alloc(&s->arena, params, sizeof(uint32_t))};
        for (size_t p = 0; p < params; p++) {
            ks_key key = ks_point_key((int32_t)p, &row.params[p], 1, &scratch);
            if (ks_map_get(&numbers, key) == KS_ABSENT)
                ks_map_put(&numbers, key, lists[p].count++);
            r->point[p] = (uint32_t)ks_map_get(&numbers, key);
        }
    }
    ks_map_free(&numbers);
    ks_buf_free(&scratch);
    s->lists = lists;
    s->param_count = params;
    return s->record_count == contents->row_count &&
           (s->record_count > 0 || ks_fail(err, KS_BAD_INPUT, "no rows"));
}

static double expected_s(void *context, const void *item)
{
    return ks_forecast_seconds(context, ((const variant *)item)->record->point);
}

static void deal(simulation *s)
{
    size_t before = s->left;
    for (; s->left > 0 && ks_dealer_has_room(s->dealer, 0); s->left--)
        ks_dealer_deal(s->dealer, 0,
                       (ks_dealt){.number = (int64_t)ks_rng_below(&s->rng, s->record_count),
                                  .point = s->records->point});
    uint32_t ticket = 0;
    for (size_t i = 0, unsent = before - s->left; unsent > 0; i++)
        for (ks_dealt dealt; ks_dealer_next_unsent(s->dealer, i, &ticket, &dealt); unsent--) {
            variant *fresh = ks_arena_alloc(&s->arena, 1, sizeof *fresh);
            *fresh = (variant){&s->records[dealt.number], ticket, NULL};
            schedule(s, (event){s->root_free_s + LATENCY_S, POINT, i, {.item = fresh}});
        }
}

static void take_row(simulation *s, event row)
{
    team *t = &s->teams[row.team];
    double cost_s = s->root_s + (row.time_s > t->batch_s ? BATCH_S : 0);
    t->batch_s = row.time_s;
    s->root_free_s = fmax(s->root_free_s, row.time_s) + cost_s;
    s->root_busy_s += cost_s;
    ks_dealer_finish(s->dealer, row.team, ((variant *)row.lease.item)->ticket, s->root_free_s,
                     &(ks_dealt){0});
    deal(s);
}

static void take_answer(simulation *s, team *t, event answer)
{
    const record *r = ((variant *)answer.lease.item)->record;
    bool compiled = answer.lease.kind == KS_LEASE_COMPILE;
    t->free_s += s->lead_s / 2;
    ks_scheduler_finish(t->scheduler, answer.lease.ticket, compiled ? r->compile_s : r->run_s);
    *(compiled ? &s->compile_s : &s->run_s) += compiled ? r->compile_s : r->run_s;
    if (compiled)
        ks_forecast_learn(t->forecast, r->point, r->compile_s);
    if (compiled && r->run_s > 0) {
        ks_scheduler_add_measure(t->scheduler, NULL, answer.lease.item, 0, KS_ANY_RANK);
        return;
    }
    t->pending--;
    schedule(s, (event){(ceil(t->free_s / SYNC_S) + 1) * SYNC_S + LATENCY_S, ROW, answer.team,
                        answer.lease});
}

static void start(simulation *s, team *t, ks_lease lease)
{
    const record *r = ((variant *)lease.item)->record;
    double end_s = t->free_s + LATENCY_S + r->compile_s;
    if (lease.kind == KS_LEASE_MEASURE) {
        end_s = fmax(t->free_s + LATENCY_S, t->gpu_free_s[lease.rank]) + r->run_s;
        t->gpu_free_s[lease.rank] = end_s;
    }
    schedule(s, (event){end_s + LATENCY_S, ANSWER, (size_t)(t - s->teams), lease});
}

static void lead(simulation *s, event news)
{
    team *t = &s->teams[news.team];
    t->free_s = fmax(t->free_s, news.time_s);
    if (news.kind == ANSWER)
        take_answer(s, t, news);
    else
        t->last = *(t->first ? &t->last->next : &t->first) = news.lease.item;
    for (; t->first && ks_scheduler_has_room(t->scheduler, 0, t->pending); t->pending++) {
        ks_scheduler_add_compile(t->scheduler, NULL, t->first, false);
        t->first = t->first->next;
    }
    for (ks_lease lease; ks_scheduler_next(t->scheduler, false, &lease);)
        start(s, t, lease);
}

static void form_teams(simulation *s, size_t size, size_t compilers)
{
    ks_rank_powers *powers = ks_arena_alloc(&s->arena, size, sizeof *powers);
    for (size_t i = 0; i < size; i++)
        powers[i] = (ks_rank_powers){compilers, 0};
    s->dealer = ks_dealer_create(s->team_count, 1, 0);
    s->teams = ks_arena_alloc(&s->arena, s->team_count, sizeof *s->teams);
    for (size_t i = 0; i < s->team_count; i++) {
        team *t = &s->teams[i];
        t->forecast = ks_forecast_create(s->lists, s->param_count, &s->arena);
        t->gpu_free_s = ks_arena_alloc(&s->arena, size, sizeof *t->gpu_free_s);
        t->scheduler = ks_scheduler_create(
            &(ks_scheduler_options){powers, size, INFINITY, expected_s, .context = t->forecast}, 0);
        ks_dealer_add_team(s->dealer, i, 0, compilers * size, size);
    }
}

static void simulate(simulation *s, size_t workers, size_t compilers, size_t variants, size_t size)
{
    s->team_count = KS_MAX(workers / size, 1);
    workers = s->team_count * size;
    form_teams(s, size, compilers);
    s->left = variants;
    s->root_free_s = FORMING_S;
    for (deal(s); s->event_count > 0;) {
        event next = next_event(s);
        (next.kind == ROW ? take_row : lead)(s, next);
    }
    double total_s = s->root_free_s;
    double compile_bound_s = s->compile_s / (double)(workers * compilers);
    double run_bound_s = s->run_s / (double)workers;
    printf("simulated: %zu workers x %zu compilers, %zu variants in %.1f s; compilers need %.1f s, "
           "GPUs %.1f s; rank 0 busy %.0f%%; efficiency %.1f%%\n",
           workers, compilers, variants, total_s, compile_bound_s, run_bound_s,
           100 * s->root_busy_s / total_s, 100 * fmax(compile_bound_s, run_bound_s) / total_s);
    for (size_t i = 0; i < s->team_count; i++)
        ks_scheduler_destroy(s->teams[i].scheduler);
    ks_dealer_destroy(s->dealer);
}

int main(int argc, char **argv)
{
    enum { FIRST_SIZE = 4 };
    size_t sizes[] = {4096, 8, 4000000, 16};
    for (int i = FIRST_SIZE; i < argc && i < FIRST_SIZE + (int)KS_COUNT(sizes); i++)
        sizes[i - FIRST_SIZE] = KS_MAX(strtoull(argv[i], NULL, 10), 1);
    ks_error err = {.message = "usage: bench_scheduler FILE RANK_0_US LEAD_US [WORKERS [COMPILERS "
                               "[VARIANTS [TEAM_SIZE]]]]"};
    simulation s = {.rng = {1}};
    ks_results *results = argc >= FIRST_SIZE ? ks_results_open(argv[1], &err) : NULL;
    bool loaded = results && load(&s, results, &err);
    if (loaded) {
        s.root_s = strtod(argv[2], NULL) / 1e6;
        s.lead_s = strtod(argv[3], NULL) / 1e6;
        simulate(&s, sizes[0], sizes[1], sizes[2], sizes[3]);
    } else {
        fprintf(stderr, "%s\n", err.message);
    }
    ks_results_close(results);
    ks_arena_free(&s.arena);
    free(s.events);
    return loaded ? EXIT_SUCCESS : EXIT_FAILURE;
}
