#include "formats/fields.h"

#include "variant/columns.h"

#include <string.h>

enum { LABEL_COUNT = 5 };

static void add_labels(ks_fields *fields, ks_item *item, ks_arena *arena)
{
    const ks_field labels[LABEL_COUNT] = {
        {"job", ks_string(item ? item->manifest->name : "")},
        {"workload", ks_string(item ? item->workload->name : "")},
        {"variant", ks_string(item ? ks_item_id(item, KS_KEY_PARAMS) : "")},
        {"device", ks_string(item ? ks_device_label(item->device, arena) : "")},
        {"device_kind", ks_string(item ? item->device->kind : "")},
    };
    memcpy(fields->items, labels, sizeof labels);
    fields->count = LABEL_COUNT;
}

ks_fields ks_fields_of(ks_item *item, ks_arena *arena)
{
    ks_fields fields = {
        .items = ks_arena_alloc(arena, LABEL_COUNT + 3 * KS_COLUMN_COUNT, sizeof(ks_field))};
    add_labels(&fields, item, arena);
    for (const ks_column *column = ks_columns; column < ks_columns + KS_COLUMN_COUNT; column++) {
        /* The labels stand for these. */
        if (column->offset == offsetof(ks_row, workload) ||
            column->offset == offsetof(ks_row, device) ||
            column->offset == offsetof(ks_row, candidate_key))
            continue;
        for (size_t lane = 0; lane < column->lanes; lane++) {
            ks_field *field = &fields.items[fields.count++];
            field->name = ks_column_lane_name(column, lane, arena);
            if (item)
                field->value = ks_column_value(column, lane, &item->row);
        }
    }
    return fields;
}
