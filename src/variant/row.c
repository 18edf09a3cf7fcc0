#include "variant/row.h"

#include <math.h>
#include <pthread.h>
#include <string.h>

/* Worked out once, since every row that is made, sent or read needs them. */
static struct {
    ks_row empty;
    struct ks_slot numbers[KS_COLUMN_COUNT], texts[KS_TEXT_COUNT];
    size_t all_bytes;
} layout;
static pthread_once_t layout_once = PTHREAD_ONCE_INIT;

static void find_layout(void)
{
    for (size_t i = 0; i < KS_COLUMN_COUNT; i++) {
        const ks_column *column = &ks_columns[i];
        void *field = (char *)&layout.empty + column->offset;
        layout.numbers[i] = (struct ks_slot){(int32_t)i, (uint32_t)ks_column_bytes(column)};
        layout.all_bytes += layout.numbers[i].bytes;
        if (column->type == KS_COLUMN_DOUBLE)
            *(double *)field = NAN;
        else if (column->type != KS_COLUMN_STATUS && column->type != KS_COLUMN_FLAG)
            memset(field, 0xff, layout.numbers[i].bytes);
    }
    for (int32_t kind = 0; kind < KS_TEXT_COUNT; kind++)
        layout.texts[kind].index = kind;
}

ks_row ks_row_empty(void)
{
    pthread_once(&layout_once, find_layout);
    return layout.empty;
}

void ks_put_doubles(ks_buf *out, const double *numbers, size_t count)
{
    ks_put_u32(out, (uint32_t)count);
    ks_buf_add(out, numbers, count * sizeof *numbers);
}

void ks_row_encode(ks_buf *out, const ks_row *row)
{
    pthread_once(&layout_once, find_layout);
    ks_put_u32(out, (uint32_t)layout.all_bytes);
    char *at = ks_buf_extend(out, layout.all_bytes);
    for (size_t i = 0; i < KS_COLUMN_COUNT; i++) {
        memcpy(at, (const char *)row + ks_columns[i].offset, layout.numbers[i].bytes);
        at += layout.numbers[i].bytes;
    }
    ks_put_u32(out, (uint32_t)row->param_count);
    for (size_t i = 0; i < row->param_count; i++)
        ks_put_value(out, row->params[i]);
    ks_put_doubles(out, row->samples_ms, row->sample_count);
    ks_put_doubles(out, row->metrics, row->metrics ? row->metric_count : 0);
    for (size_t kind = 0; kind < KS_TEXT_COUNT; kind++)
        ks_put_bytes(out, row->texts[kind]);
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

static void get_numbers(ks_slots numbers, ks_reader *in, ks_row *row)
{
    ks_bytes all = ks_get_bytes(in);
    size_t used = 0;
    for (size_t i = 0; i < numbers.count; i++) {
        struct ks_slot slot = numbers.slots[i];
        if (slot.index >= 0 && used + slot.bytes <= all.size)
            ks_column_store(&ks_columns[slot.index], (const char *)all.data + used, slot.bytes,
                            row);
        used += slot.bytes;
    }
    in->failed = in->failed || used != all.size;
}

void ks_row_decode_from(ks_slots numbers, ks_slots texts, ks_reader *in, ks_arena *arena,
                        ks_row *row)
{
    *row = ks_row_empty();
    get_numbers(numbers, in, row);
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

void ks_row_decode(ks_reader *in, ks_arena *arena, ks_row *row)
{
    ks_row_decode_from((ks_slots){layout.numbers, KS_COLUMN_COUNT},
                       (ks_slots){layout.texts, KS_TEXT_COUNT}, in, arena, row);
}
