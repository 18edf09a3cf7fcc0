#include "sweep/programs.h"

#include "base/map.h"
#include "base/memory.h"

#include <stdlib.h>

static const size_t HELD_BYTES = (size_t)128 << 20;
static const size_t IDLE_BYTES = (size_t)48 << 20;

typedef TAILQ_HEAD(unit_list, ks_unit) unit_list;

struct ks_programs {
    ks_cache *cache;
    ks_map units;
    unit_list held, idle; /* idle: the least recently used first */
    size_t held_bytes, idle_bytes;
};

ks_programs *ks_programs_create(ks_cache *cache)
{
    ks_programs *programs = ks_alloc(1, sizeof *programs);
    programs->cache = cache;
    TAILQ_INIT(&programs->held);
    TAILQ_INIT(&programs->idle);
    return programs;
}

static void free_unit(ks_unit *unit)
{
    ks_buf_free(&unit->artifact);
    ks_buf_free(&unit->program);
    free(unit);
}

static void free_units(unit_list *list)
{
    for (ks_unit *unit = TAILQ_FIRST(list), *next; unit; unit = next) {
        next = TAILQ_NEXT(unit, link);
        free_unit(unit);
    }
}

bool ks_programs_destroy(ks_programs *programs)
{
    if (!programs)
        return false;
    bool overflowed = ks_cache_close(programs->cache);
    free_units(&programs->held);
    free_units(&programs->idle);
    ks_map_free(&programs->units);
    free(programs);
    return overflowed;
}

ks_unit *ks_programs_hold(ks_programs *programs, ks_key key, bool cacheable, bool *is_new)
{
    ks_unit *unit = ks_map_get_pointer(&programs->units, key);
    *is_new = false;
    if (!unit) {
        unit = ks_alloc(1, sizeof *unit);
        *unit = (ks_unit){.key = key, .cacheable = cacheable && programs->cache};
        unit->from_cache = unit->cacheable && ks_cache_get(programs->cache, key, &unit->artifact);
        ks_map_put_pointer(&programs->units, key, unit);
        *is_new = !unit->from_cache;
    } else if (unit->holders == 0) {
        TAILQ_REMOVE(&programs->idle, unit, link);
        programs->idle_bytes -= unit->artifact.size;
    }
    if (unit->holders++ == 0) {
        TAILQ_INSERT_TAIL(&programs->held, unit, link);
        programs->held_bytes += unit->artifact.size;
    }
    return unit;
}

void ks_programs_hold_again(ks_unit *unit)
{
    unit->holders++;
}

static void forget(ks_programs *programs, ks_unit *unit)
{
    ks_map_remove(&programs->units, unit->key);
    free_unit(unit);
}

void ks_programs_release(ks_programs *programs, ks_unit *unit)
{
    if (!unit || --unit->holders > 0)
        return;
    TAILQ_REMOVE(&programs->held, unit, link);
    programs->held_bytes -= unit->artifact.size;
    if (unit->artifact.size == 0) {
        forget(programs, unit);
        return;
    }
    TAILQ_INSERT_TAIL(&programs->idle, unit, link);
    programs->idle_bytes += unit->artifact.size;
    for (ks_unit *oldest = TAILQ_FIRST(&programs->idle), *next;
         oldest && programs->idle_bytes > IDLE_BYTES; oldest = next) {
        next = TAILQ_NEXT(oldest, link);
        TAILQ_REMOVE(&programs->idle, oldest, link);
        programs->idle_bytes -= oldest->artifact.size;
        forget(programs, oldest);
    }
}

bool ks_programs_complete(ks_programs *programs, ks_unit *unit, ks_bytes artifact, bool transient,
                          ks_error *err)
{
    ks_buf_add(&unit->artifact, artifact.data, artifact.size);
    ks_buf_free(&unit->program);
    programs->held_bytes += artifact.size;
    return transient || !unit->cacheable || ks_cache_put(programs->cache, unit->key, artifact, err);
}

bool ks_programs_cache_lacks(const ks_programs *programs, ks_key key)
{
    return programs->cache && !ks_cache_has(programs->cache, key);
}

bool ks_programs_full(const ks_programs *programs)
{
    return programs->held_bytes > HELD_BYTES;
}
