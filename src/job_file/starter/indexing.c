#include "job_file/starter/indexing.h"

static const char *const axis_names[] = {"x", "y", "z"};

static bool spells_index(ks_cursor t, const char *builtin, int axis)
{
    return ks_at(t, builtin) && ks_at(t + 1, ".") && ks_at(t + 2, axis_names[axis]);
}

/* What follows `blockIdx.x`, or the `bx` of `bx = blockIdx.x;`. NULL if `t` is neither. */
static ks_cursor after_index(ks_span body, ks_cursor t, const char *builtin, int axis)
{
    if (spells_index(t, builtin, axis))
        return t + 3;
    for (ks_cursor name = body.first; t->kind == KS_TOKEN_NAME && name < t; name++)
        if (ks_at(name + 1, "=") && spells_index(name + 2, builtin, axis) &&
            ks_at_any(name + 5, "; ,") && ks_at(name, t->text))
            return t + 1;
    return NULL;
}

/* `t` follows the block's index. */
static ks_block_stride stride_at(ks_span body, ks_cursor t, const ks_knobs *knobs, int axis,
                                 ks_arena *arena)
{
    const char *product = NULL;
    int factors = 0;
    for (; ks_at(t, "*"); t += 2, factors++) {
        const ks_knob *knob = ks_knob_named(knobs, t[1].text);
        if (ks_at(t + 1, "blockDim"))
            return (ks_block_stride){0};
        if (!knob || knob->kind != KS_KNOB_NUMBER || knob->fixed || ks_knob_is_extent(knob))
            break;
        product = product ? ks_arena_format(arena, "%s * %s", product, knob->name) : knob->name;
    }
    t += ks_at(t, ")");
    ks_cursor end = ks_at(t, "+") ? after_index(body, t + 1, "threadIdx", axis) : NULL;
    return (ks_block_stride){product, factors == 1 && end && !ks_at_any(end, "* / % << >")};
}

ks_block_stride ks_read_block_stride(const ks_declaration *kernel, const ks_knobs *knobs, int axis,
                                     ks_arena *arena)
{
    for (ks_cursor t = kernel->body.first; t < kernel->body.end; t++) {
        if (t->kind != KS_TOKEN_NAME || !(ks_at(t + 1, "*") || ks_at(t, "blockIdx")))
            continue;
        ks_cursor next = after_index(kernel->body, t, "blockIdx", axis);
        if (!next)
            continue;
        if (ks_at(t - 1, "*"))
            break; /* the factors before it are not read */
        if (ks_at(next, "*"))
            return stride_at(kernel->body, next, knobs, axis, arena);
    }
    return (ks_block_stride){0};
}

int ks_count_block_axes(ks_reach reach, int grid_axes)
{
    int axes = 1;
    for (size_t i = 0; i < reach.count; i++) {
        for (ks_cursor t = reach.items[i]->all.first; t < reach.items[i]->all.end; t++) {
            if (ks_at(t, "thread_index") || (ks_at(t, "threadIdx") && !ks_at(t + 1, ".")))
                return grid_axes;
            for (int axis = axes; axis < KS_MIN(grid_axes, 3); axis++)
                axes = spells_index(t, "threadIdx", axis) ? axis + 1 : axes;
        }
    }
    return axes;
}

/* The product that ends before the `/`, as far as it is of names, numbers and brackets. */
static ks_span dividend_of(ks_span code, ks_cursor slash)
{
    ks_cursor first = slash;
    for (int depth = 0; first > code.first; first--) {
        ks_cursor t = first - 1;
        if (depth == 0 && t->kind != KS_TOKEN_NAME && t->kind != KS_TOKEN_NUMBER &&
            !ks_at_any(t, "* )"))
            break;
        depth += ks_at(t, ")") - ks_at(t, "(");
    }
    return (ks_span){first, slash};
}

bool ks_mark_divisors(ks_reach reach, ks_knobs *knobs)
{
    bool divides[KS_MOST_ITEMS] = {0};
    bool is_divided[KS_MOST_ITEMS] = {0};
    for (size_t i = 0; i < reach.count; i++) {
        ks_span code = reach.items[i]->all;
        for (ks_cursor t = code.first; t < code.end; t++) {
            if (!ks_at(t, "/"))
                continue;
            ks_span dividend = dividend_of(code, t);
            ks_span divisor = {t + 1, ks_cursor_step(t + 1)};
            bool has_knob = false;
            for (size_t k = 0; k < knobs->count; k++)
                if (ks_span_has(dividend, knobs->items[k].name))
                    has_knob = is_divided[k] = true;
            for (size_t k = 0; has_knob && k < knobs->count; k++)
                divides[k] |= ks_span_has(divisor, knobs->items[k].name);
        }
    }
    bool found = false;
    for (size_t k = 0; k < knobs->count; k++) {
        ks_knob *knob = &knobs->items[k];
        knob->stays_small = divides[k] && !is_divided[k] && knob->origin == KS_VALUES_GUESSED;
        found |= knob->stays_small;
    }
    return found;
}
