/* The numbers of a row, as one table. It drives the row's encoding, the results file, the names
 * that metrics may use, and the exports. New columns go at its end. Files know a column by its name
 * and size, so neither may change. */
#ifndef KS_VARIANT_COLUMNS_H
#define KS_VARIANT_COLUMNS_H

#include "variant/row_fields.h"

#include <string.h>

typedef enum {
    KS_COLUMN_STATUS, /* uint8_t, a ks_status */
    KS_COLUMN_TIMER,  /* uint8_t, a ks_timer */
    KS_COLUMN_FLAG,   /* uint8_t, 0 or 1 */
    KS_COLUMN_INDEX,  /* int32_t, where -1 means none rather than unknown */
    KS_COLUMN_INT32,
    KS_COLUMN_INT64,
    KS_COLUMN_DOUBLE,
} ks_column_type;

typedef struct {
    const char *name;
    ks_column_type type;
    size_t offset;    /* in ks_row, or in ks_row_launch */
    size_t lanes;     /* 1, or 3 for x, y and z */
    const char *unit; /* "" when it has none */
    const char *meaning;
} ks_column;

/* A job's own name wins over that of a column which came after the first release. */
enum { KS_COLUMN_COUNT = 46, KS_FIRST_RELEASE_COLUMNS = 38 };
extern const ks_column ks_columns[KS_COLUMN_COUNT];

/* The numbers of a ks_row_launch, by the same rules. */
enum { KS_LAUNCH_COLUMN_COUNT = 9 };
extern const ks_column ks_launch_columns[KS_LAUNCH_COLUMN_COUNT];

/* The columns to read, at least. Bit i stands for columns i, i + 64 and so on, so the table may be
 * of any length. */
typedef uint64_t ks_column_set;
enum { KS_COLUMN_SET_BITS = 64 };
#define KS_ALL_COLUMNS (~(ks_column_set)0)
#define KS_COLUMN(field) ks_column_at(offsetof(ks_row, field))
ks_column_set ks_column_at(size_t offset);

size_t ks_column_bytes(const ks_column *column); /* of all its lanes */

/* Sets all its lanes. Every cell that is read passes here, so the usual size avoids a call. */
static inline void ks_column_store(const ks_column *column, const void *cell, size_t bytes,
                                   void *row)
{
    if (bytes == sizeof(double))
        memcpy((char *)row + column->offset, cell, sizeof(double));
    else
        memcpy((char *)row + column->offset, cell, bytes);
}

/* A status or a timer is its name, and a flag is 0 or 1. What is not known is the float NaN,
 * whatever the column's type. */
ks_value ks_column_value(const ks_column *column, size_t lane, const void *row);

/* Its name, or grid_x and the like for a column of three lanes. */
const char *ks_column_lane_name(const ks_column *column, size_t lane, ks_arena *arena);

extern const char *const ks_status_names[KS_STATUS_COUNT];
extern const char *const ks_timer_names[KS_TIMER_COUNT];

/* The columns that hold texts, by ks_text_kind. */
extern const char *const ks_text_names[KS_TEXT_COUNT];
extern const char *const ks_text_meanings[KS_TEXT_COUNT];

#endif
