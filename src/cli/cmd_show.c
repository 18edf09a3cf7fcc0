#include "cli/command.h"
#include "cli/display.h"
#include "cli/overview_json.h"
#include "cli/overview_text.h"
#include "cli/row_cubin.h"
#include "cli/row_query.h"
#include "cli/row_steps.h"
#include "cli/row_table.h"
#include "score/candidate_row.h"

#include <math.h>
#include <string.h>
#include <time.h>

enum { SHOWN_RUNS = 5, LAST_YEAR_S_BITS = 37 };

static const char *const filters[] = {"where", "sort", "top", "workload"};
static const char *const text_options[] = {"source", "ptx", "log", "cubin", "sass"};
enum { CUBIN = KS_TEXT_LOG + 1, SASS }; /* the options before these go by ks_text_kind */

/* How many of these options are given; *last is the index of the last one. */
static size_t count_given(const ks_args *args, const char *const *names, size_t count, size_t *last)
{
    size_t given = 0;
    for (size_t i = 0; i < count; i++) {
        if (ks_args_has(args, names[i])) {
            given++;
            *last = i;
        }
    }
    return given;
}

static void print_runs(ks_overview *overview)
{
    const ks_contents *contents = overview->contents;
    size_t first = contents->run_count - KS_MIN(contents->run_count, (size_t)SHOWN_RUNS);
    if (contents->run_count > 0)
        printf(first > 0 ? "\nThe last runs\n" : "\nRuns\n");
    for (size_t i = first; i < contents->run_count; i++) {
        const ks_run_info *run = &contents->runs[i];
        char date[32] = "-";
        struct tm parts;
        if (run->start_s > 0 && run->start_s < ldexp(1, LAST_YEAR_S_BITS) &&
            gmtime_r(&(time_t){(time_t)run->start_s}, &parts))
            strftime(date, sizeof date, "%Y-%m-%d %H:%M UTC", &parts);
        ks_say(stdout, "  %zu: %s, %s s: %s", i, date,
               ks_brief(&overview->arena, run->start_s > 0 ? run->end_s - run->start_s : NAN),
               run->command);
    }
}

static bool show_overview(ks_overview *overview, bool json, ks_error *err)
{
    overview->keeps_times = !json;
    if (!ks_overview_survey(overview, err))
        return false;
    if (json)
        return ks_json_print(ks_json_overview(overview, err));
    if (!ks_print_overview(stdout, overview, SIZE_MAX, err))
        return false;
    print_runs(overview);
    return true;
}

/* A row a line, so that a million of them need not be in memory. */
static bool list_as_json(ks_overview *overview, const ks_query_result *selections, size_t count,
                         ks_error *err)
{
    const char *separator = "\n";
    putchar('[');
    for (size_t i = 0; i < count; i++) {
        for (size_t k = 0; k < selections[i].count; k++, separator = ",\n") {
            json_t *row = ks_json_row(overview, selections[i].rows[k], false, err);
            if (!row)
                return false;
            fputs(separator, stdout);
            json_dumpf(row, stdout, JSON_ENSURE_ASCII);
            json_decref(row);
        }
    }
    puts("\n]");
    return true;
}

static bool show_selection(ks_overview *overview, const ks_args *args, ks_error *err)
{
    ks_query query = {.where = ks_args_text(args, "where", NULL),
                      .workload = ks_args_text(args, "workload", NULL),
                      .sort = ks_args_text(args, "sort", NULL)};
    const ks_query_result *selections = NULL;
    size_t count = 0;
    if (!ks_args_integer(args, "top", 1, INT64_MAX, &query.top, err) ||
        !ks_query_rows(overview, &query, &selections, &count, err))
        return false;
    if (ks_args_has(args, "json"))
        return list_as_json(overview, selections, count, err);
    if (count == 0)
        puts("No row matches.");
    for (const ks_query_result *one = selections; one < selections + count; one++) {
        fputs(one > selections ? "\n" : "", stdout);
        ks_say(stdout, "%s: %zu of %zu matching rows",
               ks_overview_title(overview, one->workload, one->device), one->count, one->matches);
        if (!ks_print_rows(stdout, overview, one->rows, one->count, query.sort, err))
            return false;
    }
    return true;
}

static void print_columns(const ks_row *row, ks_arena *arena)
{
    for (size_t i = 0; i < KS_COLUMN_COUNT; i++) {
        const ks_column *column = &ks_columns[i];
        ks_buf text = {0};
        for (size_t lane = 0; lane < column->lanes; lane++) {
            ks_value value = ks_column_value(column, lane, row);
            if (value.kind != KS_FLOAT || !isnan(value.f))
                ks_buf_printf(&text, "%s%s", lane ? " x " : "", ks_brief_value(arena, value));
        }
        if (text.size > 0)
            ks_say(stdout, "  %-22s %s", column->name, text.data);
        ks_buf_free(&text);
    }
}

static bool describe_row(ks_overview *overview, size_t index, ks_error *err)
{
    const ks_manifest *manifest = &overview->contents->manifest;
    ks_arena *arena = &overview->arena;
    ks_row row;
    ks_row_toolchain toolchain;
    if (!ks_results_row(overview->results, index, KS_READ_SAMPLES | KS_READ_LAUNCHES, &row, err) ||
        !ks_row_toolchain_read(overview->results, index, &row, arena, &toolchain, err))
        return false;
    ks_say(stdout, "Row %zu. %s", index, ks_overview_title(overview, row.workload, row.device));
    for (size_t i = 0; i < row.param_count; i++)
        if (!ks_is_absent(row.params[i]))
            ks_say(stdout, "  %-22s %s", manifest->params[i].name, ks_spelt(arena, row.params[i]));
    putchar('\n');
    ks_print_steps(stdout, &row, true, arena);
    fputs(row.launch_count > 0 ? "\n" : "", stdout);
    if (toolchain.compiler[0])
        ks_say(stdout, "  %-22s %s", "compiler", toolchain.compiler);
    if (toolchain.arch[0])
        ks_say(stdout, "  %-22s %s", "options", ks_toolchain_options(&toolchain, true, arena));
    print_columns(&row, arena);
    for (size_t i = 0; i < row.metric_count; i++)
        ks_say(stdout, "  %-22s %s", manifest->metrics[i].name, ks_brief(arena, row.metrics[i]));
    ks_buf text = {0};
    for (size_t i = 0; i < row.sample_count; i++)
        ks_buf_printf(&text, " %s", ks_brief(arena, row.samples_ms[i]));
    if (text.size > 0)
        ks_say(stdout, "  %-22s%s", "samples_ms", text.data);
    ks_buf_truncate(&text, 0);
    bool ok = row.status <= KS_STATUS_COMPILED ||
              ks_results_text(overview->results, index, KS_TEXT_LOG, &text, err);
    if (text.size > 0)
        ks_say(stdout, "  %-22s %.*s", "reason", (int)strcspn(text.data, "\r\n"), text.data);
    ks_buf_free(&text);
    return ok;
}

static bool show_text(ks_overview *overview, size_t index, ks_text_kind kind, ks_error *err)
{
    ks_buf text = {0};
    ks_row row;
    bool ok = ks_results_row(overview->results, index, 0, &row, err) &&
              ks_results_text(overview->results, index, kind, &text, err);
    if (ok && text.size == 0 && kind != KS_TEXT_LOG)
        ok = ks_fail(err, KS_FAILED, "row %zu of %s has no %s; its status is %s", index,
                     overview->path, ks_text_names[kind], ks_status_names[row.status]);
    if (ok)
        fwrite(ks_buf_text(&text), 1, text.size, stdout);
    ks_buf_free(&text);
    return ok;
}

static bool run_show(const ks_args *args, ks_error *err)
{
    uint64_t row = 0;
    size_t filter = 0;
    size_t kind = 0;
    bool json = ks_args_has(args, "json");
    bool one_row = ks_args_has(args, "row");
    bool filtered = count_given(args, filters, KS_COUNT(filters), &filter) > 0;
    size_t texts = count_given(args, text_options, KS_COUNT(text_options), &kind);
    if (!ks_args_integer(args, "row", 0, INT64_MAX, &row, err))
        return false;
    if (texts > 0 && !one_row)
        return ks_fail(err, KS_BAD_INPUT, "--%s needs --row N", text_options[kind]);
    if (texts + json > 1)
        return ks_fail(err, KS_BAD_INPUT,
                       "give only one of --source, --ptx, --log, --cubin, --sass and --json");
    if (filtered && one_row)
        return ks_fail(err, KS_BAD_INPUT, "--row shows one row, so --%s has no place",
                       filters[filter]);

    ks_overview overview;
    bool ok = ks_overview_open(&overview, args->operands.items[0], err);
    if (ok && kind >= CUBIN && ks_has_modules(&overview.contents->manifest))
        ok = ks_fail(err, KS_BAD_INPUT,
                     "a PyTorch solution has no one cubin; --ptx gives its own kernels' PTX");
    else if (ok && kind >= CUBIN)
        ok = ks_print_cubin(overview.results, row, ks_args_text(args, "job-folder", NULL),
                            kind == SASS, err);
    else if (ok && texts > 0)
        ok = show_text(&overview, row, (ks_text_kind)kind, err);
    else if (ok && one_row)
        ok = json ? ks_json_print(ks_json_row(&overview, row, true, err))
                  : describe_row(&overview, row, err);
    else if (ok)
        ok = filtered ? show_selection(&overview, args, err) : show_overview(&overview, json, err);
    ks_overview_close(&overview);
    return ok;
}

const ks_command ks_show_command = {
    .name = "show",
    .operands = "FILE",
    .summary = "sum up a results file, or list its rows",
    .options =
        (const ks_option[]){
            {"json", 0, NULL, "write JSON"},
            {"where", 0, "EXPR", "list the rows for which this is true"},
            {"sort", 0, "EXPR", "list rows by this, lowest first"},
            {"top", 0, "N", "list the first N rows; the best N, without --sort"},
            {"workload", 0, "NAME", "list the rows of one workload"},
            {"row", 0, "N", "show one row, counting from 0"},
            {"source", 0, NULL, "with --row: its exact source"},
            {"ptx", 0, NULL, "with --row: its PTX"},
            {"log", 0, NULL, "with --row: why it failed, and the compiler's messages"},
            {"cubin", 0, NULL, "with --row: its cubin, compiled again"},
            {"sass", 0, NULL, "with --row: that cubin's SASS, by nvdisasm or cuobjdump"},
            {"job-folder", 0, "DIR", "for those two: where the job's candidates now are"},
            {0},
        },
    .notes =
        "It works during a run and after a kill. Rows are listed for each workload and device\n"
        "model apart. An EXPR may use parameters, constants, metrics, any column,\n"
        "workload_name and device_name:\n"
        "  ksweep show FILE --where \"status == 'ok' and registers < 64\" --sort=-occupancy",
    .run = run_show,
};
