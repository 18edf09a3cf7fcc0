/* A data card in Markdown, with the front matter that data-set hubs read. Each table is a note
 * whose keys are its lines and whose values count the rows behind them. */
#include "backend/backends.h"
#include "formats/export/format.h"
#include "formats/export/markdown.h"
#include "formats/export/row_meta.h"
#include "score/candidate_row.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <time.h>

/* Metadata may be anything, so the card lists only what is short and often repeated. */
enum { MOST_KEYS = 64, MOST_VALUES = 24, LONGEST_TEXT = 80 };

/* Counts a line of a table. The cells end with NULL. */
static void count_line(ks_writer *writer, const char *table, const char *const *cells)
{
    ks_buf line = {0};
    for (; *cells; cells++) {
        ks_buf_add_text(&line, "| ");
        ks_add_markdown_text(&line, *cells);
        ks_buf_add_text(&line, " ");
    }
    ks_note_count(ks_note(writer->notes, table), ks_buf_text(&line));
    ks_buf_free(&line);
}

#define COUNT_LINE(writer, table, ...)                                                             \
    count_line(writer, table, (const char *const[]){__VA_ARGS__, NULL})

static void count_hardware(ks_writer *writer, ks_export_row *item)
{
    const ks_device_info *device = item->device;
    const char *times = *device->kind ? ks_time_labels_of(device->kind)->times : "not timed";
    COUNT_LINE(writer, "Hardware", *device->kind ? item->device_label : "no device", times,
               item->origin->arch, device->driver);
}

static const char *version_of(const ks_export_row *item, const char *compiler)
{
    return ks_origin_is_by(item->origin, compiler) ? ks_origin_version(item->origin) : "";
}

/* The tuned ones by name, since their values would take a line for each combination. */
static const char *options_of(ks_export_row *item)
{
    const ks_manifest *manifest = item->manifest;
    ks_buf line = {0};
    ks_buf_add_text(&line, ks_options_line(manifest, &(ks_origin){0}, &item->arena));
    for (size_t i = 0; i < manifest->tuned_option_count; i++)
        ks_buf_printf(&line, "%s%s (tuned)", line.size ? " " : "", manifest->tuned_options[i].name);
    return ks_buf_keep(&line, &item->arena);
}

static const char *kernels_of(ks_export_row *item)
{
    if (ks_has_modules(item->manifest))
        return item->manifest->kernel;
    if (!item->manifest->kernel[0] &&
        !ks_param_is_absent(ks_row_candidate_id(item->manifest, &item->row)))
        return "each variant's own";
    ks_what_runs runs = ks_export_row_runs(item);
    if (runs == KS_RUNS_STEPS)
        return "several steps";
    return runs == KS_RUNS_FUNCTION
               ? ks_arena_format(&item->arena, "host function %s",
                                 item->manifest->is_function ? item->manifest->kernel : "")
               : item->manifest->kernel;
}

static void count_software(ks_writer *writer, ks_export_row *item)
{
    if (item->row.run < 0)
        return;
    const ks_run_info *run = &item->contents->runs[item->row.run];
    char day[16] = "";
    struct tm parts;
    time_t start = fabs(run->start_s) < 1e11 ? (time_t)run->start_s : 0;
    if (gmtime_r(&start, &parts))
        strftime(day, sizeof day, "%Y-%m-%d", &parts);
    COUNT_LINE(writer, "Software", day, run->ksweep_version, version_of(item, "nvrtc"),
               version_of(item, "nvcc"), version_of(item, "triton"), options_of(item));
}

static void count_method(ks_writer *writer, ks_export_row *item)
{
    const ks_manifest *manifest = item->manifest;
    const ks_row *row = &item->row;
    const ks_run_info *run = row->run < 0 ? NULL : &item->contents->runs[row->run];
    ks_buf timing = {0};
    if (row->status != KS_STATUS_OK)
        ks_buf_add_text(&timing, "No time.");
    else if (strcmp(item->device->kind, "recorded") == 0)
        ks_buf_add_text(&timing, "As recorded.");
    else
        ks_describe_timing(&timing, item);
    const char *check = !row->verified             ? "not verified"
                        : ks_has_modules(manifest) ? "the problem's model"
                        : *manifest->reference_kernel
                            ? ks_arena_format(&item->arena, "the %s %s",
                                              manifest->reference_differs ? "reference" : "kernel",
                                              manifest->reference_kernel)
                            : "a known answer";
    const char *search =
        run ? ks_arena_format(&item->arena, "%s, seed %lld", run->strategy, (long long)run->seed)
            : "";
    COUNT_LINE(writer, "Method", manifest->name, search, check, timing.data);
    ks_buf_free(&timing);
}

static const char *yes_or_no(bool is_known, bool holds)
{
    return !is_known ? "" : holds ? "yes" : "no";
}

static void count_solution(ks_writer *writer, const ks_export_row *item)
{
    const ks_row *row = &item->row;
    COUNT_LINE(writer, "PyTorch solutions", ks_origin_version(item->origin),
               yes_or_no(!isnan(row->own_share), row->own_share > 0),
               yes_or_no(row->robust >= 0, row->robust > 0),
               yes_or_no(row->problem_flaws >= 0, row->problem_flaws > 0));
}

static void count_licence(ks_writer *writer, ks_export_row *item, const char *licence)
{
    COUNT_LINE(writer, "Licence", item->manifest->name, *licence ? licence : "not stated");
    char *names = ks_arena_strdup(&item->arena, *licence ? licence : "unknown");
    for (char *at = names; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    ks_note_count(ks_note(writer->notes, "licences"), names);
}

/* The note "keys" counts the rows that have each. In "values", one that has too many is null. */
static void count_metadata(ks_writer *writer, ks_export_row *item, json_t *meta)
{
    json_t *keys = ks_note(writer->notes, "keys");
    json_t *values = ks_note(writer->notes, "values");
    for (void *at = json_object_iter(meta); at; at = json_object_iter_next(meta, at)) {
        const char *key = json_object_iter_key(at);
        if (ks_is_licence_key(key) || json_is_null(json_object_iter_value(at)))
            continue;
        if (!json_object_get(keys, key) && json_object_size(keys) == MOST_KEYS) {
            ks_note_count(writer->notes, "more keys");
            continue;
        }
        ks_note_count(keys, key);
        json_t *own = ks_note(values, key);
        if (json_is_null(own))
            continue;
        ks_buf text = {0};
        ks_value_print(&text, ks_meta_value(meta, key, &item->arena));
        ks_note_count(own, ks_buf_text(&text));
        if (text.size > LONGEST_TEXT || json_object_size(own) > MOST_VALUES)
            json_object_set_new_nocheck(values, key, json_null());
        ks_buf_free(&text);
    }
}

static bool count_row(ks_writer *writer, ks_export_row *item, ks_error *err)
{
    const ks_manifest *manifest = item->manifest;
    json_t *meta = NULL;
    if (!ks_row_meta(item->results, item->index, &meta, err))
        return false;
    count_licence(writer, item, ks_licence_in(meta, item));
    count_metadata(writer, item, meta);
    json_decref(meta);
    COUNT_LINE(writer, "Workloads", item->workload_key, kernels_of(item),
               ks_export_row_constants_line(item),
               item->contents->complete ? "finished" : "unfinished");
    COUNT_LINE(writer, "Status", ks_status_names[item->row.status]);
    count_hardware(writer, item);
    count_software(writer, item);
    count_method(writer, item);
    if (ks_has_modules(manifest))
        count_solution(writer, item);
    if (item->row.status == KS_STATUS_OK && item->row.verified)
        ks_note_count(writer->notes, "verified");
    return true;
}

static void write_table(ks_writer *writer, const char *table, const char *heading)
{
    ks_buf_printf(&writer->out, "\n## %s\n\n| %s | Rows |\n|---", table, heading);
    for (const char *bar = heading; (bar = strchr(bar, '|')); bar++)
        ks_buf_add_text(&writer->out, "|---");
    ks_buf_add_text(&writer->out, "|--:|\n");
    json_t *lines = ks_note(writer->notes, table);
    for (void *at = json_object_iter(lines); at; at = json_object_iter_next(lines, at))
        ks_buf_printf(&writer->out, "%s| %lld |\n", json_object_iter_key(at),
                      (long long)json_integer_value(json_object_iter_value(at)));
}

static void write_value(ks_buf *out, const char *key, const char *value, const json_t *rows)
{
    ks_buf_add_text(out, "| ");
    ks_add_markdown_text(out, key);
    ks_buf_add_text(out, value ? " | " : " | *many, or long*");
    ks_add_markdown_text(out, value ? value : "");
    ks_buf_printf(out, " | %lld |\n", (long long)json_integer_value(rows));
}

static void write_metadata(ks_writer *writer)
{
    json_t *keys = ks_note(writer->notes, "keys");
    if (json_object_size(keys) == 0)
        return;
    write_table(writer, "Metadata", "Key | Value");
    for (void *at = json_object_iter(keys); at; at = json_object_iter_next(keys, at)) {
        const char *key = json_object_iter_key(at);
        json_t *values = ks_note(ks_note(writer->notes, "values"), key);
        if (json_is_null(values))
            write_value(&writer->out, key, NULL, json_object_iter_value(at));
        for (void *one = json_object_iter(values); one; one = json_object_iter_next(values, one))
            write_value(&writer->out, key, json_object_iter_key(one), json_object_iter_value(one));
    }
    if (json_object_get(writer->notes, "more keys"))
        ks_buf_printf(&writer->out, "\nOnly the first %d keys are listed.\n", MOST_KEYS);
}

static void write_structures(ks_buf *out, const ks_writer *writer)
{
    const ks_export_totals *totals = writer->totals;
    const ks_structure_sides *structures = &totals->structures;
    ks_buf_add_text(out, "\n## Structures\n\n");
    if (!totals->has_structures) {
        ks_buf_add_text(out, "Not counted: that needs NVRTC, which could not be loaded.\n");
        return;
    }
    ks_buf_printf(out,
                  "%zu distinct structure%s%s. A structure is a kernel's source without its names, "
                  "numbers, comments and layout.\n",
                  structures->sides.count, structures->sides.count == 1 ? "" : "s",
                  writer->side ? " on both sides together" : "");
    if (!totals->split_by)
        return;
    ks_buf_add_text(out, "\nThe split is by ");
    ks_add_markdown_text(out, totals->split_by);
    ks_buf_printf(out,
                  ". Overlap between train and test: %zu of the %zu test structures.\n\n"
                  "| Side | Distinct structures | Also on the other side | Rows |\n"
                  "|---|--:|--:|--:|\n",
                  structures->shared_count, structures->counts[KS_SIDE_TEST]);
    for (ks_side side = KS_SIDE_TRAIN; side <= KS_SIDE_TEST; side++)
        ks_buf_printf(out, "| %s | %zu | %zu | %zu |\n", side == KS_SIDE_TEST ? "test" : "train",
                      structures->counts[side], structures->shared_count, totals->rows[side]);
}

static void write_card(ks_writer *writer)
{
    ks_buf licences = {0};
    json_t *names = ks_note(writer->notes, "licences");
    for (void *at = json_object_iter(names); at; at = json_object_iter_next(names, at)) {
        ks_buf_add_text(&licences, licences.size ? ", " : "");
        ks_add_yaml_string(&licences, json_object_iter_key(at));
    }
    ks_buf_printf(
        &writer->out,
        "---\nlicense: [%s]\ntags: [cuda, gpu, autotuning]\n---\n\n"
        "# Kernel variants\n\n"
        "%zu variants of GPU kernels, kept by ksweep. %lld of them ran and gave the right "
        "answer.\nCompare times only within one workload and one device.\n",
        ks_buf_text(&licences), writer->rows,
        (long long)json_integer_value(json_object_get(writer->notes, "verified")));
    ks_buf_free(&licences);
    if (writer->side)
        ks_buf_printf(&writer->out, "They are the %s side of a split.\n", writer->side);
    write_structures(&writer->out, writer);
    write_table(writer, "Status", "Status");
    write_table(writer, "Workloads", "Workload | Kernel | Constants | Sweep");
    write_table(writer, "Hardware", "Device | Times | Compiled for | Driver");
    write_table(writer, "Software", "Date | ksweep | NVRTC | nvcc | Triton | Compiler options");
    if (json_object_get(writer->notes, "PyTorch solutions"))
        write_table(writer, "PyTorch solutions",
                    "PyTorch | Runs a kernel of its own | Robust | Flawed problem");
    write_table(writer, "Method", "Job | Search | Compared with | Timing");
    write_table(writer, "Licence", "Job | Licence that the candidate states, or else the job");
    write_metadata(writer);
}

const ks_format_kind ks_card_format = {
    .name = "card", .is_summary = true, .row = count_row, .end = write_card};
