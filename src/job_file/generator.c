#include "job_file/generator.h"

#include "base/json_writer.h"
#include "job_file/candidate_set.h"
#include "job_file/target.h"

#include <inttypes.h>

/* Small enough for every library's generator of random numbers. */
static int64_t seed_of(const ks_job *job, size_t workload, uint32_t id)
{
    ks_buf text = {0};
    ks_buf_printf(&text, "%" PRIu64 " %" PRIu32 " %s", job->generator->seed, id,
                  job->workloads[workload].name);
    ks_key key = ks_key_of(text.data, text.size);
    ks_buf_free(&text);
    return (int64_t)(key.low & INT32_MAX);
}

void ks_generator_request(const ks_job *job, size_t workload, uint32_t id, ks_buf *out)
{
    ks_emit_open(out, NULL, '{');
    ks_emit_text(out, "workload", job->workloads[workload].name);
    ks_emit_open(out, "constants", '{');
    for (size_t i = 0; i < job->constant_count; i++)
        if (!job->target->follows_count[i])
            ks_emit_value(out, job->constants[i].name, job->workloads[workload].constants[i]);
    ks_emit_close(out, '}');
    ks_emit_value(out, "k", ks_int(id));
    ks_emit_value(out, "seed", ks_int(seed_of(job, workload, id)));
    ks_emit_close(out, '}');
}

bool ks_generated_read(const ks_job *job, const char *line, ks_arena *arena,
                       ks_candidate *candidate, ks_error *err)
{
    ks_job_reader r = {.job = ks_arena_copy(arena, job, sizeof *job),
                       .arena = arena,
                       .scratch = arena,
                       .folder = job->candidates->folder,
                       .err = err,
                       .variant_scope = {job->scope.names, job->scope.count - 1}};
    ks_candidates *set = ks_arena_copy(arena, job->candidates, sizeof *set);
    set->path = ks_arena_format(arena, "what %s returned", job->generator->file);
    r.job->candidates = set;
    const ks_node *map = ks_json_parse(arena, set->path, 1, line, err);
    if (!map ||
        !ks_refuse_keys(&r, ks_own_keys(map), "params restrictions workload",
                        "a generator makes one variant of one workload at a time") ||
        !ks_index_submitted(&r, map, line))
        return false;
    /* That made it the only candidate, but its point is one of the job's. */
    r.job->workloads = job->workloads;
    r.job->params = job->params;
    return ks_candidate_read(r.job, 0, arena, candidate, err) && ks_candidate_check(candidate, err);
}
