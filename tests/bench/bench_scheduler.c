/* The real scheduler and forecast, driving simulated workers.
 *
 *     bench_scheduler FILE [WORKERS [COMPILERS [VARIANTS]]]
 *
 * FILE is a results file, such as an imported one. Its rows are drawn at random, and take as long
 * to compile and to run as they did when recorded. Each worker has one GPU and COMPILERS compilers,
 * and each message takes a millisecond. Efficiency is the time that the busier kind of resource
 * would need if it never idled, over the simulated time. */
#include "base/map.h"
#include "base/random.h"
#include "store/results.h"
#include "sweep/compile_forecast.h"
#include "sweep/scheduler.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static const double LATENCY_S = 0.001;

typedef struct {
    double compile_s, run_s;
    uint32_t *point;
} record;

typedef struct {
    double time_s;
    ks_lease lease;
} event;

typedef struct {
    record *records;
    size_t record_count;
    ks_forecast *forecast;
    ks_scheduler *scheduler;
    event *events; /* a heap, the earliest first */
    size_t event_count, event_capacity;
    double now_s, compile_s, run_s;
    double *gpu_free_s;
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
    s->forecast = ks_forecast_create(lists, params, &s->arena);
    return s->record_count == contents->row_count &&
           (s->record_count > 0 || ks_fail(err, KS_BAD_INPUT, "no rows"));
}

static double expected_s(void *context, const void *item)
{
    return ks_forecast_seconds(((simulation *)context)->forecast, ((const record *)item)->point);
}

static void start(simulation *s, ks_lease lease)
{
    const record *r = lease.item;
    double end_s = s->now_s + LATENCY_S + r->compile_s;
    if (lease.kind == KS_LEASE_MEASURE) {
        end_s = fmax(s->now_s + LATENCY_S, s->gpu_free_s[lease.rank]) + r->run_s;
        s->gpu_free_s[lease.rank] = end_s;
    }
    schedule(s, (event){end_s + LATENCY_S, lease});
}

/* Returns whether that was the variant's last step. */
static bool finish(simulation *s, event done)
{
    record *r = done.lease.item;
    bool compiled = done.lease.kind == KS_LEASE_COMPILE;
    s->now_s = done.time_s;
    ks_scheduler_finish(s->scheduler, done.lease.ticket, compiled ? r->compile_s : r->run_s);
    *(compiled ? &s->compile_s : &s->run_s) += compiled ? r->compile_s : r->run_s;
    if (compiled)
        ks_forecast_learn(s->forecast, r->point, r->compile_s);
    if (compiled && r->run_s > 0)
        ks_scheduler_add_measure(s->scheduler, r, 0, KS_ANY_RANK);
    return !compiled || r->run_s == 0;
}

static void simulate(simulation *s, size_t workers, size_t compilers, size_t variants)
{
    ks_rank_powers *powers = ks_arena_alloc(&s->arena, workers, sizeof *powers);
    for (size_t i = 0; i < workers; i++)
        powers[i] = (ks_rank_powers){compilers, 0};
    s->gpu_free_s = ks_arena_alloc(&s->arena, workers, sizeof *s->gpu_free_s);
    s->scheduler =
        ks_scheduler_create(&(ks_scheduler_options){powers, workers, INFINITY, expected_s, s}, 0);
    ks_rng rng = {1};
    for (size_t proposed = 0, finished = 0; finished < variants;
         finished += finish(s, next_event(s))) {
        for (; proposed < variants && ks_scheduler_has_room(s->scheduler, 0, proposed - finished);
             proposed++)
            ks_scheduler_add_compile(s->scheduler, &s->records[ks_rng_below(&rng, s->record_count)],
                                     false);
        for (ks_lease lease; ks_scheduler_next(s->scheduler, false, &lease);)
            start(s, lease);
    }
    double compile_bound_s = s->compile_s / (double)(workers * compilers);
    double run_bound_s = s->run_s / (double)workers;
    printf("simulated: %zu workers x %zu compilers, %zu variants in %.1f s; compilers need %.1f s, "
           "GPUs %.1f s; "
           "efficiency %.1f%%\n",
           workers, compilers, variants, s->now_s, compile_bound_s, run_bound_s,
           100 * fmax(compile_bound_s, run_bound_s) / s->now_s);
}

int main(int argc, char **argv)
{
    size_t sizes[] = {1024, 8, 1000000};
    for (int i = 2; i < argc && i < 5; i++)
        sizes[i - 2] = KS_MAX(strtoull(argv[i], NULL, 10), 1);
    ks_error err = {.message = "usage: bench_scheduler FILE [WORKERS [COMPILERS [VARIANTS]]]"};
    simulation s = {0};
    ks_results *results = argc > 1 ? ks_results_open(argv[1], &err) : NULL;
    bool loaded = results && load(&s, results, &err);
    if (loaded)
        simulate(&s, sizes[0], sizes[1], sizes[2]);
    else
        fprintf(stderr, "%s\n", err.message);
    ks_results_close(results);
    ks_scheduler_destroy(s.scheduler);
    ks_arena_free(&s.arena);
    free(s.events);
    return loaded ? EXIT_SUCCESS : EXIT_FAILURE;
}
