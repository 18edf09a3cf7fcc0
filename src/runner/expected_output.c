#include "runner/expected_output.h"

#include "base/random.h"
#include "base/stats.h"
#include "runner/array_contents.h"
#include "runner/bound_plan.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    FIRST_POISON = 0xff,  /* a NaN in every float type */
    SECOND_POISON = 0x3c, /* a modest number in every type */
    SCALE_SAMPLES = 4096,
    REFERENCE_SAMPLES = 5,
    REFERENCE_PATIENCE = 30, /* a naive kernel may take this many of a variant's timeouts */
};
static const double QUICK_REFERENCE_MS = 50;

typedef struct {
    ks_open_device *device;
    ks_buffer_cache *cache;
    const ks_expectation *ask;
} finder;

ks_element ks_element_of(ks_scalar scalar)
{
    bool is_signed = scalar == KS_TYPE_INT8 || scalar == KS_TYPE_INT16 || scalar == KS_TYPE_INT32 ||
                     scalar == KS_TYPE_INT64;
    return (ks_element){scalar == KS_TYPE_BFLOAT16   ? KS_BRAIN_FLOAT
                        : scalar == KS_TYPE_FP8_E4M3 ? KS_E4M3
                        : ks_scalar_is_float(scalar) ? KS_IEEE
                        : is_signed                  ? KS_SIGNED
                                                     : KS_UNSIGNED,
                        (int)ks_scalar_bytes(scalar)};
}

static inline double number_at(ks_element type, const void *items, size_t index)
{
    return ks_check_number(type, ks_check_bits((uintptr_t)items, type.bytes, index));
}

/* The scale is the median size of the answers that are not zero: unlike a mean, one huge answer
 * cannot make it excuse errors in all the others. It is taken from an even sample. */
static void find_scale(const ks_array *array, const uint8_t *skip, ks_answer *answer)
{
    ks_element type = ks_element_of(array->scalar);
    double sample[SCALE_SAMPLES];
    size_t kept = 0;
    size_t seen = 0;
    size_t next = 0;
    size_t stride = 1;
    double squares = 0;
    for (size_t i = 0; i < array->count; i++) {
        double size = fabs(number_at(type, array->items, i));
        if (!(size > 0 && size < INFINITY) || (skip && skip[i]))
            continue;
        squares += size * size;
        if (seen++ != next)
            continue;
        if (kept == SCALE_SAMPLES) {
            for (kept = 0; kept < SCALE_SAMPLES / 2; kept++)
                sample[kept] = sample[2 * kept];
            stride *= 2;
        }
        sample[kept++] = size;
        next +=
            stride / 2 + 1 + ks_mix(i) % stride; /* uneven, lest it fall in step with the rows */
    }
    answer->scale = kept ? ks_stats_of(sample, kept).median : 0;
    answer->norm = sqrt(squares);
}

/* With `skip`, array->items must have room for a copy of it at its end. */
static bool keep_answer(const finder *self, ks_key key, const char *name, const ks_array *array,
                        const uint8_t *skip, ks_block **block)
{
    ks_answer answer = {.scalar = array->scalar,
                        .count = array->count,
                        .written = array->count,
                        .reference_ms = NAN};
    size_t bytes = array->count * ks_scalar_bytes(array->scalar);
    for (size_t i = 0; skip && i < array->count; i++)
        answer.written -= skip[i];
    if (skip && answer.written < answer.count) {
        memcpy((char *)array->items + bytes, skip, array->count);
        bytes += array->count;
    }
    find_scale(array, skip, &answer);
    if (!ks_buffer_cache_make(self->cache, key, name, KS_BLOCK_HIDDEN, bytes, array->items, block))
        return false;
    (*block)->answer = answer;
    return true;
}

static bool obtain_expected(const finder *self, const ks_plan_buffer *buffer, ks_block **block)
{
    ks_key key = ks_block_key("expected", buffer, &buffer->expect);
    key.low += buffer->ignored;
    if (!ks_buffer_cache_find(self->cache, key, block) || *block)
        return !self->device->fault;
    bool widen =
        buffer->expect.fill.kind == KS_FILL_RULE && ks_scalar_is_float(buffer->type.scalar);
    ks_array array;
    ks_error err;
    if (!ks_array_make(&buffer->expect, widen ? KS_TYPE_DOUBLE : buffer->type.scalar,
                       buffer->count - buffer->ignored, true, &array, &err))
        return ks_refuse(self->device, "cannot work out what '%s' should be: %s", buffer->name,
                         err.message);
    bool kept = keep_answer(self, key, buffer->name, &array, NULL, block);
    free(array.items);
    return kept;
}

/* One output of the reference kernel, on the host. */
typedef struct {
    const ks_plan_buffer *buffer; /* NULL when this buffer needs no answer from the reference */
    ks_key key;
    ks_array first, second; /* after starting from each poison */
    uint8_t *skip;
} output;

static bool run_from(const finder *self, ks_bound_plan *bound, uint8_t poison, output *outputs,
                     double *time_ms)
{
    const ks_plan *plan = self->ask->reference;
    for (size_t i = 0; i < plan->buffer_count; i++)
        if (ks_buffer_is_poisoned(&plan->buffers[i]) && plan->buffers[i].count &&
            !KS_DEVICE(self->device, set, ks_bound_address(bound, i), poison,
                       ks_buffer_bytes(&plan->buffers[i])))
            return false;
    double occupancy = 0;
    if (!ks_bound_launch(bound, time_ms, &occupancy))
        return false;
    for (size_t i = 0; i < plan->buffer_count; i++) {
        const ks_plan_buffer *buffer = outputs[i].buffer;
        if (!buffer)
            continue;
        size_t count = buffer->count - buffer->ignored;
        size_t bytes = count * ks_scalar_bytes(buffer->type.scalar);
        ks_array *array = poison == FIRST_POISON ? &outputs[i].first : &outputs[i].second;
        *array = (ks_array){buffer->type.scalar, count, ks_realloc(NULL, bytes + count, 1), {{0}}};
        if (bytes &&
            !KS_DEVICE(self->device, download, array->items, ks_bound_address(bound, i), bytes))
            return false;
    }
    return true;
}

/* Floats without a NaN were all written, and from nothing that the array held before. */
static bool is_in_doubt(const output *out)
{
    if (!out->buffer || !ks_buffer_is_poisoned(out->buffer))
        return false;
    ks_element type = ks_element_of(out->first.scalar);
    bool doubt = !ks_scalar_is_float(out->first.scalar);
    for (size_t i = 0; !doubt && i < out->first.count; i++)
        doubt = isnan(number_at(type, out->first.items, i));
    return doubt;
}

/* An element that kept both poisons was never written. One that changed with them was read. */
static bool find_unwritten(const finder *self, output *out)
{
    ks_element type = ks_element_of(out->first.scalar);
    ks_u64 ones = ~0ULL >> (64 - 8 * type.bytes);
    out->skip = ks_alloc(out->first.count, 1);
    for (size_t i = 0; i < out->first.count; i++) {
        ks_u64 first = ks_check_bits((uintptr_t)out->first.items, type.bytes, i);
        ks_u64 second = ks_check_bits((uintptr_t)out->second.items, type.bytes, i);
        out->skip[i] = first == ones && second == ones / 0xff * SECOND_POISON;
        bool differs =
            ks_scalar_is_float(out->first.scalar)
                ? isnan(ks_check_number(type, first)) && !isnan(ks_check_number(type, second))
                : first != second;
        if (differs && !out->skip[i])
            return ks_refuse(self->device,
                             "its result in '%s' depends on what that array held before; "
                             "give it 'access: inout' and a fill",
                             out->buffer->name);
    }
    return true;
}

static bool time_reference(const ks_plan *plan, ks_bound_plan *bound, double *time_ms)
{
    double samples[REFERENCE_SAMPLES];
    /* A host function's first call starts its libraries. */
    if (ks_plan_has_function(plan) && !ks_bound_sample(bound, 1, time_ms))
        return false;
    if (*time_ms > QUICK_REFERENCE_MS)
        return true;
    if (!ks_bound_sample(bound, REFERENCE_SAMPLES, samples))
        return false;
    *time_ms = ks_stats_of(samples, REFERENCE_SAMPLES).median;
    return true;
}

static bool run_reference(const finder *self, const ks_plan *plan, output *outputs, double *time_ms)
{
    const ks_expectation *ask = self->ask;
    ks_bound_plan *bound = ks_plan_bind(plan, self->device, self->cache, ask->timing->flush_l2,
                                        ask->kernel_ms, ask->arena);
    if (!bound)
        return false;
    self->device->watch(KS_BLAME_JOB, ask->timing->timeout_s * REFERENCE_PATIENCE);
    ks_buffer_cache_expose(self->cache);
    ks_kernel_facts facts;
    bool ok = ks_bound_load(bound, &facts) && run_from(self, bound, FIRST_POISON, outputs, time_ms);
    bool ran_twice = false;
    for (size_t i = 0; ok && i < plan->buffer_count; i++) {
        if (!is_in_doubt(&outputs[i]))
            continue;
        ok = (ran_twice || run_from(self, bound, SECOND_POISON, outputs, time_ms)) &&
             find_unwritten(self, &outputs[i]);
        ran_twice = true;
    }
    ks_damage damage = KS_INTACT;
    const char *deed = NULL;
    ok = ok && time_reference(plan, bound, time_ms) &&
         ks_buffer_cache_audit(self->cache, NULL, 0, NULL, &damage, &deed);
    if (ok && damage != KS_INTACT)
        (void)ks_refuse(self->device, "it %s", deed);
    if (!ks_bound_unload(bound))
        return false;
    self->device->watch(KS_BLAME_JOB, KS_ARRAY_TIMEOUT_S);
    return true;
}

static bool make_references(const finder *self, const ks_plan *plan, output *outputs,
                            ks_block **answers)
{
    double time_ms = NAN;
    bool ok = run_reference(self, plan, outputs, &time_ms);
    for (size_t i = 0; i < plan->buffer_count; i++) {
        output *out = &outputs[i];
        if (ok && out->buffer && !answers[i]) {
            ok =
                keep_answer(self, out->key, out->buffer->name, &out->first, out->skip, &answers[i]);
            if (ok)
                answers[i]->answer.reference_ms = time_ms;
        }
        free(out->first.items);
        free(out->second.items);
        free(out->skip);
    }
    return ok;
}

static bool obtain_references(const finder *self, ks_block **answers)
{
    const ks_plan *plan = self->ask->reference;
    ks_key key = self->ask->reference_key;
    output *outputs = ks_arena_alloc(self->ask->arena, plan->buffer_count, sizeof *outputs);
    bool missing = false;
    /* Arguments, unlike symbols, have the same places in both plans. */
    for (size_t i = 0; i < plan->buffer_count; i++) {
        if (!ks_buffer_is_output(&plan->buffers[i]) || answers[i])
            continue;
        outputs[i] = (output){.buffer = &plan->buffers[i], .key = {key.high, key.low + i}};
        if (!ks_buffer_cache_find(self->cache, outputs[i].key, &answers[i]))
            return false;
        missing = missing || !answers[i];
    }
    if (!missing || make_references(self, plan, outputs, answers))
        return true;
    ks_error_prefix(&self->device->err, "the reference kernel");
    return false;
}

bool ks_expected_outputs(ks_open_device *device, ks_buffer_cache *cache, const ks_expectation *ask,
                         ks_block **answers)
{
    const ks_plan *plan = ask->plan;
    const finder *self = &(finder){device, cache, ask};
    for (size_t i = 0; i < plan->buffer_count; i++)
        if (ks_buffer_is_output(&plan->buffers[i]) &&
            plan->buffers[i].expect.fill.kind != KS_FILL_NONE &&
            !obtain_expected(self, &plan->buffers[i], &answers[i]))
            return false;
    if (ask->reference && !obtain_references(self, answers))
        return false;
    bool any = false;
    for (size_t i = 0; i < plan->buffer_count; i++) {
        const ks_plan_buffer *buffer = &plan->buffers[i];
        if (answers[i] && answers[i]->answer.written == 0) {
            answers[i] = NULL; /* perhaps scratch space that the reference has no use for */
            if (buffer->count > 0)
                ks_buf_printf(ask->notes,
                              "the reference kernel does not write to '%s', so it is not checked\n",
                              buffer->name);
        }
        if (!answers[i])
            continue;
        any = true;
        if (answers[i]->answer.count > buffer->count)
            return ks_refuse(self->device,
                             "'%s' is larger in the reference than in the variant; its size "
                             "should not depend on verify.params",
                             buffer->name);
        if (answers[i]->answer.scale == 0)
            ks_buf_printf(ask->notes,
                          "the right answer for '%s' has nothing but zeros, infinities and "
                          "NaNs, which checks little; are the inputs filled?\n",
                          buffer->name);
    }
    if (ask->reference && !any)
        return ks_refuse(self->device,
                         "the reference kernel wrote to none of the outputs; check its launch");
    return true;
}
