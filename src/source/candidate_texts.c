#include "source/candidate_texts.h"

#include "base/map.h"
#include "job_file/candidates.h"
#include "source/template.h"

#include <stdlib.h>

enum { KEPT_BYTES = 128 << 20 };

typedef struct {
    ks_candidate candidate;
    const ks_source_template *text;
} prepared_candidate;

struct ks_candidate_texts {
    const ks_job *job;
    ks_library library;
    bool keeps;
    ks_map kept; /* the index of an id -> a prepared_candidate */
    ks_arena arena;
};

ks_candidate_texts *ks_candidate_texts_create(const ks_job *job, ks_library library, bool keeps)
{
    ks_candidate_texts *self = ks_alloc(1, sizeof *self);
    *self = (ks_candidate_texts){.job = job, .library = library, .keeps = keeps};
    return self;
}

void ks_candidate_texts_destroy(ks_candidate_texts *self)
{
    if (!self)
        return;
    ks_map_free(&self->kept);
    ks_arena_free(&self->arena);
    free(self);
}

/* One with parameters was written for a tuner, so its language treats it as a job's own kernel:
 * that of a job with its parameters and their values alone. */
static ks_source_template *tuned_template(const ks_candidate_texts *self,
                                          const ks_own_settings *own, const ks_kernel *kernel,
                                          ks_arena *arena)
{
    ks_job *job = ks_job_of_candidate(self->job, own, arena);
    ks_param *params = ks_arena_copy(arena, job->params, job->param_count * sizeof *params);
    ks_workload *workloads = ks_arena_alloc(
        arena, own->workload == KS_EVERY_WORKLOAD ? job->workload_count : 1, sizeof *workloads);
    params[0].name = ""; /* `id` is no name of its own */
    job->params = params;
    job->workloads = workloads;
    job->workload_count = 0;
    for (size_t w = 0; w < self->job->workload_count; w++)
        if (ks_runs_in(own, w))
            workloads[job->workload_count++] = ks_workload_of_candidate(self->job, own, w, arena);
    return ks_template_of(job, kernel, false, self->library, arena);
}

/* One that cannot be read has no text. */
static prepared_candidate *prepare(const ks_candidate_texts *self, size_t index,
                                   const ks_own_settings *own, ks_arena *arena, ks_error *err)
{
    prepared_candidate *prepared = ks_arena_alloc(arena, 1, sizeof *prepared);
    const ks_candidate *candidate = &prepared->candidate;
    if (!ks_candidate_read(self->job, index, arena, &prepared->candidate, err))
        return prepared;
    prepared->text = ks_template_of(candidate->job, &candidate->kernel, true, self->library, arena);
    if (own && own->param_count) {
        ks_source_template *tuned = tuned_template(self, own, &candidate->kernel, arena);
        tuned->is_open = prepared->text->is_open; /* only if this very text reads the folders */
        prepared->text = tuned;
    }
    return prepared;
}

bool ks_candidate_texts_find(ks_candidate_texts *self, ks_variant *variant, ks_arena *arena,
                             ks_error *err)
{
    uint32_t index = (uint32_t)ks_candidate_index(self->job, variant->workload, variant->point[0]);
    const ks_own_settings *own = ks_own_settings_of(self->job, index);
    bool is_tuned = own && own->param_count;
    ks_key key = is_tuned ? ks_key_of(&index, sizeof index) : (ks_key){0};
    prepared_candidate *prepared = is_tuned ? ks_map_get_pointer(&self->kept, key) : NULL;
    bool keeps = !prepared && is_tuned && self->keeps && self->arena.bytes < KEPT_BYTES;
    if (!prepared)
        prepared = prepare(self, index, own, keeps ? &self->arena : arena, err);
    variant->meta = prepared->candidate.meta;
    if (!prepared->text)
        return false;
    if (keeps)
        ks_map_put_pointer(&self->kept, key, prepared);
    variant->job = prepared->candidate.job;
    variant->text = prepared->text;
    variant->candidate_key = (int64_t)(prepared->candidate.key.high >> 1);
    return true;
}
