#include "cli/row_table.h"

#include "base/suggest.h"
#include "cli/display.h"
#include "cli/row_steps.h"
#include "job_file/words.h"
#include "score/candidate_row.h"
#include "store/model_archs.h"
#include "store/origin.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { TURNABLE_ROWS = 8 };

typedef struct {
    ks_overview *overview;
    ks_texts headings;
    const ks_expr **extras; /* the columns that follow the parameters, the time and the metrics */
    size_t extra_count;
    bool shows_arch;
    ks_arena arena;
} table;

static void add_heading(table *t, const char *text)
{
    ks_texts_add(&t->arena, &t->headings, ks_harmless(&t->arena, text));
}

/* Unless the table has a column of that name. */
static bool add_extra(table *t, const char *text, ks_error *err)
{
    text += text[0] == '-' && !strpbrk(text + 1, "+-"); /* the sign that reverses a sort */
    if (ks_name_index(text, t->headings.items, t->headings.count) < t->headings.count)
        return true;
    add_heading(t, text);
    t->extras[t->extra_count] = ks_scorer_parse(t->overview->scorer, text, err);
    return t->extras[t->extra_count++] != NULL;
}

static bool add_headings(table *t, const char *also, ks_error *err)
{
    const ks_manifest *manifest = &t->overview->contents->manifest;
    add_heading(t, "row");
    if (t->shows_arch)
        add_heading(t, "compiled for");
    for (size_t i = 0; i < manifest->param_count; i++)
        add_heading(t, manifest->params[i].name);
    add_heading(t, "time_ms");
    for (size_t i = 0; i < manifest->metric_count; i++)
        add_heading(t, manifest->metrics[i].name);
    t->extras = ks_arena_alloc(&t->arena, manifest->objective_count + 3, sizeof *t->extras);
    if (ks_has_modules(manifest) &&
        !(add_extra(t, "speedup", err) && add_extra(t, "own_share", err)))
        return false;
    for (size_t i = 0; i < manifest->objective_count; i++)
        if (!add_extra(t, manifest->objectives[i].text, err))
            return false;
    return !also || add_extra(t, also, err);
}

static bool fill_line(table *t, const char **cell, size_t index, ks_error *err)
{
    ks_arena *arena = &t->arena;
    ks_column_set columns = ks_scorer_columns(t->overview->scorer) | KS_COLUMN(time_ms) |
                            (t->shows_arch ? ks_arch_columns() : 0);
    ks_row row;
    if (!ks_results_columns(t->overview->results, index, columns, 0, &row, err))
        return false;
    *cell++ = ks_arena_format(arena, "%zu", index);
    if (t->shows_arch)
        *cell++ = ks_row_arch_name(ks_arch_of_row(t->overview->contents, &row), arena);
    for (size_t i = 0; i < row.param_count; i++)
        *cell++ =
            ks_is_absent(row.params[i]) ? "-" : ks_harmless(arena, ks_spelt(arena, row.params[i]));
    *cell++ =
        row.status == KS_STATUS_OK ? ks_brief(arena, row.time_ms) : ks_status_names[row.status];
    for (size_t i = 0; i < row.metric_count; i++)
        *cell++ = ks_brief(arena, row.metrics[i]);
    for (size_t i = 0; i < t->extra_count; i++) {
        ks_value value;
        ks_error unused;
        bool known = ks_overview_eval(t->overview, t->extras[i], &row, &value, &unused);
        *cell++ = ks_harmless(arena, ks_brief_value(arena, known ? value : ks_float(NAN)));
    }
    return true;
}

static int compare_by_row(const void *a, const void *b, void *rows)
{
    size_t x = ((const size_t *)rows)[*(const size_t *)a];
    size_t y = ((const size_t *)rows)[*(const size_t *)b];
    return (x > y) - (x < y);
}

/* Rows without a device may differ in nothing else. */
static bool choose_arch_column(table *t, size_t first, ks_error *err)
{
    ks_results *results = t->overview->results;
    ks_row row;
    if (!ks_results_columns(results, first, 0, 0, &row, err) ||
        (row.device < 0 && !ks_find_archs(results, err)))
        return false;
    t->shows_arch = row.device < 0 && ks_has_several_archs(results);
    return true;
}

bool ks_print_rows(FILE *out, ks_overview *overview, const size_t *rows, size_t count,
                   const char *also, ks_error *err)
{
    table t = {.overview = overview};
    if (count > 0 && !choose_arch_column(&t, rows[0], err))
        return false;
    bool ok = add_headings(&t, also, err);
    ks_grid grid = {.lines = count + 1, .columns = t.headings.count};
    grid.cells = ks_arena_alloc(&t.arena, grid.lines * grid.columns, sizeof *grid.cells);
    memcpy(grid.cells, t.headings.items, grid.columns * sizeof *grid.cells);
    /* The lines are filled in the file's order, which is far faster. */
    size_t *lines = ks_arena_alloc(&t.arena, count, sizeof *lines);
    for (size_t i = 0; i < count; i++)
        lines[i] = i;
    qsort_r(lines, count, sizeof *lines, compare_by_row, (void *)rows);
    for (size_t i = 0; ok && i < count; i++)
        ok = fill_line(&t, grid.cells + (lines[i] + 1) * grid.columns, rows[lines[i]], err);
    if (ok)
        ks_grid_print(out, grid, count <= TURNABLE_ROWS, &t.arena);
    ks_arena_free(&t.arena);
    return ok;
}
