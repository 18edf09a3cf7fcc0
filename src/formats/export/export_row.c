#include "formats/export/export_row.h"

#include "backend/backends.h"
#include "base/json_writer.h"
#include "store/model_archs.h"

#include <inttypes.h>
#include <string.h>

bool ks_export_row_open(ks_export_row *item, const char *path, size_t file_number, ks_error *err)
{
    *item = (ks_export_row){.path = path, .file_number = file_number};
    item->results = ks_results_open(path, err);
    if (!item->results)
        return false;
    item->contents = ks_results_contents(item->results);
    item->manifest = &item->contents->manifest;
    item->origins = (ks_origins){.results = item->results, .arena = &item->file_arena};
    item->scorer = ks_scorer_create(item->manifest, err);
    if (!item->scorer)
        ks_error_prefix(err, "%s", path);
    return item->scorer && ks_find_archs(item->results, err);
}

void ks_export_row_close(ks_export_row *item)
{
    ks_standalone_destroy(item->standalone);
    ks_scorer_destroy(item->scorer);
    ks_results_close(item->results);
    ks_map_free(&item->origins.known);
    ks_arena_free(&item->file_arena);
    ks_arena_free(&item->arena);
}

bool ks_export_row_read(ks_export_row *item, size_t index, int parts, ks_error *err)
{
    static const ks_device_info no_device;
    ks_arena_reset(&item->arena);
    item->index = index;
    if (!ks_results_row(item->results, index, parts | KS_READ_LAUNCHES, &item->row, err) ||
        !(item->origin = ks_origin_of(&item->origins, index, &item->row, err)))
        return false;
    item->workload = &item->manifest->workloads[item->row.workload];
    item->device = item->row.device < 0 ? &no_device : &item->contents->devices[item->row.device];
    item->workload_key =
        ks_arena_format(&item->arena, "%s/%s", item->manifest->name, item->workload->name);
    const char *prefix = ks_time_labels_of(item->device->kind)->name_prefix;
    item->device_label = *prefix ? ks_arena_format(&item->arena, "%s%s", prefix, item->device->name)
                                 : item->device->name;
    return true;
}

ks_what_runs ks_export_row_runs(const ks_export_row *item)
{
    const ks_row *row = &item->row;
    if (row->launch_count == 0)
        return item->manifest->is_function ? KS_RUNS_FUNCTION : KS_RUNS_ONE_KERNEL;
    if (row->launch_count > 1 || row->launches->step != 0 || row->launches->count != 1)
        return KS_RUNS_STEPS;
    return row->launches->grid[0] < 0 ? KS_RUNS_FUNCTION : KS_RUNS_ONE_KERNEL;
}

const char *ks_export_row_text(ks_export_row *item, ks_text_kind kind, ks_error *err)
{
    ks_buf text = {0};
    char *kept = NULL;
    if (ks_results_text(item->results, item->index, kind, &text, err))
        kept = ks_arena_copy(&item->arena, ks_buf_text(&text), text.size);
    /* A NUL in a log must not end it. This byte is not UTF-8, so it comes out as U+FFFD. */
    for (char *nul = kept; kept && (nul = memchr(nul, 0, text.size - (size_t)(nul - kept)));)
        *nul = '\xff';
    ks_buf_free(&text);
    return kept;
}

bool ks_export_row_variant(ks_export_row *item, ks_compiled_variant *variant, ks_error *err)
{
    variant->params = item->row.params;
    variant->origin = item->origin;
    return (variant->source = ks_export_row_text(item, KS_TEXT_SOURCE, err)) &&
           (variant->ptx = ks_export_row_text(item, KS_TEXT_PTX, err)) &&
           (variant->entry = ks_export_row_text(item, KS_TEXT_ENTRY, err));
}

ks_standalone *ks_export_row_standalone(ks_export_row *item, ks_error *err)
{
    if (!item->standalone)
        item->standalone = ks_standalone_create(item->manifest, err);
    return item->standalone;
}

/* Sums, so that the order in which a job lists its names does not matter. */
static void add_to_key(ks_key *key, char kind, const char *name, ks_value value, ks_buf *text)
{
    ks_buf_truncate(text, 0);
    ks_buf_add(text, &kind, 1);
    ks_emit_value(text, name, value);
    ks_key part = ks_key_of(text->data, text->size);
    key->high += part.high;
    key->low += part.low;
}

ks_key ks_export_row_key(ks_export_row *item, int parts)
{
    const ks_manifest *manifest = item->manifest;
    ks_key key = {0};
    ks_buf text = {0};
    add_to_key(&key, 'w', manifest->name, ks_string(item->workload->name), &text);
    for (size_t i = 0; i < manifest->constant_count; i++)
        if (manifest->constants[i].binding)
            add_to_key(&key, 'c', manifest->constants[i].name, item->workload->constants[i], &text);
    for (size_t i = 0; (parts & KS_KEY_PARAMS) && i < manifest->param_count; i++)
        if (!ks_param_is_absent(item->row.params[i]))
            add_to_key(&key, 'p', manifest->params[i].name, item->row.params[i], &text);
    if ((parts & KS_KEY_PARAMS) && item->row.candidate_key >= 0)
        add_to_key(&key, 'k', "candidate", ks_int(item->row.candidate_key), &text);
    if (parts & KS_KEY_MODEL)
        add_to_key(&key, 'd', item->device->kind, ks_string(item->device->name), &text);
    if ((parts & KS_KEY_MODEL) && item->row.device < 0)
        add_to_key(
            &key, 'a', "arch",
            ks_string(ks_row_arch_name(ks_arch_of_row(item->contents, &item->row), &item->arena)),
            &text);
    ks_buf_free(&text);
    return key;
}

const char *ks_export_row_id(ks_export_row *item, int parts)
{
    return ks_arena_format(&item->arena, "%016" PRIx64, ks_export_row_key(item, parts).high);
}

const char *ks_export_row_constants_line(ks_export_row *item)
{
    ks_buf text = {0};
    for (size_t i = 0; i < item->manifest->constant_count; i++) {
        ks_buf_printf(&text, "%s%s = ", i ? ", " : "", item->manifest->constants[i].name);
        ks_value_print(&text, item->workload->constants[i]);
    }
    return ks_buf_keep(&text, &item->arena);
}
