#include "cli/row_table.h"

#include "cli/display.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { TURNABLE_ROWS = 8 };

/* The columns of a table that follow the parameters, the time and the metrics. */
typedef struct {
    const ks_expr **exprs;
    size_t count;
} extras;

/* Unless the table has a column of that name. */
static bool add_extra(ks_grid *grid, extras *more, ks_overview *overview, const char *text,
                      ks_error *err)
{
    text += text[0] == '-' && !strpbrk(text + 1, "+-"); /* the sign that reverses a sort */
    for (size_t i = 0; i < grid->count; i++)
        if (strcmp(grid->cells[i], text) == 0)
            return true;
    ks_grid_add(grid, text);
    more->exprs[more->count] = ks_scorer_parse(overview->scorer, text, err);
    return more->exprs[more->count++] != NULL;
}

static bool add_headings(ks_grid *grid, extras *more, ks_overview *overview, const char *also,
                         ks_error *err)
{
    const ks_manifest *manifest = &overview->contents->manifest;
    ks_grid_add(grid, "row");
    for (size_t i = 0; i < manifest->param_count; i++)
        ks_grid_add(grid, manifest->params[i].name);
    ks_grid_add(grid, "time_ms");
    for (size_t i = 0; i < manifest->metric_count; i++)
        ks_grid_add(grid, manifest->metrics[i].name);
    more->exprs = (const ks_expr **)ks_arena_alloc(&grid->arena, manifest->objective_count + 1,
                                                   sizeof(void *));
    bool ok = true;
    for (size_t i = 0; ok && i < manifest->objective_count; i++)
        ok = add_extra(grid, more, overview, manifest->objectives[i].text, err);
    ok = ok && (!also || add_extra(grid, more, overview, also, err));
    grid->columns = grid->count;
    return ok;
}

static void add_cells(ks_grid *grid, const extras *more, ks_overview *overview, size_t index,
                      const ks_row *row)
{
    ks_arena arena = {0};
    ks_grid_add(grid, ks_arena_format(&arena, "%zu", index));
    for (size_t i = 0; i < row->param_count; i++)
        ks_grid_add(grid, ks_spelt(&arena, row->params[i]));
    ks_grid_add(grid, row->status == KS_STATUS_OK ? ks_brief(&arena, row->time_ms)
                                                  : ks_status_names[row->status]);
    for (size_t i = 0; i < row->metric_count; i++)
        ks_grid_add(grid, ks_brief(&arena, row->metrics[i]));
    for (size_t i = 0; i < more->count; i++) {
        ks_value value;
        ks_error unused;
        if (!ks_overview_eval(overview, more->exprs[i], row, &value, &unused))
            value = ks_float(NAN);
        ks_grid_add(grid,
                    value.kind == KS_FLOAT ? ks_brief(&arena, value.f) : ks_spelt(&arena, value));
    }
    ks_arena_free(&arena);
}

static int compare_by_row(const void *a, const void *b, void *rows)
{
    size_t x = ((const size_t *)rows)[*(const size_t *)a];
    size_t y = ((const size_t *)rows)[*(const size_t *)b];
    return (x > y) - (x < y);
}

bool ks_print_rows(FILE *out, ks_overview *overview, const size_t *rows, size_t count,
                   const char *also, ks_error *err)
{
    /* They are read in the file's order, which is far faster, and then moved to their lines. */
    size_t *lines = ks_alloc(count, sizeof *lines);
    for (size_t i = 0; i < count; i++)
        lines[i] = i;
    qsort_r(lines, count, sizeof *lines, compare_by_row, (void *)rows);
    ks_grid grid = {0};
    extras more = {0};
    bool ok = add_headings(&grid, &more, overview, also, err);
    ks_column_set columns = ks_scorer_columns(overview->scorer) | KS_COLUMN(time_ms);
    for (size_t i = 0; ok && i < count; i++) {
        ks_row row;
        ok = ks_results_columns(overview->results, rows[lines[i]], columns, 0, &row, err);
        if (ok)
            add_cells(&grid, &more, overview, rows[lines[i]], &row);
    }
    size_t line_bytes = grid.columns * sizeof *grid.cells;
    char *as_read = ks_copy((const void *)grid.cells, grid.count * sizeof *grid.cells);
    for (size_t i = 0; ok && i < count; i++)
        memcpy((void *)(grid.cells + (lines[i] + 1) * grid.columns), as_read + (i + 1) * line_bytes,
               line_bytes);
    grid.count = ok ? grid.count : 0;
    ks_grid_print(out, &grid, count <= TURNABLE_ROWS);
    free(as_read);
    free(lines);
    return ok;
}
