#include "expr/functions.h"

#include "base/suggest.h"
#include "expr/operators.h"
#include "expr/sequence.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FUNCTION(name)                                                                             \
    static bool name(ks_machine *m, const ks_function *self __attribute__((unused)),               \
                     const ks_value *args, size_t count __attribute__((unused)), ks_value *out)

enum { MOST_DECIMALS = 330, MOST_TENS = 308, STEPS_TO_PRINT = 200 };

static bool need_number(ks_machine *m, const ks_function *self, ks_value value)
{
    return ks_is_number(value) ||
           ks_eval_fail(m, "%s() takes a number, not %s", self->name, ks_kind_name(value));
}

static bool need_integer(ks_machine *m, const ks_function *self, ks_value value)
{
    return ks_is_integer(value) ||
           ks_eval_fail(m, "%s() takes an integer, not %s", self->name, ks_kind_name(value));
}

/* The items of a sequence that is about to be gone through. */
static bool visit(ks_machine *m, ks_value sequence, ks_value *list)
{
    return ks_items_of(m, sequence, list) && ks_spend(m, list->count);
}

static bool apply_real(ks_machine *m, const ks_function *self, ks_value value, double *out)
{
    if (!need_number(m, self, value))
        return false;
    double x = ks_value_number(value);
    *out = self->real(x);
    if (isnan(*out) ? !isnan(x) : isinf(*out) && isfinite(x))
        return ks_eval_fail(m, "%s(%g) has no finite value", self->name, x);
    return true;
}

FUNCTION(call_real)
{
    double base = 1;
    *out = ks_float(0);
    return apply_real(m, self, args[0], &out->f) &&
           (count == 1 || (apply_real(m, self, args[1], &base) &&
                           ks_binary(m, KS_TERM_DIVIDE, *out, ks_float(base), out)));
}

FUNCTION(call_whole)
{
    if (!need_number(m, self, args[0]))
        return false;
    double whole = args[0].kind == KS_FLOAT ? self->real(args[0].f) : 0;
    if (!(whole >= -0x1p63 && whole < 0x1p63))
        return ks_fail_overflow(m);
    *out = ks_int(args[0].kind == KS_FLOAT ? (int64_t)whole : args[0].i);
    return true;
}

static bool read_number(ks_machine *m, const char *text, ks_kind kind, ks_value *out)
{
    char *rest = NULL;
    errno = 0;
    *out = kind == KS_INT ? ks_int(strtoll(text, &rest, 10)) : ks_float(strtod(text, &rest));
    if (rest == text || rest[strspn(rest, " \t\n")] || strpbrk(text, "xX("))
        return ks_eval_fail(m, "'%.40s' is not %s", text, ks_kind_name(*out));
    return kind == KS_INT && errno == ERANGE ? ks_fail_overflow(m) : ks_spend(m, strlen(text));
}

FUNCTION(call_int)
{
    if (args[0].kind == KS_STRING)
        return read_number(m, args[0].s, KS_INT, out);
    return call_whole(m, self, args, count, out);
}

FUNCTION(call_float)
{
    if (args[0].kind == KS_STRING)
        return read_number(m, args[0].s, KS_FLOAT, out);
    *out = ks_float(ks_value_number(args[0]));
    return need_number(m, self, args[0]);
}

FUNCTION(call_bool)
{
    *out = ks_bool(ks_truth(args[0]));
    return ks_spend(m, 1);
}

FUNCTION(call_str)
{
    *out = args[0].kind == KS_BOOL ? ks_string(args[0].i ? "True" : "False") : args[0];
    if (out->kind == KS_STRING)
        return true;
    if (!need_number(m, self, args[0]) || !ks_spend(m, STEPS_TO_PRINT))
        return false;
    ks_buf text = {0};
    ks_value_print(&text, args[0]);
    bool ok = ks_repeat(m, ks_string(text.data), 1, out);
    ks_buf_free(&text);
    return ok;
}

/* To a multiple of 10^tens, with a tie going to the even multiple. */
static long double round_to_tens(long double number, int tens)
{
    return number - remainderl(number, powl(10, tens));
}

FUNCTION(call_round)
{
    if (count == 1)
        return call_whole(m, self, args, count, out);
    if (!need_number(m, self, args[0]) || !need_integer(m, self, args[1]) ||
        !ks_spend(m, STEPS_TO_PRINT))
        return false;
    int decimals = (int)KS_MAX(KS_MIN(args[1].i, MOST_DECIMALS), -MOST_TENS);
    if (args[0].kind != KS_FLOAT) {
        long double whole = round_to_tens(args[0].i, KS_MAX(-decimals, 0));
        if (whole < -0x1p63L || whole >= 0x1p63L)
            return ks_fail_overflow(m);
        *out = ks_int((int64_t)whole);
    } else if (decimals < 0 && isfinite(args[0].f)) {
        *out = ks_float(copysign((double)round_to_tens(args[0].f, -decimals), args[0].f));
    } else {
        /* printf rounds the exact value, as Python does. */
        char text[MOST_DECIMALS + MOST_TENS + 8];
        snprintf(text, sizeof text, "%.*f", KS_MAX(decimals, 0), args[0].f);
        *out = ks_float(strtod(text, NULL));
    }
    return true;
}

FUNCTION(call_abs)
{
    if (!need_number(m, self, args[0]))
        return false;
    bool negative = args[0].kind == KS_FLOAT ? signbit(args[0].f) != 0 : args[0].i < 0;
    return ks_unary(m, negative ? KS_TERM_NEGATE : KS_TERM_PLUS, args[0], out);
}

FUNCTION(call_pow)
{
    return ks_binary(m, KS_TERM_POWER, args[0], args[1], out);
}

FUNCTION(call_math_pow)
{
    return need_number(m, self, args[0]) &&
           ks_binary(m, KS_TERM_POWER, ks_float(ks_value_number(args[0])), args[1], out);
}

FUNCTION(call_gcd)
{
    uint64_t a = 0;
    for (size_t i = 0; i < count; i++) {
        if (!need_integer(m, self, args[i]))
            return false;
        for (uint64_t b = args[i].i < 0 ? -(uint64_t)args[i].i : (uint64_t)args[i].i; b > 0;) {
            uint64_t rest = a % b;
            a = b;
            b = rest;
        }
    }
    *out = ks_int((int64_t)a);
    return a <= INT64_MAX || ks_fail_overflow(m);
}

FUNCTION(call_list)
{
    return ks_items_of(m, count ? args[0] : ks_list(NULL, 0), out);
}

FUNCTION(call_len)
{
    ks_value list;
    bool ok = ks_items_of(m, args[0], &list);
    *out = ks_int(list.count);
    return ok;
}

FUNCTION(call_range)
{
    ks_range range;
    ks_value *items = ks_range_of(m, args, count, &range) ? ks_new_items(m, range.count) : NULL;
    if (!items)
        return false;
    for (uint64_t i = 0; i < range.count; i++)
        items[i] = ks_range_item(range, i);
    *out = ks_list(items, range.count);
    return true;
}

FUNCTION(call_min_max)
{
    ks_value list = ks_list(args, count);
    if (list.count == 1 && !visit(m, list.items[0], &list))
        return false;
    if (list.count == 0)
        return ks_eval_fail(m, "an empty list has no min() or max()");
    *out = list.items[0];
    for (size_t i = 1; i < list.count; i++) {
        bool wins = false;
        if (!ks_compare(m, self->op, list.items[i], *out, &wins))
            return false;
        *out = wins ? list.items[i] : *out;
    }
    return true;
}

FUNCTION(call_sum_prod)
{
    ks_value list;
    *out = count == 2 ? args[1] : ks_int(self->op == KS_TERM_ADD ? 0 : 1);
    if ((out->kind == KS_STRING && !need_number(m, self, *out)) || !visit(m, args[0], &list))
        return false;
    for (size_t i = 0; i < list.count; i++)
        if (!ks_binary(m, self->op, *out, list.items[i], out))
            return false;
    return true;
}

FUNCTION(call_any_all)
{
    ks_value list;
    if (!visit(m, args[0], &list))
        return false;
    bool sought = self->stop == KS_STOP_AT_TRUE;
    size_t i = 0;
    while (i < list.count && ks_truth(list.items[i]) != sought)
        i++;
    *out = ks_bool((i < list.count) == sought);
    return true;
}

typedef struct {
    ks_machine *m;
    const ks_value *items;
    bool failed;
} sorting;

/* Of two positions. Equal items keep their order, as Python's do. */
static int order_positions(const void *left, const void *right, void *context)
{
    sorting *s = context;
    int64_t a = ((const ks_value *)left)->i;
    int64_t b = ((const ks_value *)right)->i;
    bool swapped = false;
    s->failed =
        s->failed || !ks_spend(s->m, 1) ||
        !ks_compare(s->m, KS_TERM_LESS, s->items[KS_MAX(a, b)], s->items[KS_MIN(a, b)], &swapped);
    return (a < b) != swapped ? -1 : 1;
}

FUNCTION(call_sorted)
{
    ks_value list;
    ks_value *items = ks_items_of(m, args[0], &list) ? ks_new_items(m, list.count) : NULL;
    if (!items)
        return false;
    for (uint32_t i = 0; i < list.count; i++)
        items[i] = ks_int(i);
    sorting s = {m, list.items, false};
    qsort_r(items, list.count, sizeof *items, order_positions, &s);
    for (uint32_t i = 0; i < list.count; i++)
        items[i] = list.items[items[i].i];
    *out = ks_list(items, list.count);
    return !s.failed;
}

static const ks_function functions[] = {
    {"abs", 1, 1, .call = call_abs},
    {"all", 1, 1, .call = call_any_all, .stop = KS_STOP_AT_FALSE},
    {"any", 1, 1, .call = call_any_all, .stop = KS_STOP_AT_TRUE},
    {"bool", 1, 1, .call = call_bool},
    {"ceil", 1, 1, .call = call_whole, .real = ceil},
    {"cos", 1, 1, .call = call_real, .real = cos},
    {"exp", 1, 1, .call = call_real, .real = exp},
    {"float", 1, 1, .call = call_float},
    {"floor", 1, 1, .call = call_whole, .real = floor},
    {"gcd", 0, KS_MAX_ARGUMENTS, .call = call_gcd},
    {"int", 1, 1, .call = call_int, .real = trunc},
    {"len", 1, 1, .call = call_len},
    {"list", 0, 1, .call = call_list},
    {"log", 1, 2, .call = call_real, .real = log},
    {"log10", 1, 1, .call = call_real, .real = log10},
    {"log2", 1, 1, .call = call_real, .real = log2},
    {"math.pow", 2, 2, .call = call_math_pow},
    {"max", 1, KS_MAX_ARGUMENTS, .call = call_min_max, .op = KS_TERM_GREATER},
    {"min", 1, KS_MAX_ARGUMENTS, .call = call_min_max, .op = KS_TERM_LESS},
    {"pow", 2, 2, .call = call_pow},
    {"prod", 1, 1, .call = call_sum_prod, .op = KS_TERM_MULTIPLY},
    {"range", 1, 3, .call = call_range},
    {"round", 1, 2, .call = call_round, .real = nearbyint},
    {"sin", 1, 1, .call = call_real, .real = sin},
    {"sorted", 1, 1, .call = call_sorted},
    {"sqrt", 1, 1, .call = call_real, .real = sqrt},
    {"str", 1, 1, .call = call_str},
    {"sum", 1, 2, .call = call_sum_prod, .op = KS_TERM_ADD},
    {"tanh", 1, 1, .call = call_real, .real = tanh},
};

const ks_function *ks_function_find(const char *name, ks_error *err)
{
    const char *bare = strncmp(name, "math.", 5) == 0 ? name + 5 : name;
    const char *names[KS_COUNT(functions)];
    for (size_t i = 0; i < KS_COUNT(functions); i++) {
        names[i] = functions[i].name;
        if (strcmp(names[i], name) == 0 || strcmp(names[i], bare) == 0)
            return &functions[i];
    }
    ks_error_set(err, KS_BAD_INPUT, "unknown function '%.200s'", name);
    const char *dot = strrchr(name, '.');
    ks_error_suggest(err, dot ? dot + 1 : name, names, KS_COUNT(names));
    return NULL;
}

bool ks_is_range(const ks_term *node)
{
    return node->kind == KS_TERM_CALL && node->function->call == call_range;
}
