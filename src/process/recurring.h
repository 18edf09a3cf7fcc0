/* Bytes that recur on an ordered channel, such as a reference's plan, are sent only once. Each end
 * keeps one of these for the channel, and both change alike. Starts as {0}. */
#ifndef KS_PROCESS_RECURRING_H
#define KS_PROCESS_RECURRING_H

#include "base/buffer.h"
#include "base/hash.h"

enum { KS_RECURRING_SLOTS = 64 };

typedef struct {
    ks_key key;
    ks_bytes bytes; /* borrowed; empty for none */
} ks_keyed_bytes;

typedef struct {
    ks_key keys[KS_RECURRING_SLOTS];
    ks_buf bytes[KS_RECURRING_SLOTS]; /* only where they are received */
} ks_recurring;

void ks_put_recurring(ks_buf *out, ks_recurring *sent, ks_keyed_bytes item);

/* The bytes are good until the next call. A key that was never sent sets in->failed. */
ks_keyed_bytes ks_get_recurring(ks_reader *in, ks_recurring *received);

void ks_recurring_clear(ks_recurring *recurring);

#endif
