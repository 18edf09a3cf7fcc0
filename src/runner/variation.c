#include "runner/variation.h"

#include "base/random.h"

static ks_key key_of(const ks_recipe *recipe)
{
    ks_buf facts = {0};
    ks_recipe_describe(&facts, recipe);
    ks_key key = ks_key_of(facts.data, facts.size);
    ks_buf_free(&facts);
    return key;
}

static bool has_contents(const ks_plan_buffer *buffer)
{
    return (buffer->kind == KS_BUFFER_ARRAY ||
            (buffer->kind == KS_BUFFER_SYMBOL && !buffer->value.size)) &&
           buffer->fill.fill.kind != KS_FILL_NONE && buffer->count > 0;
}

/* An expression in a written array is where a result starts from, such as the 0 of a sum. A symbol
 * of one number is a scalar. */
static bool is_float_data(const ks_plan_buffer *buffer)
{
    if (!has_contents(buffer) || !ks_scalar_is_float(buffer->type.scalar))
        return false;
    if (buffer->kind == KS_BUFFER_SYMBOL)
        return buffer->count > 1;
    return buffer->access == KS_ACCESS_IN || buffer->fill.fill.kind != KS_FILL_RULE;
}

static bool is_shared(const ks_plan_buffer *buffer, const ks_plan *reference)
{
    ks_key key = key_of(&buffer->fill);
    for (size_t i = 0; reference && i < reference->buffer_count; i++)
        if (is_float_data(&reference->buffers[i]) &&
            ks_key_equal(key, key_of(&reference->buffers[i].fill)))
            return true;
    return !reference;
}

static bool vary(ks_plan_buffer *buffer, const ks_plan *reference, ks_variation variation)
{
    bool is_random = has_contents(buffer) && ks_fill_is_random(&buffer->fill.fill);
    bool changes = (is_random && variation.change == KS_NARROWED) ||
                   (variation.change && (is_random || variation.changes_fixed) &&
                    is_float_data(buffer) && is_shared(buffer, reference));
    bool redraws = is_random && variation.draw;
    buffer->place = variation.place;
    if (changes)
        buffer->fill.change = variation.change;
    if (redraws)
        buffer->fill.fill.seed = ks_mix(buffer->fill.fill.seed + variation.draw);
    return changes || redraws;
}

bool ks_plan_vary(const ks_plan *plan, const ks_plan *reference, ks_variation variation,
                  ks_arena *arena, ks_plan *varied)
{
    *varied = *plan;
    varied->buffers =
        ks_arena_copy(arena, plan->buffers, plan->buffer_count * sizeof *plan->buffers);
    bool differs = false;
    for (size_t i = 0; i < plan->buffer_count; i++)
        differs |= vary(&varied->buffers[i], reference, variation);
    for (size_t i = 0; differs && i < plan->buffer_count; i++)
        varied->buffers[i].expect = (ks_recipe){0};
    return differs;
}
