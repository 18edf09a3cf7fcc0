/* The programs that tasks are waiting for or using, and the most recent others, so that each is
 * compiled once whichever ranks need it. Behind them stands the compile cache. It queues compiles
 * with the scheduler, whose items are its entries. */
#ifndef KS_SWEEP_PROGRAM_TABLE_H
#define KS_SWEEP_PROGRAM_TABLE_H

#include "compiler/cache.h"
#include "search/forecast.h"
#include "sweep/task.h"

typedef struct ks_program_table ks_program_table;
typedef struct ks_program_entry ks_program_entry;

typedef struct {
    ks_scheduler *scheduler;
    void *owner;     /* of its items there */
    ks_cache *cache; /* taken over; may be NULL */
    /* One for each workload, which it teaches, so that long compiles go first; or NULL. */
    ks_forecast **forecasts;
    /* A compile that no wanted task waits for is dropped. */
    bool (*is_wanted)(void *context, const ks_task *task);
    void *context;
} ks_program_table_options;

ks_program_table *ks_program_table_create(const ks_program_table_options *options);

/* Says whether the cache's limit cost this run some of its own programs. Accepts NULL. */
bool ks_program_table_destroy(ks_program_table *table);

/* Each holds a program, which needs a release, and has it compiled if nobody has. The first is a
 * task's own, and the task is woken once that is at hand. The second is compiled before all such.
 */
ks_program_entry *ks_program_table_hold(ks_program_table *table, ks_task *task);
ks_program_entry *ks_program_table_hold_urgent(ks_program_table *table, const ks_variant *variant,
                                               const ks_target *target);

/* The same as the first, for a program that generates the task's variant. `known` is its encoded
 * artifact, or empty. */
ks_program_entry *ks_program_table_hold_generation(ks_program_table *table, ks_task *task,
                                                   ks_key key, const ks_program *program,
                                                   ks_bytes known);
void ks_program_table_release(ks_program_table *table, ks_program_entry *entry); /* or NULL */

/* Returns whether a held program is not at hand yet. If so, the task is woken when it is. */
bool ks_program_awaits(ks_program_entry *entry, ks_task *task);

/* The next task whose wait is over, or NULL. One that is no longer wanted may lack its program. */
ks_task *ks_program_table_wake(ks_program_table *table);

bool ks_program_generates(const ks_program_entry *entry);

/* For the scheduler's `expected`. */
double ks_program_expected_s(void *unused, const void *entry);

/* For a compile that has been leased: adds its encoded program. False if it has been dropped. */
bool ks_program_table_write(ks_program_table *table, ks_program_entry *entry, ks_buf *out);

/* Takes what came of it. False, once, when the cache cannot take it; the entry has it anyway. */
bool ks_program_table_complete(ks_program_table *table, ks_program_entry *entry, ks_bytes artifact,
                               ks_error *err);

/* These are for a program that is at hand. The artifact lasts as long as the hold and the arena. */
ks_key ks_program_key(const ks_program_entry *entry);
ks_artifact ks_program_artifact(const ks_program_entry *entry, ks_arena *arena);

/* Where a row got its program. Only the first row to ask can get the first two. */
typedef enum { KS_NEWLY_COMPILED, KS_FROM_CACHE, KS_SHARED, KS_NO_PROGRAM } ks_program_origin;
ks_program_origin ks_program_claim(ks_program_entry *entry);

ks_cache *ks_program_table_cache(const ks_program_table *table); /* or NULL */

/* Whether there is a cache that could hold a variant's program, and does not. */
bool ks_program_table_cache_lacks(const ks_program_table *table, const ks_variant *variant,
                                  const ks_target *target);

/* Whether those that are held take all the memory that they should. */
bool ks_program_table_is_full(const ks_program_table *table);

#endif
