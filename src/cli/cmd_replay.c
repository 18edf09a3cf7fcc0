/* ksweep replay: runs a strategy against a results file. */
#include "cli/command.h"
#include "cli/display.h"
#include "cli/search_options.h"
#include "replay/replay.h"

#include <math.h>
#include <string.h>

enum { MOST_IN_FLIGHT = 4096 };

static bool read_scoring(const ks_args *args, ks_replay_options *replay, ks_error *err)
{
    if (!ks_read_objective(args, &replay->objective, err))
        return false;
    replay->restrictions = ks_args_all(args, "restrict", &replay->restriction_count);
    const char *const *given = ks_args_all(args, "metric", &replay->metric_count);
    ks_metric *metrics = ks_arena_alloc(args->arena, replay->metric_count, sizeof *metrics);
    replay->metrics = metrics;
    for (size_t i = 0; i < replay->metric_count; i++) {
        const char *equals = strchr(given[i], '=');
        if (!equals || equals == given[i] || !equals[1])
            return ks_fail(err, KS_BAD_INPUT, "--metric takes NAME=EXPR, not '%s'", given[i]);
        size_t length = (size_t)(equals - given[i]);
        while (length > 1 && given[i][length - 1] == ' ')
            length--;
        metrics[i] = (ks_metric){ks_arena_copy(args->arena, given[i], length), equals + 1, ""};
    }
    return true;
}

static bool print_report(const ks_replay_options *replay, const ks_replay_report *report,
                         ks_arena *arena, ks_error *err)
{
    if (report->unfinished)
        ks_warn("%s is not finished: the search had only its rows to choose from",
                replay->input_path);
    ks_say(stdout, "%s: a replay of recorded results; nothing was run", replay->output_path);
    bool any = false;
    for (const ks_replay_outcome *o = report->outcomes; o < report->outcomes + report->count; o++) {
        ks_say(stdout, "Workload %s%s%s: %s tried %zu of %zu variants", o->workload,
               o->device[0] ? " on " : "", o->device, o->strategy, o->tried, o->available);
        if (isnan(o->found))
            continue;
        any = true;
        ks_say(stdout, "  Best %s found: %s, after %zu. Best on record: %s", o->objective,
               ks_brief(arena, o->found), o->found_after, ks_brief(arena, o->best));
        if (o->found * o->best > 0)
            printf("  Score: %.3f\n", fmin(o->found / o->best, o->best / o->found));
        if (replay->search.confidence > 0)
            printf(
                "  The chance that as many variants again would gain over %g%% is about %.0f%%\n",
                100 * KS_WORTHY_GAIN, 100 * o->chance_of_gain);
    }
    return any || ks_fail(err, KS_FAILED,
                          "no variant that was tried succeeded and has a value for the objective");
}

static bool run(const ks_args *args, ks_error *err)
{
    ks_replay_options replay = {.input_path = args->operands.items[0],
                                .output_path = ks_args_text(args, "output", NULL),
                                .command = args->line,
                                .in_flight = 1,
                                .overwrite = ks_args_has(args, "overwrite")};
    if (!replay.output_path)
        return ks_fail(err, KS_BAD_INPUT, "replay needs an output: give -o FILE");
    ks_replay_report report = {0};
    return ks_read_search_options(args, &replay.search, err) &&
           ks_args_integer(args, "in-flight", 1, MOST_IN_FLIGHT, &replay.in_flight, err) &&
           read_scoring(args, &replay, err) && ks_replay(&replay, args->arena, &report, err) &&
           print_report(&replay, &report, args->arena, err);
}

static const ks_option options[] = {
    {"output", 'o', "FILE", "the results file to write; an earlier replay there is replaced"},
    {"strategy", 0, "NAME", KS_STRATEGY_HELP},
    {"budget", 0, "N", "variants for each workload and model, or a share such as 10% or 0.1"},
    {"time-limit", 0, "SECONDS", "a budget in simulated time, from recorded compiles and runs"},
    KS_CONFIDENCE_OPTION,
    {"seed", 0, "N", "the search's seed (default: 0)"},
    {"in-flight", 0, "N", "imitate N workers (default: 1)"},
    {"hint", 0, "FILE", "results from another GPU or problem size to start from"},
    {"minimize", 0, "EXPR", "another objective: a column, a metric or an expression"},
    {"maximize", 0, "EXPR", "the same, higher being better"},
    {"metric", 0, "NAME=EXPR", "add or redefine a metric; may be repeated"},
    {"restrict", 0, "EXPR", "search only the variants for which this is true; may be repeated"},
    {"overwrite", 0, NULL, "replace an output that is not a replay"},
    {0},
};

const ks_command ks_replay_command = {
    .name = "replay",
    .operands = "FILE",
    .summary = "run a search against recorded results, with no GPU",
    .options = options,
    .run = run,
};
