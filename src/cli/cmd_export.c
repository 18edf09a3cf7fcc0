#include "base/file.h"
#include "base/suggest.h"
#include "cli/command.h"
#include "formats/export/export.h"
#include "formats/export/parquet.h"
#include "variant/columns.h"

#include <string.h>

static const ks_option options[] = {
    {"format", 0, "NAME",
     "csv (default), jsonl, t4, kernel-tuner, ptx-pairs, sass-pairs, chat or card"},
    {"output", 'o', "FILE", "where to write (default: standard output); gzipped if it ends in .gz"},
    {"status", 0, "LIST", "only rows of these statuses, such as ok,compiled"},
    {"workload", 0, "NAME", "only this workload; may be repeated"},
    {"where", 0, "EXPR", "only rows for which this holds, such as 'time_ms < 1'; may be repeated"},
    {"top", 0, "N", "only the N best of each workload and device; 0 for all (chat: 1)"},
    {"unique", 0, "none|variant|source|ptx|structure", "of rows that share this, keep the first"},
    {"test-output", 0, "FILE", "write some whole groups of rows here instead"},
    {"split-by", 0, "KEY",
     "the groups: workload (default), job, structure, or a key of the metadata"},
    {"test-fraction", 0, "X", "the share of groups for --test-output (default: 0.2)"},
    {"seed", 0, "N", "which groups those are (default: 0)"},
    {"of", 0, "FORMAT", "card: describe only the rows, and the split, that this format exports"},
    {"texts", 0, "LIST",
     "csv, jsonl: add any of source,ptx,log,entry,meta,compiler,options,generated"},
    {"samples", 0, NULL, "csv, jsonl: add every timed sample"},
    {"recompile", 0, NULL, "ptx-pairs, chat: compile every source again, not just a sample"},
    {"allow-fragile", 0, NULL,
     "chat: also take answers that are wrong on other inputs (robust = 0)"},
    {"allow-no-kernel", 0, NULL,
     "chat: also take solutions that only call PyTorch (own_share = 0)"},
    {"allow-flawed", 0, NULL, "chat: also take solutions of flawed problems (problem_flaws > 0)"},
    {0},
};

/* Sets a bit for each name in all the option's lists. */
static bool read_set(const ks_args *args, const char *option, const char *const *names,
                     size_t name_count, uint32_t *set, ks_error *err)
{
    size_t count = 0;
    const char *const *lists = ks_args_all(args, option, &count);
    for (size_t i = 0; i < count; i++) {
        char *rest = ks_arena_strdup(args->arena, lists[i]);
        for (const char *name; (name = strtok_r(rest, ", ", &rest));) {
            size_t bit = ks_name_index(name, names, name_count);
            if (bit == name_count) {
                ks_error_set(err, KS_BAD_INPUT, "--%s: unknown '%s'", option, name);
                ks_error_suggest(err, name, names, name_count);
                return false;
            }
            *set |= 1U << bit;
        }
    }
    return true;
}

static bool read_split(const ks_args *args, const ks_format_kind *format, ks_filter_options *filter,
                       ks_error *err)
{
    bool has_output = ks_args_has(args, "test-output");
    if (!has_output && !ks_args_has(args, "test-fraction") && !ks_args_has(args, "seed") &&
        !ks_args_has(args, "split-by"))
        return true;
    if (!has_output && !format->is_summary)
        return ks_fail(err, KS_BAD_INPUT,
                       "--split-by, --test-fraction and --seed need --test-output FILE");
    filter->split_by = ks_args_text(args, "split-by", "workload");
    filter->test_fraction = 0.2;
    return ks_args_number(args, "test-fraction", 1e-9, 1, &filter->test_fraction, err) &&
           ks_args_integer(args, "seed", 0, INT64_MAX, &filter->seed, err);
}

static bool read_filter(const ks_args *args, ks_export_options *export, ks_error *err)
{
    static const char *const uniques[] = {[KS_UNIQUE_NONE] = "none",
                                          [KS_UNIQUE_VARIANT] = "variant",
                                          [KS_UNIQUE_SOURCE] = "source",
                                          [KS_UNIQUE_PTX] = "ptx",
                                          [KS_UNIQUE_STRUCTURE] = "structure"};
    export->unique = (ks_unique)ks_name_index(
        ks_args_text(args, "unique", uniques[export->rows_of->unique]), uniques, KS_COUNT(uniques));
    ks_filter_options *filter = &export->filter;
    filter->paths = args->operands.items;
    filter->path_count = args->operands.count;
    filter->workloads = ks_args_all(args, "workload", &filter->workload_count);
    filter->conditions = ks_args_all(args, "where", &filter->condition_count);
    bool is_strict = export->rows_of->gives_answers;
    filter->needs_robust = is_strict && !ks_args_has(args, "allow-fragile");
    filter->needs_own_kernel = is_strict && !ks_args_has(args, "allow-no-kernel");
    filter->needs_sound_problem = is_strict && !ks_args_has(args, "allow-flawed");
    filter->top = export->rows_of->top;
    return ks_args_integer(args, "top", 0, INT32_MAX, &filter->top, err) &&
           read_set(args, "status", ks_status_names, KS_STATUS_COUNT, &filter->statuses, err) &&
           read_split(args, export->format, filter, err);
}

static bool read_options(const ks_args *args, ks_export_options *export, ks_error *err)
{
    const char *output = ks_args_text(args, "output", NULL);
    const char *usual = output && strstr(ks_path_name(output), ".json") ? "jsonl" : "csv";
    const ks_format_kind *format = ks_format_find(ks_args_text(args, "format", usual), err);
    *export = (ks_export_options){
        .format = format,
        .paths = {output, ks_args_text(args, "test-output", NULL)},
        .samples = ks_args_has(args, "samples"),
        .recompile = ks_args_has(args, "recompile"),
    };
    if (!format || !read_set(args, "texts", ks_text_names, KS_TEXT_COUNT, &export->texts, err))
        return false;
    if (ks_args_has(args, "of") && !format->is_summary)
        return ks_fail(err, KS_BAD_INPUT, "the format %s does not take --of", format->name);
    if (!(export->rows_of = ks_format_find(ks_args_text(args, "of", format->name), err)))
        return false;
    if ((export->texts || export->samples) && !format->takes_texts)
        return ks_fail(err, KS_BAD_INPUT, "the format %s takes neither --texts nor --samples",
                       format->name);
    if (export->recompile && !format->rewrites_source)
        return ks_fail(err, KS_BAD_INPUT, "the format %s does not take --recompile", format->name);
    static const char *const allowances[] = {"allow-fragile", "allow-no-kernel", "allow-flawed"};
    for (size_t i = 0; i < KS_COUNT(allowances); i++)
        if (ks_args_has(args, allowances[i]) && !export->rows_of->gives_answers)
            return ks_fail(err, KS_BAD_INPUT, "the format %s keeps such rows without --%s",
                           format->name, allowances[i]);
    return read_filter(args, export, err);
}

static const char *rows(size_t count)
{
    return count == 1 ? "row" : "rows";
}

static void print_totals(const ks_export_options *export, const ks_export_report *report)
{
    for (size_t side = 0; side < KS_COUNT(export->paths); side++) {
        if (export->paths[side])
            fprintf(stderr, "Exported %zu %s to %s\n", report->rows[side], rows(report->rows[side]),
                    export->paths[side]);
        if (report->rows[side] == 0 && (side == 0 || export->paths[side]))
            ks_warn("no row was selected%s", export->paths[1] ? " for one side" : "");
    }
    if (report->duplicates > 0)
        fprintf(stderr, "Left out %zu duplicate %s\n", report->duplicates,
                rows(report->duplicates));
    if (report->crossings > 0)
        fprintf(stderr, "Left out %zu %s whose structure is on the other side of the split\n",
                report->crossings, rows(report->crossings));
    if (report->late_starts > 0)
        fprintf(stderr,
                "Left out the earliest attempts of %zu %s: a parent is missing, is its own "
                "ancestor, was not judged or has several steps\n",
                report->late_starts, report->late_starts == 1 ? "dialogue" : "dialogues");
    if (report->recompiled > 0)
        fprintf(stderr, "Checked the source of %zu %s by compiling it again\n", report->recompiled,
                rows(report->recompiled));
}

static bool run(const ks_args *args, ks_error *err)
{
    ks_export_options export;
    if (!read_options(args, &export, err))
        return false;
    ks_export_report report;
    bool ok = (ks_wants_parquet(&export) ? ks_export_parquet : ks_export)(&export, &report, err);
    if (ok)
        print_totals(&export, &report);
    for (size_t i = 0; i < report.reason_count; i++)
        fprintf(stderr, "Left out %zu %s: %s\n", report.left_out[i].rows,
                rows(report.left_out[i].rows), report.left_out[i].why);
    return ok;
}

const ks_command ks_export_command = {
    .name = "export",
    .operands = "FILE...",
    .summary = "write results as a table, for another tuner, or as a data set",
    .options = options,
    .run = run,
};
