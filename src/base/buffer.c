#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "CUDA hosts are little-endian");

char *ks_buf_extend(ks_buf *buf, size_t size)
{
    buf->data = ks_grow(buf->data, &buf->capacity, buf->size + size + 1, 1);
    char *start = buf->data + buf->size;
    buf->size += size;
    buf->data[buf->size] = '\0';
    return start;
}

void ks_buf_add(ks_buf *buf, const void *bytes, size_t size)
{
    char *start = ks_buf_extend(buf, size);
    if (size > 0)
        memcpy(start, bytes, size);
}

void ks_buf_add_text(ks_buf *buf, const char *text)
{
    ks_buf_add(buf, text, strlen(text));
}

void ks_buf_printf(ks_buf *buf, const char *format, ...)
{
    char brief[256];
    va_list args;
    va_start(args, format);
    int length = vsnprintf(brief, sizeof brief, format, args);
    va_end(args);
    if (length < (int)sizeof brief) {
        ks_buf_add(buf, brief, (size_t)KS_MAX(length, 0));
        return;
    }
    va_start(args, format);
    vsnprintf(ks_buf_extend(buf, (size_t)length), (size_t)length + 1, format, args);
    va_end(args);
}

void ks_buf_truncate(ks_buf *buf, size_t size)
{
    if (size < buf->size) {
        buf->size = size;
        buf->data[size] = '\0';
    }
}

const char *ks_buf_text(const ks_buf *buf)
{
    return buf->data ? buf->data : "";
}

ks_bytes ks_buf_bytes(const ks_buf *buf)
{
    return (ks_bytes){ks_buf_text(buf), buf->size};
}

void ks_buf_free(ks_buf *buf)
{
    free(buf->data);
    *buf = (ks_buf){0};
}

void *ks_buf_keep(ks_buf *buf, ks_arena *arena)
{
    void *kept = ks_arena_copy(arena, buf->data, buf->size);
    ks_buf_free(buf);
    return kept;
}

void ks_put_u8(ks_buf *buf, uint8_t value)
{
    ks_buf_add(buf, &value, sizeof value);
}

void ks_put_u32(ks_buf *buf, uint32_t value)
{
    ks_buf_add(buf, &value, sizeof value);
}

void ks_put_u64(ks_buf *buf, uint64_t value)
{
    ks_buf_add(buf, &value, sizeof value);
}

void ks_put_f64(ks_buf *buf, double value)
{
    ks_buf_add(buf, &value, sizeof value);
}

void ks_put_bytes(ks_buf *buf, ks_bytes bytes)
{
    ks_put_u32(buf, (uint32_t)bytes.size);
    ks_buf_add(buf, bytes.data, bytes.size);
}

void ks_put_text(ks_buf *buf, const char *text)
{
    const char *whole = text ? text : "";
    ks_put_bytes(buf, (ks_bytes){whole, strlen(whole) + 1});
}

ks_reader ks_read(ks_bytes bytes)
{
    return (ks_reader){.at = bytes.data, .left = bytes.size};
}

static const char *take(ks_reader *in, size_t size)
{
    if (in->failed || size > in->left) {
        in->failed = true;
        return NULL;
    }
    const char *start = in->at;
    if (size > 0) {
        in->at += size;
        in->left -= size;
    }
    return start;
}

void ks_get_raw(ks_reader *in, void *out, size_t size)
{
    const char *start = take(in, size);
    if (start)
        memcpy(out, start, size);
    else
        memset(out, 0, size);
}

uint8_t ks_get_u8(ks_reader *in)
{
    uint8_t value;
    ks_get_raw(in, &value, sizeof value);
    return value;
}

uint32_t ks_get_u32(ks_reader *in)
{
    uint32_t value;
    ks_get_raw(in, &value, sizeof value);
    return value;
}

uint64_t ks_get_u64(ks_reader *in)
{
    uint64_t value;
    ks_get_raw(in, &value, sizeof value);
    return value;
}

double ks_get_f64(ks_reader *in)
{
    double value;
    ks_get_raw(in, &value, sizeof value);
    return value;
}

ks_bytes ks_get_bytes(ks_reader *in)
{
    size_t size = ks_get_u32(in);
    const char *start = take(in, size);
    return start ? (ks_bytes){start, size} : (ks_bytes){"", 0};
}

const char *ks_get_text(ks_reader *in)
{
    ks_bytes bytes = ks_get_bytes(in);
    const char *text = bytes.data;
    if (bytes.size > 0 && text[bytes.size - 1] == '\0')
        return text;
    in->failed = true;
    return "";
}

size_t ks_get_count(ks_reader *in, size_t least_bytes)
{
    size_t count = ks_get_u32(in);
    if (count * KS_MAX(least_bytes, 1) <= in->left)
        return count;
    in->failed = true;
    return 0;
}
