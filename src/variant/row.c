#include "variant/row.h"

#include <math.h>
#include <pthread.h>
#include <string.h>

/* Worked out once, since every row that is made, sent or read needs them. */
static struct {
    ks_row empty;
    ks_row_launch empty_launch;
    struct ks_slot numbers[KS_COLUMN_COUNT], texts[KS_TEXT_COUNT];
    struct ks_slot launch_numbers[KS_LAUNCH_COLUMN_COUNT];
    size_t row_bytes, launch_bytes;
} layout;
static pthread_once_t layout_once = PTHREAD_ONCE_INIT;

/* Returns the bytes of all the columns. */
static size_t lay_out(const ks_column *columns, size_t count, struct ks_slot *slots, void *empty)
{
    size_t bytes = 0;
    for (size_t i = 0; i < count; i++) {
        const ks_column *column = &columns[i];
        void *field = (char *)empty + column->offset;
        slots[i] = (struct ks_slot){(int32_t)i, (uint32_t)ks_column_bytes(column)};
        bytes += slots[i].bytes;
        if (column->type == KS_COLUMN_DOUBLE)
            *(double *)field = NAN;
        else if (slots[i].bytes > 1)
            memset(field, 0xff, slots[i].bytes);
    }
    return bytes;
}

static void find_layout(void)
{
    layout.row_bytes = lay_out(ks_columns, KS_COLUMN_COUNT, layout.numbers, &layout.empty);
    layout.launch_bytes = lay_out(ks_launch_columns, KS_LAUNCH_COLUMN_COUNT, layout.launch_numbers,
                                  &layout.empty_launch);
    layout.empty_launch.kernel = "";
    for (int32_t kind = 0; kind < KS_TEXT_COUNT; kind++)
        layout.texts[kind].index = kind;
}

ks_row ks_row_empty(void)
{
    pthread_once(&layout_once, find_layout);
    return layout.empty;
}

ks_row_launch ks_row_launch_empty(void)
{
    pthread_once(&layout_once, find_layout);
    return layout.empty_launch;
}

void ks_put_doubles(ks_buf *out, const double *numbers, size_t count)
{
    ks_put_u32(out, (uint32_t)count);
    ks_buf_add(out, numbers, count * sizeof *numbers);
}

static void put_numbers(ks_buf *out, const ks_column *columns, ks_slots numbers, size_t bytes,
                        const void *owner)
{
    ks_put_u32(out, (uint32_t)bytes);
    char *at = ks_buf_extend(out, bytes);
    for (size_t i = 0; i < numbers.count; i++) {
        memcpy(at, (const char *)owner + columns[i].offset, numbers.slots[i].bytes);
        at += numbers.slots[i].bytes;
    }
}

void ks_row_encode_head(ks_buf *out, const ks_row *row)
{
    pthread_once(&layout_once, find_layout);
    put_numbers(out, ks_columns, (ks_slots){layout.numbers, KS_COLUMN_COUNT}, layout.row_bytes,
                row);
    ks_put_u32(out, (uint32_t)row->param_count);
    for (size_t i = 0; i < row->param_count; i++)
        ks_put_value(out, row->params[i]);
    ks_put_doubles(out, row->samples_ms, row->sample_count);
    ks_put_doubles(out, row->metrics, row->metrics ? row->metric_count : 0);
    for (size_t kind = 0; kind < KS_TEXT_COUNT; kind++)
        ks_put_bytes(out, row->texts[kind]);
}

void ks_row_encode_launches(ks_buf *out, const ks_row *row)
{
    pthread_once(&layout_once, find_layout);
    ks_put_u32(out, (uint32_t)row->launch_count);
    for (size_t i = 0; i < row->launch_count; i++) {
        ks_put_text(out, row->launches[i].kernel);
        put_numbers(out, ks_launch_columns,
                    (ks_slots){layout.launch_numbers, KS_LAUNCH_COLUMN_COUNT}, layout.launch_bytes,
                    &row->launches[i]);
    }
}

void ks_row_encode(ks_buf *out, const ks_row *row)
{
    ks_row_encode_head(out, row);
    ks_row_encode_launches(out, row);
}

const double *ks_get_doubles(ks_reader *in, ks_arena *arena, size_t *count)
{
    *count = ks_get_count(in, sizeof(double));
    if (*count == 0)
        return NULL;
    double *numbers = ks_arena_alloc(arena, *count, sizeof *numbers);
    ks_get_raw(in, numbers, *count * sizeof *numbers);
    return numbers;
}

static void get_numbers(const ks_column *columns, ks_slots numbers, ks_reader *in, void *owner)
{
    ks_bytes all = ks_get_bytes(in);
    size_t used = 0;
    for (size_t i = 0; i < numbers.count; i++) {
        struct ks_slot slot = numbers.slots[i];
        if (slot.index >= 0 && used + slot.bytes <= all.size)
            ks_column_store(&columns[slot.index], (const char *)all.data + used, slot.bytes, owner);
        used += slot.bytes;
    }
    in->failed = in->failed || used != all.size;
}

void ks_row_decode_head(ks_slots numbers, ks_slots texts, ks_reader *in, ks_arena *arena,
                        ks_row *row)
{
    *row = ks_row_empty();
    get_numbers(ks_columns, numbers, in, row);
    row->param_count = ks_get_count(in, 5);
    ks_value *params = ks_arena_alloc(arena, row->param_count, sizeof *params);
    for (size_t i = 0; i < row->param_count; i++)
        params[i] = ks_get_value(in, arena);
    row->params = params;
    row->samples_ms = ks_get_doubles(in, arena, &row->sample_count);
    row->metrics = ks_get_doubles(in, arena, &row->metric_count);
    for (size_t i = 0; i < texts.count; i++) {
        ks_text text = ks_get_bytes(in);
        in->failed = in->failed || !ks_text_is_well_formed(text);
        if (texts.slots[i].index >= 0)
            row->texts[texts.slots[i].index] = text;
    }
    if (in->failed || row->status >= KS_STATUS_COUNT) {
        in->failed = true;
        *row = ks_row_empty();
    }
}

void ks_row_decode_launches(ks_slots numbers, ks_reader *in, ks_arena *arena, ks_row *row)
{
    size_t count = numbers.count > 0 ? ks_get_count(in, 2 * sizeof(uint32_t)) : 0;
    ks_row_launch *launches = count > 0 ? ks_arena_alloc(arena, count, sizeof *launches) : NULL;
    for (size_t i = 0; i < count; i++) {
        launches[i] = ks_row_launch_empty();
        launches[i].kernel = ks_arena_strdup(arena, ks_get_text(in));
        get_numbers(ks_launch_columns, numbers, in, &launches[i]);
    }
    row->launches = launches;
    row->launch_count = in->failed ? 0 : count;
}

void ks_row_decode(ks_reader *in, ks_arena *arena, ks_row *row)
{
    ks_row_decode_head((ks_slots){layout.numbers, KS_COLUMN_COUNT},
                       (ks_slots){layout.texts, KS_TEXT_COUNT}, in, arena, row);
    ks_row_decode_launches((ks_slots){layout.launch_numbers, KS_LAUNCH_COLUMN_COUNT}, in, arena,
                           row);
}
