#include "sweep/program_table.h"

#include "base/map.h"
#include "language/languages.h"

#include <stdlib.h>
#include <sys/queue.h>

static const size_t HELD_BYTES = (size_t)128 << 20;
static const size_t IDLE_BYTES = (size_t)48 << 20;

typedef struct waiter {
    STAILQ_ENTRY(waiter) link;
    ks_task *task;
} waiter;

typedef STAILQ_HEAD(, waiter) waiter_list;

struct ks_program_entry {
    TAILQ_ENTRY(ks_program_entry) link;
    ks_key key;
    size_t holders;
    ks_buf artifact; /* empty until it is compiled */
    bool cacheable, from_cache, queued, claimed, generates;
    waiter_list waiters;
    /* Encoded at once for an urgent hold or a generation. Else all waiters are variants of this
     * program, and one of them writes it when it is leased: many thousands may wait. */
    ks_buf program;
    ks_forecast *forecast; /* of the first waiter's workload, or NULL */
};

typedef TAILQ_HEAD(, ks_program_entry) entry_list;

struct ks_program_table {
    ks_program_table_options options;
    ks_map entries;
    entry_list held, idle; /* idle: the least recently used first */
    size_t held_bytes, idle_bytes;
    waiter_list woken;
};

ks_program_table *ks_program_table_create(const ks_program_table_options *options)
{
    ks_program_table *table = ks_alloc(1, sizeof *table);
    table->options = *options;
    TAILQ_INIT(&table->held);
    TAILQ_INIT(&table->idle);
    STAILQ_INIT(&table->woken);
    return table;
}

static void forget(ks_program_table *table, ks_program_entry *entry)
{
    ks_map_remove(&table->entries, entry->key);
    STAILQ_CONCAT(&table->woken, &entry->waiters);
    ks_buf_free(&entry->artifact);
    ks_buf_free(&entry->program);
    free(entry);
}

bool ks_program_table_destroy(ks_program_table *table)
{
    if (!table)
        return false;
    bool overflowed = ks_cache_close(table->options.cache);
    TAILQ_CONCAT(&table->held, &table->idle, link);
    for (ks_program_entry *entry = TAILQ_FIRST(&table->held), *next; entry; entry = next) {
        next = TAILQ_NEXT(entry, link);
        forget(table, entry);
    }
    while (ks_program_table_wake(table))
        continue;
    ks_map_free(&table->entries);
    free(table);
    return overflowed;
}

static bool find_in_cache(ks_cache *cache, ks_key key, ks_buf *artifact)
{
    if (!ks_cache_get(cache, key, artifact))
        return false;
    if (ks_stamp_is_current(ks_artifact_stamp(ks_buf_bytes(artifact))))
        return true;
    ks_buf_free(artifact);
    return false;
}

/* `known` is its artifact, if the caller has that. */
static ks_program_entry *hold_key(ks_program_table *table, ks_key key, bool cacheable,
                                  ks_bytes known)
{
    ks_cache *cache = table->options.cache;
    ks_program_entry *entry = ks_map_get_pointer(&table->entries, key);
    if (!entry) {
        entry = ks_alloc(1, sizeof *entry);
        *entry = (ks_program_entry){.key = key, .cacheable = cache && cacheable};
        if (known.size)
            ks_buf_add(&entry->artifact, known.data, known.size);
        else
            entry->from_cache = entry->cacheable && find_in_cache(cache, key, &entry->artifact);
        STAILQ_INIT(&entry->waiters);
        ks_map_put_pointer(&table->entries, key, entry);
    } else if (entry->holders == 0) {
        TAILQ_REMOVE(&table->idle, entry, link);
        table->idle_bytes -= entry->artifact.size;
    }
    if (entry->holders++ == 0) {
        TAILQ_INSERT_TAIL(&table->held, entry, link);
        table->held_bytes += entry->artifact.size;
    }
    return entry;
}

static ks_program_entry *hold(ks_program_table *table, const ks_variant *variant,
                              const ks_target *target)
{
    return hold_key(table, ks_variant_key(variant, target), !variant->text->is_open, (ks_bytes){0});
}

static void add_waiter(waiter_list *list, ks_task *task)
{
    waiter *fresh = ks_copy(&(waiter){.task = task}, sizeof *fresh);
    STAILQ_INSERT_TAIL(list, fresh, link);
}

static void queue_compile(ks_program_table *table, ks_program_entry *entry, bool urgent)
{
    entry->queued = true;
    entry->holders++;
    ks_scheduler_add_compile(table->options.scheduler, table->options.owner, entry, urgent);
}

ks_program_entry *ks_program_table_hold(ks_program_table *table, ks_task *task)
{
    ks_program_entry *entry = hold(table, &task->variant, &task->lane->model->target);
    if (!ks_program_awaits(entry, task)) {
        add_waiter(&table->woken, task);
    } else if (!entry->queued) {
        if (table->options.forecasts)
            entry->forecast = table->options.forecasts[task->lane->workload];
        /* Or it would wait for all the generations that are queued. */
        queue_compile(table, entry, task->variant.generated != NULL);
    }
    return entry;
}

ks_program_entry *ks_program_table_hold_generation(ks_program_table *table, ks_task *task,
                                                   ks_key key, const ks_program *program,
                                                   ks_bytes known)
{
    ks_program_entry *entry = hold_key(table, key, true, known);
    entry->generates = true;
    if (!ks_program_awaits(entry, task)) {
        add_waiter(&table->woken, task);
    } else if (!entry->queued) {
        ks_program_encode(&entry->program, program);
        queue_compile(table, entry, false);
    }
    return entry;
}

ks_program_entry *ks_program_table_hold_urgent(ks_program_table *table, const ks_variant *variant,
                                               const ks_target *target)
{
    ks_program_entry *entry = hold(table, variant, target);
    if (entry->artifact.size == 0 && entry->program.size == 0)
        ks_variant_program(variant, target, &entry->program);
    if (entry->artifact.size == 0 && !entry->queued)
        queue_compile(table, entry, true);
    return entry;
}

void ks_program_table_release(ks_program_table *table, ks_program_entry *entry)
{
    if (!entry || --entry->holders > 0)
        return;
    TAILQ_REMOVE(&table->held, entry, link);
    table->held_bytes -= entry->artifact.size;
    if (entry->artifact.size == 0) {
        forget(table, entry);
        return;
    }
    TAILQ_INSERT_TAIL(&table->idle, entry, link);
    table->idle_bytes += entry->artifact.size;
    for (ks_program_entry *oldest = TAILQ_FIRST(&table->idle), *next;
         oldest && table->idle_bytes > IDLE_BYTES; oldest = next) {
        next = TAILQ_NEXT(oldest, link);
        TAILQ_REMOVE(&table->idle, oldest, link);
        table->idle_bytes -= oldest->artifact.size;
        forget(table, oldest);
    }
}

bool ks_program_awaits(ks_program_entry *entry, ks_task *task)
{
    if (entry->artifact.size == 0)
        add_waiter(&entry->waiters, task);
    return entry->artifact.size == 0;
}

ks_task *ks_program_table_wake(ks_program_table *table)
{
    waiter *first = STAILQ_FIRST(&table->woken);
    if (!first)
        return NULL;
    ks_task *task = first->task;
    STAILQ_REMOVE_HEAD(&table->woken, link);
    free(first);
    return task;
}

double ks_program_expected_s(void *unused, const void *item)
{
    (void)unused;
    const ks_program_entry *entry = item;
    if (!entry->forecast)
        return 0;
    return ks_forecast_seconds(entry->forecast, STAILQ_FIRST(&entry->waiters)->task->variant.point);
}

static void end_compile(ks_program_table *table, ks_program_entry *entry)
{
    STAILQ_CONCAT(&table->woken, &entry->waiters);
    ks_buf_free(&entry->program);
    entry->forecast = NULL;
    entry->queued = false;
    ks_program_table_release(table, entry);
}

bool ks_program_table_write(ks_program_table *table, ks_program_entry *entry, ks_buf *out)
{
    waiter *w = STAILQ_FIRST(&entry->waiters);
    while (w && !table->options.is_wanted(table->options.context, w->task))
        w = STAILQ_NEXT(w, link);
    if (entry->program.size > 0 && (w || !entry->generates)) {
        ks_buf_add(out, entry->program.data, entry->program.size);
        return true;
    }
    if (w)
        ks_variant_program(&w->task->variant, &w->task->lane->model->target, out);
    else
        end_compile(table, entry);
    return w != NULL;
}

bool ks_program_table_complete(ks_program_table *table, ks_program_entry *entry, ks_bytes bytes,
                               ks_error *err)
{
    ks_arena arena = {0};
    ks_artifact artifact;
    bool sound = ks_artifact_decode(bytes, &arena, &artifact);
    ks_arena_free(&arena);
    if (sound && entry->forecast)
        ks_forecast_learn(entry->forecast, STAILQ_FIRST(&entry->waiters)->task->variant.point,
                          artifact.compile_ms / 1e3);
    ks_buf_add(&entry->artifact, bytes.data, bytes.size);
    table->held_bytes += bytes.size;
    bool kept = !sound || artifact.transient || !entry->cacheable ||
                ks_cache_put(table->options.cache, entry->key, bytes, err);
    end_compile(table, entry);
    return kept;
}

bool ks_program_generates(const ks_program_entry *entry)
{
    return entry->generates;
}

ks_key ks_program_key(const ks_program_entry *entry)
{
    return entry->key;
}

ks_artifact ks_program_artifact(const ks_program_entry *entry, ks_arena *arena)
{
    ks_artifact artifact;
    if (!ks_artifact_decode(ks_buf_bytes(&entry->artifact), arena, &artifact))
        artifact = ks_artifact_bare(KS_STATUS_COMPILE_ERROR, "the compiler's answer was damaged");
    return artifact;
}

ks_program_origin ks_program_claim(ks_program_entry *entry)
{
    bool was_claimed = entry->claimed;
    entry->claimed = true;
    return was_claimed ? KS_SHARED : entry->from_cache ? KS_FROM_CACHE : KS_NEWLY_COMPILED;
}

ks_cache *ks_program_table_cache(const ks_program_table *table)
{
    return table->options.cache;
}

bool ks_program_table_cache_lacks(const ks_program_table *table, const ks_variant *variant,
                                  const ks_target *target)
{
    return table->options.cache && !variant->fault && !variant->text->is_open &&
           !ks_cache_has(table->options.cache, ks_variant_key(variant, target));
}

bool ks_program_table_is_full(const ks_program_table *table)
{
    return table->held_bytes > HELD_BYTES;
}
