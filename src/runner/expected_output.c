#include "runner/expected_output.h"

#include "base/stats.h"
#include "runner/answer_facts.h"
#include "runner/array_contents.h"
#include "runner/bound_plan.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    FIRST_POISON = 0xff,  /* a NaN in every float type */
    SECOND_POISON = 0x3c, /* a modest number in every type */
    REFERENCE_SAMPLES = 5,
};
static const double QUICK_REFERENCE_MS = 50;

typedef struct {
    ks_open_device *device;
    ks_buffer_cache *cache;
    const ks_expectation *ask;
} finder;

/* With `skip`, array->items must have room for a copy of it at its end. */
static bool keep_answer(const finder *self, ks_key key, const ks_plan_buffer *buffer,
                        const ks_array *array, const uint8_t *skip, ks_block **block)
{
    ks_answer answer = ks_answer_of(array, skip);
    size_t bytes = array->count * ks_scalar_bytes(array->scalar);
    if (buffer->by_sum) {
        answer.sum = ks_sum_of(array, skip);
        answer.is_constant = false;
        bytes = 0;
    } else if (skip && answer.written < answer.count) {
        memcpy((char *)array->items + bytes, skip, array->count);
        bytes += array->count;
    }
    if (!ks_buffer_cache_make(self->cache, key, buffer->name, KS_BLOCK_HIDDEN, bytes, array->items,
                              block))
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
    const ks_fill *fill = &buffer->expect.fill;
    bool is_rule = fill->kind == KS_FILL_RULE;
    ks_scalar scalar = is_rule && ks_scalar_is_float(buffer->type.scalar) ? KS_TYPE_DOUBLE
                       : is_rule && buffer->by_sum                        ? KS_TYPE_INT64
                                                                          : buffer->type.scalar;
    size_t count = !buffer->by_sum ? buffer->count - buffer->ignored : is_rule ? 1 : fill->count;
    ks_array array;
    ks_error err;
    if (!ks_array_make_watched(self->device, &buffer->expect, scalar, count, true, &array, &err))
        return ks_refuse(self->device, "cannot work out what '%s' should be: %s", buffer->name,
                         err.message);
    bool kept = keep_answer(self, key, buffer, &array, NULL, block);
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
        doubt =
            isnan(ks_check_number(type, ks_check_bits((uintptr_t)out->first.items, type.bytes, i)));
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
    self->device->watch(KS_BLAME_JOB, ask->reference_timeout_s);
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
    ok = ok && (ask->is_varied || time_reference(plan, bound, time_ms)) &&
         ks_buffer_cache_audit(self->cache, NULL, 0, NULL, &damage, &deed);
    if (ok && damage != KS_INTACT)
        (void)ks_refuse(self->device, "it %s", deed);
    if (!ks_bound_unload(bound))
        return false;
    self->device->watch(KS_BLAME_JOB_CHORE, self->device->chore_s);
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
            ok = keep_answer(self, out->key, out->buffer, &out->first, out->skip, &answers[i]);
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
    ks_error_prefix(&self->device->err, "the reference kernel%s",
                    self->ask->is_varied ? ", on other inputs" : "");
    return false;
}

static void warn_of_weak_answer(const ks_plan_buffer *buffer, const ks_answer *answer,
                                ks_buf *notes)
{
    if (answer->written == 0 && buffer->count > 0)
        ks_buf_printf(notes, "the reference kernel does not write to '%s', so it is not checked\n",
                      buffer->name);
    else if (answer->written > 0 && answer->scale == 0)
        ks_buf_printf(notes,
                      "the right answer for '%s' has nothing but zeros, infinities and "
                      "NaNs, which checks little; are the inputs filled?\n",
                      buffer->name);
    else if (answer->is_constant)
        ks_buf_printf(
            notes,
            "the right answer for '%s' is constant, so a kernel that mixes up its indices "
            "would pass; give the inputs a fill that varies, such as `random`\n",
            buffer->name);
}

ks_block **ks_expected_outputs(ks_open_device *device, ks_buffer_cache *cache,
                               const ks_expectation *ask)
{
    const ks_plan *plan = ask->plan;
    const finder *self = &(finder){device, cache, ask};
    size_t most = KS_MAX(plan->buffer_count, ask->reference ? ask->reference->buffer_count : 0);
    ks_block **answers = ks_arena_alloc(ask->arena, most, sizeof *answers);
    for (size_t i = 0; i < plan->buffer_count; i++)
        if (ks_buffer_is_output(&plan->buffers[i]) &&
            plan->buffers[i].expect.fill.kind != KS_FILL_NONE &&
            !obtain_expected(self, &plan->buffers[i], &answers[i]))
            return NULL;
    if (ask->reference && !obtain_references(self, answers))
        return NULL;
    bool any = false;
    for (size_t i = 0; i < plan->buffer_count; i++) {
        const ks_plan_buffer *buffer = &plan->buffers[i];
        if (answers[i] && ask->notes)
            warn_of_weak_answer(buffer, &answers[i]->answer, ask->notes);
        if (answers[i] && answers[i]->answer.written == 0)
            answers[i] = NULL; /* perhaps scratch space that the reference has no use for */
        any = any || answers[i];
        if (answers[i] && !buffer->by_sum && answers[i]->answer.count > buffer->count) {
            (void)ks_refuse(device,
                            "'%s' is larger in the reference than in the variant; its size "
                            "should not depend on verify.params",
                            buffer->name);
            return NULL;
        }
    }
    if (ask->reference && !any)
        (void)ks_refuse(device,
                        "the reference kernel wrote to none of the outputs; check its launch");
    return any || !ask->reference ? answers : NULL;
}
