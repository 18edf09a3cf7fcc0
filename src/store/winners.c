/* Finds the best row of each workload on each device model. */
#include "store/results.h"

#include <math.h>

typedef struct {
    ks_winner winner;
    double cost;
    bool has_rows;
} cell;

/* A line of cells for each workload: one for each model, then one for rows without a device. */
typedef struct {
    ks_results *results;
    size_t *columns; /* of the first device of each model */
    size_t width, cell_count;
    cell *cells;
} winner_table;

static winner_table make_table(ks_results *results, const ks_contents *contents, ks_arena *arena)
{
    winner_table table = {.results = results};
    table.columns = ks_arena_alloc(arena, contents->device_count, sizeof *table.columns);
    for (int32_t i = 0; (size_t)i < contents->device_count; i++)
        if (ks_results_model(results, i) == i)
            table.columns[i] = table.width++;
    table.width++;
    table.cell_count = contents->manifest.workload_count * table.width;
    table.cells = ks_arena_alloc(arena, table.cell_count, sizeof(cell));
    return table;
}

static cell *cell_of(const winner_table *table, int32_t workload, int32_t device)
{
    int32_t model = ks_results_model(table->results, device);
    size_t column = model < 0 ? table->width - 1 : table->columns[model];
    cell *own = &table->cells[(size_t)workload * table->width + column];
    if (!own->has_rows)
        *own = (cell){{workload, model, -1, NULL}, NAN, true};
    return own;
}

static bool fill_table(const winner_table *table, const ks_contents *contents,
                       ks_row_visitor visitor, ks_error *err)
{
    ks_scorer *scorer = ks_results_scorer(table->results);
    ks_column_set columns = ks_scorer_columns(scorer) | visitor.columns;
    for (size_t i = 0; i < contents->row_count; i++) {
        ks_row row;
        if (!ks_results_columns(table->results, i, columns, 0, &row, err))
            return false;
        double cost = ks_scorer_cost(scorer, &row);
        cell *own = cell_of(table, row.workload, row.device);
        if (!isnan(cost) && (own->winner.row < 0 || cost < own->cost)) {
            own->winner.row = (int64_t)i;
            own->cost = cost;
        }
        if (visitor.see && !visitor.see(visitor.self, i, &row, cost, err))
            return false;
    }
    for (size_t i = 0; i < contents->final_count; i++) {
        const ks_final *final = &contents->finals[i];
        if (final->winner) {
            ks_winner *winner = &cell_of(table, final->workload, final->device)->winner;
            winner->row = final->row;
            winner->final = final;
        }
    }
    return true;
}

bool ks_results_winners(ks_results *results, const ks_winner **winners, size_t *count,
                        ks_error *err)
{
    return ks_results_visit(results, (ks_row_visitor){0}, winners, count, err);
}

bool ks_results_visit(ks_results *results, ks_row_visitor visitor, const ks_winner **winners,
                      size_t *count, ks_error *err)
{
    const ks_contents *contents = ks_results_contents(results);
    ks_arena *arena = ks_results_arena(results);
    winner_table table = make_table(results, contents, arena);
    if (!fill_table(&table, contents, visitor, err))
        return false;
    ks_winner *found = ks_arena_alloc(arena, table.cell_count, sizeof *found);
    *count = 0;
    for (size_t i = 0; i < table.cell_count; i++) {
        ks_winner winner = table.cells[i].winner;
        bool has_model = *count > 0 && found[*count - 1].workload == winner.workload;
        if (table.cells[i].has_rows && (winner.device >= 0 || winner.row >= 0 || !has_model))
            found[(*count)++] = winner;
    }
    *winners = found;
    return true;
}
