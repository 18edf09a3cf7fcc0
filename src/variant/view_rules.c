#include "variant/view_rules.h"

#include "variant/arguments.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { TMA_STEP_BYTES = 16, MAX_BOX = 256, MAX_IMAGE_RANK = 3 };
static const int64_t MAX_EXTENT = INT64_C(1) << 32;

const ks_choice_words ks_view_choices[KS_CHOICE_COUNT] = {
    [KS_CHOICE_SWIZZLE] = {"swizzle", {"none", "32B", "64B", "128B"}},
    [KS_CHOICE_L2_PROMOTION] = {"l2_promotion", {"none", "64B", "128B", "256B"}},
    [KS_CHOICE_OUTSIDE] = {"outside", {"zero", "nan"}},
    [KS_CHOICE_FILTER] = {"filter", {"point", "linear"}},
    [KS_CHOICE_ADDRESS] = {"address", {"clamp", "border", "wrap", "mirror"}}, /* as ks_edge */
    [KS_CHOICE_COORDINATES] = {"coordinates", {"element", "normalized"}},
    [KS_CHOICE_READ] = {"read", {"element", "normalized"}},
    [KS_CHOICE_LOOKUP] = {"lookup", {"tex1Dfetch", "tex1D"}},
};

bool ks_choice_find(const ks_choice_words *choice, const char *word, size_t *index, ks_error *err)
{
    bool is_size =
        strcmp(choice->words[0], "none") == 0 && word[0] && !word[strspn(word, "0123456789")];
    size_t count = 0;
    for (; count < KS_MAX_CHOICE_WORDS && choice->words[count]; count++) {
        const char *known = choice->words[count];
        if (is_size ? strtol(word, NULL, 10) == strtol(known, NULL, 10)
                    : strcasecmp(word, known) == 0) {
            *index = count;
            return true;
        }
    }
    ks_error_set(err, KS_BAD_INPUT, "%s cannot be '%.100s'; choose from", choice->key, word);
    for (size_t i = 0; i < count; i++)
        ks_error_append(err, "%s %s", i ? "," : "", choice->words[i]);
    return false;
}

typedef struct {
    const ks_argument *argument;
    const ks_value *slots;
    ks_arena *arena;
    ks_view *view;
    ks_error *err;
} maker;

static bool eval_choices(const maker *m)
{
    size_t chosen[KS_CHOICE_COUNT] = {0};
    for (size_t i = 0; i < KS_CHOICE_COUNT; i++) {
        ks_rule rule = m->argument->view->choices[i];
        ks_value value;
        ks_buf word = {0};
        if (!rule.expr)
            continue;
        if (!ks_expr_eval(rule.expr, m->slots, m->arena, &value, m->err))
            return false;
        ks_value_print(&word, value);
        if (!ks_choice_find(&ks_view_choices[i], ks_buf_keep(&word, m->arena), &chosen[i], m->err))
            return false;
    }
    ks_view *view = m->view;
    view->swizzle_bytes = chosen[KS_CHOICE_SWIZZLE] ? 16U << chosen[KS_CHOICE_SWIZZLE] : 0;
    view->l2_promotion_bytes =
        chosen[KS_CHOICE_L2_PROMOTION] ? 32U << chosen[KS_CHOICE_L2_PROMOTION] : 0;
    view->fills_with_nan = chosen[KS_CHOICE_OUTSIDE];
    view->is_linear = chosen[KS_CHOICE_FILTER];
    view->edge = (ks_edge)chosen[KS_CHOICE_ADDRESS];
    view->is_normalized = chosen[KS_CHOICE_COORDINATES];
    view->is_sampled = chosen[KS_CHOICE_LOOKUP];
    view->reads_unit = chosen[KS_CHOICE_READ];
    return true;
}

/* Leaves both results alone when the rule is not given. */
static bool eval_axes(const maker *m, ks_rule rule, const char *key, uint64_t *axes,
                      uint32_t *count)
{
    ks_value list;
    if (!rule.expr)
        return true;
    if (!ks_expr_eval(rule.expr, m->slots, m->arena, &list, m->err))
        return false;
    uint32_t most = m->view->kind == KS_VIEW_TENSOR_MAP ? KS_MAX_VIEW_RANK : MAX_IMAGE_RANK;
    *count = list.kind == KS_LIST ? list.count : 1;
    if (*count < 1 || *count > most)
        return ks_fail(m->err, KS_BAD_INPUT, "%s has %" PRIu32 " axes; give 1 to %" PRIu32, key,
                       *count, most);
    for (uint32_t i = 0; i < *count; i++) {
        ks_value axis = ks_value_whole(list.kind == KS_LIST ? list.items[i] : list);
        if (axis.kind != KS_INT || axis.i < 1 || axis.i > MAX_EXTENT)
            return ks_fail(m->err, KS_BAD_INPUT,
                           "axis %" PRIu32 " of %s must be a whole number from 1 to 2**32", i + 1,
                           key);
        axes[i] = (uint64_t)axis.i;
    }
    return true;
}

static bool eval_shape(const maker *m, const ks_plan_buffer *array, uint64_t room_bytes)
{
    ks_view *view = m->view;
    uint64_t element_bytes = view->type.lanes * ks_scalar_bytes(view->type.scalar);
    uint64_t strides[KS_MAX_VIEW_RANK];
    uint32_t stride_count = 0;
    view->rank = 1;
    view->shape[0] = KS_MAX(room_bytes / element_bytes, 1);
    if (!eval_axes(m, m->argument->view->shape, "shape", view->shape, &view->rank) ||
        !eval_axes(m, m->argument->view->strides, "strides", strides, &stride_count))
        return false;
    if (stride_count && stride_count + 1 != view->rank)
        return ks_fail(
            m->err, KS_BAD_INPUT,
            "strides needs one number for each axis of shape but the first, in elements");
    double reach_bytes = (double)element_bytes; /* a double cannot overflow */
    for (uint32_t axis = 0; axis < view->rank && reach_bytes <= (double)room_bytes; axis++) {
        view->stride_bytes[axis] = axis == 0 ? element_bytes
                                   : stride_count
                                       ? strides[axis - 1] * element_bytes
                                       : view->stride_bytes[axis - 1] * view->shape[axis - 1];
        reach_bytes += (double)(view->shape[axis] - 1) * (double)view->stride_bytes[axis];
    }
    return reach_bytes <= (double)room_bytes ||
           ks_fail(m->err, KS_BAD_INPUT,
                   "it reaches past the %" PRIu64
                   " bytes that '%s' has for it; change the shape, or the array's size",
                   room_bytes, array->name);
}

static bool eval_box(const maker *m, uint64_t offset_bytes)
{
    ks_view *view = m->view;
    uint64_t box[KS_MAX_VIEW_RANK] = {0};
    uint32_t count = 0;
    if (!eval_axes(m, m->argument->view->box, "box", box, &count))
        return false;
    if (count != view->rank)
        return ks_fail(m->err, KS_BAD_INPUT,
                       "box has %" PRIu32 " axes and shape has %" PRIu32 "; give both the same",
                       count, view->rank);
    for (uint32_t axis = 0; axis < count; axis++) {
        view->box[axis] = (uint32_t)KS_MIN(box[axis], UINT32_MAX);
        if (axis > 0 && view->stride_bytes[axis] % TMA_STEP_BYTES)
            return ks_fail(
                m->err, KS_BAD_INPUT,
                "the step along axis %" PRIu32 " is %" PRIu64
                " bytes, but must be a multiple of 16; pad the array, and give `strides`",
                axis + 1, view->stride_bytes[axis]);
    }
    if (view->fills_with_nan &&
        (!ks_scalar_is_float(view->type.scalar) || view->stride_bytes[0] == 1))
        return ks_fail(m->err, KS_BAD_INPUT, "`outside: nan` needs floats of 16 bits or more");
    return offset_bytes % TMA_STEP_BYTES == 0 ||
           ks_fail(m->err, KS_BAD_INPUT, "its offset must be a multiple of 16 bytes");
}

static bool check_image(const maker *m)
{
    const ks_view *view = m->view;
    ks_scalar scalar = view->type.scalar;
    size_t bytes = ks_scalar_bytes(scalar);
    bool is_float = ks_scalar_is_float(scalar);
    if (view->type.lanes == 3 || bytes > 4 ||
        (is_float && scalar != KS_TYPE_FLOAT && scalar != KS_TYPE_HALF))
        return ks_fail(m->err, KS_BAD_INPUT,
                       "its elements must be 1, 2 or 4 of half, float, or an integer of up to 32 "
                       "bits; give it a "
                       "`type` of the same size, such as int2 for double");
    if (view->reads_unit && (is_float || bytes > 2))
        return ks_fail(m->err, KS_BAD_INPUT,
                       "`read: normalized` is for integers of 8 or 16 bits; remove it");
    if (view->is_linear && !is_float && !view->reads_unit)
        return ks_fail(m->err, KS_BAD_INPUT,
                       "`filter: linear` needs floats, or `read: normalized`");
    return view->edge < KS_EDGE_WRAP || view->is_normalized ||
           ks_fail(m->err, KS_BAD_INPUT, "wrap and mirror need `coordinates: normalized`");
}

bool ks_view_eval(const ks_argument *argument, const ks_plan_buffer *array, uint64_t offset_bytes,
                  const ks_value *slots, ks_arena *arena, ks_view *view, ks_error *err)
{
    const maker *m = &(maker){argument, slots, arena, view, err};
    memset(view, 0, sizeof *view); /* its padding is hashed too */
    view->kind = argument->form == KS_FORM_TENSOR_MAP ? KS_VIEW_TENSOR_MAP
                 : argument->form == KS_FORM_TEXTURE  ? KS_VIEW_TEXTURE
                                                      : KS_VIEW_SURFACE;
    view->type = array->type;
    view->is_written = ks_buffer_is_written(array);
    if (argument->type.expr && !ks_argument_type(argument, slots, arena, &view->type, err))
        return false;
    bool is_map = view->kind == KS_VIEW_TENSOR_MAP;
    view->type.lanes = is_map ? 1 : view->type.lanes;
    if (eval_choices(m) && eval_shape(m, array, ks_buffer_bytes(array) - offset_bytes) &&
        (is_map ? eval_box(m, offset_bytes) : check_image(m)))
        return true;
    ks_error_prefix(err, "%s: '%s'", argument->where, argument->name);
    return false;
}

bool ks_box_check(const ks_argument *argument, const ks_view *view, ks_error *err)
{
    if (view->kind != KS_VIEW_TENSOR_MAP)
        return true;
    for (uint32_t axis = 0; axis < view->rank; axis++)
        if (view->box[axis] > MAX_BOX)
            return ks_fail(err, KS_BAD_INPUT,
                           "%s: '%s': axis %" PRIu32 " of box is %" PRIu32 "; the limit is %d",
                           argument->where, argument->name, axis + 1, view->box[axis], MAX_BOX);
    uint64_t row_bytes = view->box[0] * view->stride_bytes[0];
    if (row_bytes % TMA_STEP_BYTES || (view->swizzle_bytes && row_bytes > view->swizzle_bytes))
        return ks_fail(err, KS_BAD_INPUT,
                       "%s: '%s': the first axis of box, the contiguous one, is %" PRIu64
                       " bytes; it must be a multiple of 16, and no more than the swizzle",
                       argument->where, argument->name, row_bytes);
    return true;
}
