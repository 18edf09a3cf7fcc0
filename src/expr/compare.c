#include "expr/compare.h"

#include "expr/sequence.h"

#include <string.h>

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
