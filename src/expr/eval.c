#include "expr/eval.h"

#include "expr/functions.h"
#include "expr/operators.h"
#include "expr/sequence.h"

#include <string.h>

enum { ARGS_ON_STACK = 4 };

#define OUT_OF_LINE __attribute__((noinline)) /* keeps the frame of ks_term_eval small */

typedef struct {
    const ks_term *node;
    ks_value *items;
    size_t count, capacity;
    bool stopped;
} collector;

/* Most operands are leaves, which need no call. */
static inline bool eval(ks_machine *m, const ks_term *node, ks_value *out)
{
    if (node->kind > KS_TERM_SLOT)
        return ks_term_eval(m, node, out);
    *out = node->kind == KS_TERM_SLOT ? m->slots[node->index] : node->value;
    return true;
}

static bool eval_kids(ks_machine *m, const ks_term *node, ks_value *values)
{
    for (uint32_t i = 0; i < node->kid_count; i++)
        if (!eval(m, node->kids[i], &values[i]))
            return false;
    return true;
}

static bool eval_range(ks_machine *m, const ks_term *call, ks_range *range)
{
    ks_value args[3];
    return eval_kids(m, call, args) && ks_range_of(m, args, call->kid_count, range);
}

OUT_OF_LINE static bool eval_list(ks_machine *m, const ks_term *node, ks_value *out)
{
    ks_value *items = ks_new_items(m, node->kid_count);
    *out = ks_list(items, node->kid_count);
    return items && eval_kids(m, node, items);
}

OUT_OF_LINE static bool eval_call(ks_machine *m, const ks_term *node, ks_value *out)
{
    ks_value few[ARGS_ON_STACK];
    ks_value *args = node->kid_count <= ARGS_ON_STACK ? few : ks_new_items(m, node->kid_count);
    return args && eval_kids(m, node, args) &&
           node->function->call(m, node->function, args, node->kid_count, out);
}

OUT_OF_LINE static bool eval_chain(ks_machine *m, const ks_term *node, ks_value *out)
{
    ks_value left;
    bool holds = true;
    if (!eval(m, node->kids[0], &left))
        return false;
    for (uint32_t i = 1; holds && i < node->kid_count; i++) {
        const ks_term *link = node->kids[i];
        ks_value right;
        if (!eval(m, link->kids[0], &right) || !ks_compare(m, link->kind, left, right, &holds))
            return false;
        left = right;
    }
    *out = ks_bool(holds);
    return true;
}

OUT_OF_LINE static bool eval_in_range(ks_machine *m, const ks_term *node, ks_value *out)
{
    ks_value item;
    ks_range range;
    if (!eval(m, node->kids[0], &item) || !eval_range(m, node->kids[1], &range))
        return false;
    *out = ks_bool(ks_range_has(range, item) == (node->kind == KS_TERM_IN));
    return true;
}

static bool collect_item(ks_machine *m, collector *c)
{
    ks_value item;
    if (!eval(m, c->node->kids[0], &item) || !ks_check_length(m, c->count + 1))
        return false;
    if (c->count == c->capacity) {
        c->capacity = KS_MIN(KS_MAX(4 * c->capacity, 16), (size_t)KS_EXPR_MAX_ITEMS);
        ks_value *items = ks_new_items(m, c->capacity);
        if (!items)
            return false;
        if (c->count > 0)
            memcpy(items, c->items, c->count * sizeof *items);
        c->items = items;
    }
    c->items[c->count++] = item;
    c->stopped = c->node->stop == (ks_truth(item) ? KS_STOP_AT_TRUE : KS_STOP_AT_FALSE);
    return true;
}

/* Runs the clauses of a comprehension from `at` on. */
static bool collect(ks_machine *m, collector *c, uint32_t at)
{
    for (; at < c->node->kid_count && c->node->kids[at]->kind != KS_TERM_FOR; at++) {
        ks_value test;
        if (!eval(m, c->node->kids[at], &test))
            return false;
        if (!ks_truth(test))
            return true;
    }
    if (at == c->node->kid_count)
        return collect_item(m, c);
    const ks_term *loop = c->node->kids[at];
    ks_value list = ks_list(NULL, 0);
    ks_range range = {0};
    if (ks_is_range(loop->kids[0])) {
        if (!eval_range(m, loop->kids[0], &range) || !ks_check_length(m, range.count))
            return false;
    } else {
        if (!eval(m, loop->kids[0], &list) || !ks_items_of(m, list, &list))
            return false;
        range.count = list.count;
    }
    for (uint64_t i = 0; i < range.count && !c->stopped; i++) {
        m->locals[loop->index] = list.items ? list.items[i] : ks_range_item(range, i);
        if (!ks_spend(m, c->node->size) || !collect(m, c, at + 1))
            return false;
    }
    return true;
}

OUT_OF_LINE static bool eval_comprehension(ks_machine *m, const ks_term *node, ks_value *out)
{
    collector c = {.node = node};
    bool ok = collect(m, &c, 1);
    *out = ks_list(c.items, c.count);
    return ok;
}

static inline bool eval_logic(ks_machine *m, const ks_term *node, ks_value *out)
{
    uint32_t i = 0;
    do {
        if (!eval(m, node->kids[i], out))
            return false;
    } while (ks_truth(*out) == (node->kind == KS_TERM_AND) && ++i < node->kid_count);
    return true;
}

/* The usual cases of two integers. False leaves the work, and any error, to the general code. */
static inline bool quick_integers(ks_term_kind op, int64_t a, int64_t b, ks_value *out)
{
    *out = ks_int(0);
    switch (op) {
    case KS_TERM_ADD:
        return !__builtin_add_overflow(a, b, &out->i);
    case KS_TERM_SUBTRACT:
        return !__builtin_sub_overflow(a, b, &out->i);
    case KS_TERM_MULTIPLY:
        return !__builtin_mul_overflow(a, b, &out->i);
    case KS_TERM_FLOOR_DIVIDE:
    case KS_TERM_MODULO:
        if (a < 0 || b <= 0)
            return false;
        out->i = op == KS_TERM_MODULO ? a % b : a / b;
        return true;
    case KS_TERM_EQUAL:
    case KS_TERM_UNEQUAL:
        *out = ks_bool((a == b) == (op == KS_TERM_EQUAL));
        return true;
    case KS_TERM_LESS:
    case KS_TERM_AT_LEAST:
        *out = ks_bool((a < b) == (op == KS_TERM_LESS));
        return true;
    case KS_TERM_GREATER:
    case KS_TERM_AT_MOST:
        *out = ks_bool((a > b) == (op == KS_TERM_GREATER));
        return true;
    default:
        return false;
    }
}

static inline bool eval_pair(ks_machine *m, const ks_term *node, ks_value *out)
{
    ks_value a;
    ks_value b;
    if (!eval(m, node->kids[0], &a) || !eval(m, node->kids[1], &b))
        return false;
    if (ks_is_integer(a) && ks_is_integer(b) && quick_integers(node->kind, a.i, b.i, out))
        return true;
    if (node->kind == KS_TERM_SUBSCRIPT)
        return ks_subscript(m, a, b, out);
    if (node->kind < KS_TERM_EQUAL)
        return ks_binary(m, node->kind, a, b, out);
    bool holds = false;
    bool ok = ks_compare(m, node->kind, a, b, &holds);
    *out = ks_bool(holds);
    return ok;
}

bool ks_term_eval(ks_machine *m, const ks_term *node, ks_value *out)
{
    switch (node->kind) {
    case KS_TERM_CONSTANT:
    case KS_TERM_SLOT:
        return eval(m, node, out);
    case KS_TERM_LOCAL:
        *out = m->locals[node->index];
        return true;
    case KS_TERM_LIST:
        return eval_list(m, node, out);
    case KS_TERM_CALL:
        return eval_call(m, node, out);
    case KS_TERM_CHOICE:
        return eval(m, node->kids[1], out) && eval(m, node->kids[ks_truth(*out) ? 0 : 2], out);
    case KS_TERM_CHAIN:
        return eval_chain(m, node, out);
    case KS_TERM_COMPREHENSION:
        return eval_comprehension(m, node, out);
    case KS_TERM_AND:
    case KS_TERM_OR:
        return eval_logic(m, node, out);
    case KS_TERM_NOT:
    case KS_TERM_NEGATE:
    case KS_TERM_PLUS:
    case KS_TERM_INVERT:
        return eval(m, node->kids[0], out) && ks_unary(m, node->kind, *out, out);
    case KS_TERM_IN:
    case KS_TERM_NOT_IN:
        if (ks_is_range(node->kids[1]))
            return eval_in_range(m, node, out);
        /* fall through */
    default:
        return eval_pair(m, node, out);
    }
}
