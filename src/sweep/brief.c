#include "sweep/brief.h"

void ks_brief_encode(ks_buf *out, const ks_brief *brief)
{
    const ks_sweep_options *options = &brief->options;
    ks_put_text(out, brief->job_path);
    ks_buf_add(out, &brief->job_key, sizeof brief->job_key);
    ks_put_text(out, options->output);
    ks_put_u8(out, options->compile_only);
    ks_put_f64(out, options->search.time_limit_s);
    ks_put_text(out, options->cache_folder);
    ks_put_u64(out, options->cache_limit_bytes);
    ks_put_f64(out, options->silence_s);
    ks_put_u64(out, (uint64_t)options->reading.multiprocessors);
    ks_put_u32(out, options->reading.samples);
    ks_put_u32(out, (uint32_t)options->reading.set_count);
    for (size_t i = 0; i < options->reading.set_count; i++)
        ks_put_text(out, options->reading.sets[i]);
    ks_put_u64(out, brief->journal_id);
    ks_put_u8(out, (uint8_t)brief->timer);
    ks_put_u64(out, brief->team_count);
    ks_put_u32(out, (uint32_t)brief->queue);
    ks_put_u32(out, (uint32_t)brief->member_count);
    for (size_t i = 0; i < brief->member_count; i++) {
        ks_put_u32(out, (uint32_t)brief->members[i].rank);
        ks_put_u8(out, brief->members[i].has_device);
    }
}

static ks_sweep_options get_options(ks_reader *in, ks_arena *arena)
{
    /* A lead proposes nothing, and any strategy that does not learn lets it order its compiles. */
    ks_sweep_options options = {.search = {.strategy = "exhaustive", .where = ""}};
    options.output = ks_arena_strdup(arena, ks_get_text(in));
    options.compile_only = ks_get_u8(in);
    options.search.time_limit_s = ks_get_f64(in);
    const char *cache = ks_get_text(in);
    options.cache_folder = cache[0] ? ks_arena_strdup(arena, cache) : NULL;
    options.cache_limit_bytes = ks_get_u64(in);
    options.silence_s = ks_get_f64(in);
    options.reading.multiprocessors = (int64_t)ks_get_u64(in);
    options.reading.samples = ks_get_u32(in);
    options.reading.set_count = ks_get_count(in, sizeof(uint32_t));
    const char **sets = ks_arena_alloc(arena, options.reading.set_count, sizeof *sets);
    for (size_t i = 0; i < options.reading.set_count; i++)
        sets[i] = ks_arena_strdup(arena, ks_get_text(in));
    options.reading.sets = sets;
    return options;
}

ks_brief ks_brief_decode(ks_reader *in, ks_arena *arena)
{
    ks_brief brief = {.job_path = ks_arena_strdup(arena, ks_get_text(in))};
    ks_get_raw(in, &brief.job_key, sizeof brief.job_key);
    brief.options = get_options(in, arena);
    brief.journal_id = ks_get_u64(in);
    brief.timer = (ks_timer)ks_get_u8(in);
    brief.team_count = ks_get_u64(in);
    brief.queue = (int)ks_get_u32(in);
    brief.member_count = ks_get_count(in, sizeof(uint32_t));
    ks_team_member *members = ks_arena_alloc(arena, brief.member_count, sizeof *members);
    for (size_t i = 0; i < brief.member_count; i++) {
        members[i].rank = (int)ks_get_u32(in);
        members[i].has_device = ks_get_u8(in);
    }
    brief.members = members;
    return brief;
}

/* The facets cover all that the job's text names, but for its candidates and problems. */
ks_key ks_job_key(const ks_prepared_job *prepared)
{
    const ks_job *job = prepared->job;
    ks_buf all = {0};
    ks_put_text(&all, ks_manifest_identity(&prepared->manifest).text);
    ks_put_text(&all, prepared->manifest.job_text);
    for (size_t w = 0; w < job->workload_count; w++) {
        ks_put_text(&all, job->workloads[w].name);
        ks_put_f64(&all, ks_space_size(ks_source_space(prepared->source, w), NULL));
    }
    for (size_t p = 0; p < job->param_count; p++)
        ks_put_value(&all, job->workloads[0].values[p]);
    ks_key key = ks_key_of(all.data, all.size);
    ks_buf_free(&all);
    return key;
}
