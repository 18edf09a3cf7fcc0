#include "job_file/stored_job.h"

#include "job_file/reader.h"
#include "job_file/target.h"

#include <math.h>
#include <string.h>

enum { LONGEST_SET = 4096 };

/* The expression of a constant that depends on the GPU, or NULL. */
static const char *formula_of(ks_value value)
{
    bool is_formula = value.kind == KS_STRING && !strncmp(value.s, KS_PER_GPU, strlen(KS_PER_GPU));
    return is_formula ? value.s + strlen(KS_PER_GPU) : NULL;
}

/* False for what no expression spells. */
static bool spell(ks_value value, ks_arena *arena, ks_buf *out)
{
    bool ok = value.kind != KS_FLOAT || isfinite(value.f);
    if (value.kind == KS_STRING) {
        ks_buf_add_text(out, ks_quoted(arena, value.s));
    } else if (value.kind == KS_LIST) {
        ks_buf_add_text(out, "[");
        for (size_t i = 0; ok && i < value.count; i++) {
            ks_buf_add_text(out, i ? ", " : "");
            ok = spell(value.items[i], arena, out);
        }
        ks_buf_add_text(out, "]");
    } else {
        ks_value_print(out, value);
    }
    return ok && out->size <= LONGEST_SET;
}

/* A constant that is left out here keeps the job's value until it is bound. */
static ks_texts sets_of(const ks_stored_job *stored, ks_arena *arena)
{
    ks_texts sets = {0};
    for (size_t i = 0; i < stored->constant_count; i++) {
        const char *formula = formula_of(stored->values[i]);
        ks_buf set = {0};
        ks_buf_printf(&set, "%s=%s", stored->constants[i].name, formula ? formula : "");
        if (formula || spell(stored->values[i], arena, &set))
            ks_texts_add(arena, &sets, ks_arena_strdup(arena, set.data));
        ks_buf_free(&set);
    }
    return sets;
}

ks_job *ks_job_reload(const ks_stored_job *stored, ks_job_options options, ks_error *err)
{
    ks_arena arena = {0};
    ks_texts sets = sets_of(stored, &arena);
    options.stored_text = stored->text;
    options.sets = sets.items;
    options.set_count = sets.count;
    ks_job *job = ks_job_load(stored->path, &options, err);
    ks_arena_free(&arena);
    return job;
}

void ks_stored_job_bind(const ks_stored_job *stored, const ks_job *job, ks_value *slots)
{
    ks_job_bind(job, 0, NULL, slots);
    for (size_t i = 0; i < stored->constant_count; i++) {
        size_t slot = ks_name_index(stored->constants[i].name, job->scope.names, job->scope.count);
        if (slot < job->scope.count && !formula_of(stored->values[i]))
            slots[slot] = stored->values[i];
    }
}
