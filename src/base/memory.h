/* Allocation that never returns NULL. Out of memory ends the process with status 1: recorded rows
 * are already in the journal. So check a size that comes from input against a limit first. */
#ifndef KS_BASE_MEMORY_H
#define KS_BASE_MEMORY_H

#include "base/error.h"

#include <stddef.h>

#define KS_NEVER_NULL __attribute__((returns_nonnull))
#define KS_MIN(a, b) ((a) < (b) ? (a) : (b))
#define KS_MAX(a, b) ((a) > (b) ? (a) : (b))

void *ks_alloc(size_t count, size_t size) KS_NEVER_NULL; /* zeroed */
void *ks_realloc(void *items, size_t count, size_t size) KS_NEVER_NULL;
void *ks_copy(const void *bytes, size_t size) KS_NEVER_NULL; /* with a NUL after the bytes */
char *ks_strdup(const char *text) KS_NEVER_NULL;
char *ks_format(const char *format, ...) KS_PRINTF(1) KS_NEVER_NULL;

/* Returns items with room for at least `needed` of them. New room is not zeroed. */
void *ks_grow(void *items, size_t *capacity, size_t needed, size_t size) KS_NEVER_NULL;

/* Many small allocations that are released together. Starts as {0}. */
typedef struct {
    struct ks_arena_block *blocks;
    size_t bytes; /* handed out since the last reset */
} ks_arena;

void *ks_arena_alloc(ks_arena *arena, size_t count, size_t size) KS_NEVER_NULL;     /* zeroed */
void *ks_arena_copy(ks_arena *arena, const void *bytes, size_t size) KS_NEVER_NULL; /* adds a NUL */
char *ks_arena_strdup(ks_arena *arena, const char *text) KS_NEVER_NULL;
char *ks_arena_format(ks_arena *arena, const char *format, ...) KS_PRINTF(2) KS_NEVER_NULL;
/* As ks_grow. The room that items had stays in the arena. */
void *ks_arena_grow(ks_arena *arena, void *items, size_t *capacity, size_t needed,
                    size_t size) KS_NEVER_NULL;
void ks_arena_reset(ks_arena *arena); /* cheap: keeps one block for reuse */
void ks_arena_free(ks_arena *arena);

#endif
