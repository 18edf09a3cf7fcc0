#include "variant/row.h"

#include <math.h>
#include <pthread.h>
#include <string.h>

/* Worked out once, since every row that is made, sent or read needs them. */
static struct {
    ks_row empty;
    size_t column_bytes[KS_COLUMN_COUNT], all_bytes;
} layout;
static pthread_once_t layout_once = PTHREAD_ONCE_INIT;

static void find_layout(void)
{
    for (size_t i = 0; i < KS_COLUMN_COUNT; i++) {
        const ks_column *column = &ks_columns[i];
        void *field = (char *)&layout.empty + column->offset;
        layout.column_bytes[i] = ks_column_bytes(column);
        layout.all_bytes += layout.column_bytes[i];
        if (column->type == KS_COLUMN_DOUBLE)
            *(double *)field = NAN;
        else if (column->type != KS_COLUMN_STATUS && column->type != KS_COLUMN_FLAG)
            memset(field, 0xff, layout.column_bytes[i]);
    }
}

ks_row ks_row_empty(void)
{
    pthread_once(&layout_once, find_layout);
    return layout.empty;
}

static void put_doubles(ks_buf *out, const double *numbers, size_t count)
{
    ks_put_u32(out, (uint32_t)count);
    ks_buf_add(out, numbers, count * sizeof *numbers);
}

void ks_row_encode(ks_buf *out, const ks_row *row)
{
    pthread_once(&layout_once, find_layout);
    /* With their length, so that a journal stays readable when columns are added. */
    ks_put_u32(out, (uint32_t)layout.all_bytes);
    char *at = ks_buf_extend(out, layout.all_bytes);
    for (size_t i = 0; i < KS_COLUMN_COUNT; i++) {
        memcpy(at, (const char *)row + ks_columns[i].offset, layout.column_bytes[i]);
        at += layout.column_bytes[i];
    }
    ks_put_u32(out, (uint32_t)row->param_count);
    for (size_t i = 0; i < row->param_count; i++)
        ks_put_value(out, row->params[i]);
    put_doubles(out, row->samples_ms, row->sample_count);
    put_doubles(out, row->metrics, row->metrics ? row->metric_count : 0);
    for (size_t kind = 0; kind < KS_TEXT_COUNT; kind++)
        ks_put_bytes(out, row->texts[kind]);
}

static const double *get_doubles(ks_reader *in, ks_arena *arena, size_t *count)
{
    *count = ks_get_count(in, sizeof(double));
    if (*count == 0)
        return NULL;
    double *numbers = ks_arena_alloc(arena, *count, sizeof *numbers);
    ks_get_raw(in, numbers, *count * sizeof *numbers);
    return numbers;
}

void ks_row_decode(ks_reader *in, ks_arena *arena, ks_row *row)
{
    *row = ks_row_empty();
    ks_bytes numbers = ks_get_bytes(in);
    size_t used = 0;
    for (size_t i = 0; i < KS_COLUMN_COUNT && used + layout.column_bytes[i] <= numbers.size; i++) {
        memcpy((char *)row + ks_columns[i].offset, (const char *)numbers.data + used,
               layout.column_bytes[i]);
        used += layout.column_bytes[i];
    }
    row->param_count = ks_get_count(in, 5);
    ks_value *params = ks_arena_alloc(arena, row->param_count, sizeof *params);
    for (size_t i = 0; i < row->param_count; i++)
        params[i] = ks_get_value(in, arena);
    row->params = params;
    row->samples_ms = get_doubles(in, arena, &row->sample_count);
    row->metrics = get_doubles(in, arena, &row->metric_count);
    for (size_t kind = 0; kind < KS_TEXT_COUNT; kind++) {
        row->texts[kind] = ks_get_bytes(in);
        in->failed = in->failed || !ks_text_is_well_formed(row->texts[kind]);
    }
    if (in->failed || row->status >= KS_STATUS_COUNT) {
        in->failed = true;
        *row = ks_row_empty();
    }
}
