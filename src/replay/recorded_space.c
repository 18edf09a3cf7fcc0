#include "replay/recorded_space.h"

#include "base/map.h"
#include "store/model_archs.h"
#include "variant/row_demand.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    ks_value *values;
    size_t count, capacity;
} value_list;

typedef struct {
    ks_arena *arena;
    size_t param_count;
    value_list *lists;
    ks_map index_of_value;
    uint32_t *points;
    ks_recorded_row *records;
    size_t count, point_capacity, record_capacity;
} loader;

static uint32_t index_of(loader *l, size_t param, ks_value value)
{
    ks_key key = {value.kind, (uint64_t)value.i};
    if (value.kind == KS_STRING)
        key = ks_key_of(value.s, strlen(value.s));
    key.high += (uint64_t)param << 8;
    uint64_t index = ks_map_get(&l->index_of_value, key);
    if (index == KS_ABSENT) {
        value_list *list = &l->lists[param];
        list->values = ks_grow(list->values, &list->capacity, list->count + 1, sizeof value);
        index = list->count++;
        list->values[index] = ks_value_copy(l->arena, value);
        ks_map_put(&l->index_of_value, key, index);
    }
    return (uint32_t)index;
}

static void add_row(loader *l, const ks_row *row, size_t index, double cost)
{
    size_t used = l->count * l->param_count;
    l->points = ks_grow(l->points, &l->point_capacity, used + l->param_count, sizeof *l->points);
    for (size_t p = 0; p < l->param_count; p++)
        l->points[used + p] = index_of(l, p, row->params[p]);
    bool known = !isnan(row->compile_ms) || !isnan(row->run_ms) || row->status != KS_STATUS_OK;
    double work_ms = fmax(row->compile_ms, 0) + fmax(row->run_ms, 0);
    l->records = ks_grow(l->records, &l->record_capacity, l->count + 1, sizeof *l->records);
    l->records[l->count++] = (ks_recorded_row){index, cost, known ? work_ms / 1000 : NAN,
                                               fmax(row->compile_ms, 0) / 1000, ks_row_demand(row)};
}

/* As in a job, a restriction that cannot be evaluated is no error where another is false. */
static bool allows(const ks_recorded_space_options *options, const ks_row *row,
                   const char *device_name, bool *allowed, ks_error *err)
{
    bool ok = true;
    *allowed = true;
    for (size_t i = 0; *allowed && i < options->restriction_count; i++) {
        ks_value value;
        if (ks_scorer_eval(options->scorer, options->restrictions[i], row, device_name, &value,
                           err))
            *allowed = ks_scorer_accepts(value);
        else
            ok = false;
    }
    return ok || !*allowed;
}

static int order_values(const void *a, const void *b)
{
    return ks_space_order(*(const ks_value *)a, *(const ks_value *)b);
}

/* Sorts one parameter's values, and renumbers the points to match. */
static ks_value sort_values(loader *l, size_t param)
{
    const value_list *list = &l->lists[param];
    ks_value *sorted = ks_arena_copy(l->arena, list->values, list->count * sizeof *sorted);
    qsort(sorted, list->count, sizeof *sorted, order_values);
    uint32_t *place = ks_arena_alloc(l->arena, list->count, sizeof *place);
    for (uint32_t i = 0; i < list->count; i++)
        place[index_of(l, param, sorted[i])] = i;
    for (size_t at = param; at < l->count * l->param_count; at += l->param_count)
        l->points[at] = place[l->points[at]];
    return ks_list(sorted, list->count);
}

static void make_space(loader *l, ks_recorded_space *recording)
{
    ks_value *values = ks_arena_alloc(l->arena, l->param_count, sizeof *values);
    for (size_t p = 0; p < l->param_count; p++)
        values[p] = sort_values(l, p);
    recording->space = ks_space_of_points(values, l->param_count, l->points, l->count);
    recording->count = (size_t)ks_space_candidates(recording->space);
    recording->records = ks_arena_alloc(l->arena, recording->count, sizeof *recording->records);
    for (size_t i = 0; i < l->count; i++)
        recording->records[ks_space_rank(recording->space, &l->points[i * l->param_count])] =
            l->records[i];
}

bool ks_recorded_space_load(ks_results *results, const ks_recorded_space_options *options,
                            ks_arena *arena, ks_recorded_space *recording, ks_error *err)
{
    const ks_contents *contents = ks_results_contents(results);
    const char *device_name = options->device < 0 ? "" : contents->devices[options->device].name;
    loader l = {.arena = arena, .param_count = contents->manifest.param_count};
    l.lists = ks_arena_alloc(arena, l.param_count, sizeof *l.lists);
    *recording = (ks_recorded_space){0};
    bool ok = ks_find_archs(results, err);
    for (size_t i = 0; ok && i < contents->row_count; i++) {
        ks_row row;
        bool allowed = false;
        ok = ks_results_row(results, i, 0, &row, err);
        if (!ok || row.workload != options->workload || row.status == KS_STATUS_COMPILED ||
            !ks_counts_for_model(results, &row, options->device))
            continue;
        ok = allows(options, &row, device_name, &allowed, err);
        if (ok && allowed)
            add_row(&l, &row, i, ks_scorer_cost(options->scorer, &row));
    }
    if (ok && l.count > 0)
        make_space(&l, recording);
    for (size_t p = 0; p < l.param_count; p++)
        free(l.lists[p].values);
    free(l.points);
    free(l.records);
    ks_map_free(&l.index_of_value);
    return ok;
}

static bool has_durations(const ks_recorded_space *recording)
{
    double total_s = 0;
    for (size_t i = 0; i < recording->count; i++)
        total_s += recording->records[i].work_s;
    return total_s > 0;
}

typedef struct {
    const ks_recorded_space *recording;
    ks_search *search;
    bool is_timed;
    ks_replayed *busy; /* for each worker; without a record if it is idle */
    size_t workers;
    uint32_t *point;
    int64_t proposals;
    double now_s;
} player;

static ks_ask give_out_work(player *p, ks_error *err)
{
    ks_ask answer = KS_ASK_READY;
    for (size_t w = 0; w < p->workers && answer == KS_ASK_READY; w++) {
        if (p->busy[w].record || (answer = ks_search_ask(p->search, p->point, err)) != KS_ASK_READY)
            continue;
        const ks_recorded_row *record =
            &p->recording->records[ks_space_rank(p->recording->space, p->point)];
        p->busy[w] = (ks_replayed){record, p->proposals++, (int32_t)w,
                                   p->now_s + (p->is_timed ? record->work_s : 1)};
    }
    return answer;
}

/* When a busy worker's variant ends, or is withdrawn, which is sooner. */
static double end_s(const player *p, const ks_replayed *work, double patience_s)
{
    double start_s = work->elapsed_s - work->record->work_s;
    double given_up_s = fmax(start_s + patience_s, p->now_s);
    return p->is_timed && given_up_s < start_s + work->record->compile_s ? given_up_s
                                                                         : work->elapsed_s;
}

/* Goes on to the time when the next worker is free, and returns its work; or NULL if all are. */
static ks_replayed *await_worker(player *p)
{
    double patience_s = ks_search_patience_s(p->search);
    ks_replayed *first = NULL;
    double first_s = p->now_s;
    for (ks_replayed *w = p->busy; w < p->busy + p->workers; w++) {
        double own_s = w->record ? end_s(p, w, patience_s) : NAN;
        if (w->record &&
            (!first || own_s < first_s || (own_s == first_s && w->proposal < first->proposal))) {
            first = w;
            first_s = own_s;
        }
    }
    p->now_s = first_s;
    return first;
}

/* Returns whether it has a result. */
static bool end_work(player *p, const ks_replayed *work)
{
    const ks_recorded_row *record = work->record;
    ks_space_unrank(p->recording->space, (uint64_t)(record - p->recording->records), p->point);
    if (p->now_s < work->elapsed_s) {
        ks_search_withdraw(p->search, p->point, record->work_s - (work->elapsed_s - p->now_s));
        return false;
    }
    ks_search_tell(p->search, p->point, record->cost);
    ks_search_note_demand(p->search, p->point, record->demand);
    if (p->is_timed)
        ks_search_note_time(p->search, p->point, record->work_s);
    return true;
}

bool ks_recorded_space_play(const ks_recorded_space *recording, ks_search *search, size_t workers,
                            double time_limit_s, ks_replayed *log, size_t *count, ks_error *err)
{
    player p = {recording, search, has_durations(recording), .workers = workers};
    if (time_limit_s > 0 && !p.is_timed)
        return ks_fail(err, KS_BAD_INPUT,
                       "the file does not say how long each variant took, so a time limit has no "
                       "meaning; give --budget");
    p.busy = ks_alloc(workers, sizeof *p.busy);
    p.point = ks_alloc(ks_space_param_count(recording->space), sizeof *p.point);
    ks_ask answer = KS_ASK_READY;
    for (*count = 0; answer != KS_ASK_FAILED && !ks_search_is_satisfied(search);) {
        double left_s = time_limit_s > 0 ? time_limit_s - p.now_s : INFINITY;
        ks_search_note_time_left(search, left_s);
        answer = left_s > 0 ? give_out_work(&p, err) : KS_ASK_DONE;
        ks_replayed *work = await_worker(&p);
        if (!work && answer == KS_ASK_DONE)
            break;
        if (!work)
            continue;
        if (end_work(&p, work)) {
            work->elapsed_s = p.is_timed ? p.now_s : NAN;
            log[(*count)++] = *work;
        }
        work->record = NULL;
    }
    free(p.point);
    free(p.busy);
    return answer != KS_ASK_FAILED;
}
