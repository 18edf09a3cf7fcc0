#include "variant/part_binding.h"

#include "variant/view_rules.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { TRITON_L2_PROMOTION_BYTES = 128 };
static const double MAX_SCRATCH_BYTES = 0x1p40;

/* One parameter, as it is bound. */
typedef struct {
    ks_buffer_maker *maker;
    ks_arena *arena;
    ks_error *err;
    ks_param_source source;
    const ks_part *part;
    size_t place, bytes;
    uint32_t *buffer; /* the result */
} parameter;

/* `buffer` has all but its name. */
static bool give(const parameter *p, ks_plan_buffer buffer)
{
    buffer.name = p->part->name;
    *p->buffer = ks_buffer_add(p->maker, &buffer);
    return ks_passed_bytes(&buffer) == p->bytes ||
           ks_fail(p->err, KS_BAD_INPUT,
                   "%s: '%s' is %zu bytes, but the compiler has made parameter %zu of it, which is "
                   "%zu bytes",
                   p->part->argument->where, buffer.name, ks_passed_bytes(&buffer), p->place + 1,
                   p->bytes);
}

static ks_plan_buffer whole_number(const parameter *p, uint64_t number, size_t bytes)
{
    return (ks_plan_buffer){.kind = KS_BUFFER_VALUE,
                            .value = {ks_arena_copy(p->arena, &number, sizeof number), bytes}};
}

static bool give_count(const parameter *p, uint64_t count)
{
    if (p->bytes == sizeof(int32_t) && count > INT32_MAX)
        return ks_fail(p->err, KS_BAD_INPUT,
                       "%s: '%s' has an axis of %" PRIu64 ", but the kernel takes it as an int32",
                       p->part->argument->where, p->part->name, count);
    return give(p, whole_number(p, count, KS_MIN(p->bytes, sizeof count)));
}

static bool give_linked(const parameter *p, ks_plan_buffer buffer)
{
    ks_link link = {.offset_bytes = p->part->offset_bytes};
    if (!ks_buffer_of(p->maker, p->part->array, 0, &link.buffer))
        return false;
    buffer.links = ks_arena_copy(p->arena, &link, sizeof link);
    buffer.link_count = 1;
    return give(p, buffer);
}

static bool give_part(const parameter *p)
{
    const ks_part *part = p->part;
    if (part->kind == KS_PART_NUMBER)
        return give(
            p, (ks_plan_buffer){.kind = KS_BUFFER_VALUE, .type = part->type, .value = part->value});
    if (part->argument->is_array)
        return ks_buffer_of(p->maker, part->array, 0, p->buffer);
    ks_plan_buffer pointer = whole_number(p, 0, sizeof(uint64_t));
    return part->kind == KS_PART_NONE ? give(p, pointer) : give_linked(p, pointer);
}

static uint64_t extent_of(const parameter *p, uint32_t axis)
{
    return p->part->view->shape[axis] * (axis == 0 && p->source.is_padded_fp4 ? 2 : 1);
}

static bool give_map(const parameter *p)
{
    const ks_argument *argument = p->part->argument;
    ks_view *view = ks_arena_copy(p->arena, p->part->view, sizeof *view);
    memcpy(view->box, p->source.box, sizeof view->box);
    view->shape[0] = extent_of(p, 0);
    view->swizzle_bytes = p->source.swizzle_bytes;
    view->is_padded_fp4 = p->source.is_padded_fp4;
    if (!argument->view->choices[KS_CHOICE_L2_PROMOTION].expr)
        view->l2_promotion_bytes = TRITON_L2_PROMOTION_BYTES;
    return ks_box_check(argument, view, p->err) &&
           give_linked(p, (ks_plan_buffer){.kind = KS_BUFFER_VIEW, .view = view});
}

static bool give_scratch(const parameter *p, const int64_t *grid)
{
    double bytes = (double)grid[0] * (double)grid[1] * (double)grid[2] * p->source.block_bytes;
    if (bytes > MAX_SCRATCH_BYTES)
        return ks_fail(p->err, KS_BAD_INPUT,
                       "the kernel needs %" PRIu32 " bytes of scratch memory for each block, which "
                       "is over 2**40 in all; make the grid smaller",
                       p->source.block_bytes);
    *p->buffer = KS_NULL_ARGUMENT;
    if (bytes <= 0)
        return true;
    /* A runner tells arrays apart by their names. */
    ks_plan_buffer scratch = {.name = ks_arena_format(p->arena, "scratch-%zu", p->place + 1),
                              .kind = KS_BUFFER_ARRAY,
                              .type = {KS_TYPE_UINT8, 1},
                              .count = (uint64_t)bytes,
                              .access = KS_ACCESS_SCRATCH,
                              .rtol = NAN,
                              .atol = NAN};
    *p->buffer = ks_buffer_add(p->maker, &scratch);
    return true;
}

static bool give_argument(const parameter *p)
{
    const ks_view *view = p->part->view;
    uint32_t axis = p->source.axis;
    switch (p->source.pass) {
    case KS_PASS_MAP:
        return give_map(p);
    case KS_PASS_EXTENT:
        return give_count(p, extent_of(p, axis));
    case KS_PASS_STRIDE:
        return give_count(p, view->stride_bytes[axis] / view->stride_bytes[0]);
    case KS_PASS_HAS_NAN:
        return give_count(p, view->fills_with_nan);
    default:
        return give_part(p);
    }
}

/* A stored row's source has its own list of arguments, which the job may no longer match. */
static bool is_known(ks_param_source source, ks_parts parts)
{
    const ks_part *part = source.part < parts.count ? &parts.items[source.part] : NULL;
    return part && (source.pass == KS_PASS_PART ? part->kind != KS_PART_GROUP
                                                : part->view && source.axis < part->view->rank);
}

bool ks_pass_parts(ks_parts parts, const ks_artifact *artifact, ks_buffer_maker *maker,
                   ks_arena *arena, ks_step *step, ks_error *err)
{
    const ks_compiled_entry *entry = &artifact->entries[step->entry];
    uint32_t *list = ks_arena_alloc(arena, entry->param_count, sizeof *list);
    step->arguments = list;
    step->argument_count = entry->param_count;
    ks_reader sources = ks_read(artifact->param_sources);
    for (size_t i = 0; i < entry->param_count; i++) {
        parameter p = {
            maker, arena, err, .place = i, .bytes = entry->param_bytes[i], .buffer = &list[i]};
        ks_get_raw(&sources, &p.source, sizeof p.source);
        bool is_scratch = p.source.pass == KS_PASS_SCRATCH;
        if (sources.failed || !(is_scratch || is_known(p.source, parts)))
            return ks_fail(err, KS_BAD_INPUT, "the job has no argument for parameter %zu of '%s'",
                           i + 1, entry->mangled);
        p.part = is_scratch ? NULL : &parts.items[p.source.part];
        if (!(is_scratch ? give_scratch(&p, step->launch.grid) : give_argument(&p)))
            return false;
    }
    return true;
}
