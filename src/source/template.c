#include "source/template.h"

ks_source_template *ks_template_of(const ks_job *job, const ks_kernel *kernel, bool is_outside,
                                   ks_library library, ks_arena *arena)
{
    ks_source_template *text = ks_arena_alloc(arena, 1, sizeof *text);
    text->job = job;
    text->kernel = kernel;
    text->is_outside = is_outside;
    text->reads = ks_arena_alloc(arena, job->param_count, sizeof *text->reads);
    if (kernel->language->prepare)
        kernel->language->prepare(text, library, arena);
    ks_buf fixed = {0};
    ks_put_text(&fixed, kernel->language->name);
    kernel->language->write(text, "", &fixed);
    text->key = ks_key_of(fixed.data, fixed.size);
    ks_buf_free(&fixed);
    return text;
}
