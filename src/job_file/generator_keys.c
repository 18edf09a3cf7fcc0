#include "job_file/generator_keys.h"

#include "base/file.h"
#include "job_file/candidate_set.h"
#include "job_file/header_snapshot.h"
#include "job_file/module_snapshot.h"

enum { USUAL_VARIANTS = 1000, MAX_VARIANTS = 1 << 20 };

/* The key's value is the file, or a map that has it. */
static const ks_node *options_of(const ks_job_reader *r)
{
    const ks_node *node = ks_node_get(r->root, "generator");
    return node->kind == KS_NODE_MAP ? node : NULL;
}

static const ks_node *file_of(const ks_job_reader *r)
{
    return options_of(r) ? ks_node_get(options_of(r), "file") : ks_node_get(r->root, "generator");
}

bool ks_read_generator(ks_job_reader *r)
{
    const ks_node *node = ks_node_get(r->root, "generator");
    if (!node || r->job->is_served)
        return true;
    ks_generator *generator = ks_arena_alloc(r->arena, 1, sizeof *generator);
    ks_candidates *set = ks_arena_alloc(r->arena, 1, sizeof *set);
    if (!ks_refuse_keys(r, r->root, "source params candidates problem problems",
                        "the `generator` writes all the variants") ||
        !ks_field_keys(r, options_of(r), "generator", "file variants seed") ||
        !ks_field_path(r, file_of(r), "generator", &set->path) ||
        !ks_key_count(r, options_of(r), "seed", 0, INT64_MAX, &generator->seed))
        return false;
    if (!set->path || !ks_has_suffix(set->path, ".py"))
        return ks_fail_at(r->err, node,
                          "the generator must be a Python file, as in `generator: make.py` or "
                          "`generator: {file: make.py, variants: 500}`");
    generator->file = ks_path_name(set->path);
    generator->where = ks_node_where(r->arena, node);
    r->candidate_folder = generator->folder = set->folder = ks_folder_of(r->arena, set->path);
    r->job->timing.has_functions = true; /* it may write one */
    r->job->generator = generator;
    r->job->candidates = set;
    r->job->search.strategy = "random"; /* an id tells a search nothing */
    return true;
}

bool ks_read_generated_ids(ks_job_reader *r, ks_value *table)
{
    ks_job *job = r->job;
    uint64_t count = USUAL_VARIANTS;
    if (!ks_key_count(r, options_of(r), "variants", 1, MAX_VARIANTS, &count))
        return false;
    ks_value *ids = ks_arena_alloc(r->arena, count, sizeof *ids);
    for (size_t k = 0; k < count; k++)
        ids[k] = ks_int((int64_t)k);
    for (size_t w = 0; w < job->workload_count; w++)
        table[w] = ks_list(ids, count);
    const ks_param id = {"id", false, job->generator->where};
    job->params = ks_arena_copy(r->arena, &id, sizeof id);
    ((ks_candidates *)job->candidates)->scope = r->constant_scope;
    return ks_read_call(r, r->root, &job->kernel);
}

bool ks_take_generator(ks_job_reader *r)
{
    if (!r->job->generator)
        return true;
    const char *path = r->job->candidates->path;
    const char *text = ks_text_read(r->arena, path, KS_MAX_SOURCE_BYTES, r->err);
    return (text && ks_add_module(r, (ks_file){r->job->generator->file, text, false}) &&
            ks_take_modules(r, path, text)) ||
           ks_blame(r->err, file_of(r));
}
