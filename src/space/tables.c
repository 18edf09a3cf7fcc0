#include "space/tables.h"

#include "base/map.h"
#include "base/memory.h"

#include <pthread.h>
#include <stdlib.h>

struct ks_space_tables {
    pthread_mutex_t lock;
    ks_map known;
    ks_arena arena;
};

ks_space_tables *ks_space_tables_create(void)
{
    ks_space_tables *tables = ks_alloc(1, sizeof *tables);
    pthread_mutex_init(&tables->lock, NULL);
    return tables;
}

void ks_space_tables_destroy(ks_space_tables *tables)
{
    pthread_mutex_destroy(&tables->lock);
    ks_map_free(&tables->known);
    ks_arena_free(&tables->arena);
    free(tables);
}

const void *ks_space_table(ks_space_tables *tables, ks_table_filler *fill, size_t number,
                           size_t bytes, const void *context)
{
    ks_key key = {(uintptr_t)fill, number};
    pthread_mutex_lock(&tables->lock);
    if (ks_map_get(&tables->known, key) == KS_ABSENT)
        ks_map_put_pointer(&tables->known, key,
                           (void *)fill(ks_arena_alloc(&tables->arena, bytes, 1), context));
    const void *table = ks_map_get_pointer(&tables->known, key);
    pthread_mutex_unlock(&tables->lock);
    return table;
}
