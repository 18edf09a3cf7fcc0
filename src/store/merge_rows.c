#include "store/merge_rows.h"

#include "base/random.h"
#include "store/merge_finals.h"
#include "store/origin.h"

#include <stdlib.h>

enum { ROWS_A_WORD = 4, ROUND_POINTS = 1 << 20, MOST_ROUNDS = 8 };

/* A word of each of two Bloom filters. */
typedef struct {
    uint64_t once, twice;
} sightings;

/* A row that stands so far, unless it is no longer among the kept. */
typedef struct {
    ks_standing standing;
    double timestamp_s, time_ms;
    const ks_origin *origin;
    ks_row_arch arch;
    uint64_t earlier; /* entry of the same point, or KS_ABSENT */
    uint8_t status;
} entry;

typedef struct {
    ks_key point;
    entry identity; /* only its model and architecture */
    size_t number;
} finalist;

struct ks_merger {
    ks_scorer *scorer;
    ks_merge_report *report;
    ks_index_set kept;
    ks_merged_finals *finals;
    ks_buf finalists;
    sightings *filter;
    uint64_t words, repeats;
    uint64_t last_hash; /* noted a row late, so that its word is fetched meanwhile */
    bool has_last_hash;
    uint64_t rounds, round; /* the latter from 1 */

    /* Of this round. */
    ks_map newest; /* from a point to its last entry */
    entry *entries;
    size_t entry_count, entry_capacity;
    ks_buf scratch;
    ks_arena origins;
};

ks_merger *ks_merger_create(ks_scorer *scorer, uint64_t rows, ks_merge_report *report)
{
    ks_merger *merger = ks_alloc(1, sizeof *merger);
    *merger = (ks_merger){.scorer = scorer, .report = report, .words = rows / ROWS_A_WORD + 1};
    merger->kept = ks_index_set_empty(rows);
    for (uint64_t i = 0; i < rows; i++)
        ks_index_set_put(&merger->kept, i, true);
    merger->finals = ks_merged_finals_create(report->rows_before);
    merger->filter = ks_alloc(merger->words, sizeof *merger->filter);
    return merger;
}

void ks_merger_destroy(ks_merger *merger)
{
    if (!merger)
        return;
    ks_index_set_free(&merger->kept);
    ks_merged_finals_destroy(merger->finals);
    ks_buf_free(&merger->finalists);
    free(merger->filter);
    ks_map_free(&merger->newest);
    free(merger->entries);
    ks_buf_free(&merger->scratch);
    ks_arena_free(&merger->origins);
    free(merger);
}

/* Equal wherever ks_point_key is, and ten times cheaper. */
static uint64_t hash_of(const ks_row *row)
{
    uint64_t hash = ks_mix((uint64_t)row->workload + 1);
    for (size_t i = 0; i < row->param_count; i++) {
        ks_value value = row->params[i];
        if (value.kind == KS_STRING)
            for (const char *at = value.s; *at; at++)
                hash = hash * 131 + (unsigned char)*at;
        hash = ks_mix(
            hash + (value.kind == KS_STRING || ks_param_is_absent(value) ? 1 : (uint64_t)value.i));
    }
    return hash;
}

static sightings *word_of(const ks_merger *merger, uint64_t hash)
{
    return &merger->filter[hash / MOST_ROUNDS % merger->words];
}

static uint64_t bits_of(uint64_t hash)
{
    uint64_t bits = 0;
    for (uint64_t i = 0, more = ks_mix(hash); i < 4; i++, more /= 64)
        bits |= (uint64_t)1 << more % 64;
    return bits;
}

static void note_last_hash(ks_merger *merger)
{
    if (!merger->has_last_hash)
        return;
    merger->has_last_hash = false;
    uint64_t bits = bits_of(merger->last_hash);
    sightings *word = word_of(merger, merger->last_hash);
    if ((word->once & bits) == bits) {
        merger->repeats++;
        word->twice |= bits;
    }
    word->once |= bits;
}

void ks_merger_survey_row(ks_merger *merger, const ks_row *row)
{
    note_last_hash(merger);
    merger->last_hash = hash_of(row);
    merger->has_last_hash = true;
    __builtin_prefetch(word_of(merger, merger->last_hash), 1);
}

static ks_key point_of(ks_merger *merger, const ks_row *row)
{
    return ks_point_key(row->workload, row->params, row->param_count, &merger->scratch);
}

bool ks_merger_survey_finals(ks_merger *merger, const ks_merge_input *input, ks_error *err)
{
    ks_results *results = input->rows.results;
    const ks_contents *contents = ks_results_contents(results);
    for (size_t i = 0; i < contents->final_count; i++) {
        ks_final final = contents->finals[i];
        ks_row row;
        if (!ks_results_row(results, (size_t) final.row, 0, &row, err))
            return false;
        double cost = ks_scorer_cost(ks_results_scorer(results), &row);
        ks_renumber_row(input->rows.order, &row);
        final.workload = row.workload;
        final.device = input->rows.devices[final.device];
        int32_t model = input->models[row.device];
        finalist fresh = {point_of(merger, &row),
                          {.standing.model = model, .arch = ks_arch_of_row(contents, &row)},
                          ks_merged_finals_add(merger->finals, &final, input->number, model, cost)};
        ks_buf_add(&merger->finalists, &fresh, sizeof fresh);
        ks_merger_survey_row(merger, &row); /* a second time, so that it gets an entry */
    }
    return true;
}

static bool is_known_as(const entry *row, int32_t model, ks_row_arch arch)
{
    return ks_key_equal(ks_row_key((ks_key){0}, row->standing.model, row->arch),
                        ks_row_key((ks_key){0}, model, arch));
}

static bool are_twins(const entry *a, const entry *b)
{
    return is_known_as(a, b->standing.model, b->arch);
}

/* As it would in a journal. */
static bool may_replace(const entry *row, const entry *other)
{
    return are_twins(row, other) || is_known_as(other, -1, row->arch) ||
           is_known_as(other, -1, (ks_row_arch){0});
}

/* The first entry from `index` on that still stands, or NULL. */
static entry *standing_from(const ks_merger *merger, uint64_t index)
{
    while (index != KS_ABSENT &&
           !ks_index_set_has(&merger->kept, merger->entries[index].standing.row))
        index = merger->entries[index].earlier;
    return index == KS_ABSENT ? NULL : &merger->entries[index];
}

static entry *twin_of(const ks_merger *merger, const entry *row, uint64_t newest)
{
    entry *other = standing_from(merger, newest);
    while (other && !are_twins(row, other))
        other = standing_from(merger, other->earlier);
    return other;
}

static int progress_of(const entry *row)
{
    return 2 * (row->standing.model >= 0) + (row->status != KS_STATUS_COMPILED);
}

static bool beats(const entry *fresh, const entry *rival)
{
    /* A failure says nothing against what another compiler or architecture has made work. */
    bool fails = fresh->status > KS_STATUS_COMPILED;
    if (fresh->standing.model == rival->standing.model &&
        fails != (rival->status > KS_STATUS_COMPILED) &&
        ks_origins_differ(fresh->origin, rival->origin))
        return !fails;
    if (progress_of(fresh) != progress_of(rival))
        return progress_of(fresh) > progress_of(rival);
    return fresh->timestamp_s > rival->timestamp_s;
}

/* Leaves out the loser, if the winner may replace it. Returns whether the fresh row still stands.
 */
static bool contest(ks_merger *merger, const entry *fresh, const entry *rival)
{
    bool wins = beats(fresh, rival);
    const entry *loser = wins ? rival : fresh;
    if (!may_replace(wins ? fresh : rival, loser))
        return true;
    ks_index_set_put(&merger->kept, loser->standing.row, false);
    merger->report->superseded++;
    merger->report->disagreements += rival->status != fresh->status &&
                                     rival->status != KS_STATUS_COMPILED &&
                                     fresh->status != KS_STATUS_COMPILED;
    return wins;
}

static bool stands(ks_merger *merger, const entry *fresh)
{
    entry *twin = twin_of(merger, fresh, fresh->earlier);
    if (twin && twin->status == fresh->status &&
        ks_same_score(twin->timestamp_s, fresh->timestamp_s) &&
        ks_same_score(twin->time_ms, fresh->time_ms)) {
        twin->standing.input = fresh->standing.input;
        ks_index_set_put(&merger->kept, fresh->standing.row, false);
        merger->report->copies++;
        return false;
    }
    bool is_kept = !twin || contest(merger, fresh, twin);
    for (const entry *rival = standing_from(merger, fresh->earlier); is_kept && rival;
         rival = standing_from(merger, rival->earlier))
        is_kept = contest(merger, fresh, rival);
    return is_kept;
}

static bool enter(ks_merger *merger, ks_origins *origins, size_t index, const ks_row *row,
                  ks_standing standing, ks_error *err)
{
    ks_key point = point_of(merger, row);
    entry fresh = {standing,
                   row->timestamp_s,
                   row->time_ms,
                   ks_origin_of(origins, index, row, err),
                   ks_arch_of_row(ks_results_contents(origins->results), row),
                   ks_map_get(&merger->newest, point),
                   row->status};
    if (!fresh.origin)
        return false;
    if (standing.input == 0 || stands(merger, &fresh)) {
        merger->entries = ks_grow(merger->entries, &merger->entry_capacity, merger->entry_count + 1,
                                  sizeof fresh);
        ks_map_put(&merger->newest, point, merger->entry_count);
        merger->entries[merger->entry_count++] = fresh;
    }
    return true;
}

static double cost_of(const ks_merger *merger, const ks_merge_input *input, ks_row row)
{
    if (merger->finalists.size == 0) /* and nothing else asks for it */
        return 0;
    row.device = input->rows.devices[row.device];
    row.run = input->rows.runs[row.run];
    return ks_scorer_cost(merger->scorer, &row);
}

bool ks_merger_compare(ks_merger *merger, const ks_merge_input *input, ks_error *err)
{
    ks_results *results = input->rows.results;
    ks_column_set compared = KS_COLUMN(run) | ks_scorer_columns(merger->scorer) | KS_COLUMN(arch) |
                             KS_COLUMN(timer) | KS_COLUMN(timestamp_s) | KS_COLUMN(time_ms);
    ks_origins origins = {.results = results, .arena = &merger->origins};
    bool ok = true;
    for (size_t i = 0; ok && i < ks_results_contents(results)->row_count; i++) {
        ks_row row;
        if (!(ok = ks_results_columns(results, i, compared, 0, &row, err)))
            break;
        ks_renumber_row(input->rows.order, &row);
        uint64_t hash = hash_of(&row);
        if (hash % merger->rounds != merger->round - 1)
            continue;
        const sightings *word = word_of(merger, hash);
        __builtin_prefetch(word);
        ks_standing standing = {input->rows.first_row + i, cost_of(merger, input, row),
                                input->number, row.workload, input->models[row.device]};
        if ((word->twice & bits_of(hash)) == bits_of(hash))
            ok = enter(merger, &origins, i, &row, standing, err);
        else
            ks_merged_finals_meet(merger->finals, &standing);
    }
    ks_map_free(&origins.known);
    return ok;
}

static void end_round(ks_merger *merger)
{
    for (size_t i = 0; i < merger->entry_count; i++)
        if (ks_index_set_has(&merger->kept, merger->entries[i].standing.row))
            ks_merged_finals_meet(merger->finals, &merger->entries[i].standing);
    const finalist *finalists = (const void *)merger->finalists.data;
    for (size_t i = 0; i < merger->finalists.size / sizeof *finalists; i++) {
        const entry *row = twin_of(merger, &finalists[i].identity,
                                   ks_map_get(&merger->newest, finalists[i].point));
        if (row)
            ks_merged_finals_match(merger->finals, finalists[i].number, &row->standing);
    }
    merger->entry_count = 0;
    ks_map_free(&merger->newest);
    ks_arena_free(&merger->origins);
}

bool ks_merger_next_round(ks_merger *merger)
{
    note_last_hash(merger);
    end_round(merger);
    merger->rounds = KS_MIN((merger->repeats + ROUND_POINTS - 1) / ROUND_POINTS, MOST_ROUNDS);
    return merger->round++ < merger->rounds;
}

const ks_index_set *ks_merger_finish(ks_merger *merger, ks_contents *contents)
{
    free(merger->filter);
    free(merger->entries);
    merger->filter = NULL;
    merger->entries = NULL;
    merger->report->rows = contents->row_count = ks_index_set_count(&merger->kept);
    contents->finals = ks_merged_finals_settle(merger->finals, &merger->kept, merger->report,
                                               &contents->final_count);
    return &merger->kept;
}
