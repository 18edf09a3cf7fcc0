#include "store/merge.h"

#include "base/file.h"
#include "store/file_writer.h"
#include "store/merge_origins.h"
#include "store/merge_rows.h"
#include "store/merge_tables.h"
#include "store/output_lock.h"

#include <stdlib.h>

/* A job array can leave thousands of inputs, so most are opened anew for each pass. One with a
 * journal may be growing, and is kept open while descriptors last. */
enum { FEW_INPUTS = 16, MOST_OPEN_INPUTS = 128 };

typedef struct {
    const char *out;
    ks_merge_report *report;
    ks_output_lock lock;
    ks_merge_input *inputs; /* the output first, if its rows are kept */
    size_t input_count, open_count;
    uint64_t row_count; /* of them all */
    ks_catalog joined;  /* its manifest only */
    ks_scorer *scorer;
    ks_merged_tables *tables;
    ks_merged_origins origins;
    ks_row_shapes shapes;
    ks_merger *merger;
    ks_file_writer *writer;
} merge;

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

static bool join_manifest(merge *state, const char *path, const ks_results *results, ks_error *err)
{
    const ks_manifest *old = &state->joined.contents.manifest;
    ks_contents next = {.manifest = ks_results_contents(results)->manifest};
    bool is_first = old->workload_count == 0;
    if (!ks_results_are_known(results, err))
        return false;
    if (!is_first && !ks_manifest_agrees(old, &next.manifest, err)) {
        ks_error_prefix(err, "cannot merge %s with %s, because their jobs differ in", path,
                        state->inputs[0].path);
        if (state->inputs[0].number == 0)
            ks_error_append(err, ". Choose another output, or give --overwrite");
        return false;
    }
    if (!is_first)
        next.manifest = ks_manifest_join(old, &next.manifest, &state->joined.arena);
    ks_catalog copy = {0};
    ks_catalog_copy(&copy, &next);
    ks_catalog_free(&state->joined);
    state->joined = copy;
    return true;
}

static bool add_input(merge *state, ks_merge_input fresh, ks_error *err)
{
    ks_merge_input *input = &state->inputs[state->input_count++];
    *input = fresh;
    if (!ks_merge_input_open(input, err) ||
        !join_manifest(state, input->path, input->rows.results, err))
        return false;
    input->rows.first_row = state->row_count;
    state->row_count += ks_results_contents(input->rows.results)->row_count;
    input->stays_open = input->stays_open || (state->open_count < MOST_OPEN_INPUTS &&
                                              ks_results_journal(input->rows.results)->has_news);
    state->open_count += input->stays_open;
    ks_merge_input_rest(input);
    return true;
}

static bool add_inputs(merge *state, const char *const *paths, size_t count, ks_error *err)
{
    state->inputs = ks_alloc(count + 1, sizeof *state->inputs);
    ks_results *previous = state->lock.previous;
    state->lock.previous = NULL;
    if (previous &&
        !add_input(state,
                   (ks_merge_input){state->out, .rows.results = previous, .stays_open = true}, err))
        return false;
    state->report->rows_before = state->row_count;
    for (size_t i = 0; i < count; i++) {
        ks_merge_input input = {paths[i], (int32_t)i + 1, .stays_open = count <= FEW_INPUTS};
        if (!(previous && same_results(paths[i], state->out)
                  ? join_manifest(state, paths[i], previous, err)
                  : add_input(state, input, err)))
            return false;
    }
    return true;
}

typedef bool pass(merge *state, ks_merge_input *input, ks_error *err);

static bool for_each_input(merge *state, pass *work, ks_error *err)
{
    for (ks_merge_input *input = state->inputs; input < state->inputs + state->input_count;
         input++) {
        if (!ks_merge_input_open(input, err) || !work(state, input, err))
            return false;
        ks_merge_input_rest(input);
    }
    return true;
}

static bool survey(merge *state, ks_merge_input *input, ks_error *err)
{
    ks_results *results = input->rows.results;
    const ks_column_set columns = ks_arch_columns() | KS_COLUMN(timer);
    ks_merged_tables_add(state->tables, input);
    ks_merged_origins_start(&state->origins, input->path, results);
    for (size_t i = 0; i < ks_results_contents(results)->row_count; i++) {
        ks_row row;
        if (!ks_results_columns(results, i, columns, ks_row_shapes_parts(results, i), &row, err) ||
            !ks_merged_origins_add(&state->origins, i, &row, err))
            return false;
        ks_renumber_row(input->rows.order, &row);
        ks_row_shapes_show(&state->shapes, results, &row);
        ks_merger_survey_row(state->merger, &row);
    }
    return ks_merger_survey_finals(state->merger, input, err);
}

static bool compare(merge *state, ks_merge_input *input, ks_error *err)
{
    return ks_merger_compare(state->merger, input, err);
}

static bool choose_rows(merge *state, ks_error *err)
{
    const ks_manifest *manifest = &state->joined.contents.manifest;
    state->scorer = ks_scorer_create(manifest, err);
    if (!state->scorer)
        return false;
    state->tables = ks_merged_tables_create(manifest, state->report);
    state->shapes = ks_row_shapes_of(manifest);
    state->merger = ks_merger_create(state->scorer, state->row_count, state->report);
    bool ok = for_each_input(state, survey, err);
    while (ok && ks_merger_next_round(state->merger))
        ok = for_each_input(state, compare, err);
    return ok;
}

static bool copy(merge *state, ks_merge_input *input, ks_error *err)
{
    input->stays_open = false;
    return ks_file_writer_add(state->writer, &input->rows, err);
}

/* The new file says that it holds all of the old one's journal. So that is void from the moment of
 * the rename, though it is removed only afterwards. */
static bool claim_journal(const ks_output_lock *lock, ks_file_plan *plan, ks_error *err)
{
    ks_journal *journal = NULL;
    if (!ks_journal_open(lock->journal_path, &journal, err))
        return false;
    plan->journal_id = journal ? ks_journal_head_of(journal).id : lock->head.id;
    plan->journal_bytes = journal ? ks_journal_measure(journal, UINT64_MAX) : 0;
    ks_journal_close(journal);
    return true;
}

static bool write_output(merge *state, ks_error *err)
{
    ks_contents contents = ks_merged_tables_finish(state->tables, state->out);
    const ks_index_set *kept = ks_merger_finish(state->merger, &contents);
    for (size_t i = 0; i < state->input_count; i++)
        state->inputs[i].rows.kept = kept;
    ks_file_plan plan = {.path = state->lock.path,
                         .guard.owner = state->lock.owner,
                         .contents = &contents,
                         .shapes = &state->shapes,
                         .scorer = state->scorer,
                         .complete = contents.complete};
    if (!ks_owner_check(state->lock.owner, err) || !claim_journal(&state->lock, &plan, err))
        return false;
    state->writer = ks_file_writer_create(&plan);
    bool ok = for_each_input(state, copy, err);
    ks_file_writer_end_rows(state->writer);
    ok = ok && ks_file_writer_commit(state->writer, err);
    ks_file_writer_destroy(state->writer);
    return ok;
}

static bool check_none_is_lost(const char *const *inputs, size_t count, const char *out,
                               ks_error *err)
{
    for (size_t i = 0; i < count; i++)
        if (same_results(inputs[i], out))
            return ks_fail(err, KS_BAD_INPUT,
                           "--overwrite would lose the input %s; leave it out to add the others' "
                           "rows to that file",
                           inputs[i]);
    return true;
}

bool ks_merge(const char *const *inputs, size_t count, const char *out, bool overwrite,
              ks_merge_report *report, ks_error *err)
{
    if (overwrite && !check_none_is_lost(inputs, count, out, err))
        return false;
    merge state = {.out = out, .report = report};
    bool ok = ks_output_lock_take(&state.lock, out, overwrite, err) &&
              add_inputs(&state, inputs, count, err) && choose_rows(&state, err) &&
              write_output(&state, err);
    for (size_t i = 0; i < state.input_count; i++)
        ks_merge_input_close(&state.inputs[i]);
    ks_output_lock_release(&state.lock, ok);
    ks_merger_destroy(state.merger);
    ks_row_shapes_free(&state.shapes);
    ks_merged_origins_free(&state.origins);
    ks_merged_tables_destroy(state.tables);
    ks_scorer_destroy(state.scorer);
    ks_catalog_free(&state.joined);
    free(state.inputs);
    return ok;
}
