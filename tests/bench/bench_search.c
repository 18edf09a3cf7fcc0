/* Replays one strategy on results files, and prints for each a line of JSON with means over seeds.
 * search.py makes tables of that.
 *
 *     bench_search STRATEGY LIMIT IN_FLIGHT FIRST_SEED SEEDS FILE[=HINT][+PEER]...
 *
 * LIMIT is a budget such as 100, a time such as 40t, or a confidence such as 0.9. The unit of time
 * is what the file's mean variant took. A PEER is searched first, as an earlier workload would be.
 */
#include "replay/hint.h"
#include "replay/recorded_space.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

typedef struct {
    const char *strategy;
    double limit;
    bool is_time;
    uint64_t in_flight, first_seed, seeds;
} plan;

typedef struct {
    ks_results *results;
    ks_scorer *scorer;
    ks_arena arena;
    ks_recorded_space recording;
    ks_replayed *log;
    double best, mean_work_s;
    const char *hint;
} loaded_space;

typedef struct {
    double score, squares, tried, cpu_s, wall, stated, gained;
    ks_buf courses; /* for each seed, the score of each result in turn, as JSON */
} totals;

static bool open_space(const char *path, loaded_space *s, ks_error *err)
{
    s->results = ks_results_open(path, err);
    s->scorer =
        s->results ? ks_scorer_create(&ks_results_contents(s->results)->manifest, err) : NULL;
    if (!s->scorer ||
        !ks_recorded_space_load(s->results, &(ks_recorded_space_options){.scorer = s->scorer},
                                &s->arena, &s->recording, err))
        return false;
    s->log = ks_arena_alloc(&s->arena, s->recording.count, sizeof *s->log);
    s->best = NAN;
    for (size_t i = 0; i < s->recording.count; i++) {
        s->best = fmin(s->best, s->recording.records[i].cost);
        s->mean_work_s += s->recording.records[i].work_s / (double)s->recording.count;
    }
    return s->recording.space || ks_fail(err, KS_BAD_INPUT, "%s has no measured rows", path);
}

static void close_space(loaded_space *s)
{
    ks_space_destroy(s->recording.space);
    ks_arena_free(&s->arena);
    ks_scorer_destroy(s->scorer);
    ks_results_close(s->results);
}

static ks_search_settings settings_of(const plan *p, const loaded_space *s, uint64_t seed)
{
    return (ks_search_settings){.strategy = p->strategy,
                                .budget = p->is_time ? 0 : (uint64_t)p->limit,
                                .time_limit_s = p->is_time ? p->limit * s->mean_work_s : 0,
                                .confidence = !p->is_time && p->limit < 1 ? p->limit : 0,
                                .seed = seed};
}

/* Fills the space's log, and returns the search, or NULL. */
static ks_search *play(const plan *p, const loaded_space *s, ks_search_settings settings,
                       const ks_search *peer, size_t *count, ks_error *err)
{
    const ks_space *space = s->recording.space;
    ks_search *search = ks_search_create(space, &(ks_search_options){.settings = settings}, err);
    if (search && peer)
        ks_search_learn_from(search, peer);
    if (search &&
        (!s->hint || ks_hint_search(s->hint, &ks_results_contents(s->results)->manifest, 0, space,
                                    search, err)) &&
        ks_recorded_space_play(&s->recording, search, p->in_flight, settings.time_limit_s, s->log,
                               count, err))
        return search;
    ks_search_destroy(search);
    return NULL;
}

static double score_of(const loaded_space *s, size_t count, double time_limit_s)
{
    double score = 0;
    for (size_t i = 0; i < count; i++)
        if (time_limit_s == 0 || s->log[i].elapsed_s <= time_limit_s)
            score = fmax(score, s->best / s->log[i].record->cost);
    return score;
}

static void add_course(const loaded_space *s, size_t count, ks_buf *out)
{
    ks_buf_add_text(out, out->size ? ", [" : "[");
    for (size_t i = 0; i < count; i++)
        ks_buf_printf(out, "%s%.4g", i ? ", " : "", fmax(s->best / s->log[i].record->cost, 0));
    ks_buf_add_text(out, "]");
}

static bool add_seed(const plan *p, const loaded_space *s, const loaded_space *other, uint64_t seed,
                     totals *sum, ks_error *err)
{
    size_t count = 0;
    ks_search *peer =
        other ? play(p, other, settings_of(p, other, ~seed), NULL, &count, err) : NULL;
    ks_search_settings settings = settings_of(p, s, seed);
    clock_t start = clock();
    ks_search *search = peer || !other ? play(p, s, settings, peer, &count, err) : NULL;
    sum->cpu_s += (double)(clock() - start) / CLOCKS_PER_SEC;
    double score = search ? score_of(s, count, settings.time_limit_s) : 0;
    if (search) {
        sum->score += score;
        sum->squares += score * score;
        sum->tried += (double)count;
        sum->wall += fmax(s->log[count - 1].elapsed_s / s->mean_work_s, 0);
        add_course(s, count, &sum->courses);
        sum->stated += ks_search_chance_of_gain(search);
    }
    /* The same seed takes the same course, so this shows what stopping gave up. */
    if (search && settings.confidence > 0) {
        ks_search_destroy(search);
        settings.confidence = 0;
        settings.budget = 2 * count;
        search = play(p, s, settings, peer, &count, err);
        sum->gained += search && score_of(s, count, 0) > score * (1 + KS_WORTHY_GAIN);
    }
    bool ok = search != NULL;
    ks_search_destroy(search);
    ks_search_destroy(peer);
    return ok;
}

static char *cut_at(char *text, char mark)
{
    char *rest = strrchr(text, mark);
    if (rest)
        *rest++ = '\0';
    return rest;
}

static bool score_file(const plan *p, char *path, ks_error *err)
{
    const char *peer = cut_at(path, '+');
    loaded_space s = {.hint = cut_at(path, '=')};
    loaded_space other = {0};
    totals sum = {0};
    bool ok = open_space(path, &s, err) && (!peer || open_space(peer, &other, err));
    for (uint64_t seed = p->first_seed; ok && seed < p->first_seed + p->seeds; seed++)
        ok = add_seed(p, &s, peer ? &other : NULL, seed, &sum, err);
    double n = (double)p->seeds;
    if (ok)
        printf("{\"score\": %.5f, \"error\": %.5f, \"proposal_ms\": %.4f, \"tried\": %.1f, "
               "\"wall\": %.3f, \"stated\": %.4f, \"gained\": %.4f, \"size\": %zu, \"courses\": "
               "[%s]}\n",
               sum.score / n,
               sqrt(fmax(sum.squares - sum.score * sum.score / n, 0) / n / fmax(n - 1, 1)),
               1000 * sum.cpu_s / sum.tried, sum.tried / n, sum.wall / n, sum.stated / n,
               sum.gained / n, s.recording.count, ks_buf_text(&sum.courses));
    ks_buf_free(&sum.courses);
    close_space(&s);
    close_space(&other);
    return ok;
}

int main(int argc, char **argv)
{
    if (argc < 7) {
        fputs(
            "usage: bench_search STRATEGY LIMIT IN_FLIGHT FIRST_SEED SEEDS FILE[=HINT][+PEER]...\n",
            stderr);
        return KS_BAD_INPUT;
    }
    plan p = {argv[1],
              strtod(argv[2], NULL),
              strchr(argv[2], 't') != NULL,
              strtoull(argv[3], NULL, 10),
              strtoull(argv[4], NULL, 10),
              strtoull(argv[5], NULL, 10)};
    ks_error err;
    for (int i = 6; i < argc; i++) {
        if (!score_file(&p, argv[i], &err)) {
            fprintf(stderr, "%s\n", err.message);
            return (int)err.code;
        }
    }
    return 0;
}
