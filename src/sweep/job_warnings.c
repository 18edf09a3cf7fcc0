#include "sweep/job_warnings.h"

#include "base/suggest.h"
#include "runner/modules/survey.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_WARNINGS = 32, PROGRAMS_TO_WARN_EARLY = 32, MAX_SHOWN_LOG_BYTES = 4000 };

struct ks_job_warnings {
    const ks_job *job;
    const ks_observer *observer;
    bool is_outside, is_resumed;
    ks_arena *arena;
    uint64_t programs;
    ks_digest first_ptx;
    bool ptx_differs;
    bool *symbols_found; /* for each of the job's: some program has had it */
    uint32_t announced;  /* a bit for each status that has been met */
    const char *said[MAX_WARNINGS];
    size_t said_count;
};

ks_job_warnings *ks_job_warnings_create(const ks_job *job, bool is_outside, bool is_resumed,
                                        const ks_observer *observer, ks_arena *arena)
{
    ks_job_warnings self = {
        job,        observer,
        is_outside, is_resumed,
        arena,      .symbols_found = ks_arena_alloc(arena, job->symbol_count, sizeof(bool))};
    return ks_arena_copy(arena, &self, sizeof self);
}

void ks_job_warnings_pass_on(ks_job_warnings *self, const char *lines)
{
    char *all = ks_strdup(lines);
    for (char *rest = all, *line;
         self->said_count < MAX_WARNINGS && (line = strsep(&rest, "\n"));) {
        if (!line[0] || ks_name_index(line, self->said, self->said_count) < self->said_count)
            continue;
        self->said[self->said_count++] = ks_arena_strdup(self->arena, line);
        ks_notify(self->observer, KS_WARNING, "%s", line);
    }
    free(all);
}

void ks_job_warnings_see_problem(ks_job_warnings *self, size_t workload, const ks_report *report)
{
    int32_t flaws = report->row.problem_flaws;
    /* If the job's only problem fails, that is an error. */
    if (flaws <= 0 || (flaws & KS_FLAW_FAILS && self->job->workload_count == 1))
        return;
    ks_arena arena = {0};
    ks_buf lines = {0};
    char *rest = flaws & KS_FLAW_FAILS
                     ? ks_arena_copy(&arena, report->reason, strcspn(report->reason, "\n"))
                     : ks_flaws_text(flaws, &arena);
    while (rest)
        ks_buf_printf(&lines, "%s: %s\n", self->job->workloads[workload].name, strsep(&rest, "\n"));
    ks_job_warnings_pass_on(self, lines.data);
    ks_buf_free(&lines);
    ks_arena_free(&arena);
}

void ks_job_warnings_review(ks_job_warnings *self)
{
    if (self->is_outside)
        return;
    ks_buf lines = {0};
    for (size_t i = 0; self->programs > 0 && !self->is_resumed && i < self->job->symbol_count; i++)
        if (!self->symbols_found[i])
            ks_buf_printf(&lines,
                          "%s: no variant so far has a __constant__ or __device__ variable '%s', "
                          "so it has not been filled\n",
                          self->job->symbols[i].where, self->job->symbols[i].name);
    if (self->programs > 1 && !self->ptx_differs)
        ks_buf_add_text(
            &lines,
            "every variant so far has the same PTX, though the source mentions its "
            "parameters; does it redefine them, or use them only in code that is left out?");
    ks_job_warnings_pass_on(self, ks_buf_text(&lines));
    ks_buf_free(&lines);
}

void ks_job_warnings_see_program(ks_job_warnings *self, const ks_artifact *artifact)
{
    ks_digest ptx = ks_text_digest(artifact->ptx);
    self->first_ptx = self->programs++ ? self->first_ptx : ptx;
    self->ptx_differs = self->ptx_differs || memcmp(&ptx, &self->first_ptx, sizeof ptx) != 0;
    for (size_t i = 0; i < KS_MIN(artifact->symbol_count, self->job->symbol_count); i++)
        self->symbols_found[i] = self->symbols_found[i] || artifact->symbols[i].mangled[0];
    if (self->programs == PROGRAMS_TO_WARN_EARLY)
        ks_job_warnings_review(self);
}

/* A macro turns `int n` into `int 16`, and the compiler's message does not say so. */
static void explain_macros(const ks_job_warnings *self)
{
    const ks_job *job = self->job;
    for (const ks_param *param = job->params; param < job->params + job->param_count; param++)
        for (size_t i = 0; param->define && i < job->argument_count; i++)
            if (strcmp(param->name, job->arguments[i].name) == 0)
                ks_notify(self->observer, KS_WARNING,
                          "%s: '%s' is a macro as well as an argument; if the kernel declares "
                          "that name, write {values: [...], define: false}",
                          param->where, param->name);
}

bool ks_job_warnings_has_seen(const ks_job_warnings *self, ks_status failure)
{
    return self->announced >> failure & 1;
}

void ks_job_warnings_see_failure(ks_job_warnings *self, const ks_variant *variant, ks_status status,
                                 const char *log, bool any_succeeded)
{
    if (ks_job_warnings_has_seen(self, status))
        return;
    self->announced |= 1U << status;
    bool whole = status == KS_STATUS_COMPILE_ERROR && self->programs == 0 && !any_succeeded;
    ks_notify(self->observer, whole ? KS_WARNING : KS_NOTE, "first %s, with %s:%s%.*s",
              ks_status_names[status], ks_variant_name(variant, self->arena), whole ? "\n" : " ",
              whole ? MAX_SHOWN_LOG_BYTES : (int)strcspn(log, "\n"), log);
    if (whole)
        explain_macros(self);
}
