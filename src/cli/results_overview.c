#include "cli/results_overview.h"

#include "backend/backends.h"
#include "score/candidate_row.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Each log costs inflating a chunk, so only so many of each status are read. */
enum { LOGS_READ = 500 };
enum { FEW_PROBLEMS = 3 };

bool ks_overview_open(ks_overview *overview, const char *path, ks_error *err)
{
    *overview = (ks_overview){.path = path, .results = ks_results_open(path, err)};
    if (!overview->results)
        return false;
    overview->contents = ks_results_contents(overview->results);
    overview->scorer = ks_scorer_create(&overview->contents->manifest, err);
    return overview->scorer != NULL;
}

void ks_overview_close(ks_overview *overview)
{
    for (ks_group_times *times = overview->all_times; times; times = times->next)
        ks_buf_free(&times->ms);
    free(overview->archs);
    free(overview->failures);
    ks_map_free(&overview->group_indexes);
    ks_map_free(&overview->failure_indexes);
    ks_arena_free(&overview->arena);
    ks_scorer_destroy(overview->scorer);
    ks_results_close(overview->results);
}

static ks_key group_key(const ks_overview *overview, int32_t workload, int32_t device)
{
    return (ks_key){(uint64_t)workload, (uint64_t)ks_results_model(overview->results, device)};
}

ks_group *ks_overview_group(const ks_overview *overview, int32_t workload, int32_t device)
{
    return ks_map_get_pointer(&overview->group_indexes, group_key(overview, workload, device));
}

static ks_group *make_group(ks_overview *overview, const ks_row *row)
{
    ks_group *group = ks_overview_group(overview, row->workload, row->device);
    if (!group) {
        group = ks_arena_alloc(&overview->arena, 1, sizeof *group);
        ks_map_put_pointer(&overview->group_indexes,
                           group_key(overview, row->workload, row->device), group);
    }
    return group;
}

/* Keeps the groups that have a winner's entry, in that order. */
static void order_groups(ks_overview *overview, const ks_winner *winners)
{
    ks_map ordered = {0};
    overview->groups = ks_arena_alloc(&overview->arena, overview->group_count, sizeof(ks_group));
    for (size_t i = 0; i < overview->group_count; i++) {
        const ks_winner *winner = &winners[i];
        ks_group *group = &overview->groups[i];
        *group = *make_group(overview,
                             &(ks_row){.workload = winner->workload, .device = winner->device});
        group->winner = *winner;
        ks_map_put_pointer(&ordered, group_key(overview, winner->workload, winner->device), group);
    }
    ks_map_free(&overview->group_indexes);
    overview->group_indexes = ordered;
    for (size_t i = 0; i < overview->contents->final_count; i++) {
        const ks_final *final = &overview->contents->finals[i];
        ks_group *group = ks_overview_group(overview, final->workload, final->device);
        if (group) {
            group->first_final = group->finals_end > 0 ? group->first_final : i;
            group->finals_end = i + 1;
        }
    }
}

static void rank_leader(ks_group *group, size_t index, double cost)
{
    size_t at = group->leader_count;
    for (; at > 0 && cost < group->leader_costs[at - 1]; at--) {
        group->leaders[at] = group->leaders[at - 1];
        group->leader_costs[at] = group->leader_costs[at - 1];
    }
    group->leaders[at] = index;
    group->leader_costs[at] = cost;
    group->leader_count = KS_MIN(group->leader_count + 1, (size_t)KS_LEADERS);
}

static void keep_time(ks_overview *overview, ks_group *group, double time_ms)
{
    if (!group->times) {
        group->times = ks_arena_alloc(&overview->arena, 1, sizeof *group->times);
        group->times->next = overview->all_times;
        overview->all_times = group->times;
    }
    ks_put_f64(&group->times->ms, time_ms);
}

static void count_success(ks_overview *overview, ks_group *group, size_t index, const ks_row *row,
                          double cost)
{
    overview->verified += row->verified != 0;
    overview->partly_compared += !row->verified && row->coverage > 0;
    overview->fragile += row->robust == 0;
    overview->without_own_kernel += row->own_share == 0;
    overview->throttled += row->throttled != 0;
    overview->gave_up += row->gave_up != 0;
    group->ok_rows++;
    if (overview->keeps_times && isfinite(row->time_ms) && row->time_ms > 0)
        keep_time(overview, group, row->time_ms);
    if (!isnan(cost) && !group->has_scores) {
        group->has_scores = true;
        group->leader_count = 0;
    }
    cost = group->has_scores ? cost : row->time_ms;
    if (!isnan(cost))
        rank_leader(group, index, cost);
}

static ks_key reason_key(ks_status status, const char *reason)
{
    ks_buf words = {0};
    ks_put_u8(&words, (uint8_t)status);
    ks_put_u8(&words, reason != NULL);
    for (; reason && *reason; reason++)
        if (!isdigit((unsigned char)*reason) && !strchr(".+-", *reason))
            ks_buf_add(&words, reason, 1);
    ks_key key = ks_key_of(words.data, words.size);
    ks_buf_free(&words);
    return key;
}

static bool count_failure(ks_overview *overview, size_t index, ks_status status, ks_error *err)
{
    if (overview->by_status[status] > LOGS_READ + 1) {
        overview->failures[overview->unread_failures[status]].count++;
        return true;
    }
    ks_buf log = {0};
    bool read = overview->by_status[status] <= LOGS_READ;
    bool ok = !read || ks_results_text(overview->results, index, KS_TEXT_LOG, &log, err);
    ks_buf_truncate(&log, strcspn(ks_buf_text(&log), "\r\n"));
    const char *reason = read ? ks_buf_text(&log) : NULL;
    ks_key key = reason_key(status, reason);
    uint64_t known = ks_map_get(&overview->failure_indexes, key);
    if (known == KS_ABSENT) {
        known = overview->failure_count++;
        ks_map_put(&overview->failure_indexes, key, known);
        overview->failures = ks_grow(overview->failures, &overview->failure_capacity,
                                     overview->failure_count, sizeof *overview->failures);
        overview->failures[known] =
            (ks_failure){status, 0, index, read ? ks_arena_strdup(&overview->arena, reason) : NULL};
    }
    overview->failures[known].count++;
    overview->unread_failures[status] = known;
    ks_buf_free(&log);
    return ok;
}

static int compare_failures(const void *a, const void *b)
{
    const ks_failure *x = a;
    const ks_failure *y = b;
    if (!x->reason != !y->reason)
        return x->reason ? -1 : 1;
    if (x->count != y->count)
        return x->count > y->count ? -1 : 1;
    return x->example_row < y->example_row ? -1 : 1;
}

static void count_arch(ks_overview *overview, const ks_row *row)
{
    ks_row_arch arch = ks_arch_of_row(overview->contents, row);
    size_t i = 0;
    while (i < overview->arch_count && !(overview->archs[i].arch.number == arch.number &&
                                         overview->archs[i].arch.letter == arch.letter))
        i++;
    if (i == overview->arch_count) {
        overview->archs =
            ks_realloc(overview->archs, ++overview->arch_count, sizeof *overview->archs);
        overview->archs[i] = (ks_arch_rows){.arch = arch};
    }
    overview->archs[i].by_status[row->status]++;
}

static bool count_row(void *self, size_t index, const ks_row *row, double cost, ks_error *err)
{
    ks_overview *overview = self;
    ks_group *group = make_group(overview, row);
    group->rows++;
    overview->by_status[row->status]++;
    overview->without_device += row->device < 0;
    count_arch(overview, row);
    if (row->status == KS_STATUS_OK)
        count_success(overview, group, index, row, cost);
    return row->status <= KS_STATUS_COMPILED || count_failure(overview, index, row->status, err);
}

bool ks_overview_survey(ks_overview *overview, ks_error *err)
{
    ks_column_set columns = KS_COLUMN(time_ms) | ks_arch_columns() | KS_COLUMN(verified) |
                            KS_COLUMN(throttled) | KS_COLUMN(gave_up) | KS_COLUMN(coverage) |
                            KS_COLUMN(robust) | KS_COLUMN(own_share);
    const ks_winner *winners = NULL;
    if (!ks_results_visit(overview->results, (ks_row_visitor){count_row, overview, columns},
                          &winners, &overview->group_count, err))
        return false;
    order_groups(overview, winners);
    if (overview->failure_count > 0)
        qsort(overview->failures, overview->failure_count, sizeof(ks_failure), compare_failures);
    return true;
}

bool ks_has_many_problems(const ks_overview *overview)
{
    const ks_manifest *manifest = &overview->contents->manifest;
    return ks_has_modules(manifest) && manifest->workload_count > FEW_PROBLEMS;
}

bool ks_overview_eval(const ks_overview *overview, const ks_expr *expr, const ks_row *row,
                      ks_value *result, ks_error *err)
{
    const char *device = row->device < 0 ? "" : overview->contents->devices[row->device].name;
    return ks_scorer_eval(overview->scorer, expr, row, device, result, err);
}

static bool precedes(const ks_overview *overview, const ks_final *a, const ks_final *b)
{
    if (a->score < b->score || a->score > b->score)
        return (a->score < b->score) != overview->contents->manifest.objectives[0].maximize;
    return !isnan(a->score) == !isnan(b->score) ? a < b : isnan(b->score);
}

const ks_final *ks_overview_next_tie(const ks_overview *overview, const ks_group *group,
                                     const ks_final *previous)
{
    const ks_final *next = NULL;
    for (size_t i = group->first_final; i < group->finals_end; i++) {
        const ks_final *final = &overview->contents->finals[i];
        if (final->tied && final != group->winner.final &&
            ks_overview_group(overview, final->workload, final->device) == group &&
            (!previous || precedes(overview, previous, final)) &&
            (!next || precedes(overview, final, next)))
            next = final;
    }
    return next;
}

const char *ks_times_caveat(const ks_contents *contents, int32_t device)
{
    return device < 0 ? NULL : ks_time_labels_of(contents->devices[device].kind)->caveat;
}

const char *ks_overview_model(ks_overview *overview, int32_t device)
{
    const char *caveat = ks_times_caveat(overview->contents, device);
    const char *model = device < 0 ? "no device" : overview->contents->devices[device].name;
    return caveat ? ks_arena_format(&overview->arena, "%s (%s)", model, caveat) : model;
}

const char *ks_overview_title(ks_overview *overview, int32_t workload, int32_t device)
{
    const ks_contents *contents = overview->contents;
    const char *name = contents->manifest.workloads[workload].name;
    const char *model = ks_overview_model(overview, device);
    if (contents->manifest.workload_count == 1 && strcmp(name, "default") == 0)
        return ks_arena_format(&overview->arena, "On %s", model);
    return ks_arena_format(&overview->arena, "%s %s on %s",
                           ks_has_modules(&contents->manifest) ? "Problem" : "Workload", name,
                           model);
}
