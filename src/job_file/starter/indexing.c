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
        ks_cursor next = ks_at(t + 1, "*") || ks_at(t, "blockIdx")
                             ? after_index(kernel->body, t, "blockIdx", axis)
                             : NULL;
        if (next && ks_at(t - 1, "*"))
            break; /* the factors before it are not read */
        if (next && ks_at(next, "*"))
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
            for (int axis = axes; axis < grid_axes; axis++)
                axes = spells_index(t, "threadIdx", axis) ? axis + 1 : axes;
        }
    }
    return axes;
}
