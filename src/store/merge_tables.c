#include "store/merge_tables.h"

#include "base/map.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { LISTED_BYTES = 300 };

struct ks_merged_tables {
    ks_merge_report *report;
    ks_catalog catalog;
    ks_map runs, devices, ranks; /* what the output has, to its index */
    ks_map shards; /* each index and count that a run had; with index -1, how many of a count */
    int64_t shard_count;
    bool has_all_shards;
    ks_map unvouched; /* runs of an unfinished output that no input has shown again */
    ks_arena arena;
};

ks_merged_tables *ks_merged_tables_create(const ks_manifest *manifest, ks_merge_report *report)
{
    ks_merged_tables *tables = ks_alloc(1, sizeof *tables);
    tables->report = report;
    ks_catalog_copy(&tables->catalog, &(ks_contents){.manifest = *manifest});
    return tables;
}

void ks_merged_tables_destroy(ks_merged_tables *tables)
{
    if (!tables)
        return;
    ks_catalog_free(&tables->catalog);
    ks_map_free(&tables->runs);
    ks_map_free(&tables->devices);
    ks_map_free(&tables->ranks);
    ks_map_free(&tables->shards);
    ks_map_free(&tables->unvouched);
    ks_arena_free(&tables->arena);
    free(tables);
}

static void list(ks_buf *words, const char *item)
{
    if (words->size < LISTED_BYTES) {
        ks_buf_printf(words, "%s%s", words->size ? ", " : "", item);
        ks_buf_add_text(words, words->size < LISTED_BYTES ? "" : "...");
    }
}

static void note_shard(ks_merged_tables *tables, const ks_run_info *run)
{
    uint64_t count = (uint64_t)KS_MAX(run->shard_count, 1);
    ks_key tally = {count, UINT64_MAX};
    if (ks_map_put(&tables->shards, (ks_key){count, (uint64_t)run->shard_index}, 0) != KS_ABSENT)
        return;
    uint64_t before = ks_map_get(&tables->shards, tally);
    uint64_t seen = before == KS_ABSENT ? 1 : before + 1;
    ks_map_put(&tables->shards, tally, seen);
    tables->has_all_shards = tables->has_all_shards || seen == count;
    tables->shard_count = (int64_t)count;
}

/* For indexes from -1. */
static int32_t *new_indexes(ks_merged_tables *tables, size_t count)
{
    int32_t *indexes = ks_arena_alloc(&tables->arena, count + 1, sizeof *indexes);
    indexes[0] = -1;
    return indexes + 1;
}

/* Adds a copy of the item, unless one with that key is there. Returns its index. */
static int32_t add_item(ks_merged_tables *tables, ks_table_id table, const void *item,
                        ks_map *known, ks_key key)
{
    ks_catalog *catalog = &tables->catalog;
    if (ks_map_get(known, key) == KS_ABSENT) {
        ks_map_put(known, key, ks_table_count(table, &catalog->contents));
        ks_buf bytes = {0};
        ks_catalog_encode_item(&bytes, &catalog->contents.manifest, table, item);
        ks_reader in = ks_read(ks_buf_bytes(&bytes));
        ks_catalog_decode_item(&in, catalog, ks_own_schema()->tables[table]);
        ks_buf_free(&bytes);
    }
    return (int32_t)ks_map_get(known, key);
}

static void add_runs(ks_merged_tables *tables, ks_merge_input *input, const ks_contents *contents)
{
    int32_t *runs = new_indexes(tables, contents->run_count);
    for (size_t i = 0; i < contents->run_count; i++) {
        ks_run_info run = contents->runs[i];
        run.end_s = 0; /* it may have gone on since an earlier merge */
        ks_key key = ks_catalog_key(KS_TABLE_RUNS, &run);
        runs[i] = add_item(tables, KS_TABLE_RUNS, &contents->runs[i], &tables->runs, key);
        if (input->number == 0 && !contents->complete)
            ks_map_put(&tables->unvouched, key, 0);
        else
            ks_map_remove(&tables->unvouched, key);
        note_shard(tables, &run);
    }
    input->rows.runs = runs;
}

static void add_devices(ks_merged_tables *tables, ks_merge_input *input,
                        const ks_contents *contents)
{
    int32_t *devices = new_indexes(tables, contents->device_count);
    int32_t *models = new_indexes(tables, contents->device_count);
    for (size_t i = 0; i < contents->device_count; i++)
        devices[i] = add_item(tables, KS_TABLE_DEVICES, &contents->devices[i], &tables->devices,
                              ks_catalog_key(KS_TABLE_DEVICES, &contents->devices[i]));
    ks_catalog_find_models(&tables->catalog);
    for (size_t i = 0; i < contents->device_count; i++)
        models[i] = ks_catalog_model(&tables->catalog, devices[i]);
    input->rows.devices = devices;
    input->models = models;
}

static void renumber(ks_merged_tables *tables, ks_merge_input *input, const ks_manifest *manifest)
{
    const ks_renumbering order =
        ks_manifest_renumber(manifest, &tables->catalog.contents.manifest, &tables->arena);
    input->rows.order = ks_arena_copy(&tables->arena, &order, sizeof order);
    ks_buf *dropped = &tables->report->dropped_metrics;
    for (size_t i = 0; i < manifest->metric_count; i++) {
        const char *name = ks_arena_format(&tables->arena, "'%s'", manifest->metrics[i].name);
        if (order.metrics[i] < 0 && !strstr(ks_buf_text(dropped), name))
            list(dropped, name);
    }
}

void ks_merged_tables_add(ks_merged_tables *tables, ks_merge_input *input)
{
    const ks_contents *contents = ks_results_contents(input->rows.results);
    renumber(tables, input, &contents->manifest);
    add_runs(tables, input, contents);
    add_devices(tables, input, contents);
    for (size_t i = 0; i < contents->rank_count; i++) {
        ks_rank_info rank = contents->ranks[i];
        rank.run = input->rows.runs[rank.run];
        rank.device = input->rows.devices[rank.device];
        add_item(tables, KS_TABLE_RANKS, &rank, &tables->ranks,
                 ks_catalog_key(KS_TABLE_RANKS, &rank));
    }
    if (input->number > 0 && !contents->complete)
        list(&tables->report->unfinished, input->path);
}

ks_contents ks_merged_tables_finish(ks_merged_tables *tables, const char *out)
{
    ks_buf *words = &tables->report->unfinished;
    if (tables->unvouched.count > 0)
        list(words, out);
    for (int64_t i = 0;
         !tables->has_all_shards && i < tables->shard_count && words->size < LISTED_BYTES; i++)
        if (ks_map_get(&tables->shards, (ks_key){(uint64_t)tables->shard_count, (uint64_t)i}) ==
            KS_ABSENT)
            list(words, ks_arena_format(&tables->arena, "shard %" PRId64 "/%" PRId64 " (missing)",
                                        i, tables->shard_count));
    tables->catalog.contents.complete = words->size == 0;
    return tables->catalog.contents;
}
