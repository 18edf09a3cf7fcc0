#include "base/memory.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_BLOCK_BYTES = 1024, LARGEST_BLOCK_BYTES = 1 << 20 };

struct ks_arena_block {
    struct ks_arena_block *next;
    size_t used, capacity;
    max_align_t data[];
};

static _Noreturn void out_of_memory(void)
{
    fputs("ksweep: out of memory\n", stderr);
    _Exit(KS_FAILED);
}

static size_t bytes_of(size_t count, size_t size)
{
    if (size != 0 && count > (SIZE_MAX / 2) / size)
        out_of_memory();
    return KS_MAX(count * size, 1);
}

void *ks_alloc(size_t count, size_t size)
{
    void *items = calloc(1, bytes_of(count, size));
    if (!items)
        out_of_memory();
    return items;
}

void *ks_realloc(void *items, size_t count, size_t size)
{
    void *moved = realloc(items, bytes_of(count, size));
    if (!moved)
        out_of_memory();
    return moved;
}

void *ks_copy(const void *bytes, size_t size)
{
    char *copy = ks_realloc(NULL, size + 1, 1);
    if (size > 0)
        memcpy(copy, bytes, size);
    copy[size] = '\0';
    return copy;
}

char *ks_strdup(const char *text)
{
    return ks_copy(text, strlen(text));
}

static char *format_list(const char *format, va_list args)
{
    char *text = NULL;
    if (vasprintf(&text, format, args) < 0)
        out_of_memory();
    return text;
}

char *ks_format(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = format_list(format, args);
    va_end(args);
    return text;
}

void *ks_grow(void *items, size_t *capacity, size_t needed, size_t size)
{
    if (items && needed <= *capacity)
        return items;
    *capacity = KS_MAX(needed, *capacity + *capacity / 2 + 8);
    return ks_realloc(items, *capacity, size);
}

void *ks_arena_alloc(ks_arena *arena, size_t count, size_t size)
{
    const size_t unit = alignof(max_align_t);
    size_t bytes = (bytes_of(count, size) + unit - 1) / unit * unit;
    struct ks_arena_block *block = arena->blocks;
    if (!block || block->capacity - block->used < bytes) {
        size_t usual = KS_MIN(arena->bytes + FIRST_BLOCK_BYTES, (size_t)LARGEST_BLOCK_BYTES);
        size_t capacity = KS_MAX(bytes, usual);
        block = ks_realloc(NULL, sizeof *block + capacity, 1);
        *block = (struct ks_arena_block){.next = arena->blocks, .capacity = capacity};
        arena->blocks = block;
    }
    char *start = (char *)block->data + block->used;
    block->used += bytes;
    arena->bytes += bytes;
    return memset(start, 0, bytes);
}

void *ks_arena_copy(ks_arena *arena, const void *bytes, size_t size)
{
    char *copy = ks_arena_alloc(arena, size + 1, 1);
    if (size > 0)
        memcpy(copy, bytes, size);
    return copy;
}

void *ks_arena_grow(ks_arena *arena, void *items, size_t *capacity, size_t needed, size_t size)
{
    if (items && needed <= *capacity)
        return items;
    size_t had = items ? *capacity : 0;
    *capacity = KS_MAX(needed, 2 * had + 8);
    void *larger = ks_arena_alloc(arena, *capacity, size);
    return had ? memcpy(larger, items, had * size) : larger;
}

char *ks_arena_strdup(ks_arena *arena, const char *text)
{
    return ks_arena_copy(arena, text, strlen(text));
}

char *ks_arena_format(ks_arena *arena, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = format_list(format, args);
    va_end(args);
    char *copy = ks_arena_strdup(arena, text);
    free(text);
    return copy;
}

static void free_blocks(struct ks_arena_block *block)
{
    while (block) {
        struct ks_arena_block *next = block->next;
        free(block);
        block = next;
    }
}

void ks_arena_reset(ks_arena *arena)
{
    if (!arena->blocks)
        return;
    free_blocks(arena->blocks->next);
    arena->blocks->next = NULL;
    arena->blocks->used = 0;
    arena->bytes = 0;
}

void ks_arena_free(ks_arena *arena)
{
    free_blocks(arena->blocks);
    *arena = (ks_arena){0};
}
