/* Digests of the parts of a job that give its rows their meaning. They are kept in results files,
 * so a change to what is hashed here makes every older file refuse to resume. */
#include "base/file.h"
#include "cxx/scanner.h"
#include "job_file/reader.h"
#include "language/language.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { FIXED_FACETS = 12 };

typedef struct {
    ks_job_reader *r;
    ks_buf bytes;
    ks_texts unordered; /* lines whose order in the job file means nothing */
    ks_facet *facets;   /* the job's */
} hasher;

static int compare_texts(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static void finish(hasher *h, const char *name)
{
    if (h->unordered.count > 0)
        qsort(h->unordered.items, h->unordered.count, sizeof(char *), compare_texts);
    for (size_t i = 0; i < h->unordered.count; i++)
        ks_put_text(&h->bytes, h->unordered.items[i]);
    h->facets[h->r->job->facet_count++] =
        (ks_facet){name, ks_sha256(ks_buf_text(&h->bytes), h->bytes.size)};
    ks_buf_truncate(&h->bytes, 0);
    h->unordered.count = 0;
}

/* Without the blanks that change nothing. */
static const char *squeeze(hasher *h, const char *text)
{
    char *squeezed = ks_arena_alloc(h->r->scratch, strlen(text) + 1, 1);
    char *to = squeezed;
    while (*text) {
        const char *end = *text == '\'' || *text == '"' ? ks_skip_quoted(text) : text + 1;
        if (!isspace((unsigned char)*text))
            to = mempcpy(to, text, (size_t)(end - text));
        else if (to > squeezed && ks_is_word_char(to[-1]) && ks_is_word_char(*end))
            *to++ = ' ';
        text = end;
    }
    return squeezed;
}

/* Every rule that has a say in a row passes here, so this also finds the binding constants. */
static const char *rule_text(hasher *h, ks_rule rule)
{
    const ks_job *job = h->r->job;
    for (size_t i = 0; job && i < job->constant_count; i++)
        h->r->constants[i].binding |=
            job->candidates || ks_expr_uses(rule.expr, job->param_count + i);
    return rule.expr ? squeeze(h, ks_expr_text(rule.expr)) : "";
}

static void put_rule(hasher *h, ks_rule rule)
{
    ks_put_text(&h->bytes, rule_text(h, rule));
}

static void put_named(hasher *h, const char *name, const char *text)
{
    ks_texts_add(h->r->scratch, &h->unordered, ks_arena_format(h->r->scratch, "%s=%s", name, text));
}

static void put_defines(hasher *h, const ks_define *defines, size_t count)
{
    for (size_t i = 0; i < count; i++)
        put_named(h, defines[i].name, rule_text(h, defines[i].value));
}

static void put_sources(hasher *h, const ks_kernel *kernel)
{
    ks_put_u8(&h->bytes, kernel->language->number);
    ks_put_u64(&h->bytes, kernel->source_count);
    for (size_t i = 0; i < kernel->source_count; i++)
        ks_put_text(&h->bytes, ks_text_as_utf8(h->r->scratch, kernel->sources[i].text));
}

static void put_launch(hasher *h, const ks_launch_rule *launch)
{
    for (size_t axis = 0; axis < 3; axis++) {
        put_rule(h, launch->block[axis]);
        put_rule(h, launch->grid[axis]);
        put_rule(h, launch->problem_size[axis]);
        put_rule(h, launch->grid_div[axis]);
    }
    put_rule(h, launch->shared_bytes);
}

static void put_fill(hasher *h, const ks_fill *fill)
{
    ks_put_u8(&h->bytes, (uint8_t)fill->kind);
    put_rule(h, fill->rule);
    ks_put_f64(&h->bytes, fill->scale);
    ks_put_u64(&h->bytes, fill->seed);
    ks_put_u8(&h->bytes, fill->raw);
    ks_buf_add(&h->bytes, &fill->digest, sizeof fill->digest);
    if (fill->kind == KS_FILL_UNIFORM) {
        ks_put_f64(&h->bytes, fill->low);
        ks_put_f64(&h->bytes, fill->high);
    }
}

static void put_arguments(hasher *h, const ks_argument *arguments, size_t count);

static void put_composite(hasher *h, const ks_argument *argument)
{
    ks_put_u8(&h->bytes, (uint8_t)argument->form);
    ks_put_text(&h->bytes, argument->target ? argument->target : "");
    put_rule(h, argument->offset);
    ks_put_u64(&h->bytes, argument->alignment);
    ks_put_u64(&h->bytes, argument->field_count);
    put_arguments(h, argument->fields, argument->field_count);
    const ks_view_rule *view = argument->view;
    if (!view)
        return;
    put_rule(h, view->shape);
    put_rule(h, view->strides);
    put_rule(h, view->box);
    for (size_t i = 0; i < KS_CHOICE_COUNT; i++)
        put_rule(h, view->choices[i]);
}

static void put_arguments(hasher *h, const ks_argument *arguments, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const ks_argument *argument = &arguments[i];
        ks_put_text(&h->bytes, argument->name);
        put_rule(h, argument->type);
        put_rule(h, argument->size);
        put_rule(h, argument->value);
        ks_put_u8(&h->bytes, (uint8_t)(argument->access | argument->is_on_host << 7));
        put_fill(h, &argument->fill);
        if (argument->form != KS_FORM_NUMBERS || argument->alignment)
            put_composite(h, argument);
    }
}

static void put_cluster(hasher *h, const ks_launch_rule *launch)
{
    for (size_t axis = 0; axis < 3; axis++)
        put_rule(h, launch->cluster[axis]);
    put_rule(h, launch->cooperative);
}

static void put_steps(hasher *h, const ks_kernel *kernel)
{
    if (!kernel->is_function && !kernel->step_count && !kernel->launch.cluster[0].expr &&
        !kernel->launch.cooperative.expr)
        return;
    ks_put_u8(&h->bytes, kernel->is_function);
    put_cluster(h, &kernel->launch);
    for (size_t s = 0; s < kernel->step_count; s++) {
        const ks_step_rule *step = &kernel->steps[s];
        ks_put_text(&h->bytes, step->name ? squeeze(h, step->name) : "");
        ks_put_u8(&h->bytes, step->is_function);
        ks_put_u64(&h->bytes, step->inner_count);
        put_launch(h, &step->launch);
        put_cluster(h, &step->launch);
        put_rule(h, step->repeat);
        put_rule(h, step->when);
        ks_put_u64(&h->bytes, step->argument_count);
        for (size_t i = 0; i < step->argument_count; i++)
            ks_put_text(&h->bytes, step->arguments[i]);
    }
    put_arguments(h, kernel->arguments, kernel->argument_count);
}

void ks_steps_describe(ks_buf *out, const ks_kernel *kernel)
{
    ks_arena scratch = {0};
    hasher h = {.r = &(ks_job_reader){.scratch = &scratch}, .bytes = *out};
    put_steps(&h, kernel);
    *out = h.bytes;
    ks_arena_free(&scratch);
}

static void put_verification(hasher *h, const ks_job *job)
{
    const ks_reference *reference = job->reference;
    for (size_t i = 0; i < job->argument_count; i++) {
        const ks_argument *argument = &job->arguments[i];
        if (!ks_access_is_output(argument->access))
            continue;
        put_fill(h, &argument->expect);
        if (argument->compare.expr)
            put_rule(h, argument->compare);
        if (argument->by_sum)
            ks_put_text(&h->bytes, "by sum");
        ks_put_f64(&h->bytes, isnan(argument->rtol) ? -1 : argument->rtol);
        ks_put_f64(&h->bytes, isnan(argument->atol) ? -1 : argument->atol);
    }
    if (job->timing.sanitize_all)
        ks_put_u32(&h->bytes, job->timing.sanitize);
    if (!reference)
        return;
    ks_put_text(&h->bytes, squeeze(h, reference->kernel.name));
    /* What it shares with the kernel is in the kernel's facets, and a change is named once. */
    if (reference->kernel.sources != job->kernel.sources)
        put_sources(h, &reference->kernel);
    if (memcmp(&reference->kernel.launch, &job->kernel.launch, sizeof job->kernel.launch) != 0)
        put_launch(h, &reference->kernel.launch);
    put_steps(h, &reference->kernel);
    put_defines(h, reference->defines, reference->define_count);
    for (size_t i = 0; i < job->param_count; i++)
        if (reference->params[i].expr)
            put_named(h, job->params[i].name, rule_text(h, reference->params[i]));
}

static void put_timing(ks_buf *out, const ks_timing *timing)
{
    ks_put_u32(out, timing->samples);
    if (timing->samples == 0) {
        ks_put_u32(out, timing->min_samples);
        ks_put_u32(out, timing->max_samples);
        ks_put_f64(out, timing->precision);
        ks_put_f64(out, timing->max_time_s);
    }
    ks_put_u8(out, timing->flush_l2);
    ks_put_f64(out, timing->give_up);
    if (timing->timer == KS_TIMER_RETURNED)
        ks_put_text(out, "returned");
    if (timing->modules.times_compiled)
        ks_put_text(out, "torch.compile");
}

static void hash_program(hasher *h, const ks_job *job)
{
    put_sources(h, &job->kernel);
    finish(h, "source");
    /* Stand-ins are part of ksweep, as the toolkit's headers are part of the compiler. */
    for (size_t i = 0; i < job->header_count; i++) {
        if (job->headers[i].standard)
            continue;
        ks_put_text(&h->bytes, ks_text_as_utf8(h->r->scratch, job->headers[i].text));
        finish(h, ks_arena_format(h->r->arena, "header %s", job->headers[i].name));
    }
    if (job->generator) {
        ks_put_text(&h->bytes, job->generator->file);
        ks_put_u64(&h->bytes, job->generator->seed);
        finish(h, "generator");
    }
    ks_put_text(&h->bytes, squeeze(h, job->kernel.name));
    finish(h, "kernel");
    for (size_t i = 0; i < job->option_count; i++)
        ks_put_text(&h->bytes, job->options[i]);
    for (size_t i = 0; i < job->library_count; i++)
        ks_put_text(&h->bytes, ks_path_name(job->libraries[i]));
    put_defines(h, job->tuned_options, job->tuned_option_count);
    finish(h, "compiler_options");
    for (size_t i = 0; i < (job->candidates ? 1 : job->param_count);
         i++) /* the rest are their own */
        put_named(h, job->params[i].name, job->params[i].define ? "macro" : "");
    finish(h, "parameter names");
    put_defines(h, job->defines, job->define_count);
    finish(h, "defines");
}

bool ks_make_facets(ks_job_reader *r)
{
    ks_job *job = r->job;
    hasher h = {.r = r};
    job->facets = h.facets =
        ks_arena_alloc(r->arena, FIXED_FACETS + job->header_count, sizeof *h.facets);
    hash_program(&h, job);
    put_arguments(&h, job->arguments, job->argument_count);
    finish(&h, "arguments");
    put_arguments(&h, job->symbols, job->symbol_count);
    finish(&h, "symbols");
    put_launch(&h, &job->kernel.launch);
    put_steps(&h, &job->kernel);
    finish(&h, "launch");
    put_verification(&h, job);
    finish(&h, "verification");
    put_timing(&h.bytes, &job->timing);
    finish(&h, "timing");
    /* Apart, because a new metric can turn it on with no change under `timing`. */
    ks_put_f64(&h.bytes, job->timing.energy ? job->timing.energy_time_s : 0);
    finish(&h, "timing of energy");
    ks_buf_free(&h.bytes);
    return true;
}
