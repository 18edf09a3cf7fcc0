#include "replay/replay.h"

#include "backend/backends.h"
#include "base/clock.h"
#include "base/file.h"
#include "config.h"
#include "replay/hint.h"
#include "store/store.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* The facet that marks a replay, so that no run resumes one and no merge mixes one with real rows.
 */
#define REPLAY_FACET "being a replay"

typedef struct {
    const ks_replay_options *options;
    ks_replay_report *report;
    ks_arena *arena;
    const char *strategy;
    ks_results *input;
    const ks_contents *contents;
    ks_manifest manifest; /* of the output */
    ks_recorded_space_options selection;
    ks_recorded_space *recordings; /* of each outcome, and its search: later ones learn from it */
    ks_search **searches;
} replayer;

static bool is_replay(const ks_manifest *manifest)
{
    for (size_t i = 0; i < manifest->facet_count; i++)
        if (strcmp(manifest->facets[i].name, REPLAY_FACET) == 0)
            return true;
    return false;
}

static ks_manifest amend(const ks_manifest *old, const ks_replay_options *options, ks_arena *arena)
{
    ks_manifest manifest = *old;
    ks_metric *metrics =
        ks_arena_alloc(arena, old->metric_count + options->metric_count, sizeof *metrics);
    for (size_t i = 0; i < old->metric_count; i++)
        metrics[i] = old->metrics[i];
    for (size_t i = 0; i < options->metric_count; i++) {
        size_t at = 0;
        while (at < manifest.metric_count &&
               strcmp(metrics[at].name, options->metrics[i].name) != 0)
            at++;
        metrics[at] = options->metrics[i];
        manifest.metric_count += at == manifest.metric_count;
    }
    manifest.metrics = metrics;
    if (options->objective.text) {
        manifest.objectives = &options->objective;
        manifest.objective_count = 1;
    }
    ks_facet *facets = ks_arena_alloc(arena, old->facet_count + 1, sizeof *facets);
    for (size_t i = 0; i < old->facet_count; i++)
        facets[i] = old->facets[i];
    facets[old->facet_count].name = REPLAY_FACET;
    manifest.facets = facets;
    manifest.facet_count += !is_replay(old);
    return manifest;
}

static bool prepare(replayer *r, ks_error *err)
{
    const ks_replay_options *options = r->options;
    r->strategy = ks_search_strategy(&options->search, err);
    r->input = r->strategy ? ks_results_open(options->input_path, err) : NULL;
    if (!r->input)
        return false;
    r->contents = ks_results_contents(r->input);
    r->report->unfinished = !r->contents->complete;
    r->manifest = amend(&r->contents->manifest, options, r->arena);
    r->selection.scorer = ks_scorer_create(&r->manifest, err);
    if (!r->selection.scorer)
        return false;
    const ks_expr **parsed = ks_arena_alloc(r->arena, options->restriction_count, sizeof *parsed);
    for (size_t i = 0; i < options->restriction_count; i++)
        if (!(parsed[i] = ks_scorer_parse(r->selection.scorer, options->restrictions[i], err)))
            return false;
    r->selection.restrictions = parsed;
    r->selection.restriction_count = options->restriction_count;
    return true;
}

static ks_replay_outcome judge(const replayer *r, const ks_recorded_space *recording,
                               const ks_replayed *log, size_t tried)
{
    const ks_objective *objective = &r->manifest.objectives[0];
    int32_t device = r->selection.device;
    ks_replay_outcome outcome = {
        .workload = ks_arena_strdup(r->arena, r->manifest.workloads[r->selection.workload].name),
        .device = ks_arena_strdup(r->arena, device < 0 ? "" : r->contents->devices[device].name),
        .objective = ks_arena_strdup(r->arena, objective->text),
        .strategy = r->strategy,
        .log = log,
        .tried = tried,
        .available = recording->count,
        .found = NAN,
        .best = NAN};
    for (size_t i = 0; i < recording->count; i++)
        outcome.best = fmin(outcome.best, recording->records[i].cost);
    for (size_t i = 0; i < tried; i++) {
        double cost = log[i].record->cost;
        if (!isnan(cost) && (isnan(outcome.found) || cost < outcome.found)) {
            outcome.found = cost;
            outcome.found_after = i + 1;
        }
    }
    outcome.found *= objective->maximize ? -1 : 1;
    outcome.best *= objective->maximize ? -1 : 1;
    return outcome;
}

static bool play(replayer *r, const ks_recorded_space *recording, ks_error *err)
{
    const ks_search_options options = {.settings = r->options->search};
    const char *hint = options.settings.hint;
    ks_search *search = ks_search_create(recording->space, &options, err);
    ks_replayed *log = ks_arena_alloc(r->arena, recording->count, sizeof *log);
    size_t tried = 0;
    size_t earlier = r->report->count;
    for (size_t i = earlier; search && i-- > earlier - KS_MIN(earlier, (size_t)KS_SEARCH_PEERS);)
        ks_search_learn_from(search, r->searches[i]);
    bool ok = search &&
              (!hint || ks_hint_search(hint, &r->manifest, (size_t)r->selection.workload,
                                       recording->space, search, err)) &&
              ks_recorded_space_play(recording, search, r->options->in_flight,
                                     options.settings.time_limit_s, log, &tried, err);
    r->recordings[earlier] = *recording;
    r->searches[earlier] = search;
    ks_replay_outcome *outcome = &r->report->outcomes[r->report->count++];
    *outcome = judge(r, recording, log, tried);
    outcome->chance_of_gain = ok ? ks_search_chance_of_gain(search) : NAN;
    return ok;
}

static bool play_all(replayer *r, ks_error *err)
{
    const ks_winner *groups = NULL;
    size_t count = 0;
    if (!ks_results_winners(r->input, &groups, &count, err))
        return false;
    r->report->outcomes = ks_arena_alloc(r->arena, count, sizeof *r->report->outcomes);
    r->recordings = ks_arena_alloc(r->arena, count, sizeof *r->recordings);
    r->searches = ks_arena_alloc(r->arena, count, sizeof(ks_search *));
    bool ok = true;
    for (size_t g = 0; ok && g < count; g++) {
        r->selection.workload = groups[g].workload;
        r->selection.device = groups[g].device;
        ks_recorded_space recording;
        ok = ks_recorded_space_load(r->input, &r->selection, r->arena, &recording, err) &&
             (!recording.space || play(r, &recording, err));
    }
    for (size_t i = 0; i < r->report->count; i++) {
        ks_search_destroy(r->searches[i]);
        ks_space_destroy(r->recordings[i].space);
    }
    if (!ok || r->report->count > 0)
        return ok;
    return ks_fail(err, KS_BAD_INPUT, "%s has no measured variant%s", r->options->input_path,
                   r->options->restriction_count > 0
                       ? " that passes the restrictions; loosen them"
                       : "; replay needs the results of a run or an import");
}

static ks_store *open_output(const replayer *r, ks_error *err)
{
    const ks_replay_options *options = r->options;
    if (ks_same_file(options->output_path, options->input_path) ||
        (options->search.hint && ks_same_file(options->output_path, options->search.hint))) {
        ks_error_set(err, KS_BAD_INPUT, "%s is an input of this replay; give another -o",
                     options->output_path);
        return NULL;
    }
    ks_results *old = ks_results_open(options->output_path, err);
    bool replace = options->overwrite || (old && is_replay(&ks_results_contents(old)->manifest));
    ks_results_close(old);
    const ks_run_info run = {.command = options->command,
                             .strategy = r->strategy,
                             .ksweep_version = KS_VERSION,
                             .ranks = (int64_t)options->in_flight,
                             .seed = (int64_t)options->search.seed,
                             .shard_count = 1,
                             .start_s = ks_unix_s()};
    return ks_store_open(options->output_path, replace ? KS_STORE_OVERWRITE : KS_STORE_NEW,
                         &r->manifest, &run, err);
}

/* Times from a CPU must not come to look like a GPU's. */
static ks_device_info as_recorded(const ks_device_info *device)
{
    ks_device_info recorded = *device;
    snprintf(recorded.kind, sizeof recorded.kind, "recorded");
    const char *prefix = ks_time_labels_of(device->kind)->name_prefix;
    if (prefix[0])
        snprintf(recorded.name, sizeof recorded.name, "%s%.100s", prefix, device->name);
    return recorded;
}

static bool write_rows(const replayer *r, ks_store *store, ks_error *err)
{
    int32_t *devices = ks_arena_alloc(r->arena, r->contents->device_count, sizeof *devices);
    for (size_t d = 0; d < r->contents->device_count; d++) {
        ks_device_info device = as_recorded(&r->contents->devices[d]);
        devices[d] = ks_store_add_device(store, &device);
    }
    for (size_t i = 0; i < r->report->count; i++) {
        const ks_replay_outcome *o = &r->report->outcomes[i];
        for (const ks_replayed *step = o->log; step < o->log + o->tried; step++) {
            ks_row row;
            if (!ks_results_row(r->input, step->record->row, KS_READ_ALL, &row, err))
                return false;
            row.metrics = ks_scorer_metrics(r->selection.scorer, &row);
            row.metric_count = r->manifest.metric_count;
            row.device = row.device < 0 ? -1 : devices[row.device];
            row.run = -1;
            row.rank = step->worker;
            row.proposal = step->proposal;
            row.elapsed_s = step->elapsed_s;
            if (!ks_store_append(store, &row, err))
                return false;
        }
    }
    return true;
}

bool ks_replay(const ks_replay_options *options, ks_arena *arena, ks_replay_report *report,
               ks_error *err)
{
    replayer r = {.options = options, .report = report, .arena = arena};
    ks_store *store = prepare(&r, err) && play_all(&r, err) ? open_output(&r, err) : NULL;
    bool ok = store && write_rows(&r, store, err);
    ks_error later;
    if (store)
        ok = ks_store_close(store, ok, ok ? err : &later) && ok;
    ks_scorer_destroy(r.selection.scorer);
    ks_results_close(r.input);
    return ok;
}
