#include "base/value.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_DECODED_DEPTH = 256 };

bool ks_value_same(ks_value a, ks_value b)
{
    if (a.kind != b.kind)
        return false;
    if (a.kind == KS_STRING)
        return strcmp(a.s, b.s) == 0;
    if (a.kind != KS_LIST)
        return a.i == b.i; /* a float's bits too */
    if (a.count != b.count)
        return false;
    for (size_t i = 0; i < a.count; i++)
        if (!ks_value_same(a.items[i], b.items[i]))
            return false;
    return true;
}

double ks_value_number(ks_value value)
{
    if (value.kind == KS_FLOAT)
        return value.f;
    return value.kind == KS_INT || value.kind == KS_BOOL ? (double)value.i : NAN;
}

ks_value ks_value_whole(ks_value value)
{
    bool whole = value.kind == KS_FLOAT && value.f == floor(value.f) && fabs(value.f) < 0x1p63;
    return whole ? ks_int((int64_t)value.f) : value;
}

ks_value ks_value_copy(ks_arena *arena, ks_value value)
{
    if (value.kind == KS_STRING)
        return ks_string(ks_arena_strdup(arena, value.s));
    if (value.kind != KS_LIST)
        return value;
    ks_value *items = ks_arena_alloc(arena, value.count, sizeof *items);
    for (size_t i = 0; i < value.count; i++)
        items[i] = ks_value_copy(arena, value.items[i]);
    return ks_list(items, value.count);
}

void ks_double_print(ks_buf *out, double number)
{
    if (!isfinite(number)) {
        ks_buf_add_text(out, isnan(number) ? "nan" : number < 0 ? "-inf" : "inf");
        return;
    }
    /* %g drops trailing zeros, so 15 digits serve for all fewer, unless the number is subnormal. */
    char text[40];
    int digits = isnormal(number) ? DBL_DIG : 1;
    do
        snprintf(text, sizeof text, "%.*g", digits, number);
    while (strtod(text, NULL) != number && ++digits <= DBL_DECIMAL_DIG);
    /* Python begins to use an exponent at 1e16, whatever the digits. */
    if (number == floor(number) && fabs(number) < 1e16)
        ks_buf_printf(out, "%.1f", number);
    else if (fabs(number) >= 1e16 && !strchr(text, 'e'))
        ks_buf_printf(out, "%.*e", digits - 1, number);
    else
        ks_buf_add_text(out, text);
}

void ks_value_print(ks_buf *out, ks_value value)
{
    switch (value.kind) {
    case KS_INT:
        ks_buf_printf(out, "%" PRId64, value.i);
        break;
    case KS_FLOAT:
        ks_double_print(out, value.f);
        break;
    case KS_BOOL:
        ks_buf_add_text(out, value.i ? "true" : "false");
        break;
    case KS_STRING:
        ks_buf_add_text(out, value.s);
        break;
    case KS_LIST:
        ks_buf_add_text(out, "[");
        for (size_t i = 0; i < value.count; i++) {
            ks_buf_add_text(out, i ? ", " : "");
            ks_value_print(out, value.items[i]);
        }
        ks_buf_add_text(out, "]");
        break;
    }
}

void ks_put_value(ks_buf *out, ks_value value)
{
    ks_put_u8(out, (uint8_t)value.kind);
    if (value.kind == KS_STRING) {
        ks_put_text(out, value.s);
    } else if (value.kind == KS_LIST) {
        ks_put_u32(out, value.count);
        for (size_t i = 0; i < value.count; i++)
            ks_put_value(out, value.items[i]);
    } else {
        ks_put_u64(out, (uint64_t)value.i);
    }
}

static ks_value get_value(ks_reader *in, ks_arena *arena, int depth)
{
    uint8_t kind = ks_get_u8(in);
    if (kind > KS_LIST || depth > MAX_DECODED_DEPTH)
        in->failed = true;
    if (in->failed)
        return ks_int(0);
    if (kind == KS_STRING)
        return ks_string(ks_get_text(in));
    if (kind != KS_LIST)
        return (ks_value){.kind = (ks_kind)kind, .i = (int64_t)ks_get_u64(in)};
    size_t count = ks_get_count(in, 5);
    ks_value *items = ks_arena_alloc(arena, count, sizeof *items);
    for (size_t i = 0; i < count; i++)
        items[i] = get_value(in, arena, depth + 1);
    return ks_list(items, count);
}

ks_value ks_get_value(ks_reader *in, ks_arena *arena)
{
    return get_value(in, arena, 0);
}
