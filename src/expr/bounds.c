/* Rounding is monotonic, so the ends of an interval need no widening. */
#include "expr/bounds.h"

#include "expr/tree.h"

#include <math.h>

static const ks_bounds unknown = {NAN, NAN};

static bool is_known(ks_bounds x)
{
    return !isnan(x.low);
}

/* Past 2^53 a double no longer stands for an integer exactly. */
static ks_bounds between(double low, double high)
{
    return low > -0x1p53 && high < 0x1p53 ? (ks_bounds){low, high} : unknown;
}

ks_bounds ks_bounds_of(ks_value value)
{
    double number = ks_value_number(value);
    return between(number, number);
}

ks_bounds ks_bounds_join(ks_bounds a, ks_bounds b)
{
    return is_known(a) && is_known(b) ? (ks_bounds){KS_MIN(a.low, b.low), KS_MAX(a.high, b.high)}
                                      : unknown;
}

static bool is_zero(ks_bounds x)
{
    return x.low == 0 && x.high == 0;
}

static bool lacks_zero(ks_bounds x)
{
    return x.low > 0 || x.high < 0;
}

static ks_bounds truth(bool always, bool never)
{
    return (ks_bounds){always, !never};
}

static ks_bounds corners(double a, double b, double c, double d)
{
    return between(KS_MIN(KS_MIN(a, b), KS_MIN(c, d)), KS_MAX(KS_MAX(a, b), KS_MAX(c, d)));
}

static ks_bounds divide(ks_term_kind op, ks_bounds a, ks_bounds b)
{
    if (b.low <= 0)
        return unknown;
    if (op == KS_TERM_MODULO)
        return between(0, b.high);
    ks_bounds q = corners(a.low / b.low, a.low / b.high, a.high / b.low, a.high / b.high);
    /* 1 // 0.1 is one less than the floor of 1 / 0.1. */
    return op == KS_TERM_DIVIDE ? q : between(floor(q.low) - 1, floor(q.high));
}

static ks_bounds combine(ks_term_kind op, ks_bounds a, ks_bounds b)
{
    if (!is_known(a) || !is_known(b))
        return unknown;
    bool equal = a.low == b.high && a.high == b.low;
    bool apart = a.high < b.low || b.high < a.low;
    switch (op) {
    case KS_TERM_ADD:
        return between(a.low + b.low, a.high + b.high);
    case KS_TERM_SUBTRACT:
        return between(a.low - b.high, a.high - b.low);
    case KS_TERM_MULTIPLY:
        return corners(a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high);
    case KS_TERM_DIVIDE:
    case KS_TERM_FLOOR_DIVIDE:
    case KS_TERM_MODULO:
        return divide(op, a, b);
    case KS_TERM_EQUAL:
        return truth(equal, apart);
    case KS_TERM_UNEQUAL:
        return truth(apart, equal);
    case KS_TERM_LESS:
        return truth(a.high < b.low, a.low >= b.high);
    case KS_TERM_AT_MOST:
        return truth(a.high <= b.low, a.low > b.high);
    case KS_TERM_GREATER:
        return truth(a.low > b.high, a.high <= b.low);
    case KS_TERM_AT_LEAST:
        return truth(a.low >= b.high, a.high < b.low);
    default:
        return unknown;
    }
}

static ks_bounds bound_chain(const ks_term *node, const ks_bounds *slots)
{
    ks_bounds left = ks_term_bounds(node->kids[0], slots);
    bool always = true;
    for (uint32_t i = 1; i < node->kid_count; i++) {
        ks_bounds right = ks_term_bounds(node->kids[i]->kids[0], slots);
        ks_bounds link = combine(node->kids[i]->kind, left, right);
        if (!is_known(link) || is_zero(link))
            return link;
        always = always && lacks_zero(link);
        left = right;
    }
    return truth(always, false);
}

/* Joins the operands at which it may stop. An `and` stops only at a zero, or at its last. */
static ks_bounds bound_logic(const ks_term *node, const ks_bounds *slots)
{
    bool is_and = node->kind == KS_TERM_AND;
    ks_bounds result = {INFINITY, -INFINITY};
    for (uint32_t i = 0; i < node->kid_count; i++) {
        ks_bounds x = ks_term_bounds(node->kids[i], slots);
        if (!is_known(x) || i + 1 == node->kid_count || (is_and ? is_zero(x) : lacks_zero(x)))
            return ks_bounds_join(result, x);
        if (is_and ? !lacks_zero(x) : !is_zero(x))
            result = ks_bounds_join(result, is_and ? (ks_bounds){0, 0} : x);
    }
    return result;
}

ks_bounds ks_term_bounds(const ks_term *node, const ks_bounds *slots)
{
    switch (node->kind) {
    case KS_TERM_CONSTANT:
        return ks_bounds_of(node->value);
    case KS_TERM_SLOT:
        return slots[node->index];
    case KS_TERM_CHAIN:
        return bound_chain(node, slots);
    case KS_TERM_AND:
    case KS_TERM_OR:
        return bound_logic(node, slots);
    case KS_TERM_NOT:
    case KS_TERM_NEGATE:
        return combine(node->kind == KS_TERM_NOT ? KS_TERM_EQUAL : KS_TERM_SUBTRACT,
                       (ks_bounds){0, 0}, ks_term_bounds(node->kids[0], slots));
    default:
        if (node->kind < KS_TERM_ADD)
            return unknown;
        return combine(node->kind, ks_term_bounds(node->kids[0], slots),
                       ks_term_bounds(node->kids[1], slots));
    }
}
