#include "expr/sequence.h"

#include <inttypes.h>
#include <string.h>

bool ks_spend(ks_machine *m, uint64_t steps)
{
    if (steps > m->steps_left)
        return ks_eval_fail(m, "the work is past the limit of %d steps", KS_EXPR_MAX_STEPS);
    m->steps_left -= steps;
    return true;
}

static bool measure(ks_machine *m, ks_value value, uint64_t *bytes)
{
    if (value.kind == KS_STRING)
        *bytes += strlen(value.s) + sizeof value;
    else if (value.kind == KS_LIST)
        *bytes += value.count * sizeof value;
    if (*bytes > (uint64_t)KS_EXPR_MAX_MEMORY_MB << 20)
        return ks_eval_fail(m, "the value is past the limit of %d MiB", KS_EXPR_MAX_MEMORY_MB);
    for (size_t i = 0; value.kind == KS_LIST && i < value.count; i++)
        if (!ks_is_number(value.items[i]) && !measure(m, value.items[i], bytes))
            return false;
    return true;
}

bool ks_check_size(ks_machine *m, ks_value value)
{
    uint64_t bytes = 0;
    return measure(m, value, &bytes);
}

bool ks_check_length(ks_machine *m, uint64_t count)
{
    return count <= KS_EXPR_MAX_ITEMS ||
           ks_eval_fail(m, "a list or string is longer than the limit of %d items",
                        KS_EXPR_MAX_ITEMS);
}

/* With a NUL after the items. */
static void *reserve(ks_machine *m, uint64_t count, size_t size)
{
    if (!ks_check_length(m, count) || !ks_spend(m, count))
        return NULL;
    uint64_t bytes = count * size + sizeof(ks_value);
    if (bytes > m->bytes_left) {
        ks_error_set(m->err, KS_BAD_INPUT, "its lists are past the limit of %d MiB",
                     KS_EXPR_MAX_MEMORY_MB);
        return NULL;
    }
    m->bytes_left -= bytes;
    return ks_arena_alloc(m->scratch, count * size + 1, 1);
}

ks_value *ks_new_items(ks_machine *m, uint64_t count)
{
    return reserve(m, count, sizeof(ks_value));
}

static size_t character_bytes(const char *utf8)
{
    size_t bytes = 1;
    while (((unsigned char)utf8[bytes] & 0xc0) == 0x80)
        bytes++;
    return bytes;
}

bool ks_items_of(ks_machine *m, ks_value sequence, ks_value *list)
{
    *list = sequence;
    if (sequence.kind == KS_LIST)
        return true;
    if (sequence.kind != KS_STRING)
        return ks_eval_fail(m, "expected a list or a string but found %s", ks_kind_name(sequence));
    ks_value *items = ks_new_items(m, strlen(sequence.s));
    if (!items)
        return false;
    *list = ks_list(items, 0);
    for (const char *at = sequence.s; *at; at += character_bytes(at)) {
        char *character = reserve(m, character_bytes(at), 1);
        if (!character)
            return false;
        items[list->count++] = ks_string(memcpy(character, at, character_bytes(at)));
    }
    return true;
}

static ks_bytes content(ks_value sequence)
{
    if (sequence.kind == KS_STRING)
        return (ks_bytes){sequence.s, strlen(sequence.s)};
    return (ks_bytes){sequence.items, sequence.count * sizeof sequence};
}

/* The sequence `times` over, and then the tail. */
static bool build(ks_machine *m, ks_value sequence, uint64_t times, ks_bytes tail, ks_value *out)
{
    ks_bytes head = content(sequence);
    size_t unit = sequence.kind == KS_STRING ? 1 : sizeof sequence;
    times = head.size ? KS_MIN(times, (uint64_t)KS_EXPR_MAX_ITEMS + 1) : 0;
    uint64_t count = (head.size * times + tail.size) / unit;
    void *start = ks_spend(m, head.size / unit) ? reserve(m, count, unit) : NULL;
    if (!start)
        return false;
    char *at = start;
    for (uint64_t i = 0; i < times; i++)
        at = mempcpy(at, head.data, head.size);
    if (tail.size > 0)
        memcpy(at, tail.data, tail.size);
    *out = sequence.kind == KS_STRING ? ks_string(start) : ks_list(start, count);
    return true;
}

bool ks_join(ks_machine *m, ks_value a, ks_value b, ks_value *out)
{
    return build(m, a, 1, content(b), out);
}

bool ks_repeat(ks_machine *m, ks_value sequence, int64_t times, ks_value *out)
{
    return build(m, sequence, (uint64_t)KS_MAX(times, 0), (ks_bytes){0}, out);
}

bool ks_subscript(ks_machine *m, ks_value sequence, ks_value index, ks_value *out)
{
    ks_value list;
    if (!ks_items_of(m, sequence, &list))
        return false;
    if (!ks_is_integer(index))
        return ks_eval_fail(m, "an index must be an integer, not %s", ks_kind_name(index));
    int64_t at = index.i < 0 ? index.i + list.count : index.i;
    if (at < 0 || at >= list.count)
        return ks_eval_fail(m, "index %" PRId64 " is outside %s of length %u", index.i,
                            ks_kind_name(sequence), list.count);
    *out = list.items[at];
    return true;
}

/* How far a number lies from the start in the range's direction. False if it lies behind. */
static bool distance_to(ks_range range, int64_t number, uint64_t *distance)
{
    int64_t low = range.step > 0 ? range.start : number;
    int64_t high = range.step > 0 ? number : range.start;
    *distance = (uint64_t)high - (uint64_t)low;
    return low <= high;
}

bool ks_range_of(ks_machine *m, const ks_value *args, size_t count, ks_range *range)
{
    int64_t bounds[3] = {0, 0, 1};
    for (size_t i = 0; i < count; i++) {
        if (!ks_is_integer(args[i]))
            return ks_eval_fail(m, "range() takes integers, not %s; use // or int()",
                                ks_kind_name(args[i]));
        bounds[count == 1 ? 1 : i] = args[i].i;
    }
    uint64_t stride = bounds[2] < 0 ? -(uint64_t)bounds[2] : (uint64_t)bounds[2];
    *range = (ks_range){.start = bounds[0], .step = bounds[2], .stride = stride};
    if (stride == 0)
        return ks_eval_fail(m, "the step of range() is zero");
    uint64_t span = 0;
    if (distance_to(*range, bounds[1], &span) && span > 0)
        range->count = (span - 1) / stride + 1;
    return true;
}

ks_value ks_range_item(ks_range range, uint64_t index)
{
    return ks_int((int64_t)((uint64_t)range.start + index * (uint64_t)range.step));
}

bool ks_range_has(ks_range range, ks_value value)
{
    value = ks_value_whole(value);
    uint64_t distance = 0;
    return ks_is_integer(value) && distance_to(range, value.i, &distance) &&
           distance % range.stride == 0 && distance / range.stride < range.count;
}
