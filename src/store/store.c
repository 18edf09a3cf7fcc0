#include "store/store.h"

#include "base/map.h"
#include "store/build_scheduler.h"
#include "store/catalog.h"
#include "store/closer.h"
#include "store/journal_writer.h"
#include "store/plain_launch.h"

#include <stdlib.h>
#include <string.h>

struct ks_store {
    ks_output_lock lock;
    ks_journal_writer writer;
    ks_appender *journal;
    ks_closer *closer;
    ks_build_scheduler *builds;
    ks_catalog catalog;   /* in the file's numbering */
    ks_catalog given;     /* the manifest given at opening */
    ks_renumbering order; /* from that to the file's */
    int32_t run;
    uint64_t rows;               /* old and new */
    bool has_news, was_complete; /* the first: FILE lacks more than this run and its ranks */
    ks_map devices;              /* the key of each, to its index */
    ks_buf record, texts[KS_TEXT_COUNT];
};

static void destroy(ks_store *store, bool remove_journal)
{
    ks_closer_destroy(store->closer);
    ks_build_scheduler_destroy(store->builds);
    ks_appender_destroy(store->journal);
    ks_output_lock_release(&store->lock, remove_journal);
    ks_catalog_free(&store->catalog);
    ks_catalog_free(&store->given);
    for (size_t kind = 0; kind < KS_TEXT_COUNT; kind++)
        ks_buf_free(&store->texts[kind]);
    ks_buf_free(&store->record);
    ks_map_free(&store->devices);
    free(store);
}

/* Finals rank by the first objective, so they hold only while that gives what it gave. */
static bool drop_stale_finals(ks_store *store, ks_error *err)
{
    ks_results *previous = store->lock.previous;
    const ks_contents *old = ks_results_contents(previous);
    const ks_manifest *joined = &store->catalog.contents.manifest;
    ks_renumbering order = ks_manifest_renumber(&old->manifest, joined, &store->given.arena);
    ks_scorer *scorer = ks_scorer_create(joined, err);
    const size_t *by_row = ks_finals_by_row(old, &store->given.arena);
    bool ok = scorer != NULL;
    for (size_t i = 0; ok && i < old->final_count; i++) {
        ks_row row;
        ok = ks_results_row(previous, (size_t)old->finals[by_row[i]].row, 0, &row, err);
        if (!ok)
            break;
        double cost = ks_scorer_cost(ks_results_scorer(previous), &row);
        ks_renumber_row(&order, &row);
        if (!ks_same_score(cost, ks_scorer_cost(scorer, &row)))
            ks_catalog_void_finals(&store->catalog, row.workload, row.device);
    }
    ks_catalog_drop_void_finals(&store->catalog);
    ks_scorer_destroy(scorer);
    return ok;
}

/* Makes the catalog that of `old`, with what the given manifest adds. */
static void join_catalogs(ks_store *store, const ks_contents *old)
{
    ks_arena *arena = &store->given.arena;
    ks_contents contents = *old;
    contents.manifest = ks_manifest_join(&old->manifest, &store->given.contents.manifest, arena);
    ks_final *finals = ks_arena_alloc(arena, old->final_count, sizeof *finals);
    for (size_t i = 0; i < old->final_count; i++) {
        finals[i] = old->finals[i];
        finals[i].params = ks_pad_params(finals[i].params, old->manifest.param_count,
                                         contents.manifest.param_count, arena);
    }
    contents.finals = finals;
    ks_catalog_copy(&store->catalog, &contents);
}

static bool take_over(ks_store *store, ks_error *err)
{
    const ks_manifest *given = &store->given.contents.manifest;
    const ks_contents *old =
        store->lock.previous ? ks_results_contents(store->lock.previous) : NULL;
    if (old && !ks_results_are_known(store->lock.previous, err))
        return false;
    bool agrees = old && ks_manifest_agrees(&old->manifest, given, err);
    if (!agrees && (!old || old->row_count == 0)) {
        ks_output_lock_forget(&store->lock);
        store->has_news = true;
        ks_catalog_copy(&store->catalog, &store->given.contents);
        return true;
    }
    if (!agrees) {
        ks_error_prefix(err, "cannot resume %s, because these have changed since",
                        store->lock.path);
        ks_error_append(err, ". Undo that, choose another output with -o, or start again with "
                             "--overwrite");
        return false;
    }
    join_catalogs(store, old);
    store->rows = old->row_count;
    store->was_complete = old->complete;
    bool is_same = ks_same_manifest(&old->manifest, &store->catalog.contents.manifest);
    store->has_news = !is_same || ks_results_journal(store->lock.previous)->has_news;
    for (size_t i = old->device_count; i > 0; i--) /* so that the first of equal ones stands */
        ks_map_put(&store->devices, ks_catalog_key(KS_TABLE_DEVICES, &old->devices[i - 1]), i - 1);
    return is_same || drop_stale_finals(store, err);
}

static ks_buf *begin_record(ks_store *store, ks_record_type type)
{
    ks_buf_truncate(&store->record, 0);
    ks_record_begin(&store->record, type);
    return &store->record;
}

/* False if the journal has failed. */
static bool send_record(ks_store *store, uint64_t rows)
{
    ks_record_frame(&store->record, 0);
    return ks_appender_add(store->journal, ks_buf_bytes(&store->record), rows);
}

static int32_t add_item(ks_store *store, ks_table_id table, const void *item)
{
    ks_buf *record = begin_record(store, KS_RECORD_ITEM);
    ks_put_u8(record, (uint8_t)table);
    size_t start = record->size;
    ks_catalog_encode_item(record, &store->catalog.contents.manifest, table, item);
    ks_reader in = ks_read((ks_bytes){record->data + start, record->size - start});
    ks_catalog_decode_item(&in, &store->catalog, ks_own_schema()->tables[table]);
    send_record(store, 0);
    return (int32_t)ks_table_count(table, &store->catalog.contents) - 1;
}

static bool start_journal(ks_store *store, const ks_run_info *run, ks_error *err)
{
    ks_output_lock *lock = &store->lock;
    store->run = run ? (int32_t)store->catalog.contents.run_count : -1;
    store->writer = (ks_journal_writer){.lock = lock, .run = store->run};
    store->journal = ks_appender_create(ks_journal_write, &store->writer, err);
    if (!store->journal)
        return false;
    ks_put_text(begin_record(store, KS_RECORD_SCHEMA), ks_own_schema()->text);
    send_record(store, 0);
    ks_catalog_encode(begin_record(store, KS_RECORD_CATALOG), &store->catalog.contents);
    send_record(store, 0);
    if (run)
        add_item(store, KS_TABLE_RUNS, run);
    return ks_appender_flush(store->journal, err);
}

static bool check_manifest(const ks_manifest *manifest, ks_error *err)
{
    ks_scorer *scorer =
        ks_manifest_check_names(manifest, err) ? ks_scorer_create(manifest, err) : NULL;
    bool parsed = scorer != NULL;
    ks_scorer_destroy(scorer);
    return parsed;
}

static bool check_unused(const ks_store *store, const char *path, ks_error *err)
{
    return !store->lock.previous ||
           ks_fail(err, KS_BAD_INPUT,
                   "%s already exists; choose another output with -o, or give --overwrite", path);
}

ks_store *ks_store_open(const char *path, ks_store_mode mode, const ks_manifest *manifest,
                        const ks_run_info *run, ks_error *err)
{
    return ks_store_open_if(path, mode, manifest, run, NULL, NULL, err);
}

ks_store *ks_store_open_if(const char *path, ks_store_mode mode, const ks_manifest *manifest,
                           const ks_run_info *run, ks_store_check *check, void *context,
                           ks_error *err)
{
    if (!check_manifest(manifest, err))
        return NULL;
    ks_store *store = ks_alloc(1, sizeof *store);
    store->closer = ks_closer_create();
    ks_catalog_copy(&store->given, &(ks_contents){.manifest = *manifest});
    if (!ks_output_lock_take(&store->lock, path, mode == KS_STORE_OVERWRITE, err) ||
        (mode == KS_STORE_NEW && !check_unused(store, path, err)) || !take_over(store, err) ||
        (check && !check(context, store->lock.previous, err)) ||
        !ks_output_lock_commit(&store->lock, err) || !start_journal(store, run, err)) {
        destroy(store, store->journal && store->lock.end == 0);
        return NULL;
    }
    store->order =
        ks_manifest_renumber(manifest, &store->catalog.contents.manifest, &store->given.arena);
    store->builds = ks_build_scheduler_create(&store->lock);
    ks_results_close(store->lock.previous);
    store->lock.previous = NULL;
    return store;
}

uint64_t ks_store_journal_id(ks_store *store)
{
    return store->lock.head.id; /* opening has synced the head */
}

int32_t ks_store_add_run(ks_store *store, const ks_run_info *run)
{
    store->has_news = true;
    return add_item(store, KS_TABLE_RUNS, run);
}

int32_t ks_store_add_device(ks_store *store, const ks_device_info *device)
{
    ks_key key = ks_catalog_key(KS_TABLE_DEVICES, device);
    if (ks_map_get(&store->devices, key) == KS_ABSENT)
        ks_map_put(&store->devices, key, (uint64_t)add_item(store, KS_TABLE_DEVICES, device));
    return (int32_t)ks_map_get(&store->devices, key);
}

size_t ks_store_param(ks_store *store, const ks_param *param, size_t *count)
{
    const ks_manifest *given = &store->given.contents.manifest;
    size_t index = 0;
    while (index < given->param_count && strcmp(given->params[index].name, param->name) != 0)
        index++;
    if (index == given->param_count) {
        *(ks_param *)ks_catalog_extend(&store->given, KS_TABLE_PARAMS) =
            (ks_param){ks_arena_strdup(&store->given.arena, param->name), .define = false};
        ks_catalog_drop_void_finals(&store->catalog); /* or this record would bring them back */
        const ks_contents before = store->catalog.contents;
        join_catalogs(store, &before);
        ks_catalog_encode(begin_record(store, KS_RECORD_CATALOG), &store->catalog.contents);
        send_record(store, 0);
        store->order =
            ks_manifest_renumber(given, &store->catalog.contents.manifest, &store->given.arena);
    }
    *count = given->param_count;
    return index;
}

static bool explain_failure(ks_error *err)
{
    if (err->code == KS_FAILED)
        ks_error_append(err, ". The rows recorded so far are kept: make room or mend the cause, "
                             "then run the same command again");
    return false;
}

static bool check_journal(ks_store *store, ks_synced *synced, ks_error *err)
{
    return ks_appender_poll(store->journal, synced, err) || explain_failure(err);
}

/* Puts a row's workload, parameters and run into the file's numbering. */
static bool renumber(ks_store *store, ks_row *row, ks_error *err)
{
    const ks_manifest *given = &store->given.contents.manifest;
    if ((size_t)row->workload < given->workload_count && row->param_count == given->param_count) {
        ks_renumber_row(&store->order, row);
        row->run = row->run < 0 ? store->run : row->run;
        if (ks_contents_admit(&store->catalog.contents, row))
            return true;
    }
    return ks_fail(err, KS_FAILED, "a row for %s does not fit its workloads, parameters or devices",
                   store->lock.path);
}

/* By name, since a later opening may order the metrics otherwise. */
static void put_imported_metrics(ks_buf *out, const ks_manifest *manifest, const ks_row *row)
{
    size_t count = row->metrics ? KS_MIN(row->metric_count, manifest->metric_count) : 0;
    uint32_t imported = 0;
    for (size_t i = 0; i < count; i++)
        imported += !manifest->metrics[i].text[0];
    ks_put_u32(out, imported);
    for (size_t i = 0; i < count; i++) {
        if (!manifest->metrics[i].text[0]) {
            ks_put_text(out, manifest->metrics[i].name);
            ks_put_f64(out, row->metrics[i]);
        }
    }
}

/* Makes it deflated, unless it is a reference. */
static bool prepare_text(ks_store *store, ks_text_kind kind, ks_text *text, ks_error *err)
{
    if (!ks_text_is_well_formed(*text))
        return ks_fail(err, KS_FAILED, "a row's %s is damaged", ks_text_names[kind]);
    if (ks_text_is_reference(*text)) {
        ks_build_scheduler_refer(store->builds, ks_text_place_of(*text).size);
    } else if (!ks_text_is_deflated(*text)) {
        ks_buf_truncate(&store->texts[kind], 0);
        ks_text_deflate(&store->texts[kind], *text);
        *text = ks_buf_bytes(&store->texts[kind]);
    }
    return true;
}

bool ks_store_append(ks_store *store, const ks_row *row, ks_error *err)
{
    ks_row own = *row;
    own.metric_count = 0; /* the imported ones follow the row, by name */
    if (!renumber(store, &own, err))
        return false;
    own.metrics = NULL;
    for (ks_text_kind kind = 0; kind < KS_TEXT_COUNT; kind++)
        if (own.texts[kind].size > 0 && !prepare_text(store, kind, &own.texts[kind], err))
            return false;
    ks_row_encode_head(begin_record(store, row->is_new ? KS_RECORD_NEW_ROW : KS_RECORD_ROW), &own);
    put_imported_metrics(&store->record, &store->given.contents.manifest, row);
    own.launch_count = ks_has_plain_launch(&own) ? 0 : own.launch_count;
    ks_row_encode_launches(&store->record, &own);
    if (store->record.size > KS_MAX_RECORD_BYTES)
        return ks_fail(err, KS_FAILED, "a row is over the limit of %d bytes", KS_MAX_RECORD_BYTES);
    store->rows++;
    if (!row->is_new)
        ks_build_scheduler_replace(store->builds, store->rows);
    store->has_news = true;
    ks_catalog_void_finals(&store->catalog, own.workload, own.device);
    return send_record(store, 1) || check_journal(store, &(ks_synced){0}, err);
}

bool ks_store_add_rank(ks_store *store, const ks_rank_info *rank, ks_error *err)
{
    ks_rank_info own = *rank;
    own.run = own.run < 0 ? store->run : own.run;
    if (!ks_contents_admit(&store->catalog.contents,
                           &(ks_row){.device = own.device, .run = own.run}))
        return ks_fail(err, KS_FAILED, "rank %d has an unknown run or device", rank->rank);
    add_item(store, KS_TABLE_RANKS, &own);
    return check_journal(store, &(ks_synced){0}, err);
}

bool ks_store_set_finals(ks_store *store, const ks_final *finals, size_t count, ks_error *err)
{
    const ks_manifest *manifest = &store->catalog.contents.manifest;
    ks_buf *record = begin_record(store, KS_RECORD_FINALS);
    for (size_t i = 0; i < count; i++) {
        ks_final own = finals[i];
        ks_row row = {.workload = own.workload, .device = own.device, .run = -1};
        row.params = own.params;
        row.param_count = store->given.contents.manifest.param_count;
        if (!renumber(store, &row, err))
            return false;
        own.workload = row.workload;
        own.params = row.params;
        if (i == 0) {
            ks_put_u32(record, (uint32_t)own.workload);
            ks_put_u32(record, (uint32_t)own.device);
            ks_put_u32(record, (uint32_t)count);
        }
        ks_catalog_encode_item(record, manifest, KS_TABLE_FINALS, &own);
    }
    if (count > 0)
        send_record(store, 0);
    store->has_news |= count > 0;
    return check_journal(store, &(ks_synced){0}, err);
}

bool ks_store_poll(ks_store *store, uint64_t *synced_rows, ks_error *err)
{
    ks_synced synced;
    bool ok = check_journal(store, &synced, err);
    if (synced_rows)
        *synced_rows = synced.rows;
    return ok && (ks_build_scheduler_poll(store->builds, synced, err) || explain_failure(err));
}

void ks_store_hurry(ks_store *store)
{
    ks_appender_hurry(store->journal);
}

bool ks_store_sync(ks_store *store, ks_error *err)
{
    return ks_appender_flush(store->journal, err) || explain_failure(err);
}

void ks_store_begin_close(ks_store *store, bool complete)
{
    bool has_changed = store->has_news || complete != store->was_complete;
    ks_closer_begin(store->closer,
                    (ks_closing){&store->lock, store->journal, store->builds, complete,
                                 .needs_build = has_changed && (complete || store->rows > 0)});
}

void ks_store_limit_close(ks_store *store, double seconds)
{
    ks_closer_limit(store->closer, seconds);
}

bool ks_store_is_closed(ks_store *store)
{
    return ks_closer_is_done(store->closer);
}

bool ks_store_end_close(ks_store *store, bool *is_gathered, ks_error *err)
{
    bool ok = ks_closer_wait(store->closer, is_gathered, err) || explain_failure(err);
    destroy(store, false);
    return ok;
}

bool ks_store_close(ks_store *store, bool complete, ks_error *err)
{
    ks_store_begin_close(store, complete);
    return ks_store_end_close(store, &(bool){false}, err);
}
