#include "store/winners.h"

#include <math.h>

typedef struct {
    ks_winner winner;
    double cost;
    bool has_rows;
} cell;

/* A line of cells for each workload: one for each model, then one for rows without a device. */
struct ks_winner_table {
    const ks_contents *contents;
    const int32_t *models;
    ks_arena *arena;
    size_t *columns; /* of each device */
    size_t width;
    cell *cells;
};

ks_winner_table *ks_winner_table_create(const ks_contents *contents, const int32_t *models,
                                        ks_arena *arena)
{
    size_t *columns = ks_arena_alloc(arena, contents->device_count, sizeof *columns);
    size_t count = 0;
    for (int32_t i = 0; (size_t)i < contents->device_count; i++)
        columns[i] = models[i] == i ? count++ : columns[models[i]];
    ks_winner_table table = {contents, models, arena, columns, count + 1, NULL};
    table.cells =
        ks_arena_alloc(arena, contents->manifest.workload_count * table.width, sizeof(cell));
    return ks_arena_copy(arena, &table, sizeof table);
}

static cell *cell_of(ks_winner_table *table, int32_t workload, int32_t device)
{
    size_t column = device < 0 ? table->width - 1 : table->columns[device];
    cell *own = &table->cells[(size_t)workload * table->width + column];
    if (!own->has_rows)
        *own = (cell){{workload, device < 0 ? -1 : table->models[device], -1, NULL}, NAN, true};
    return own;
}

void ks_winner_table_show(ks_winner_table *table, size_t index, const ks_row *row, double cost)
{
    cell *own = cell_of(table, row->workload, row->device);
    if (!isnan(cost) && (own->winner.row < 0 || cost < own->cost)) {
        own->winner.row = (int64_t)index;
        own->cost = cost;
    }
}

const ks_winner *ks_winner_table_finish(ks_winner_table *table, size_t *count)
{
    const ks_contents *contents = table->contents;
    for (size_t i = 0; i < contents->final_count; i++) {
        const ks_final *final = &contents->finals[i];
        if (final->winner) {
            ks_winner *winner = &cell_of(table, final->workload, final->device)->winner;
            winner->row = final->row;
            winner->final = final;
        }
    }
    size_t cells = contents->manifest.workload_count * table->width;
    ks_winner *winners = ks_arena_alloc(table->arena, cells, sizeof *winners);
    *count = 0;
    for (size_t i = 0; i < cells; i++) {
        ks_winner winner = table->cells[i].winner;
        bool has_model = *count > 0 && winners[*count - 1].workload == winner.workload;
        if (table->cells[i].has_rows && (winner.device >= 0 || winner.row >= 0 || !has_model))
            winners[(*count)++] = winner;
    }
    return winners;
}
