/* Evaluates each line of standard input, and prints its value in JSON or "error: MESSAGE". The
 * arguments are pairs of a name and an expression that gives its value. */
#include "expr/expr.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static void print_json(ks_buf *out, ks_value value)
{
    if (value.kind == KS_STRING) {
        ks_buf_printf(out, "\"%s\"", value.s);
    } else if (value.kind == KS_LIST) {
        ks_buf_add_text(out, "[");
        for (size_t i = 0; i < value.count; i++) {
            ks_buf_add_text(out, i ? "," : "");
            print_json(out, value.items[i]);
        }
        ks_buf_add_text(out, "]");
    } else if (value.kind == KS_FLOAT && !isfinite(value.f)) {
        ks_buf_add_text(out, isnan(value.f) ? "NaN" : value.f < 0 ? "-Infinity" : "Infinity");
    } else {
        ks_value_print(out, value);
    }
}

static bool evaluate(ks_arena *arena, const char *text, ks_scope scope, const ks_value *slots,
                     ks_value *value)
{
    ks_error err;
    const ks_expr *expr = ks_expr_parse(arena, text, scope, &err);
    if (expr && ks_expr_eval(expr, slots, arena, value, &err))
        return true;
    printf("error: %s\n", err.message);
    return false;
}

int main(int argc, char **argv)
{
    ks_arena kept = {0};
    size_t count = (size_t)(argc - 1) / 2;
    const char **names = ks_arena_alloc(&kept, count, sizeof *names);
    ks_value *slots = ks_arena_alloc(&kept, count, sizeof *slots);
    for (size_t i = 0; i < count; i++) {
        names[i] = argv[1 + 2 * i];
        evaluate(&kept, argv[2 + 2 * i], (ks_scope){0}, NULL, &slots[i]);
    }
    char *line = NULL;
    size_t capacity = 0;
    for (ssize_t length; (length = getline(&line, &capacity, stdin)) > 0;) {
        ks_arena arena = {0};
        ks_buf out = {0};
        ks_value value;
        line[length - 1] = '\0';
        if (evaluate(&arena, line, (ks_scope){names, count}, slots, &value)) {
            print_json(&out, value);
            puts(ks_buf_text(&out));
        }
        ks_buf_free(&out);
        ks_arena_free(&arena);
    }
    free(line);
    ks_arena_free(&kept);
    return 0;
}
