#include "expr/expr.h"

#include "expr/eval.h"
#include "expr/parse.h"
#include "expr/resolve.h"
#include "expr/sequence.h"

#include <stdlib.h>
#include <string.h>

enum { QUOTED_BYTES = 400, SHOWN_VALUES = 16, SHOWN_VALUE_BYTES = 60 };

struct ks_expr {
    const ks_term *root;
    const char *text;
    const ks_term *const *slots; /* a node for each slot that it uses, in rising order */
    size_t slot_count;
};

static void quote(ks_error *err, const char *text)
{
    bool cut = strnlen(text, QUOTED_BYTES + 1) > QUOTED_BYTES;
    ks_error_prefix(err, "in '%.*s%s'", cut ? QUOTED_BYTES / 4 : QUOTED_BYTES, text,
                    cut ? "..." : "");
}

static void note_slots(const ks_term *node, const ks_term **slots)
{
    if (node->kind == KS_TERM_SLOT)
        slots[node->index] = node;
    for (uint32_t i = 0; i < node->kid_count; i++)
        note_slots(node->kids[i], slots);
}

static const ks_expr *wrap(ks_arena *arena, const ks_term *root, const char *text, size_t slot_end)
{
    const ks_term **slots = ks_alloc(slot_end, sizeof *slots);
    note_slots(root, slots);
    size_t count = 0;
    for (size_t i = 0; i < slot_end; i++)
        if (slots[i])
            slots[count++] = slots[i];
    ks_expr expr = {root, text, ks_arena_copy(arena, slots, count * sizeof *slots), count};
    free(slots);
    return ks_arena_copy(arena, &expr, sizeof expr);
}

const ks_expr *ks_expr_parse(ks_arena *arena, const char *text, ks_scope scope, ks_error *err)
{
    ks_term *root = NULL;
    if (strnlen(text, KS_EXPR_MAX_BYTES + 1) > KS_EXPR_MAX_BYTES)
        ks_error_set(err, KS_BAD_INPUT, "the expression is longer than the limit of %d bytes",
                     KS_EXPR_MAX_BYTES);
    else
        root = ks_term_parse(arena, text, scope, err);
    if (root && ks_term_resolve(root, arena, scope, err))
        return wrap(arena, root, ks_arena_strdup(arena, text), scope.count);
    quote(err, text);
    return NULL;
}

static void explain(const ks_expr *expr, const ks_value *slots, ks_error *err)
{
    quote(err, expr->text);
    ks_buf shown = {0};
    for (size_t i = 0; i < expr->slot_count && i < SHOWN_VALUES; i++) {
        ks_value value = slots[expr->slots[i]->index];
        if (value.kind == KS_LIST)
            value.count = KS_MIN(value.count, (uint32_t)SHOWN_VALUE_BYTES);
        ks_buf_truncate(&shown, 0);
        ks_value_print(&shown, value);
        ks_error_append(err, ", %s%s = %.*s%s", i ? "" : "with ", expr->slots[i]->value.s,
                        SHOWN_VALUE_BYTES, ks_buf_text(&shown),
                        shown.size > SHOWN_VALUE_BYTES ? "..." : "");
    }
    ks_buf_free(&shown);
}

bool ks_expr_eval(const ks_expr *expr, const ks_value *slots, ks_arena *scratch, ks_value *result,
                  ks_error *err)
{
    ks_value locals[KS_MAX_LOOPS];
    ks_machine m = {slots, scratch, err, KS_EXPR_MAX_STEPS, KS_EXPR_MAX_MEMORY_MB << 20, locals};
    ks_value value; /* result may be one of the slots */
    if (ks_term_eval(&m, expr->root, &value) &&
        (value.kind != KS_LIST || ks_check_size(&m, value))) {
        *result = value;
        return true;
    }
    explain(expr, slots, err);
    return false;
}

bool ks_expr_truth(ks_value value)
{
    return ks_truth(value);
}

bool ks_expr_uses(const ks_expr *expr, size_t slot)
{
    for (size_t i = 0; expr && i < expr->slot_count; i++)
        if (expr->slots[i]->index == slot)
            return true;
    return false;
}

const char *ks_expr_text(const ks_expr *expr)
{
    return expr->text;
}

size_t ks_expr_term_count(const ks_expr *expr)
{
    return expr->root->kind == KS_TERM_AND ? expr->root->kid_count : 1;
}

const ks_expr *ks_expr_term(ks_arena *arena, const ks_expr *expr, size_t index)
{
    if (expr->root->kind != KS_TERM_AND)
        return expr;
    size_t slot_end = expr->slot_count ? expr->slots[expr->slot_count - 1]->index + 1 : 0;
    return wrap(arena, expr->root->kids[index], expr->text, slot_end);
}

ks_bounds ks_expr_bounds(const ks_expr *expr, const ks_bounds *slots)
{
    return ks_term_bounds(expr->root, slots);
}
