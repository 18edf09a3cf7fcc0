/* Makes a row, and turns it into bytes and back. row_fields.h has the struct. */
#ifndef KS_VARIANT_ROW_H
#define KS_VARIANT_ROW_H

#include "variant/columns.h"

/* A row in which nothing is known. */
ks_row ks_row_empty(void);
ks_row_launch ks_row_launch_empty(void);

void ks_row_encode(ks_buf *out, const ks_row *row);

/* The row points into the input and into arena. Damage sets in->failed. */
void ks_row_decode(ks_reader *in, ks_arena *arena, ks_row *row);

void ks_put_doubles(ks_buf *out, const double *numbers, size_t count);
const double *ks_get_doubles(ks_reader *in, ks_arena *arena, size_t *count); /* NULL for none */

/* The two parts of ks_row_encode. The journal has more between them, where earlier builds look for
 * it. */
void ks_row_encode_head(ks_buf *out, const ks_row *row);
void ks_row_encode_launches(ks_buf *out, const ks_row *row);

/* The numbers or the texts that some build encodes, in its order. */
typedef struct {
    struct ks_slot {
        int32_t index;  /* in this build's table, or -1 to pass it over */
        uint32_t bytes; /* of a number */
    } * slots;
    size_t count;
} ks_slots;

/* These decode the two parts as any build wrote them. What that one lacks is not known. */
void ks_row_decode_head(ks_slots numbers, ks_slots texts, ks_reader *in, ks_arena *arena,
                        ks_row *row);
void ks_row_decode_launches(ks_slots numbers, ks_reader *in, ks_arena *arena, ks_row *row);

#endif
