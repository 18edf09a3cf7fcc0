#include "expr/expr.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const names[] = {"a", "big", "x", "T", "on", "sizes", "GB/s", NULL};
    const ks_value sizes[] = {ks_int(4), ks_float(0.5), ks_string("")};
    const ks_value slots[] = {ks_int(3),         ks_int(INT64_MIN), ks_float(-2.5),
                              ks_string("half"), ks_bool(true),     ks_list(sizes, KS_COUNT(sizes)),
                              ks_float(1e308),   ks_int(0)};
    ks_arena arena = {0};
    ks_error err;
    ks_value value;
    const char *text = ks_arena_copy(&arena, data, size);
    const ks_expr *expr = ks_expr_parse(&arena, text, (ks_scope){names, KS_COUNT(names)}, &err);
    if (!expr || !ks_expr_eval(expr, slots, &arena, &value, &err))
        ks_fuzz_require_refusal(&err);
    else if (value.kind == KS_STRING)
        ks_fuzz_require(ks_value_same(value, ks_value_copy(&arena, value)), "a whole text");
    ks_arena_free(&arena);
    return 0;
}
