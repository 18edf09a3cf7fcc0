#include "expr/operators.h"

#include "expr/sequence.h"

#include <math.h>
#include <string.h>

__extension__ typedef unsigned __int128 uint128;

static const char *const symbols[] = {
    [KS_TERM_NEGATE] = "-",  [KS_TERM_PLUS] = "+",          [KS_TERM_INVERT] = "~",
    [KS_TERM_ADD] = "+",     [KS_TERM_SUBTRACT] = "-",      [KS_TERM_MULTIPLY] = "*",
    [KS_TERM_DIVIDE] = "/",  [KS_TERM_FLOOR_DIVIDE] = "//", [KS_TERM_MODULO] = "%",
    [KS_TERM_POWER] = "**",  [KS_TERM_SHIFT_LEFT] = "<<",   [KS_TERM_SHIFT_RIGHT] = ">>",
    [KS_TERM_BIT_AND] = "&", [KS_TERM_BIT_OR] = "|",        [KS_TERM_BIT_XOR] = "^",
};

bool ks_fail_overflow(ks_machine *m)
{
    return ks_eval_fail(m, "overflow: a result is past the limit of 64-bit integers");
}

/* Rounds once, where dividing two doubles would round three times. */
static double exact_quotient(int64_t a, int64_t b)
{
    uint64_t top = a < 0 ? -(uint64_t)a : (uint64_t)a;
    uint64_t bottom = b < 0 ? -(uint64_t)b : (uint64_t)b;
    if (top == 0 || (top | bottom) >> 53 == 0)
        return (double)a / (double)b;
    int shift = 64 + __builtin_clzll(top);
    uint128 scaled = (uint128)top << shift;
    double size = ldexp((double)(scaled / bottom | (scaled % bottom != 0)), -shift);
    return (a < 0) == (b < 0) ? size : -size;
}

static bool integer_power(int64_t base, int64_t exponent, int64_t *out)
{
    for (*out = 1; exponent > 0; exponent >>= 1) {
        if ((exponent & 1) && __builtin_mul_overflow(*out, base, out))
            return false;
        if (exponent > 1 && __builtin_mul_overflow(base, base, &base))
            return false;
    }
    return true;
}

static bool shift_left(int64_t a, int64_t bits, int64_t *out)
{
    *out = bits < 64 ? (int64_t)((uint64_t)a << bits) : 0;
    return *out >> KS_MIN(bits, 63) == a;
}

/* False on overflow. */
static bool on_integers(ks_term_kind op, int64_t a, int64_t b, int64_t *out)
{
    switch (op) {
    case KS_TERM_ADD:
        return !__builtin_add_overflow(a, b, out);
    case KS_TERM_SUBTRACT:
        return !__builtin_sub_overflow(a, b, out);
    case KS_TERM_MULTIPLY:
        return !__builtin_mul_overflow(a, b, out);
    case KS_TERM_FLOOR_DIVIDE:
        if (b == -1)
            return !__builtin_mul_overflow(a, b, out);
        *out = a / b - (a % b != 0 && (a < 0) != (b < 0));
        return true;
    case KS_TERM_MODULO:
        *out = b == -1 ? 0 : a % b;
        *out += *out != 0 && (*out < 0) != (b < 0) ? b : 0;
        return true;
    case KS_TERM_POWER:
        return integer_power(a, b, out);
    case KS_TERM_SHIFT_LEFT:
        return shift_left(a, b, out);
    case KS_TERM_SHIFT_RIGHT:
        *out = a >> KS_MIN(b, 63);
        return true;
    default:
        *out = op == KS_TERM_BIT_AND ? a & b : op == KS_TERM_BIT_OR ? a | b : a ^ b;
        return true;
    }
}

static double float_modulo(double a, double b)
{
    double rest = fmod(a, b);
    if (rest == 0)
        return copysign(0, b);
    return (rest < 0) != (b < 0) ? rest + b : rest;
}

/* From the remainder, so that the two agree: 1 // 0.1 is 9, though 1 / 0.1 rounds to 10. */
static double float_floor_divide(double a, double b)
{
    double rest = fmod(a, b);
    double quotient = (a - rest) / b - (rest != 0 && (rest < 0) != (b < 0));
    if (quotient == 0)
        return copysign(0, a / b);
    return floor(quotient) + (quotient - floor(quotient) > 0.5);
}

static bool float_power(ks_machine *m, double a, double b, ks_value *out)
{
    *out = ks_float(pow(a, b));
    if (isfinite(out->f) || !isfinite(a) || !isfinite(b))
        return true;
    if (isnan(out->f))
        return ks_eval_fail(m, "a negative number has no real fractional power");
    return ks_eval_fail(m, a == 0 ? "division by zero"
                                  : "overflow: a power is past the limit of floats");
}

static bool on_floats(ks_machine *m, ks_term_kind op, double a, double b, ks_value *out)
{
    switch (op) {
    case KS_TERM_POWER:
        return float_power(m, a, b, out);
    case KS_TERM_FLOOR_DIVIDE:
        *out = ks_float(float_floor_divide(a, b));
        return true;
    case KS_TERM_MODULO:
        *out = ks_float(float_modulo(a, b));
        return true;
    case KS_TERM_ADD:
    case KS_TERM_SUBTRACT:
        *out = ks_float(op == KS_TERM_ADD ? a + b : a - b);
        return true;
    default:
        *out = ks_float(op == KS_TERM_MULTIPLY ? a * b : a / b);
        return true;
    }
}

static bool on_others(ks_machine *m, ks_term_kind op, ks_value a, ks_value b, ks_value *out)
{
    if (op == KS_TERM_ADD && a.kind == b.kind)
        return ks_join(m, a, b, out);
    if (op == KS_TERM_MULTIPLY && ks_is_integer(b))
        return ks_repeat(m, a, b.i, out);
    if (op == KS_TERM_MULTIPLY && ks_is_integer(a))
        return ks_repeat(m, b, a.i, out);
    return ks_eval_fail(m, "'%s' does not apply to %s and %s", symbols[op], ks_kind_name(a),
                        ks_kind_name(b));
}

bool ks_binary(ks_machine *m, ks_term_kind op, ks_value a, ks_value b, ks_value *out)
{
    bool integers = ks_is_integer(a) && ks_is_integer(b);
    if (!ks_is_number(a) || !ks_is_number(b) || (!integers && op >= KS_TERM_SHIFT_LEFT))
        return on_others(m, op, a, b, out);
    if (op >= KS_TERM_DIVIDE && op <= KS_TERM_MODULO && !ks_truth(b))
        return ks_eval_fail(m, "division by zero");
    if (!integers || (op == KS_TERM_POWER && b.i < 0))
        return on_floats(m, op, ks_value_number(a), ks_value_number(b), out);
    if (op == KS_TERM_DIVIDE) {
        *out = ks_float(exact_quotient(a.i, b.i));
        return true;
    }
    if ((op == KS_TERM_SHIFT_LEFT || op == KS_TERM_SHIFT_RIGHT) && b.i < 0)
        return ks_eval_fail(m, "a shift by a negative count");
    bool logical = op >= KS_TERM_BIT_AND && a.kind == KS_BOOL && b.kind == KS_BOOL;
    *out = logical ? ks_bool(false) : ks_int(0);
    return on_integers(op, a.i, b.i, &out->i) || ks_fail_overflow(m);
}

bool ks_unary(ks_machine *m, ks_term_kind op, ks_value a, ks_value *out)
{
    if (op == KS_TERM_NOT)
        *out = ks_bool(!ks_truth(a));
    else if (ks_is_integer(a) && op == KS_TERM_NEGATE)
        return ks_binary(m, KS_TERM_SUBTRACT, ks_int(0), a, out);
    else if (ks_is_integer(a))
        *out = ks_int(op == KS_TERM_INVERT ? ~a.i : a.i);
    else if (a.kind == KS_FLOAT && op != KS_TERM_INVERT)
        *out = ks_float(op == KS_TERM_NEGATE ? -a.f : a.f);
    else
        return ks_eval_fail(m, "'%s' does not apply to %s", symbols[op], ks_kind_name(a));
    return true;
}

static bool holds(ks_term_kind op, bool less, bool equal, bool greater)
{
    switch (op) {
    case KS_TERM_EQUAL:
        return equal;
    case KS_TERM_UNEQUAL:
        return !equal;
    case KS_TERM_LESS:
        return less;
    case KS_TERM_AT_MOST:
        return less || equal;
    case KS_TERM_GREATER:
        return greater;
    default:
        return greater || equal;
    }
}

static bool compare_numbers(ks_term_kind op, ks_value a, ks_value b)
{
    if (a.kind != KS_FLOAT && b.kind != KS_FLOAT)
        return holds(op, a.i < b.i, a.i == b.i, b.i < a.i);
    /* A long double holds every 64-bit integer and every double exactly. */
    long double x = a.kind == KS_FLOAT ? a.f : (long double)a.i;
    long double y = b.kind == KS_FLOAT ? b.f : (long double)b.i;
    return holds(op, x < y, x == y, y < x);
}

static bool compare_lists(ks_machine *m, ks_term_kind op, ks_value a, ks_value b, bool *out)
{
    for (size_t i = 0; i < a.count && i < b.count; i++) {
        bool equal = false;
        if (!ks_spend(m, 1) || !ks_compare(m, KS_TERM_EQUAL, a.items[i], b.items[i], &equal))
            return false;
        if (equal)
            continue;
        *out = op == KS_TERM_UNEQUAL;
        return op <= KS_TERM_UNEQUAL || ks_compare(m, op, a.items[i], b.items[i], out);
    }
    *out = holds(op, a.count < b.count, a.count == b.count, b.count < a.count);
    return true;
}

static bool contains(ks_machine *m, ks_value among, ks_value item, bool *found)
{
    *found = false;
    if (among.kind == KS_STRING && item.kind == KS_STRING) {
        *found = strstr(among.s, item.s) != NULL;
        return ks_spend(m, strlen(among.s) + strlen(item.s));
    }
    if (among.kind != KS_LIST)
        return ks_eval_fail(m, "cannot look for %s in %s", ks_kind_name(item), ks_kind_name(among));
    for (size_t i = 0; i < among.count && !*found; i++)
        if (!ks_spend(m, 1) || !ks_compare(m, KS_TERM_EQUAL, item, among.items[i], found))
            return false;
    return true;
}

bool ks_compare(ks_machine *m, ks_term_kind op, ks_value a, ks_value b, bool *out)
{
    if (op >= KS_TERM_IN) {
        bool ok = contains(m, b, a, out);
        *out = *out == (op == KS_TERM_IN);
        return ok;
    }
    if (ks_is_number(a) && ks_is_number(b)) {
        *out = compare_numbers(op, a, b);
        return true;
    }
    if (a.kind == KS_LIST && b.kind == KS_LIST)
        return compare_lists(m, op, a, b, out);
    if (a.kind == KS_STRING && b.kind == KS_STRING) {
        int order = strcmp(a.s, b.s);
        *out = holds(op, order < 0, order == 0, 0 < order);
        return ks_spend(m, strlen(a.s));
    }
    *out = op == KS_TERM_UNEQUAL;
    return op <= KS_TERM_UNEQUAL ||
           ks_eval_fail(m, "cannot order %s and %s", ks_kind_name(a), ks_kind_name(b));
}
