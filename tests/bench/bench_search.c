/* Replays one strategy on results files, and prints for each, as a line of JSON, the mean score
 * over seeds and the CPU time of a proposal. search.py makes tables of that.
 *
 *     bench_search STRATEGY BUDGET IN_FLIGHT FIRST_SEED SEEDS FILE[=HINT]...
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
    uint64_t budget, in_flight, first_seed, seeds;
} plan;

static bool score_seeds(const plan *p, const ks_recorded_space *recording,
                        const ks_manifest *manifest, const char *hint, ks_error *err)
{
    double best = NAN;
    for (size_t i = 0; i < recording->count; i++)
        best = fmin(best, recording->records[i].cost);
    ks_replayed *log = ks_alloc(recording->count, sizeof *log);
    double sum = 0;
    double squares = 0;
    double cpu_s = 0;
    size_t proposals = 0;
    bool ok = true;
    for (uint64_t seed = p->first_seed; ok && seed < p->first_seed + p->seeds; seed++) {
        ks_search_options options = {.settings = {p->strategy, p->budget, .seed = seed}};
        ks_search *search = ks_search_create(recording->space, &options, err);
        ok = search && (!hint || ks_hint_search(hint, manifest, 0, recording->space, search, err));
        size_t count = 0;
        clock_t start = clock();
        ok = ok && ks_recorded_space_play(recording, search, p->in_flight, 0, log, &count, err);
        cpu_s += (double)(clock() - start) / CLOCKS_PER_SEC;
        ks_search_destroy(search);
        double score = 0;
        for (size_t i = 0; i < count; i++)
            score = fmax(score, best / log[i].record->cost);
        sum += score;
        squares += score * score;
        proposals += count;
    }
    free(log);
    double n = (double)p->seeds;
    if (ok)
        printf("{\"score\": %.5f, \"error\": %.5f, \"proposal_ms\": %.4f}\n", sum / n,
               sqrt(fmax(squares - sum * sum / n, 0) / n / fmax(n - 1, 1)),
               1000 * cpu_s / (double)proposals);
    return ok;
}

static bool score_file(const plan *p, char *path, ks_error *err)
{
    char *hint = strchr(path, '=');
    if (hint)
        *hint++ = '\0';
    ks_results *results = ks_results_open(path, err);
    if (!results)
        return false;
    const ks_manifest *manifest = &ks_results_contents(results)->manifest;
    ks_recorded_space_options options = {.scorer = ks_scorer_create(manifest, err)};
    ks_arena arena = {0};
    ks_recorded_space recording = {0};
    bool ok = options.scorer &&
              ks_recorded_space_load(results, &options, &arena, &recording, err) &&
              (recording.space || ks_fail(err, KS_BAD_INPUT, "%s has no measured rows", path)) &&
              score_seeds(p, &recording, manifest, hint, err);
    ks_space_destroy(recording.space);
    ks_arena_free(&arena);
    ks_scorer_destroy(options.scorer);
    ks_results_close(results);
    return ok;
}

int main(int argc, char **argv)
{
    if (argc < 7) {
        fputs("usage: bench_search STRATEGY BUDGET IN_FLIGHT FIRST_SEED SEEDS FILE[=HINT]...\n",
              stderr);
        return KS_BAD_INPUT;
    }
    plan p = {argv[1], strtoull(argv[2], NULL, 10), strtoull(argv[3], NULL, 10),
              strtoull(argv[4], NULL, 10), strtoull(argv[5], NULL, 10)};
    ks_error err;
    for (int i = 6; i < argc; i++) {
        if (!score_file(&p, argv[i], &err)) {
            fprintf(stderr, "%s\n", err.message);
            return (int)err.code;
        }
    }
    return 0;
}
