#include "cli/best_header.h"
#include "cli/command.h"
#include "cli/display.h"
#include "cli/overview_json.h"
#include "cli/overview_text.h"
#include "cli/row_query.h"
#include "cli/row_table.h"
#include "job_file/words.h"
#include "score/candidate_row.h"

#include <inttypes.h>
#include <string.h>

typedef struct {
    ks_overview overview;
    const ks_group **groups; /* those with a winner */
    size_t count;
    const ks_query_result *fronts; /* with several objectives */
    size_t front_count;
    const char *name; /* of the header, or NULL */
    bool is_brief;    /* a line for each winner */
} verdict;

static bool find_winners(verdict *best, const char *workload_name, ks_error *err)
{
    ks_overview *overview = &best->overview;
    int32_t workload = -1;
    if (!ks_find_workload(overview, workload_name, &workload, err) ||
        !ks_overview_survey(overview, err))
        return false;
    best->groups = ks_arena_alloc(&overview->arena, overview->group_count, sizeof(void *));
    for (size_t i = 0; i < overview->group_count; i++) {
        const ks_winner *winner = &overview->groups[i].winner;
        if (winner->row >= 0 && (workload < 0 || winner->workload == workload))
            best->groups[best->count++] = &overview->groups[i];
    }
    if (best->count == 0)
        return ks_fail(err, KS_FAILED,
                       "%s has no ok variant with a value for %s; see `ksweep show`",
                       overview->path, overview->contents->manifest.objectives[0].text);
    best->is_brief = workload < 0 && ks_has_many_problems(overview);
    if (best->is_brief && best->count < overview->group_count)
        ks_warn("no solution succeeded for %zu of the problems; `ksweep score` lists them all",
                overview->group_count - best->count);
    for (size_t i = 0; workload < 0 && !best->is_brief && i < overview->group_count; i++) {
        const ks_winner *winner = &overview->groups[i].winner;
        if (winner->row < 0)
            ks_warn("%s: no variant succeeded",
                    ks_overview_title(overview, winner->workload, winner->device));
    }
    return overview->contents->manifest.objective_count == 1 ||
           ks_query_rows(overview, &(ks_query){.pareto = true}, &best->fronts, &best->front_count,
                         err);
}

static ks_query_result front_of(const verdict *best, const ks_group *group)
{
    for (size_t i = 0; i < best->front_count; i++)
        if (ks_overview_group(&best->overview, best->fronts[i].workload, best->fronts[i].device) ==
            group)
            return best->fronts[i];
    return (ks_query_result){0};
}

static bool print_group(verdict *best, const ks_group *group, ks_error *err)
{
    ks_overview *overview = &best->overview;
    ks_say(stdout, "%s", ks_overview_title(overview, group->winner.workload, group->winner.device));
    ks_buf rows = {0};
    ks_put_u64(&rows, (uint64_t)group->winner.row);
    for (const ks_final *tie = NULL; (tie = ks_overview_next_tie(overview, group, tie));)
        ks_put_u64(&rows, (uint64_t)tie->row);
    bool ok = ks_print_rows(stdout, overview, (const void *)rows.data, rows.size / sizeof(size_t),
                            NULL, err) &&
              ks_print_winner(stdout, overview, group, err);
    ks_buf_free(&rows);
    ks_query_result front = front_of(best, group);
    if (!ok || front.count == 0)
        return ok;
    printf("  Pareto set, which no variant beats in all objectives: %zu of %zu\n", front.count,
           group->ok_rows);
    return ks_print_rows(stdout, overview, front.rows, front.count, NULL, err);
}

static bool add_line(ks_overview *overview, const ks_winner *winner, ks_texts *cells, ks_error *err)
{
    const ks_manifest *manifest = &overview->contents->manifest;
    ks_arena *arena = &overview->arena;
    ks_row row;
    if (!ks_results_row(overview->results, (size_t)winner->row, 0, &row, err))
        return false;
    const char *line[] = {
        manifest->workloads[winner->workload].name,
        ks_arena_format(arena, "%" PRId64, winner->row),
        ks_spelt(arena, ks_row_candidate_id(manifest, &row)),
        ks_brief(arena, row.time_ms),
        ks_brief(arena, row.reference_ms / row.time_ms),
        ks_brief(arena, row.own_share),
        row.robust < 0 ? "-" : ks_brief(arena, row.robust),
        row.problem_flaws < 0 ? "-" : ks_brief(arena, row.problem_flaws),
    };
    for (size_t i = 0; i < KS_COUNT(line); i++)
        ks_texts_add(arena, cells, ks_harmless(arena, line[i]));
    return true;
}

/* A table for each device model. */
static bool print_briefly(verdict *best, ks_error *err)
{
    static const char *const headings[] = {"problem", "row",       "id",     "time_ms",
                                           "speedup", "own_share", "robust", "problem_flaws"};
    ks_overview *overview = &best->overview;
    const char *gap = "";
    for (int32_t device = 0; device < (int32_t)overview->contents->device_count; device++) {
        ks_texts cells = {0};
        for (size_t i = 0; i < KS_COUNT(headings); i++)
            ks_texts_add(&overview->arena, &cells, headings[i]);
        for (size_t i = 0; i < best->count; i++)
            if (ks_results_model(overview->results, best->groups[i]->winner.device) == device &&
                !add_line(overview, &best->groups[i]->winner, &cells, err))
                return false;
        ks_grid grid = {cells.items, cells.count / KS_COUNT(headings), KS_COUNT(headings)};
        if (grid.lines == 1)
            continue;
        fputs(gap, stdout);
        ks_say(stdout, "The best solutions on %s", ks_overview_model(overview, device));
        ks_grid_print(stdout, grid, false, &overview->arena);
        gap = "\n";
    }
    return true;
}

static bool print_text(verdict *best, ks_error *err)
{
    if (best->is_brief && !print_briefly(best, err))
        return false;
    for (size_t i = 0; !best->is_brief && i < best->count; i++) {
        fputs(i > 0 ? "\n" : "", stdout);
        if (!print_group(best, best->groups[i], err))
            return false;
    }
    ks_print_cautions(stdout, &best->overview);
    return true;
}

static bool add_json_entry(verdict *best, const ks_group *group, json_t *entries, ks_error *err)
{
    json_t *entry = ks_json_winner(&best->overview, group, err);
    if (json_array_append_new(entries, entry) != 0)
        return false;
    if (best->overview.contents->manifest.objective_count == 1)
        return true;
    ks_query_result front = front_of(best, group);
    json_t *rows = json_array();
    json_object_set_new(entry, "pareto", rows);
    for (size_t i = 0; i < front.count; i++)
        if (json_array_append_new(rows, ks_json_row(&best->overview, front.rows[i], false, err)) !=
            0)
            return false;
    return true;
}

static bool print_json(verdict *best, ks_error *err)
{
    json_t *all = ks_json_file(&best->overview);
    json_t *entries = json_array();
    json_object_set_new(all, "best", entries);
    for (size_t i = 0; i < best->count; i++) {
        if (!add_json_entry(best, best->groups[i], entries, err)) {
            json_decref(all);
            return false;
        }
    }
    return ks_json_print(all);
}

static bool print_header(verdict *best, ks_error *err)
{
    if (ks_has_modules(&best->overview.contents->manifest))
        return ks_fail(err, KS_BAD_INPUT,
                       "a PyTorch solution has no launch or macros for a C header; "
                       "`ksweep show FILE --row N --source` prints it");
    if (!ks_print_best_header(&best->overview, best->name, best->groups, best->count, err))
        return false;
    ks_print_cautions(stderr, &best->overview);
    return true;
}

static bool run_best(const ks_args *args, ks_error *err)
{
    const char *format = ks_args_text(args, "format", "text");
    bool (*print)(verdict *, ks_error *) = strcmp(format, "json") == 0     ? print_json
                                           : strcmp(format, "header") == 0 ? print_header
                                                                           : print_text;
    verdict best = {.name = ks_args_text(args, "name", NULL)};
    if (best.name && print != print_header)
        return ks_fail(err, KS_BAD_INPUT, "--name needs --format header");
    bool ok = ks_overview_open(&best.overview, args->operands.items[0], err) &&
              find_winners(&best, ks_args_text(args, "workload", NULL), err) && print(&best, err);
    ks_overview_close(&best.overview);
    return ok;
}

const ks_command ks_best_command = {
    .name = "best",
    .operands = "FILE",
    .summary = "give the best variant for each workload and device model",
    .options =
        (const ks_option[]){
            {"format", 0, "text|json|header", "text (the default), JSON, or a C header"},
            {"workload", 0, "NAME", "only this workload"},
            {"name", 0, "NAME",
             "start the header's identifiers with this (default: the job's name)"},
            {0},
        },
    .notes =
        "With several objectives, text and JSON add the Pareto set; the winner is by the first.\n"
        "The header has a table of the winners, and the macros to compile the kernel with.",
    .run = run_best,
};
