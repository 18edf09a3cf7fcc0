#include "formats/export/named_values.h"

#include "variant/columns.h"

#include <string.h>

enum { LABEL_COUNT = 5 };

static void add_labels(ks_named_values *fields, ks_export_row *item, ks_arena *arena)
{
    const ks_named_value labels[LABEL_COUNT] = {
        {"job", ks_string(item ? item->manifest->name : "")},
        {"workload", ks_string(item ? item->workload->name : "")},
        {"variant", ks_string(item ? ks_export_row_id(item, KS_KEY_PARAMS) : "")},
        {"device", ks_string(item ? ks_device_label(item->device, arena) : "")},
        {"device_kind", ks_string(item ? item->device->kind : "")},
    };
    memcpy(fields->items, labels, sizeof labels);
    fields->count = LABEL_COUNT;
}

ks_named_values ks_standard_values(ks_export_row *item, ks_arena *arena)
{
    ks_named_values fields = {
        .items = ks_arena_alloc(arena, LABEL_COUNT + 3 * KS_COLUMN_COUNT, sizeof(ks_named_value))};
    add_labels(&fields, item, arena);
    for (const ks_column *column = ks_columns; column < ks_columns + KS_COLUMN_COUNT; column++) {
        /* The labels stand for these. */
        if (column->offset == offsetof(ks_row, workload) ||
            column->offset == offsetof(ks_row, device) ||
            column->offset == offsetof(ks_row, candidate_key))
            continue;
        for (size_t lane = 0; lane < column->lanes; lane++) {
            ks_named_value *field = &fields.items[fields.count++];
            field->name = ks_column_lane_name(column, lane, arena);
            if (item)
                field->value = ks_column_value(column, lane, &item->row);
        }
    }
    return fields;
}
