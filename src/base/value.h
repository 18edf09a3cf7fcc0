/* The value of a parameter, a constant or an expression. Strings and lists are borrowed. */
#ifndef KS_BASE_VALUE_H
#define KS_BASE_VALUE_H

#include "base/buffer.h"
#include "base/memory.h"

/* These numbers are written to files. */
typedef enum { KS_INT = 0, KS_FLOAT = 1, KS_BOOL = 2, KS_STRING = 3, KS_LIST = 4 } ks_kind;

typedef struct ks_value {
    ks_kind kind;
    uint32_t count; /* of items */
    union {
        int64_t i; /* KS_INT, and KS_BOOL as 0 or 1 */
        double f;
        const char *s;
        const struct ks_value *items;
    };
} ks_value;

static inline ks_value ks_int(int64_t i)
{
    return (ks_value){.kind = KS_INT, .i = i};
}

static inline ks_value ks_float(double f)
{
    return (ks_value){.kind = KS_FLOAT, .f = f};
}

static inline ks_value ks_bool(bool b)
{
    return (ks_value){.kind = KS_BOOL, .i = b};
}

static inline ks_value ks_string(const char *s)
{
    return (ks_value){.kind = KS_STRING, .s = s};
}

static inline ks_value ks_list(const ks_value *items, size_t count)
{
    return (ks_value){.kind = KS_LIST, .count = (uint32_t)count, .items = items};
}

/* The same kind and content: 1, 1.0 and true all differ, as they do in a kernel. */
bool ks_value_same(ks_value a, ks_value b);

double ks_value_number(ks_value value);  /* NaN for a string or a list */
ks_value ks_value_whole(ks_value value); /* 4.0 becomes 4; what is no such float stays as it is */
ks_value ks_value_copy(ks_arena *arena, ks_value value);

/* As a job file would spell it: 4, 1.0, 1e-07, true, unsigned int, [1, 2]. */
void ks_value_print(ks_buf *out, ks_value value);

/* The shortest digits that read back as the same double, laid out as Python's repr does. */
void ks_double_print(ks_buf *out, double number);

void ks_put_value(ks_buf *out, ks_value value);
ks_value ks_get_value(ks_reader *in, ks_arena *arena); /* strings point into the input */

#endif
