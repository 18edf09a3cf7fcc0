/* An expression's bounds must hold every value that it takes, and rule out every error. */
#include "base/random.h"
#include "expr/expr.h"
#include "unit.h"

#include <math.h>

enum { NAMES = 3, VALUES = 3, COMBINATIONS = VALUES * VALUES * VALUES, TRIALS = 20000 };

static void write_expression(ks_buf *out, ks_rng *rng, int depth)
{
    static const char *const leaves[] = {"a", "b", "c", "a", "b", "c", "0", "3", "0.1", "2**52"};
    static const char *const prefixes[] = {"", "", "", "", "-", "not "};
    static const char *const infixes[] = {
        "+", "-", "*", "/", "//", "%", "==", "!=", "<", "<=", ">", ">=", "and", "or"};
    if (depth == 0) {
        ks_buf_add_text(out, leaves[ks_rng_below(rng, KS_COUNT(leaves))]);
        return;
    }
    ks_buf_printf(out, "(%s", prefixes[ks_rng_below(rng, KS_COUNT(prefixes))]);
    for (uint64_t operands = 2 + ks_rng_below(rng, 2); operands-- > 0;) {
        write_expression(out, rng, (int)ks_rng_below(rng, (uint64_t)depth));
        ks_buf_printf(out, " %s ", operands ? infixes[ks_rng_below(rng, KS_COUNT(infixes))] : ")");
    }
}

/* Whether anything was known. */
static bool check_expression(const ks_expr *expr, ks_rng *rng, ks_arena *scratch)
{
    ks_value values[NAMES][VALUES];
    ks_bounds slots[NAMES];
    for (int n = 0; n < NAMES; n++) {
        int64_t least = (int64_t)ks_rng_below(rng, 9) - 3;
        uint64_t spread = 1 + ks_rng_below(rng, 4);
        for (int v = 0; v < VALUES; v++) {
            int64_t number = least + (int64_t)ks_rng_below(rng, spread);
            values[n][v] = n == 0 ? ks_float((double)number / 2) : ks_int(number);
            ks_bounds own = ks_bounds_of(values[n][v]);
            slots[n] = v == 0 ? own : ks_bounds_join(slots[n], own);
        }
    }
    ks_bounds bounds = ks_expr_bounds(expr, slots);
    for (int i = 0; !isnan(bounds.low) && i < COMBINATIONS; i++) {
        ks_value point[] = {values[0][i % VALUES], values[1][i / VALUES % VALUES],
                            values[2][i / VALUES / VALUES]};
        ks_value result = ks_float(NAN);
        ks_error err;
        CU_ASSERT(ks_expr_eval(expr, point, scratch, &result, &err));
        CU_ASSERT(bounds.low <= ks_value_number(result) && ks_value_number(result) <= bounds.high);
    }
    return !isnan(bounds.low);
}

static void bounds_hold_on_random_expressions(void)
{
    static const char *const names[] = {"a", "b", "c"};
    ks_rng rng = {1};
    int known = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        ks_arena arena = {0};
        ks_buf text = {0};
        ks_error err;
        write_expression(&text, &rng, 3);
        const ks_expr *expr = ks_expr_parse(&arena, text.data, (ks_scope){names, NAMES}, &err);
        CU_ASSERT_PTR_NOT_NULL(expr);
        known += expr && check_expression(expr, &rng, &arena);
        ks_buf_free(&text);
        ks_arena_free(&arena);
    }
    CU_ASSERT(known > TRIALS / 3);
}

const ks_test ks_tests[] = {KS_TEST(bounds_hold_on_random_expressions), {0}};
