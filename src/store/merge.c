#include "store/merge.h"

#include "base/file.h"
#include "base/map.h"
#include "store/catalog.h"
#include "store/journal.h"
#include "store/merge_origins.h"
#include "store/system.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { LISTED_BYTES = 300 };

typedef struct {
    const char *out;
    ks_merge_report *report;
    const char *first_path;
    ks_catalog joined; /* its manifest only */
    ks_merged_origins origins;
    ks_store *store;
    ks_merger *merger;
    ks_map runs, ranks; /* what the output has, to its index */
    ks_map shards; /* each index and count that a run had; with index -1, how many of a count */
    int64_t shard_count;
    bool has_all_shards;
    ks_map unvouched; /* runs of an unfinished output that no input has shown again */
    ks_arena arena;
} merge;

static void list(ks_buf *words, const char *item)
{
    if (words->size < LISTED_BYTES) {
        ks_buf_printf(words, "%s%s", words->size ? ", " : "", item);
        ks_buf_add_text(words, words->size < LISTED_BYTES ? "" : "...");
    }
}

static char *journal_of(const char *path)
{
    char *file = ks_follow_links(path);
    char *journal = ks_format("%s" KS_JOURNAL_SUFFIX, file);
    free(file);
    return journal;
}

static bool same_results(const char *a, const char *b)
{
    char *journals[] = {journal_of(a), journal_of(b)};
    bool same = ks_same_file(a, b) || ks_same_file(journals[0], journals[1]);
    free(journals[0]);
    free(journals[1]);
    return same;
}

static bool check_same_job(const merge *state, const char *path, const ks_manifest *manifest,
                           ks_error *err)
{
    if (ks_manifest_agrees(&state->joined.contents.manifest, manifest, err))
        return true;
    ks_error_prefix(err, "cannot merge %s with %s, because their jobs differ in", path,
                    state->first_path);
    if (state->first_path == state->out)
        ks_error_append(err, ". Choose another output, or give --overwrite");
    return false;
}

/* Closes results. */
static bool join_manifest(merge *state, const char *path, ks_results *results, ks_error *err)
{
    ks_contents next = {.manifest = ks_results_contents(results)->manifest};
    bool ok = ks_results_are_known(results, err) &&
              (!state->first_path || check_same_job(state, path, &next.manifest, err)) &&
              ks_merged_origins_add(&state->origins, path, results, err);
    if (ok && state->first_path)
        next.manifest =
            ks_manifest_join(&state->joined.contents.manifest, &next.manifest, &state->arena);
    if (ok) {
        ks_catalog copy = {0};
        ks_catalog_copy(&copy, &next);
        ks_catalog_free(&state->joined);
        state->joined = copy;
    }
    state->first_path = state->first_path ? state->first_path : path;
    ks_results_close(results);
    return ok;
}

static bool join_manifests(merge *state, const char *const *inputs, size_t count, bool overwrite,
                           ks_error *err)
{
    ks_results *results = NULL;
    if (!overwrite && (!ks_results_load(state->out, UINT64_MAX, &results, err) ||
                       (results && !join_manifest(state, state->out, results, err))))
        return false;
    for (size_t i = 0; i < count; i++) {
        if (overwrite && same_results(inputs[i], state->out))
            return ks_fail(err, KS_BAD_INPUT,
                           "--overwrite would lose the input %s; leave it out to add the others' "
                           "rows to that file",
                           inputs[i]);
        results = ks_results_open(inputs[i], err);
        if (!results || !join_manifest(state, inputs[i], results, err))
            return false;
    }
    return true;
}

static void note_shard(merge *state, const ks_run_info *run)
{
    uint64_t count = (uint64_t)KS_MAX(run->shard_count, 1);
    ks_key tally = {count, UINT64_MAX};
    if (ks_map_put(&state->shards, (ks_key){count, (uint64_t)run->shard_index}, 0) != KS_ABSENT)
        return;
    uint64_t before = ks_map_get(&state->shards, tally);
    uint64_t seen = before == KS_ABSENT ? 1 : before + 1;
    ks_map_put(&state->shards, tally, seen);
    state->has_all_shards = state->has_all_shards || seen == count;
    state->shard_count = (int64_t)count;
}

/* For indexes from -1. */
static int32_t *new_indexes(merge *state, size_t count)
{
    int32_t *indexes = ks_arena_alloc(&state->arena, count + 1, sizeof *indexes);
    indexes[0] = -1;
    return indexes + 1;
}

static void add_runs(merge *state, ks_merge_input *input, const ks_contents *contents)
{
    input->runs = new_indexes(state, contents->run_count);
    for (size_t i = 0; i < contents->run_count; i++) {
        ks_run_info run = contents->runs[i];
        run.end_s = 0; /* it may have gone on since an earlier merge */
        ks_key key = ks_catalog_key(KS_TABLE_RUNS, &run);
        if (input->is_output)
            ks_map_put(&state->runs, key, i);
        else if (ks_map_get(&state->runs, key) == KS_ABSENT)
            ks_map_put(&state->runs, key,
                       (uint64_t)ks_store_add_run(state->store, &contents->runs[i]));
        input->runs[i] = (int32_t)ks_map_get(&state->runs, key);
        if (input->is_output && !contents->complete)
            ks_map_put(&state->unvouched, key, 0);
        else
            ks_map_remove(&state->unvouched, key);
        note_shard(state, &run);
    }
}

static bool add_tables(merge *state, ks_merge_input *input, ks_error *err)
{
    const ks_contents *contents = ks_results_contents(input->results);
    add_runs(state, input, contents);
    input->devices = new_indexes(state, contents->device_count);
    input->models = new_indexes(state, contents->device_count);
    for (size_t i = 0; i < contents->device_count; i++) {
        input->devices[i] = ks_store_add_device(state->store, &contents->devices[i]);
        input->models[i] = ks_merger_model(state->merger, &contents->devices[i]);
    }
    for (size_t i = 0; i < contents->rank_count; i++) {
        ks_rank_info rank = contents->ranks[i];
        rank.run = input->runs[rank.run];
        rank.device = input->devices[rank.device];
        bool fresh =
            ks_map_put(&state->ranks, ks_catalog_key(KS_TABLE_RANKS, &rank), 0) == KS_ABSENT;
        if (fresh && !input->is_output && !ks_store_add_rank(state->store, &rank, err))
            return false;
    }
    return true;
}

static bool add_input(merge *state, const char *path, ks_merge_input input, ks_error *err)
{
    const ks_manifest *manifest = &ks_results_contents(input.results)->manifest;
    if (!ks_results_are_known(input.results, err) || !check_same_job(state, path, manifest, err))
        return false;
    const ks_renumbering order =
        ks_manifest_renumber(manifest, &state->joined.contents.manifest, &state->arena);
    input.order = order;
    for (size_t i = 0; i < manifest->workload_count; i++)
        if (order.workloads[i] < 0)
            return ks_fail(err, KS_FAILED, "%s changed during the merge; merge again", path);
    for (size_t i = 0; i < manifest->metric_count; i++) {
        const char *name = ks_arena_format(&state->arena, "'%s'", manifest->metrics[i].name);
        if (order.metrics[i] < 0 && !strstr(ks_buf_text(&state->report->dropped_metrics), name))
            list(&state->report->dropped_metrics, name);
    }
    return add_tables(state, &input, err) && ks_merger_add(state->merger, &input, err);
}

static bool add_inputs(merge *state, const char *const *inputs, size_t count, ks_error *err)
{
    ks_results *previous = ks_store_previous(state->store);
    if (previous) {
        state->report->rows_before = ks_results_contents(previous)->row_count;
        if (!add_input(state, state->out, (ks_merge_input){previous, .is_output = true}, err))
            return false;
    }
    /* One is open at a time, since a job array can leave thousands. */
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        if (same_results(inputs[i], state->out))
            continue;
        ks_merge_input input = {ks_results_open(inputs[i], err), .number = (int32_t)i + 1};
        ok = input.results && add_input(state, inputs[i], input, err);
        if (ok && !ks_results_contents(input.results)->complete)
            list(&state->report->unfinished, inputs[i]);
        ks_results_close(input.results);
    }
    return ok && ks_merger_finish(state->merger, err);
}

static void list_missing(merge *state)
{
    ks_buf *words = &state->report->unfinished;
    if (state->unvouched.count > 0)
        list(words, state->out);
    for (int64_t i = 0;
         !state->has_all_shards && i < state->shard_count && words->size < LISTED_BYTES; i++)
        if (ks_map_get(&state->shards, (ks_key){(uint64_t)state->shard_count, (uint64_t)i}) ==
            KS_ABSENT)
            list(words, ks_arena_format(&state->arena, "shard %" PRId64 "/%" PRId64 " (missing)", i,
                                        state->shard_count));
}

static bool write_output(merge *state, const char *const *inputs, size_t count, bool overwrite,
                         ks_error *err)
{
    const ks_manifest *manifest = &state->joined.contents.manifest;
    state->store = ks_store_open(state->out, overwrite ? KS_STORE_OVERWRITE : KS_STORE_RESUME,
                                 manifest, NULL, err);
    if (!state->store)
        return false;
    state->merger = ks_merger_create(state->store, manifest, state->report, err);
    bool ok = state->merger && add_inputs(state, inputs, count, err);
    ks_merger_destroy(state->merger);
    list_missing(state);
    ks_error later;
    bool complete = ok && state->report->unfinished.size == 0;
    return ks_store_close(state->store, complete, ok ? err : &later) && ok;
}

bool ks_merge(const char *const *inputs, size_t count, const char *out, bool overwrite,
              ks_merge_report *report, ks_error *err)
{
    merge state = {.out = out, .report = report};
    bool ok = join_manifests(&state, inputs, count, overwrite, err) &&
              write_output(&state, inputs, count, overwrite, err);
    ks_catalog_free(&state.joined);
    ks_merged_origins_free(&state.origins);
    ks_map_free(&state.runs);
    ks_map_free(&state.ranks);
    ks_map_free(&state.shards);
    ks_map_free(&state.unvouched);
    ks_arena_free(&state.arena);
    return ok;
}
