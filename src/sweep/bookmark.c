#include "sweep/bookmark.h"

#include "config.h"
#include "store/schema.h"
#include "sweep/brief.h"

enum {
    FORMAT = 1,               /* changes whenever what is saved does */
    LEAST_ROWS_A_LANE = 1000, /* fewer are read at once, and the bookmark would be as large */
};

/* The rows of `compile` stand only while their programs are cached, and a candidate's only while it
 * is unchanged. */
static ks_cache *cache_for(const ks_job_parts *parts, ks_file_state file)
{
    bool suits = file.rows >= LEAST_ROWS_A_LANE * parts->lanes.count && !parts->options->retry &&
                 !parts->options->compile_only && !parts->client &&
                 !ks_source_is_outside(parts->job->source) && !ks_proposer_learns(parts->proposer);
    return suits ? ks_program_table_cache(parts->programs) : NULL;
}

static ks_key key_of(const ks_job_parts *parts, ks_file_state file)
{
    const ks_sweep_options *options = parts->options;
    ks_key job = ks_job_key(parts->job);
    ks_error unused;
    ks_buf all = {0};
    ks_buf_printf(&all, "bookmark %d %s %s", FORMAT, KS_VERSION, ks_own_schema()->text);
    ks_buf_add(&all, &file, sizeof file);
    ks_buf_add(&all, &job, sizeof job);
    for (size_t i = 0; i < options->reading.set_count; i++)
        ks_put_text(&all, options->reading.sets[i]);
    ks_put_text(&all, ks_search_strategy(&options->search, &unused));
    ks_put_u64(&all, options->search.seed);
    ks_put_u32(&all, options->shard_index);
    ks_put_u32(&all, options->shard_count);
    ks_put_text(&all, parts->cluster->compilers);
    for (size_t i = 0; i < parts->lanes.model_count; i++) {
        const ks_device_model *model = &parts->lanes.models[i];
        ks_put_text(&all, model->limits.kind);
        ks_put_text(&all, model->limits.name);
        ks_put_u64(&all, (uint64_t)model->limits.multiprocessors);
        ks_put_text(&all, model->target.arch);
    }
    ks_key key = ks_key_of(all.data, all.size);
    ks_buf_free(&all);
    return key;
}

void ks_bookmark_save(const ks_job_parts *parts, ks_file_state file, const ks_earlier *so_far)
{
    ks_cache *cache = cache_for(parts, file);
    if (!cache)
        return;
    ks_buf out = {0};
    ks_put_f64(&out, (double)parts->options->search.budget);
    ks_put_f64(&out, parts->options->search.fraction);
    ks_buf_add(&out, so_far, sizeof *so_far);
    ks_leaders_save(parts->leaders, &out);
    ks_error only_a_miss;
    if (ks_proposer_save(parts->proposer, &out))
        ks_cache_put(cache, key_of(parts, file), ks_buf_bytes(&out), &only_a_miss);
    ks_buf_free(&out);
}

/* 0 is no limit. */
static bool is_no_lower(double limit, double before)
{
    return limit == 0 || (before > 0 && limit >= before);
}

bool ks_bookmark_restore(const ks_job_parts *parts, ks_file_state file, ks_earlier *earlier)
{
    ks_cache *cache = cache_for(parts, file);
    ks_buf saved = {0};
    bool found = cache && ks_cache_get(cache, key_of(parts, file), &saved);
    ks_reader in = ks_read(ks_buf_bytes(&saved));
    found = found && is_no_lower((double)parts->options->search.budget, ks_get_f64(&in)) &&
            is_no_lower(parts->options->search.fraction, ks_get_f64(&in));
    if (found) {
        ks_get_raw(&in, earlier, sizeof *earlier);
        ks_leaders_restore(parts->leaders, &in);
        ks_proposer_restore(parts->proposer, &in);
    }
    ks_buf_free(&saved);
    return found;
}
