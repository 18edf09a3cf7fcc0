#include "cli/overview_text.h"

#include "backend/backends.h"
#include "base/stats.h"
#include "cli/display.h"
#include "cli/row_steps.h"
#include "cli/row_table.h"
#include "cli/score_output.h"
#include "score/candidate_row.h"
#include "store/origin.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { SUMMED_UP_GROUPS = 64 }; /* after a run; each costs reading rows out of order */
enum { SHOWN_FAILURES = 8, REASON_BYTES = 200, BINS = 10, BAR_WIDTH = 40 };

static const char *row_noun(const ks_overview *overview)
{
    return ks_has_modules(&overview->contents->manifest) ? "solution" : "variant";
}

/* Such as ": 5 ok, 1 timeout". */
static const char *list_counts(const size_t *by_status, ks_arena *arena)
{
    ks_buf counts = {0};
    for (size_t status = 0; status < KS_STATUS_COUNT; status++)
        if (by_status[status] > 0)
            ks_buf_printf(&counts, "%s%zu %s", counts.size ? ", " : ": ", by_status[status],
                          ks_status_names[status]);
    return ks_buf_keep(&counts, arena);
}

static void print_counts(FILE *out, ks_overview *overview)
{
    ks_arena *arena = &overview->arena;
    size_t total = overview->contents->row_count;
    ks_say(out, "%s: %zu %s%s of %s%s", overview->path, total, row_noun(overview),
           total == 1 ? "" : "s", overview->contents->manifest.name,
           list_counts(overview->by_status, arena));
    size_t known = 0;
    for (size_t i = 0; i < overview->arch_count; i++)
        known += overview->archs[i].arch.number > 0;
    /* Rows that have a device are listed by its model further on. */
    for (size_t i = 0; known > 1 && overview->without_device > 0 && i < overview->arch_count; i++) {
        const char *name = ks_row_arch_name(overview->archs[i].arch, arena);
        ks_say(out, "  for %s%s", *name ? name : "no known architecture",
               list_counts(overview->archs[i].by_status, arena));
    }
}

static void print_ties(FILE *out, const ks_overview *overview, const ks_group *group)
{
    ks_buf rows = {0};
    size_t count = 0;
    for (const ks_final *tie = NULL; (tie = ks_overview_next_tie(overview, group, tie));)
        ks_buf_printf(&rows, "%s%" PRId64, count++ ? ", " : "", tie->row);
    if (count > 0)
        ks_say(out, "  Tied with it: row%s %s", count > 1 ? "s" : "", rows.data);
    else
        ks_say(out, "  No other finalist is tied with it.");
    ks_buf_free(&rows);
}

bool ks_print_winner(FILE *out, ks_overview *overview, const ks_group *group, ks_error *err)
{
    ks_arena *arena = &overview->arena;
    const ks_final *final = group->winner.final;
    const char *objective = overview->contents->manifest.objectives[0].text;
    ks_row row;
    if (!ks_results_row(overview->results, (size_t)group->winner.row, KS_READ_LAUNCHES, &row, err))
        return false;
    if (!final) {
        ks_say(out, "  Best: row %" PRId64 ", %s ms (not measured again, so ties are unknown)",
               group->winner.row, ks_brief(arena, row.time_ms));
    } else {
        ks_say(out,
               "  Winner: row %" PRId64 ", %s ms (95%% interval %s to %s, over %zu more rounds)",
               final->row, ks_brief(arena, final->time_ms), ks_brief(arena, final->time_low_ms),
               ks_brief(arena, final->time_high_ms), final->round_count);
        if (!group->has_scores)
            ks_say(out, "  It is the fastest: no variant has a value for %s.", objective);
        else if (strcmp(objective, "time_ms") != 0)
            ks_say(out, "  Its %s: %s (95%% interval %s to %s)", objective,
                   ks_brief(arena, final->score), ks_brief(arena, final->score_low),
                   ks_brief(arena, final->score_high));
        print_ties(out, overview, group);
    }
    if (row.robust == 0)
        ks_say(out,
               "  It is wrong on inputs of other signs or scales than the job's (robust = 0).");
    if (ks_steps_need_telling(&row))
        ks_print_steps(out, &row, true, arena);
    if (row.own_share == 0)
        ks_say(out, "  It runs no kernel of its own (own_share = 0).");
    if (row.problem_flaws > 0)
        ks_say(out, "  The problem is flawed, so the verdict means less; the row's log says how.");
    double time_ms = final ? final->time_ms : row.time_ms;
    const char *reference = ks_reference_name(&overview->contents->manifest);
    if (row.reference_ms > 0 && row.time_ms > 0)
        ks_say(out, "  %c%s takes %s ms, %.2f times as long.", toupper(*reference), reference + 1,
               ks_brief(arena, row.reference_ms), row.reference_ms / time_ms);
    if (row.torch_compile_ms > 0 && row.time_ms > 0)
        ks_say(out, "  torch.compile takes %s ms, %.2f times as long.",
               ks_brief(arena, row.torch_compile_ms), row.torch_compile_ms / time_ms);
    return true;
}

/* On a logarithmic scale, since times spread over factors. */
static void print_spread(FILE *out, ks_overview *overview, ks_group *group)
{
    ks_arena *arena = &overview->arena;
    size_t count = group->times ? group->times->ms.size / sizeof(double) : 0;
    if (count < 2)
        return;
    const double *times_ms = (const void *)group->times->ms.data;
    ks_stats stats = ks_stats_of(times_ms, count);
    ks_say(out, "  Spread of times: %s to %s ms, median %s", ks_brief(arena, stats.min),
           ks_brief(arena, stats.max), ks_brief(arena, stats.median));
    double step = (log(stats.max) - log(stats.min)) / BINS;
    size_t bins[BINS] = {0};
    size_t tallest = 0;
    for (size_t i = 0; step > 0 && i < count; i++) {
        size_t bin = (size_t)fmin((log(times_ms[i]) - log(stats.min)) / step, BINS - 1);
        bins[bin]++;
        tallest = KS_MAX(tallest, bins[bin]);
    }
    char bar[BAR_WIDTH];
    memset(bar, '#', sizeof bar);
    for (size_t bin = 0; tallest > 0 && bin < BINS; bin++)
        fprintf(out, "  %10s ms |%-*.*s| %zu\n", ks_brief(arena, stats.min * exp(step * bin)),
                BAR_WIDTH, (int)((bins[bin] * BAR_WIDTH + tallest - 1) / tallest), bar, bins[bin]);
}

static bool print_group(FILE *out, ks_overview *overview, ks_group *group, ks_error *err)
{
    const ks_winner *winner = &group->winner;
    const ks_objective *objective = &overview->contents->manifest.objectives[0];
    const char *title = ks_overview_title(overview, winner->workload, winner->device);
    fputc('\n', out);
    if (winner->row < 0) {
        ks_say(out, "%s: %zu of %zu ok%s%s", title, group->ok_rows, group->rows,
               group->ok_rows ? ", none with a value for " : "",
               group->ok_rows ? objective->text : "");
        return true;
    }
    ks_say(out, "%s: %zu of %zu ok, by %s %s", title, group->ok_rows, group->rows,
           group->has_scores && objective->maximize ? "highest" : "lowest",
           group->has_scores ? objective->text : "time_ms");
    size_t rows[KS_LEADERS + 1] = {(size_t)winner->row};
    size_t count = 1;
    for (size_t i = 0; i < group->leader_count; i++)
        if (group->leaders[i] != rows[0])
            rows[count++] = group->leaders[i];
    return ks_print_rows(out, overview, rows, KS_MIN(count, (size_t)KS_LEADERS), NULL, err) &&
           ks_print_winner(out, overview, group, err);
}

static void print_failures(FILE *out, const ks_overview *overview)
{
    if (overview->failure_count == 0)
        return;
    fputc('\n', out);
    ks_say(out, "Failures (for the whole log: ksweep show %s --row N --log)", overview->path);
    bool seen[KS_STATUS_COUNT] = {0};
    size_t others = 0;
    for (size_t i = 0; i < overview->failure_count; i++) {
        const ks_failure *failure = &overview->failures[i];
        const char *reason = !failure->reason     ? "reasons not read"
                             : failure->reason[0] ? failure->reason
                                                  : "no reason recorded";
        if (i < SHOWN_FAILURES || !seen[failure->status] || !failure->reason)
            ks_say(out, "  %5zu %s%s, %s %zu: %.*s%s", failure->count,
                   failure->reason ? "" : "more ", ks_status_names[failure->status],
                   failure->count > 1 ? "such as row" : "row", failure->example_row, REASON_BYTES,
                   reason, strlen(reason) > REASON_BYTES ? "..." : "");
        else
            others += failure->count;
        seen[failure->status] = true;
    }
    if (others > 0)
        ks_say(out, "  %5zu for other reasons", others);
}

void ks_print_cautions(FILE *out, const ks_overview *overview)
{
    size_t ok = overview->by_status[KS_STATUS_OK];
    ks_buf notes = {0};
    for (size_t i = 0; i < overview->group_count; i++) {
        int32_t device = overview->groups[i].ok_rows > 0 ? overview->groups[i].winner.device : -1;
        const char *caution =
            device < 0 ? NULL
                       : ks_time_labels_of(overview->contents->devices[device].kind)->caution;
        if (caution && !strstr(ks_buf_text(&notes), caution))
            ks_buf_printf(&notes, "%s\n", caution);
    }
    if (overview->partly_compared > 0)
        ks_buf_printf(&notes,
                      "%zu of the %zu ok variants were not verified, since too little of their "
                      "output was compared (--where 'coverage < 1').\n",
                      overview->partly_compared, ok);
    else if (ok > 0 && overview->verified == 0)
        ks_buf_add_text(&notes, "Nothing was verified: no output of these variants is known to be "
                                "right. A job checks them with `verify` or `expect`.\n");
    else if (overview->verified < ok)
        ks_buf_printf(&notes, "%zu of the %zu ok variants were not verified.\n",
                      ok - overview->verified, ok);
    if (overview->fragile > 0)
        ks_buf_printf(&notes,
                      "%zu of the %zu ok %ss are wrong on inputs of other signs or scales "
                      "(--where 'robust == 0').\n",
                      overview->fragile, ok, row_noun(overview));
    if (overview->without_own_kernel > 0)
        ks_buf_printf(&notes,
                      "%zu of the %zu ok solutions run no kernel of their own "
                      "(--where 'own_share == 0').\n",
                      overview->without_own_kernel, ok);
    if (overview->throttled > 0)
        ks_buf_printf(&notes,
                      "The GPU throttled while %zu of the %zu ok variants were timed, so "
                      "their times may be too long (--where throttled).\n",
                      overview->throttled, ok);
    if (overview->gave_up > 0)
        ks_buf_printf(&notes,
                      "%zu of the %zu ok variants were far slower than the best, and were "
                      "timed once only.\n",
                      overview->gave_up, ok);
    if (overview->by_status[KS_STATUS_COMPILED] > 0)
        ks_buf_printf(
            &notes,
            "Compiled but not run: %zu. `ksweep run` measures them, unless they are a corpus.\n",
            overview->by_status[KS_STATUS_COMPILED]);
    if (!overview->contents->complete)
        ks_buf_add_text(&notes, "The sweep is incomplete: it is still running, or was stopped. "
                                "Running it again resumes it.\n");
    if (notes.size > 0)
        fprintf(out, "\n%s", notes.data);
    ks_buf_free(&notes);
}

/* By the model that wrote them, where the solutions name one. */
static bool print_scores(FILE *out, ks_overview *overview, ks_error *err)
{
    ks_attempt_rules rules = {.keys = (const char *const[]){"model"}, .key_count = 1};
    ks_attempt_reader *reader = ks_attempt_reader_create(&rules);
    bool ok = ks_attempt_reader_add(reader, overview->results, overview->path, err);
    const ks_attempts *attempts = ks_attempt_reader_finish(reader);
    if (ok && attempts->count > 0) {
        rules.key_count = attempts->has_key[0];
        ks_scores scores = ks_scores_of(&rules, attempts, (ks_levels){0}, &overview->arena);
        fputc('\n', out);
        ks_print_scores(out, &scores, false);
        ks_print_omissions(out, attempts);
    }
    ks_attempt_reader_destroy(reader);
    return ok;
}

bool ks_print_overview(FILE *out, ks_overview *overview, size_t most_groups, ks_error *err)
{
    bool is_brief = ks_has_many_problems(overview);
    print_counts(out, overview);
    size_t groups = 0;
    for (size_t i = 0; !is_brief && i < overview->group_count; i++) {
        ks_group *group = &overview->groups[i];
        if ((group->winner.device < 0 && group->ok_rows == 0) || groups++ >= most_groups)
            continue;
        if (!print_group(out, overview, group, err))
            return false;
        print_spread(out, overview, group);
    }
    if (groups > most_groups) {
        fputc('\n', out);
        ks_say(out, "For the other %zu winners: ksweep best %s", groups - most_groups,
               overview->path);
    }
    if (ks_has_modules(&overview->contents->manifest) && !print_scores(out, overview, err))
        return false;
    if (is_brief)
        ks_say(out, "For each of the %zu problems: ksweep score %s, or ksweep best %s",
               overview->contents->manifest.workload_count, overview->path, overview->path);
    print_failures(out, overview);
    ks_print_cautions(out, overview);
    return true;
}

bool ks_print_summary(FILE *out, const char *path, ks_error *err)
{
    ks_overview overview;
    bool ok = ks_overview_open(&overview, path, err) && ks_overview_survey(&overview, err) &&
              ks_print_overview(out, &overview, SUMMED_UP_GROUPS, err);
    ks_overview_close(&overview);
    return ok;
}
