#include "variant/param_type.h"

static size_t lane_bytes(ks_type type)
{
    return ks_scalar_bytes(type.scalar);
}

static bool is_float(ks_type type)
{
    return ks_scalar_is_float(type.scalar);
}

/* C++ has no such types of its own, so code often keeps them in integers. */
static bool is_short_float(ks_type type)
{
    return is_float(type) && lane_bytes(type) < sizeof(float);
}

static bool is_bytes(ks_type type)
{
    return type.scalar == KS_TYPE_INT8 || type.scalar == KS_TYPE_UINT8;
}

static bool is_unsigned(ks_type type)
{
    return type.scalar == KS_TYPE_UINT16 || type.scalar == KS_TYPE_UINT32 ||
           type.scalar == KS_TYPE_UINT64;
}

/* A vector such as int4 or float4 may be there only to make loads wide. */
static bool is_wide_load(ks_type type)
{
    return (type.lanes == 2 || type.lanes == 4) && lane_bytes(type) >= sizeof(uint32_t);
}

static bool integers_can_hold(ks_type read, ks_type given)
{
    if (is_wide_load(read) || lane_bytes(read) == lane_bytes(given))
        return true;
    if (is_float(given))
        return lane_bytes(given) <= lane_bytes(read) * read.lanes;
    bool is_packed = lane_bytes(given) == lane_bytes(read) * read.lanes ||
                     (lane_bytes(given) == sizeof(uint16_t) && is_unsigned(read));
    return is_packed || (is_unsigned(read) && is_unsigned(given));
}

static bool floats_can_hold(ks_type read, ks_type given)
{
    if (is_float(given))
        return read.scalar == given.scalar || (is_wide_load(read) && is_short_float(given));
    if (is_short_float(read))
        return is_unsigned(given) || is_wide_load(given) || lane_bytes(given) == lane_bytes(read) ||
               lane_bytes(given) == lane_bytes(read) * read.lanes;
    return is_wide_load(read) || (is_unsigned(given) && lane_bytes(given) == lane_bytes(read));
}

bool ks_misreads_array(ks_param_type param, ks_type elements)
{
    ks_type read = param.element;
    if (param.pointers == 0)
        return read.lanes && is_float(read);
    if (is_bytes(elements))
        return false;
    if (param.pointers > 1)
        return is_float(elements) || lane_bytes(elements) != sizeof(uint64_t);
    if (!read.lanes || is_bytes(read))
        return false;
    return is_float(read) ? !floats_can_hold(read, elements) : !integers_can_hold(read, elements);
}

bool ks_misreads_value(ks_param_type param, ks_type value)
{
    ks_type read = param.element;
    if (param.pointers > 0)
        return true;
    if (!read.lanes || is_bytes(read) || is_bytes(value))
        return false;
    if (is_float(read))
        return is_float(value) ? read.scalar != value.scalar : !is_short_float(read);
    return is_float(value) && !is_short_float(value) && lane_bytes(value) >= lane_bytes(read);
}

bool ks_misreads_handle(ks_param_type param)
{
    return param.element.lanes && (param.pointers > 0 || is_float(param.element));
}

const char *ks_param_type_text(ks_param_type param, ks_arena *arena)
{
    if (!param.name || !param.name[0])
        return param.pointers > 1 ? "a pointer to pointers" : "a pointer";
    return ks_arena_format(arena, "%s%.*s", param.name, param.pointers ? param.pointers + 1 : 0,
                           " ********");
}
