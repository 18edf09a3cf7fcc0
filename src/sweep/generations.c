#include "sweep/generations.h"

#include "base/file.h"
#include "compiler/generator.h"
#include "job_file/generator.h"
#include "process/scratch.h"

#include <stdlib.h>

struct ks_generations {
    const ks_job *job;
    ks_key family;
    ks_program_table *programs;
    char *folder;
    ks_cache *kept;   /* NULL until one is */
    char *unloaded;   /* why the generator cannot be loaded, once that is known */
    size_t missing;   /* variants, for that reason */
    bool has_had_any; /* without calling the generator */
    ks_buf request, encoded;
    ks_arena scratch;
};

ks_generations *ks_generations_create(const ks_job *job, ks_key family, ks_program_table *programs)
{
    ks_generations self = {job, family, .programs = programs};
    return job->generator ? ks_copy(&self, sizeof self) : NULL;
}

void ks_generations_destroy(ks_generations *self)
{
    if (!self)
        return;
    ks_cache_close(self->kept);
    if (self->folder)
        ks_remove_tree(self->folder);
    free(self->folder);
    free(self->unloaded);
    ks_buf_free(&self->request);
    ks_buf_free(&self->encoded);
    ks_arena_free(&self->scratch);
    free(self);
}

bool ks_generations_check(const ks_generations *self, bool is_over, ks_error *err)
{
    if (!self || !self->unloaded || (self->has_had_any && !is_over))
        return true;
    ks_error_set(err, KS_FAILED, "%s: ", self->job->generator->where);
    if (self->has_had_any)
        ks_error_append(err, "%zu variant%s not generated beforehand, and ", self->missing,
                        self->missing == 1 ? " was" : "s were");
    ks_error_append(err, "%.1200s\nMend that, or set KSWEEP_PYTHON, and run the same command again",
                    self->unloaded);
    return false;
}

ks_generation ks_generation_of(const ks_job *job, const ks_artifact *artifact, ks_arena *arena)
{
    ks_buf text = {0};
    if (artifact->status == KS_STATUS_COMPILE_TIMEOUT)
        ks_buf_printf(&text, "the generator took over %g s (timing.compile_timeout)",
                      job->timing.compile_timeout_s);
    else if (artifact->status != KS_STATUS_COMPILED)
        ks_buf_add_text(&text, artifact->log);
    else
        ks_text_unpack(artifact->binary, &text);
    return (ks_generation){artifact->status, ks_buf_keep(&text, arena),
                           artifact->status == KS_GENERATOR_UNLOADED};
}

/* Leaves its request in self. The family stands for the generator's files. */
static ks_key key_of(ks_generations *self, size_t workload, uint32_t id)
{
    ks_buf_truncate(&self->request, 0);
    ks_generator_request(self->job, workload, id, &self->request);
    ks_buf facts = {0};
    ks_buf_add(&facts, &self->family, sizeof self->family);
    ks_put_text(&facts, self->job->generator->file);
    ks_put_text(&facts, self->request.data);
    ks_key key = ks_key_of(facts.data, facts.size);
    ks_buf_free(&facts);
    return key;
}

static void encode(ks_generations *self, ks_status status, const char *text)
{
    bool is_made = status == KS_STATUS_COMPILED;
    ks_artifact artifact = ks_artifact_bare(status, is_made ? "" : text);
    artifact.binary = ks_text_of(is_made ? text : "", &self->scratch);
    ks_artifact_encode(&self->encoded, &artifact);
}

static void clear(ks_generations *self)
{
    ks_arena_reset(&self->scratch);
    ks_buf_truncate(&self->encoded, 0);
}

ks_program_entry *ks_generations_hold(ks_generations *self, ks_task *task)
{
    clear(self);
    ks_key key = key_of(self, task->lane->workload, task->variant.point[0]);
    const ks_cache *cache = ks_program_table_cache(self->programs);
    if ((self->kept && ks_cache_get(self->kept, key, &self->encoded)) ||
        (cache && ks_cache_has(cache, key)))
        self->has_had_any = true;
    else if (self->unloaded)
        encode(self, KS_GENERATOR_UNLOADED, "");
    ks_program program = ks_generation_program(self->job, self->request.data, &self->scratch);
    return ks_program_table_hold_generation(self->programs, task, key, &program,
                                            ks_buf_bytes(&self->encoded));
}

ks_generation ks_generations_take(ks_generations *self, ks_program_entry *held, ks_arena *arena)
{
    clear(self);
    ks_artifact artifact = ks_program_artifact(held, &self->scratch);
    ks_generation generation = ks_generation_of(self->job, &artifact, arena);
    ks_program_table_release(self->programs, held);
    self->missing += generation.is_missing;
    if (generation.is_missing && !self->unloaded)
        self->unloaded = ks_strdup(generation.text);
    return generation;
}

bool ks_generations_keep(ks_generations *self, size_t workload, uint32_t id,
                         ks_generation generation, ks_error *err)
{
    if (!self->folder && (self->folder = ks_scratch_make(err)))
        self->kept = ks_cache_open(self->folder, self->family, UINT64_MAX, err);
    if (!self->kept)
        return false;
    ks_key key = key_of(self, workload, id);
    if (ks_cache_has(self->kept, key))
        return true;
    clear(self);
    encode(self, generation.status, generation.text);
    self->has_had_any = true;
    if (ks_cache_put(self->kept, key, ks_buf_bytes(&self->encoded), err))
        return true;
    ks_error_append(err, "; set TMPDIR to a folder with room for the generated variants");
    return false;
}
