/* ksweep space: counts or lists a job's variants. */
#include "cli/command.h"
#include "cli/progress.h"
#include "job_file/load.h"
#include "job_file/target.h"
#include "source/spaces.h"
#include "space/exact_count.h"
#include "space/walk.h"
#include "sweep/gpu_counts.h"

#include <math.h>
#include <string.h>

static void print_count(const ks_space *const *spaces, size_t count)
{
    bool all_exact = false;
    double total = ks_space_total(spaces, count, &all_exact);
    ks_buf text = {0};
    if (all_exact) {
        ks_space_print_total(&text, spaces, count);
    } else {
        ks_warn("the restrictions join too many combinations to count: this is an estimate from a "
                "random sample");
        ks_buf_printf(&text, "%.2e", total);
    }
    puts(ks_buf_text(&text));
    ks_buf_free(&text);
}

static void add_field(ks_buf *line, bool first, ks_value value)
{
    ks_buf_add_text(line, first ? "" : ",");
    if (value.kind == KS_FLOAT && isnan(value.f)) /* another candidate's parameter */
        return;
    if (value.kind != KS_STRING || (value.s[0] && !strpbrk(value.s, ",\"\r\n"))) {
        ks_value_print(line, value);
        return;
    }
    ks_buf_add_text(line, "\"");
    for (const char *at = value.s; *at; at++)
        ks_buf_add(line, *at == '"' ? "\"\"" : at, *at == '"' ? 2 : 1);
    ks_buf_add_text(line, "\"");
}

/* One line of CSV: the names if there is no point. */
static bool print_line(ks_buf *line, const ks_job *job, size_t workload, const uint32_t *point)
{
    bool named = job->workload_count > 1;
    ks_buf_truncate(line, 0);
    if (named)
        add_field(line, true, ks_string(point ? job->workloads[workload].name : "workload"));
    for (size_t p = 0; p < job->param_count; p++)
        add_field(line, p == 0 && !named,
                  point ? job->workloads[workload].values[p].items[point[p]]
                        : ks_string(job->params[p].name));
    return puts(ks_buf_text(line)) >= 0;
}

static bool print_list(const ks_job *job, const ks_space *const *spaces, ks_arena *arena,
                       ks_error *err)
{
    ks_buf line = {0};
    uint32_t *point = ks_arena_alloc(arena, job->param_count, sizeof *point);
    bool ok = true;
    bool writable = print_line(&line, job, 0, NULL); /* main reports a failed write */
    for (size_t w = 0; ok && w < job->workload_count; w++) {
        ks_walk *walk = ks_walk_create(spaces[w], NULL);
        while (ok && writable && ks_walk_next(walk, point)) {
            bool valid = false;
            ok = ks_space_admits(spaces[w], point, &valid, err);
            writable = !valid || print_line(&line, job, w, point);
        }
        ks_walk_destroy(walk);
    }
    ks_buf_free(&line);
    return ok;
}

static bool run(const ks_args *args, ks_error *err)
{
    bool list = ks_args_has(args, "list");
    if (list && ks_args_has(args, "count"))
        return ks_fail(err, KS_BAD_INPUT, "give --count or --list, not both");
    ks_job_options options = {.space_only = true};
    options.sets = ks_args_all(args, "set", &options.set_count);
    ks_job *job = ks_job_load(args->operands.items[0], &options, err);
    if (!job)
        return false;
    for (size_t i = 0; i < job->warning_count; i++)
        ks_warn("%s", job->warnings[i]);
    ks_progress_view view;
    ks_observer observer = ks_progress_observer(&view, false);
    if (ks_where_count_is_shared(job))
        ks_tell_assumed_count(job, &observer);
    ks_space **spaces = ks_arena_alloc(args->arena, job->workload_count, sizeof *spaces);
    bool ok = ks_spaces_create(job, !list, spaces, err);
    if (ok && list)
        ok = print_list(job, (const ks_space *const *)spaces, args->arena, err);
    else if (ok)
        print_count((const ks_space *const *)spaces, job->workload_count);
    for (size_t w = 0; w < job->workload_count; w++)
        ks_space_destroy(spaces[w]);
    ks_job_destroy(job);
    return ok;
}

static const ks_option options[] = {
    {"count", 0, NULL, "print how many variants there are, over all workloads (the default)"},
    {"list", 0, NULL, "print each variant as a line of CSV, under a line of names"},
    {"set", 0, "NAME=VALUE", "override a constant; may be repeated"},
    {0},
};

const ks_command ks_space_command = {
    .name = "space",
    .operands = "JOB",
    .summary = "count or list the variants of a job",
    .options = options,
    .notes = "Reads only the constants, workloads, parameters and restrictions.",
    .run = run,
};
