#include "expr/resolve.h"

#include "base/suggest.h"
#include "expr/eval.h"
#include "expr/functions.h"
#include "expr/sequence.h"

#include <math.h>
#include <string.h>

enum { FOLDING_STEPS = 1 << 18, FOLDING_BYTES = 1 << 22 };

/* What a subtree depends on: a bit for each local, and one for all slots. */
typedef uint64_t needs;
#define NEEDS_SLOTS ((needs)1 << KS_MAX_LOOPS)

typedef struct {
    ks_scope scope;
    ks_error *err;
    const char *locals[KS_MAX_LOOPS];
    uint32_t local_count;
    ks_machine folder;
} resolver;

static const struct {
    const char *name;
    ks_value value;
} constants[] = {
    {"True", {.kind = KS_BOOL, .i = 1}},      {"true", {.kind = KS_BOOL, .i = 1}},
    {"False", {.kind = KS_BOOL, .i = 0}},     {"false", {.kind = KS_BOOL, .i = 0}},
    {"pi", {.kind = KS_FLOAT, .f = M_PI}},    {"math.pi", {.kind = KS_FLOAT, .f = M_PI}},
    {"math.e", {.kind = KS_FLOAT, .f = M_E}}, {"math.inf", {.kind = KS_FLOAT, .f = INFINITY}},
};

static bool resolve(resolver *r, ks_term *node, needs *out);

static bool resolve_name(resolver *r, ks_term *node, needs *out)
{
    const char *name = node->value.s;
    for (uint32_t i = node->kind == KS_TERM_NAME ? r->local_count : 0; i-- > 0;) {
        if (strcmp(r->locals[i], name) == 0) {
            *node = (ks_term){.kind = KS_TERM_LOCAL, .index = i, .size = 1};
            *out |= (needs)1 << i;
            return true;
        }
    }
    for (uint32_t i = 0; i < r->scope.count; i++) {
        if (r->scope.names[i] && strcmp(r->scope.names[i], name) == 0) {
            *node = (ks_term){.kind = KS_TERM_SLOT, .index = i, .size = 1};
            node->value = ks_string(ks_arena_strdup(r->folder.scratch, name));
            *out |= NEEDS_SLOTS;
            return true;
        }
    }
    for (size_t i = 0; node->kind == KS_TERM_NAME && i < KS_COUNT(constants); i++) {
        if (strcmp(constants[i].name, name) == 0) {
            *node = (ks_term){.kind = KS_TERM_CONSTANT, .value = constants[i].value, .size = 1};
            return true;
        }
    }
    ks_error_set(r->err, KS_BAD_INPUT, "unknown name '%.200s'", name);
    ks_error_suggest(r->err, name, r->scope.names, r->scope.count);
    return false;
}

static bool resolve_function(resolver *r, ks_term *call)
{
    const ks_function *function = ks_function_find(call->value.s, r->err);
    if (!function)
        return false;
    bool too_few = call->kid_count < function->least_args;
    uint32_t bound = too_few ? function->least_args : function->most_args;
    if (too_few || call->kid_count > bound)
        return ks_fail(r->err, KS_BAD_INPUT, "%s() takes at %s %u argument%s, not %u",
                       function->name, too_few ? "least" : "most", bound, bound == 1 ? "" : "s",
                       call->kid_count);
    call->function = function;
    if (call->kid_count == 1 && call->kids[0]->generator)
        call->kids[0]->stop = function->stop;
    return true;
}

static bool resolve_comprehension(resolver *r, ks_term *node, needs *out)
{
    uint32_t outer_count = r->local_count;
    for (uint32_t i = 1; i < node->kid_count; i++) {
        ks_term *clause = node->kids[i];
        if (!resolve(r, clause->kind == KS_TERM_FOR ? clause->kids[0] : clause, out))
            return false;
        if (clause->kind != KS_TERM_FOR)
            continue;
        if (r->local_count == KS_MAX_LOOPS)
            return ks_fail(r->err, KS_BAD_INPUT, "nesting is past the limit of %d 'for' clauses",
                           KS_MAX_LOOPS);
        clause->index = r->local_count;
        r->locals[r->local_count++] = clause->value.s;
    }
    if (!resolve(r, node->kids[0], out))
        return false;
    r->local_count = outer_count;
    *out &= NEEDS_SLOTS | (((needs)1 << outer_count) - 1);
    return true;
}

/* A failure is left for evaluation to meet, since a short circuit may never get there. A range
 * stays a call, because `in` and `for` use it without making the list. */
static void fold(resolver *r, ks_term *node)
{
    bool link_of_chain = node->kind >= KS_TERM_EQUAL && node->kid_count == 1;
    ks_value value;
    if (!link_of_chain && !ks_is_range(node) && ks_spend(&r->folder, node->size) &&
        ks_term_eval(&r->folder, node, &value))
        *node = (ks_term){.kind = KS_TERM_CONSTANT, .value = value, .size = 1};
}

static bool resolve(resolver *r, ks_term *node, needs *out)
{
    if (node->kind == KS_TERM_CONSTANT)
        return true;
    if (node->kind == KS_TERM_NAME || node->kind == KS_TERM_KEY)
        return resolve_name(r, node, out);
    if (node->kind == KS_TERM_CALL && !resolve_function(r, node))
        return false;
    needs own = 0;
    if (node->kind == KS_TERM_COMPREHENSION) {
        if (!resolve_comprehension(r, node, &own))
            return false;
    } else {
        for (uint32_t i = 0; i < node->kid_count; i++)
            if (!resolve(r, node->kids[i], &own))
                return false;
    }
    if (!own)
        fold(r, node);
    *out |= own;
    return true;
}

bool ks_term_resolve(ks_term *root, ks_arena *arena, ks_scope scope, ks_error *err)
{
    ks_error ignored;
    ks_value locals[KS_MAX_LOOPS];
    resolver r = {.scope = scope, .err = err};
    r.folder = (ks_machine){NULL, arena, &ignored, FOLDING_STEPS, FOLDING_BYTES, locals};
    needs all = 0;
    return resolve(&r, root, &all);
}
