#include "formats/export/row_filter.h"

#include "base/map.h"
#include "base/random.h"
#include "base/suggest.h"
#include "formats/export/split_group.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    double cost;
    bool is_winner;
    size_t order;
    ks_key key;
} contender;

/* The best rows so far of one workload and model. */
typedef struct {
    contender *rows;
    size_t count, capacity;
    size_t first_file;
    bool several_files;
} ranking;

struct ks_row_filter {
    const ks_filter_options *options;
    const ks_expr **conditions; /* for the open file */
    ks_map ranking_of, chosen, side_of;
    ranking *rankings;
    size_t ranking_capacity, contenders;
    ks_key *groups; /* as many as side_of has */
    size_t group_capacity;
    bool is_ranked, is_split; /* until then, every row that passes is selected */
};

static bool parse_conditions(ks_row_filter *self, ks_export_row *item, ks_error *err)
{
    for (size_t i = 0; i < self->options->condition_count; i++) {
        self->conditions[i] = ks_scorer_parse(item->scorer, self->options->conditions[i], err);
        if (!self->conditions[i]) {
            ks_error_prefix(err, "%s: --where", item->path);
            return false;
        }
    }
    return true;
}

static bool names_workload(const char *wanted, const ks_manifest *manifest, const char *name)
{
    size_t job = strlen(manifest->name);
    return strcmp(wanted, name) == 0 || (strncmp(wanted, manifest->name, job) == 0 &&
                                         wanted[job] == '/' && strcmp(wanted + job + 1, name) == 0);
}

static bool test_row(ks_row_filter *self, ks_export_row *item, bool *passes, ks_error *err)
{
    const ks_filter_options *options = self->options;
    item->unfit = options->unfit ? options->unfit(item) : NULL;
    if (!item->unfit && options->needs_robust && item->row.robust == 0)
        item->unfit = "it is wrong on inputs of other signs or scales (--allow-fragile keeps it)";
    if (!item->unfit && options->needs_own_kernel && item->row.own_share == 0)
        item->unfit = "it runs no kernel of its own (--allow-no-kernel keeps it)";
    if (!item->unfit && options->needs_sound_problem && item->row.problem_flaws > 0)
        item->unfit = "its problem is flawed (--allow-flawed keeps it)";
    *passes = options->workload_count == 0;
    for (size_t i = 0; i < options->workload_count; i++)
        *passes |= names_workload(options->workloads[i], item->manifest, item->workload->name);
    *passes &= !options->statuses || (options->statuses >> item->row.status & 1U);
    for (size_t i = 0; *passes && i < options->condition_count; i++) {
        ks_value value;
        if (!ks_scorer_eval(item->scorer, self->conditions[i], &item->row, item->device->name,
                            &value, err)) {
            ks_error_prefix(err, "%s: row %zu: --where", item->path, item->index);
            return false;
        }
        *passes = ks_scorer_accepts(value);
    }
    return true;
}

/* A row's file is part of its key, since the same variant may be in two. */
static ks_key row_key(ks_export_row *item)
{
    ks_key key = ks_export_row_key(item, KS_KEY_PARAMS | KS_KEY_MODEL);
    key.low += item->file_number;
    return key;
}

/* Makes *passes false unless the row is on that side, and among the best that were asked for. */
static bool select_row(const ks_row_filter *self, ks_side side, ks_export_row *item, bool *passes,
                       ks_error *err)
{
    const ks_filter_options *options = self->options;
    *passes =
        item->unfit || !self->is_ranked || ks_map_get(&self->chosen, row_key(item)) != KS_ABSENT;
    ks_key group = {0};
    bool has_group = false;
    if (*passes && !item->unfit && self->is_split &&
        !ks_split_group_of(item, options->split_by, &group, &has_group, err))
        return false;
    bool is_test = has_group && ks_map_get(&self->side_of, group) == KS_SIDE_TEST;
    *passes &= is_test == (side == KS_SIDE_TEST);
    return true;
}

bool ks_row_filter_walk(ks_row_filter *self, ks_side side, ks_visitor visitor, ks_error *err)
{
    bool ok = true;
    for (size_t file = 0; ok && file < self->options->path_count; file++) {
        ks_export_row item;
        ok = ks_export_row_open(&item, self->options->paths[file], file, err) &&
             parse_conditions(self, &item, err);
        for (size_t i = 0; ok && i < item.contents->row_count; i++) {
            bool passes = false;
            ok = ks_export_row_read(&item, i, visitor.parts, err) &&
                 test_row(self, &item, &passes, err) &&
                 (!passes || select_row(self, side, &item, &passes, err)) &&
                 (!passes || visitor.visit(visitor.context, &item, err));
        }
        ok = ok && (!visitor.end_file || visitor.end_file(visitor.context, err));
        ks_export_row_close(&item);
    }
    return ok;
}

/* So that a bad file or a misspelt name stops an export before its first row. */
static bool check_files(ks_row_filter *self, ks_error *err)
{
    enum { MAX_SUGGESTIONS = 64 };
    const ks_filter_options *options = self->options;
    ks_arena arena = {0};
    bool *found = ks_arena_alloc(&arena, options->workload_count, sizeof *found);
    const char *known[MAX_SUGGESTIONS];
    size_t known_count = 0;
    bool ok = true;
    for (size_t file = 0; ok && file < options->path_count; file++) {
        ks_export_row item;
        ok = ks_export_row_open(&item, options->paths[file], file, err) &&
             parse_conditions(self, &item, err);
        for (size_t w = 0; ok && w < item.manifest->workload_count; w++) {
            const char *name = item.manifest->workloads[w].name;
            for (size_t i = 0; i < options->workload_count; i++)
                found[i] |= names_workload(options->workloads[i], item.manifest, name);
            if (known_count < MAX_SUGGESTIONS)
                known[known_count++] = ks_arena_strdup(&arena, name);
        }
        ks_export_row_close(&item);
    }
    for (size_t i = 0; ok && i < options->workload_count; i++) {
        ok = found[i] || ks_fail(err, KS_BAD_INPUT, "no workload '%s'", options->workloads[i]);
        if (!ok)
            ks_error_suggest(err, options->workloads[i], known, known_count);
    }
    ks_arena_free(&arena);
    return ok;
}

static int compare_contenders(const void *left, const void *right)
{
    const contender *a = left;
    const contender *b = right;
    if (a->is_winner != b->is_winner)
        return a->is_winner ? -1 : 1;
    if (a->cost != b->cost)
        return a->cost < b->cost ? -1 : 1;
    return a->order < b->order ? -1 : 1;
}

static void trim(ranking *r, size_t top)
{
    /* Finals compare the rows of one file, so among several only first measurements are fair. */
    for (size_t i = 0; r->several_files && i < r->count; i++)
        r->rows[i].is_winner = false;
    qsort(r->rows, r->count, sizeof *r->rows, compare_contenders);
    r->count = KS_MIN(r->count, top);
}

/* Whether the finals, which measured the leaders again, named this row. */
static bool won_finals(const ks_export_row *item)
{
    for (size_t i = 0; i < item->contents->final_count; i++)
        if (item->contents->finals[i].row == (int64_t)item->index)
            return item->contents->finals[i].winner;
    return false;
}

static void enter_ranking(ks_row_filter *self, ks_export_row *item, double cost)
{
    ks_key group = ks_export_row_key(item, KS_KEY_MODEL);
    uint64_t index = ks_map_get(&self->ranking_of, group);
    if (index == KS_ABSENT) {
        index = self->ranking_of.count;
        ks_map_put(&self->ranking_of, group, index);
        self->rankings =
            ks_grow(self->rankings, &self->ranking_capacity, index + 1, sizeof *self->rankings);
        self->rankings[index] = (ranking){.first_file = item->file_number};
    }
    ranking *r = &self->rankings[index];
    r->rows = ks_grow(r->rows, &r->capacity, r->count + 1, sizeof *r->rows);
    r->several_files = item->file_number != r->first_file;
    r->rows[r->count++] =
        (contender){cost, !r->several_files && won_finals(item), self->contenders++, row_key(item)};
    if (r->count / 2 > self->options->top)
        trim(r, self->options->top + 1); /* a spare, in case a later file unseats the winner */
}

static bool rank_row(void *context, ks_export_row *item, ks_error *err)
{
    (void)err;
    double cost = ks_scorer_cost(item->scorer, &item->row);
    if (!isnan(cost) && !item->unfit)
        enter_ranking(context, item, cost);
    return true;
}

static bool rank(ks_row_filter *self, ks_error *err)
{
    if (!ks_row_filter_walk(self, KS_SIDE_TRAIN, (ks_visitor){.visit = rank_row, .context = self},
                            err))
        return false;
    self->is_ranked = true;
    for (size_t i = 0; i < self->ranking_of.count; i++) {
        trim(&self->rankings[i], self->options->top);
        for (size_t place = 0; place < self->rankings[i].count; place++)
            ks_map_put(&self->chosen, self->rankings[i].rows[place].key, place);
    }
    return true;
}

static bool note_group(void *context, ks_export_row *item, ks_error *err)
{
    ks_row_filter *self = context;
    ks_key key = {0};
    bool has_group = false;
    if (!item->unfit && !ks_split_group_of(item, self->options->split_by, &key, &has_group, err))
        return false;
    size_t count = self->side_of.count;
    if (has_group && ks_map_put(&self->side_of, key, KS_SIDE_TRAIN) == KS_ABSENT) {
        self->groups = ks_grow(self->groups, &self->group_capacity, count + 1, sizeof key);
        self->groups[count] = key;
    }
    return true;
}

static int compare_lots(const void *left, const void *right, void *salt)
{
    uint64_t a = ks_mix(((const ks_key *)left)->high ^ *(const uint64_t *)salt);
    uint64_t b = ks_mix(((const ks_key *)right)->high ^ *(const uint64_t *)salt);
    return (a > b) - (a < b);
}

size_t ks_draw_lots(ks_key *keys, size_t count, double fraction, uint64_t seed)
{
    uint64_t salt = ks_mix(seed);
    qsort_r(keys, count, sizeof *keys, compare_lots, &salt);
    return (size_t)llround(fraction * (double)count);
}

static bool split(ks_row_filter *self, ks_error *err)
{
    const ks_filter_options *options = self->options;
    if (!ks_row_filter_walk(self, KS_SIDE_TRAIN, (ks_visitor){.visit = note_group, .context = self},
                            err))
        return false;
    self->is_split = true;
    size_t count = self->side_of.count;
    if (count < 2)
        return ks_fail(err, KS_BAD_INPUT,
                       "a split keeps each %s on one side, so it needs at least 2 %ss with rows to "
                       "export; there are %zu. --split-by takes workload, job, structure, a "
                       "parameter, or a key of the candidates' metadata",
                       options->split_by, options->split_by, count);
    size_t tests = ks_draw_lots(self->groups, count, options->test_fraction, options->seed);
    for (size_t i = 0; i < KS_MIN(KS_MAX(tests, 1), count - 1); i++)
        ks_map_put(&self->side_of, self->groups[i], KS_SIDE_TEST);
    return true;
}

ks_row_filter *ks_row_filter_create(const ks_filter_options *options, ks_error *err)
{
    ks_row_filter *self = ks_alloc(1, sizeof *self);
    self->options = options;
    self->conditions = ks_alloc(options->condition_count, sizeof *self->conditions);
    if (check_files(self, err) && (!options->top || rank(self, err)) &&
        (options->test_fraction == 0 || split(self, err)))
        return self;
    ks_row_filter_destroy(self);
    return NULL;
}

void ks_row_filter_destroy(ks_row_filter *self)
{
    if (!self)
        return;
    for (size_t i = 0; i < self->ranking_of.count; i++)
        free(self->rankings[i].rows);
    free(self->rankings);
    free(self->groups);
    free(self->conditions);
    ks_map_free(&self->ranking_of);
    ks_map_free(&self->chosen);
    ks_map_free(&self->side_of);
    free(self);
}
