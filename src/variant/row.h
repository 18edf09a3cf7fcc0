/* Makes a row, and turns it into bytes and back. row_fields.h has the struct. */
#ifndef KS_VARIANT_ROW_H
#define KS_VARIANT_ROW_H

#include "variant/columns.h"

/* A row in which nothing is known. */
ks_row ks_row_empty(void);

void ks_row_encode(ks_buf *out, const ks_row *row);

/* The row points into the input and into arena. Damage sets in->failed. */
void ks_row_decode(ks_reader *in, ks_arena *arena, ks_row *row);

#endif
