#include "cli/command.h"
#include "cli/display.h"
#include "store/merge.h"

#include <signal.h>

static void print_report(const ks_merge_report *report, const char *out)
{
    ks_say(stdout, "%s: %zu rows", out, report->rows);
    if (report->rows_before > 0)
        printf("  Rows that it had already: %zu\n", report->rows_before);
    if (report->copies > 0)
        printf("  Duplicates that are copies of one measurement, kept once: %zu\n", report->copies);
    if (report->superseded > 0)
        printf("  Duplicates left out for a later measurement of the same variant and model: %zu\n",
               report->superseded);
    if (report->finals_kept + report->finals_dropped > 0)
        printf(
            "  Finals kept: %zu. Dropped, because they no longer cover the leading variants: %zu\n",
            report->finals_kept, report->finals_dropped);
    fflush(stdout);
    if (report->disagreements > 0)
        ks_warn("%zu of the duplicates had another status than the row that was kept; the inputs "
                "still have them",
                report->disagreements);
    if (report->dropped_metrics.size > 0)
        ks_warn("metrics are those of the last input, which lacks %s",
                report->dropped_metrics.data);
    if (report->unfinished.size > 0)
        ks_warn("%s is marked incomplete, because these are not finished: %s", out,
                report->unfinished.data);
}

static bool run_merge(const ks_args *args, ks_error *err)
{
    const char *out = ks_args_text(args, "output", NULL);
    if (!out)
        return ks_fail(err, KS_BAD_INPUT, "merge needs an output: give -o FILE");
    signal(SIGXFSZ, SIG_IGN); /* so that a limit on a file's size is an error */
    ks_merge_report report = {0};
    bool ok = ks_merge(args->operands.items, args->operands.count, out,
                       ks_args_has(args, "overwrite"), &report, err);
    if (ok)
        print_report(&report, out);
    ks_buf_free(&report.unfinished);
    ks_buf_free(&report.dropped_metrics);
    return ok;
}

const ks_command ks_merge_command = {
    .name = "merge",
    .operands = "FILE...",
    .summary = "join results files of one job, such as its shards",
    .options =
        (const ks_option[]){
            {"output", 'o', "FILE", "the file to write; rows that it has already are kept"},
            {"overwrite", 0, NULL, "drop the rows that the output has already"},
            {0},
        },
    .notes = "Of two rows for one variant on one device model, the later measurement is kept.\n"
             "Metrics and objectives are those of the last input.",
    .run = run_merge,
};
