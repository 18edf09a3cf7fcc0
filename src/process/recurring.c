#include "process/recurring.h"

void ks_put_recurring(ks_buf *out, ks_recurring *sent, ks_keyed_bytes item)
{
    ks_put_u8(out, item.bytes.size > 0);
    if (item.bytes.size == 0)
        return;
    ks_key *known = &sent->keys[item.key.low % KS_RECURRING_SLOTS];
    ks_buf_add(out, &item.key, sizeof item.key);
    ks_put_bytes(out, ks_key_equal(*known, item.key) ? (ks_bytes){0} : item.bytes);
    *known = item.key;
}

ks_keyed_bytes ks_get_recurring(ks_reader *in, ks_recurring *received)
{
    ks_key key = {0};
    if (!ks_get_u8(in))
        return (ks_keyed_bytes){0};
    ks_get_raw(in, &key, sizeof key);
    ks_bytes fresh = ks_get_bytes(in);
    size_t slot = key.low % KS_RECURRING_SLOTS;
    if (fresh.size > 0) {
        received->keys[slot] = key;
        ks_buf_truncate(&received->bytes[slot], 0);
        ks_buf_add(&received->bytes[slot], fresh.data, fresh.size);
    }
    in->failed = in->failed || !ks_key_equal(received->keys[slot], key);
    return (ks_keyed_bytes){key, ks_buf_bytes(&received->bytes[slot])};
}

void ks_recurring_clear(ks_recurring *recurring)
{
    for (size_t i = 0; i < KS_RECURRING_SLOTS; i++)
        ks_buf_free(&recurring->bytes[i]);
    *recurring = (ks_recurring){0};
}
