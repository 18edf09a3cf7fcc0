/* The programs that variants are waiting for or using, and the most recent others, so that each is
 * compiled once whichever ranks need it. Behind them stands the compile cache. */
#ifndef KS_SWEEP_PROGRAMS_H
#define KS_SWEEP_PROGRAMS_H

#include "compiler/cache.h"

#include <sys/queue.h>

typedef struct ks_programs ks_programs;

typedef struct ks_unit {
    ks_key key;
    ks_buf artifact; /* empty until it is compiled */
    bool cacheable, from_cache;

    /* The caller's. */
    bool claimed;   /* a row has had it */
    ks_buf program; /* encoded, where no waiter could make it again */
    struct ks_task *first_waiter, *last_waiter;

    size_t holders;
    TAILQ_ENTRY(ks_unit) link;
} ks_unit;

/* Takes over cache, which may be NULL. */
ks_programs *ks_programs_create(ks_cache *cache);

/* Says whether the cache's limit cost this run some of its own programs. Accepts NULL. */
bool ks_programs_destroy(ks_programs *programs);

/* Each hold needs a release. *is_new means that the caller must have it compiled. */
ks_unit *ks_programs_hold(ks_programs *programs, ks_key key, bool cacheable, bool *is_new);
void ks_programs_hold_again(ks_unit *unit);
void ks_programs_release(ks_programs *programs, ks_unit *unit); /* accepts NULL */

/* False when the cache could not take it; the unit has it all the same. */
bool ks_programs_complete(ks_programs *programs, ks_unit *unit, ks_bytes artifact, bool transient,
                          ks_error *err);

/* Whether there is a cache that lacks this program. */
bool ks_programs_cache_lacks(const ks_programs *programs, ks_key key);

/* Whether those that are held take all the memory that they should. */
bool ks_programs_full(const ks_programs *programs);

#endif
