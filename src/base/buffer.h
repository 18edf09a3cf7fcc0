/* Growing byte buffers, and the little-endian encoding of messages and records. */
#ifndef KS_BASE_BUFFER_H
#define KS_BASE_BUFFER_H

#include "base/memory.h"

#include <stddef.h>
#include <stdint.h>

/* Borrowed bytes. */
typedef struct {
    const void *data;
    size_t size;
} ks_bytes;

/* Starts as {0}. Once anything was added, a NUL follows the contents. */
typedef struct {
    char *data;
    size_t size, capacity;
} ks_buf;

void ks_buf_add(ks_buf *buf, const void *bytes, size_t size);
void ks_buf_add_text(ks_buf *buf, const char *text);
void ks_buf_printf(ks_buf *buf, const char *format, ...) KS_PRINTF(2);
char *ks_buf_extend(ks_buf *buf, size_t size); /* returns the new, unset bytes */
void ks_buf_truncate(ks_buf *buf, size_t size);
const char *ks_buf_text(const ks_buf *buf); /* "" when empty */
ks_bytes ks_buf_bytes(const ks_buf *buf);
void ks_buf_free(ks_buf *buf);
void *ks_buf_keep(ks_buf *buf, ks_arena *arena); /* moves its contents there, and frees it */

void ks_put_u8(ks_buf *buf, uint8_t value);
void ks_put_u32(ks_buf *buf, uint32_t value);
void ks_put_u64(ks_buf *buf, uint64_t value);
void ks_put_f64(ks_buf *buf, double value);
void ks_put_bytes(ks_buf *buf, ks_bytes bytes);  /* with their length */
void ks_put_text(ks_buf *buf, const char *text); /* NULL is written as "" */

/* Reads what ks_put_* wrote. A read past the end sets `failed` and gives zeros or "", so a caller
 * checks once, at the end. Bytes and texts point into the input. */
typedef struct {
    const char *at;
    size_t left;
    bool failed;
} ks_reader;

ks_reader ks_read(ks_bytes bytes);
void ks_get_raw(ks_reader *in, void *out, size_t size);
uint8_t ks_get_u8(ks_reader *in);
uint32_t ks_get_u32(ks_reader *in);
uint64_t ks_get_u64(ks_reader *in);
double ks_get_f64(ks_reader *in);
ks_bytes ks_get_bytes(ks_reader *in);
const char *ks_get_text(ks_reader *in);

/* Reads a u32 count, and fails if that many items of `least_bytes` each cannot follow. */
size_t ks_get_count(ks_reader *in, size_t least_bytes);

#endif
