#include "store/merge_rows.h"

#include "store/origin.h"

#include <math.h>
#include <stdlib.h>

/* The row that stands, so far, for one variant on one model. */
typedef struct {
    double timestamp_s, time_ms, cost;
    int32_t input, workload, model;
    uint8_t status;
    const ks_origin *origin;
} entry;

typedef struct {
    ks_final final; /* in the output's numbering */
    int32_t input, model;
    size_t entry;
    double cost; /* by its own file's objective */
} finalist;

/* Of one workload on one model: the best cost, and the best that another input has. */
typedef struct {
    double best, best_elsewhere;
    int32_t best_input;
    bool has_finals, kept_finals;
} group;

struct ks_merger {
    ks_store *store;
    ks_merge_report *report;
    ks_scorer *scorer;
    ks_map models, indexes, groups;
    ks_origins origins; /* of the input at hand */
    entry *entries;
    size_t entry_count, entry_capacity;
    finalist *finalists;
    size_t finalist_count, finalist_capacity;
    ks_buf scratch;
    ks_arena arena;
};

ks_merger *ks_merger_create(ks_store *store, const ks_manifest *manifest, ks_merge_report *report,
                            ks_error *err)
{
    ks_scorer *scorer = ks_scorer_create(manifest, err);
    if (!scorer)
        return NULL;
    ks_merger *merger = ks_alloc(1, sizeof *merger);
    *merger = (ks_merger){.store = store, .report = report, .scorer = scorer};
    return merger;
}

void ks_merger_destroy(ks_merger *merger)
{
    if (!merger)
        return;
    ks_scorer_destroy(merger->scorer);
    ks_map_free(&merger->models);
    ks_map_free(&merger->indexes);
    ks_map_free(&merger->groups);
    free(merger->entries);
    free(merger->finalists);
    ks_buf_free(&merger->scratch);
    ks_arena_free(&merger->arena);
    free(merger);
}

int32_t ks_merger_model(ks_merger *merger, const ks_device_info *device)
{
    ks_buf_truncate(&merger->scratch, 0);
    ks_put_text(&merger->scratch, device->kind);
    ks_put_text(&merger->scratch, device->name);
    ks_key key = ks_key_of(merger->scratch.data, merger->scratch.size);
    if (ks_map_get(&merger->models, key) == KS_ABSENT)
        ks_map_put(&merger->models, key, merger->models.count);
    return (int32_t)ks_map_get(&merger->models, key);
}

/* Returns the row's point. */
static ks_key renumber(ks_merger *merger, const ks_merge_input *input, ks_row *row)
{
    ks_renumber_row(&input->order, row);
    row->device = input->devices[row->device];
    row->run = input->runs[row->run];
    return ks_point_key(row->workload, row->params, row->param_count, &merger->scratch);
}

/* The entry that a row would take the place of, or lose to. One with no device meets any. */
static entry *rival_of(const ks_merger *merger, ks_key point, int32_t model)
{
    uint64_t index = ks_map_get(&merger->indexes, ks_key_on_model(point, model));
    int32_t last = model < 0 ? (int32_t)merger->models.count - 1 : -1;
    for (int32_t other = -1; index == KS_ABSENT && other <= last; other++)
        index = ks_map_get(&merger->indexes, ks_key_on_model(point, other));
    return index == KS_ABSENT ? NULL : &merger->entries[index];
}

static int progress_of(const entry *row)
{
    return 2 * (row->model >= 0) + (row->status != KS_STATUS_COMPILED);
}

/* Whether the fresh row is to take the rival's place. */
static bool contest(ks_merge_report *report, entry *rival, const entry *fresh)
{
    if (rival->model == fresh->model && rival->status == fresh->status &&
        ks_same_score(rival->timestamp_s, fresh->timestamp_s) &&
        ks_same_score(rival->time_ms, fresh->time_ms)) {
        rival->input = fresh->input;
        report->copies++;
        return false;
    }
    report->superseded++;
    report->disagreements += rival->status != fresh->status &&
                             rival->status != KS_STATUS_COMPILED &&
                             fresh->status != KS_STATUS_COMPILED;
    /* A failure says nothing against what another compiler or architecture has made work. */
    bool fails = fresh->status > KS_STATUS_COMPILED;
    if (fresh->model == rival->model && fails != (rival->status > KS_STATUS_COMPILED) &&
        ks_origins_differ(fresh->origin, rival->origin))
        return !fails;
    if (progress_of(fresh) != progress_of(rival))
        return progress_of(fresh) > progress_of(rival);
    return fresh->timestamp_s > rival->timestamp_s;
}

static bool add_row(ks_merger *merger, const ks_merge_input *input, size_t index, ks_error *err)
{
    ks_row row;
    int parts = input->is_output ? 0 : KS_READ_ALL;
    if (!ks_results_row(input->results, index, parts, &row, err))
        return false;
    const ks_origin *origin = ks_origin_of(&merger->origins, index, &row, err);
    if (!origin)
        return false;
    int32_t model = input->models[row.device];
    ks_key point = renumber(merger, input, &row);
    entry fresh = {row.timestamp_s, row.time_ms,  ks_scorer_cost(merger->scorer, &row),
                   input->number,   row.workload, model,
                   row.status,      origin};
    entry *place = input->is_output ? NULL : rival_of(merger, point, model);
    if (place && !contest(merger->report, place, &fresh))
        return true;
    if (place) {
        ks_map_remove(&merger->indexes, ks_key_on_model(point, place->model));
    } else {
        merger->entries = ks_grow(merger->entries, &merger->entry_capacity, merger->entry_count + 1,
                                  sizeof *merger->entries);
        place = &merger->entries[merger->entry_count++];
    }
    *place = fresh;
    ks_map_put(&merger->indexes, ks_key_on_model(point, model),
               (uint64_t)(place - merger->entries));
    return input->is_output || ks_store_append(merger->store, &row, err);
}

static bool add_finalist(ks_merger *merger, const ks_merge_input *input, const ks_final *final,
                         ks_error *err)
{
    ks_row row;
    if (!ks_results_row(input->results, (size_t) final->row, 0, &row, err))
        return false;
    finalist fresh = {*final, input->number, input->models[row.device], 0,
                      ks_scorer_cost(ks_results_scorer(input->results), &row)};
    ks_key point = renumber(merger, input, &row);
    fresh.entry = (size_t)(rival_of(merger, point, fresh.model) - merger->entries);
    fresh.final.workload = row.workload;
    fresh.final.device = input->devices[final->device];
    fresh.final.params = ks_value_copy(&merger->arena, ks_list(row.params, row.param_count)).items;
    fresh.final.rounds_ms =
        ks_arena_copy(&merger->arena, final->rounds_ms, final->round_count * sizeof(double));
    merger->finalists = ks_grow(merger->finalists, &merger->finalist_capacity,
                                merger->finalist_count + 1, sizeof fresh);
    merger->finalists[merger->finalist_count++] = fresh;
    return true;
}

bool ks_merger_add(ks_merger *merger, const ks_merge_input *input, ks_error *err)
{
    const ks_contents *contents = ks_results_contents(input->results);
    merger->origins = (ks_origins){.results = input->results, .arena = &merger->arena};
    bool ok = true;
    for (size_t i = 0; ok && i < contents->row_count; i++)
        ok = add_row(merger, input, i, err);
    for (size_t i = 0; ok && i < contents->final_count; i++)
        ok = add_finalist(merger, input, &contents->finals[i], err);
    ks_map_free(&merger->origins.known);
    merger->report->rows = merger->entry_count;
    return ok;
}

static group *group_of(ks_merger *merger, int32_t workload, int32_t model)
{
    ks_key key = {(uint64_t)workload, (uint64_t)model};
    group *found = ks_map_get_pointer(&merger->groups, key);
    if (!found) {
        found = ks_arena_alloc(&merger->arena, 1, sizeof *found);
        *found = (group){INFINITY, INFINITY, -1, false, false};
        ks_map_put_pointer(&merger->groups, key, found);
    }
    return found;
}

static void find_best_costs(ks_merger *merger)
{
    for (size_t i = 0; i < merger->entry_count; i++) {
        const entry *row = &merger->entries[i];
        group *own = group_of(merger, row->workload, row->model);
        if (row->input != own->best_input && !isnan(row->cost))
            own->best_elsewhere = fmin(own->best_elsewhere, fmax(own->best, row->cost));
        if (row->cost < own->best) {
            own->best = row->cost;
            own->best_input = row->input;
        }
    }
}

/* Finals hold while their rows stand and score as they did, and no other input has a row that would
 * have been among them. */
static bool holds(const ks_merger *merger, const group *own, const finalist *one)
{
    const entry *row = &merger->entries[one->entry];
    double rival = one->input == own->best_input ? own->best_elsewhere : own->best;
    return row->input == one->input && row->cost == one->cost && one->cost <= rival;
}

/* Settles the finals that start at *at, and moves it past them. */
static bool settle(ks_merger *merger, size_t *at, ks_error *err)
{
    const finalist *first = &merger->finalists[*at];
    group *own = group_of(merger, first->final.workload, first->model);
    ks_buf finals = {0};
    bool all_hold = true;
    for (; *at < merger->finalist_count; ++*at) {
        const finalist *one = &merger->finalists[*at];
        if (one->input != first->input || group_of(merger, one->final.workload, one->model) != own)
            break;
        all_hold = all_hold && holds(merger, own, one);
        ks_buf_add(&finals, &one->final, sizeof one->final);
    }
    merger->report->finals_dropped += !own->has_finals;
    own->has_finals = true;
    merger->report->finals_dropped -= all_hold && !own->kept_finals;
    merger->report->finals_kept += all_hold && !own->kept_finals;
    own->kept_finals = own->kept_finals || all_hold;
    bool ok = !all_hold || ks_store_set_finals(merger->store, (const void *)finals.data,
                                               finals.size / sizeof(ks_final), err);
    ks_buf_free(&finals);
    return ok;
}

bool ks_merger_finish(ks_merger *merger, ks_error *err)
{
    find_best_costs(merger);
    for (size_t at = 0; at < merger->finalist_count;)
        if (!settle(merger, &at, err))
            return false;
    return true;
}
