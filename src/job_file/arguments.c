/* Arguments and symbols: their types, sizes, fills and expected values. */
#include "base/random.h"
#include "base/suggest.h"
#include "job/array_file.h"
#include "job_file/reader.h"

#include <float.h>
#include <math.h>
#include <string.h>

static const double MAX_RANGE = DBL_MAX / 2; /* so that a width is finite */

/* A raw file says nothing of its own type, so the argument's must be the same for all variants. */
static bool fixed_scalar(ks_job_reader *r, const ks_node *node, ks_rule rule, ks_scalar *scalar)
{
    ks_value name;
    ks_type type;
    if (!rule.expr || ks_uses_any(rule.expr, 0, r->job->scope.count))
        return ks_fail_at(r->err, node, "a raw file needs a plain `type`; else use a .npy file");
    if (!ks_rule_eval(rule, NULL, r->scratch, &name, r->err))
        return false;
    if (!ks_type_parse(name.kind == KS_STRING ? name.s : "", &type, r->err))
        return ks_blame(r->err, node);
    *scalar = type.scalar;
    return true;
}

static bool read_file(ks_job_reader *r, const ks_node *node, bool raw, ks_argument *argument,
                      ks_fill *fill)
{
    ks_scalar scalar = KS_TYPE_UINT8;
    ks_array array = {.scalar = scalar, .count = 1};
    if (r->skips_answers && fill == &argument->expect && argument->type.expr && argument->size.expr)
        return true;
    if (!ks_field_path(r, node, "file", &fill->path) ||
        (raw && !fixed_scalar(r, node, argument->type, &scalar)))
        return false;
    if (!r->skips_arrays && !ks_array_describe(fill->path, raw ? &scalar : NULL, &array, r->err))
        return ks_blame(r->err, node);
    if (array.count == 0)
        return ks_fail_at(r->err, node, "%s holds no values", fill->path);
    fill->kind = KS_FILL_FILE;
    fill->raw = raw;
    fill->count = array.count;
    fill->digest = array.digest;
    return argument->type.expr ||
           ks_rule_from_text(r, ks_quoted(r->scratch, ks_scalar_name(array.scalar)), node,
                             r->variant_scope, &argument->type);
}

static void set_random(ks_fill_kind kind, uint64_t seed, const char *name, ks_fill *fill)
{
    fill->kind = kind;
    fill->seed = ks_mix(ks_key_of(name, strlen(name)).low ^ ks_mix(seed));
}

/* The same numbers as an earlier argument, whose type and size it takes unless it has its own. */
static bool copy_contents(ks_job_reader *r, const ks_node *node, ks_argument *argument,
                          ks_fill *fill)
{
    const ks_job *job = r->job;
    const ks_argument *from = job->arguments;
    const ks_argument *end = from + job->argument_count;
    while (from < end && strcmp(from->name, node->text) != 0)
        from++;
    if (from == end || from->form != KS_FORM_NUMBERS)
        return ks_fail_at(
            r->err, node,
            "'%.200s' is no array or scalar among the arguments above; name one to copy",
            node->text);
    *fill = from->is_array ? from->fill : (ks_fill){.kind = KS_FILL_RULE, .rule = from->value};
    argument->type = argument->type.expr ? argument->type : from->type;
    argument->size = argument->size.expr ? argument->size : from->size;
    if (fill->kind == KS_FILL_NONE) {
        fill->kind = KS_FILL_RULE;
        return ks_rule_from_text(r, "0", node, r->variant_scope, &fill->rule);
    }
    return from->is_array || argument->size.expr ||
           ks_rule_from_text(r, "1", node, r->variant_scope, &argument->size);
}

static bool read_range(ks_job_reader *r, const ks_node *list, ks_fill *fill)
{
    if (list->kind != KS_NODE_LIST || list->count != 2)
        return ks_fail_at(r->err, list, "uniform takes two numbers, such as [-1, 1]");
    return ks_field_number(r, list->items[0], "its low end", -MAX_RANGE, MAX_RANGE, &fill->low) &&
           ks_field_number(r, list->items[1], "its high end", -MAX_RANGE, MAX_RANGE, &fill->high) &&
           (fill->low < fill->high ||
            ks_fail_at(r->err, list, "the first number of uniform must be the lower"));
}

static bool read_fill_map(ks_job_reader *r, const ks_node *map, uint64_t seed,
                          ks_argument *argument, ks_fill *fill)
{
    bool expect = fill == &argument->expect;
    if (!ks_field_keys(r, map, expect ? "expect" : "fill",
                       expect ? "file raw argument"
                              : "file raw random normal uniform seed argument"))
        return false;
    const ks_node *file = ks_node_get(map, "file");
    const ks_node *raw = ks_node_get(map, "raw");
    bool random = ks_node_get(map, "random");
    bool normal = ks_node_get(map, "normal");
    const ks_node *other = ks_node_get(map, "argument");
    const ks_node *range = ks_node_get(map, "uniform");
    if ((file != NULL) + (raw != NULL) + (other != NULL) + (range != NULL) + random + normal != 1)
        return ks_fail_at(r->err, map, "give exactly one of %s",
                          expect ? "file, raw and argument"
                                 : "file, raw, random, normal, uniform and argument");
    if (other)
        return copy_contents(r, other, argument, fill);
    if (file || raw)
        return read_file(r, raw ? raw : file, raw != NULL, argument, fill);
    if (!ks_key_count(r, map, "seed", 0, INT64_MAX, &seed))
        return false;
    ks_fill_kind kind = range ? KS_FILL_UNIFORM : random ? KS_FILL_RANDOM : KS_FILL_NORMAL;
    set_random(kind, seed, argument->name, fill);
    if (range)
        return read_range(r, range, fill);
    return ks_key_number(r, map, random ? "random" : "normal", -DBL_MAX, DBL_MAX, &fill->scale);
}

static bool read_fill(ks_job_reader *r, const ks_node *node, uint64_t seed, ks_argument *argument,
                      ks_fill *fill)
{
    static const char *const words[] = {"random", "normal"};
    if (!node)
        return true;
    if (node->kind == KS_NODE_MAP)
        return read_fill_map(r, node, seed, argument, fill);
    if (ks_has_suffix(node->text, ".npy"))
        return read_file(r, node, false, argument, fill);
    size_t word = ks_name_index(node->text, words, KS_COUNT(words));
    if (fill == &argument->fill && word < KS_COUNT(words)) {
        set_random(word == 0 ? KS_FILL_RANDOM : KS_FILL_NORMAL, seed, argument->name, fill);
        return true;
    }
    const char *text = ks_expression_text(r, node);
    if (text && node->kind == KS_NODE_LIST)
        text = ks_arena_format(r->scratch, "%s[i %% %zu]", text, KS_MAX(node->count, 1));
    fill->kind = KS_FILL_RULE;
    if (text && ks_rule_from_text(r, text, node, r->job->scope, &fill->rule))
        return true;
    for (size_t i = 0; i < r->job->argument_count; i++)
        if (strcmp(r->job->arguments[i].name, node->text) == 0)
            return copy_contents(r, node, argument, fill);
    if (fill == &argument->fill && ks_is_identifier(node->text))
        ks_error_append(r->err, " (a fill is a number, random, normal, {uniform: [low, high]}, or "
                                "an expression in i)");
    return false;
}

static bool read_scalar(ks_job_reader *r, const ks_node *map, ks_argument *argument)
{
    static const char *const array_keys[] = {"size",    "fill", "file", "expect",
                                             "compare", "rtol", "atol"};
    for (size_t i = 0; i < KS_COUNT(array_keys); i++)
        if (ks_node_get(map, array_keys[i]))
            return ks_fail_at(r->err, ks_node_get(map, array_keys[i]),
                              "`value` makes '%s' a scalar, but `%s` is for arrays; remove one (an "
                              "array takes `fill`)",
                              argument->name, array_keys[i]);
    if (argument->access != KS_ACCESS_IN)
        return ks_fail_at(r->err, map,
                          "a kernel cannot write the scalar '%s'; give it `size: 1` in "
                          "place of `value`",
                          argument->name);
    return ks_read_value(r, map, &argument->value);
}

static bool read_array(ks_job_reader *r, const ks_node *map, uint64_t seed, ks_argument *argument)
{
    const ks_node *file = ks_node_get(map, "file");
    const ks_node *fill = ks_node_get(map, "fill");
    const ks_node *expect = ks_node_get(map, "expect");
    argument->is_array = true;
    if (file && fill)
        return ks_fail_at(r->err, fill, "'%s' has both `file` and `fill`; remove one",
                          argument->name);
    const char *output_key = expect                        ? "expect"
                             : ks_node_get(map, "compare") ? "compare"
                             : ks_node_get(map, "rtol")    ? "rtol"
                                                           : "atol";
    if (!ks_access_is_output(argument->access) && ks_node_get(map, output_key))
        return ks_fail_at(r->err, ks_node_get(map, output_key),
                          "`%s` is for outputs, but '%s' is %s `access: out` or "
                          "`access: inout`",
                          output_key, argument->name,
                          argument->access == KS_ACCESS_IN
                              ? "an input; add"
                              : "scratch, which is never compared; give it");
    const ks_node *compare = ks_node_get(map, "compare");
    argument->by_sum =
        compare && strcmp(compare->text, "sum") == 0 && !ks_scope_has(r->variant_scope, "sum");
    if (!ks_field_product(r, ks_node_get(map, "size"), &argument->size) ||
        !ks_field_product(r, argument->by_sum ? NULL : compare, &argument->compare) ||
        (file && !read_file(r, file, false, argument, &argument->fill)) ||
        !read_fill(r, fill, seed, argument, &argument->fill) ||
        !read_fill(r, expect, seed, argument, &argument->expect) ||
        !ks_key_number(r, map, "rtol", 0, DBL_MAX, &argument->rtol) ||
        !ks_key_number(r, map, "atol", 0, DBL_MAX, &argument->atol))
        return false;
    if (argument->by_sum && (ks_fill_is_random(&argument->expect) ||
                             ks_expr_uses(argument->expect.rule.expr, r->job->scope.count - 1)))
        return ks_fail_at(
            r->err, expect,
            "with `compare: sum`, expect is the total, or a file of numbers to add up");
    return argument->size.expr || argument->fill.kind == KS_FILL_FILE ||
           argument->expect.kind == KS_FILL_FILE ||
           ks_fail_at(r->err, map,
                      "'%s' needs a `size` or a `file` (an array), or a `value` (a scalar)",
                      argument->name);
}

/* A symbol lives in memory either way, so one with a value is an array of one element. */
static bool read_scalar_symbol(ks_job_reader *r, const ks_node *map, ks_argument *symbol)
{
    if (!read_scalar(r, map, symbol))
        return false;
    symbol->is_array = true;
    symbol->value = (ks_rule){0};
    return ks_rule_from_text(r, "1", map, r->variant_scope, &symbol->size) &&
           read_fill(r, ks_node_get(map, "value"), 0, symbol, &symbol->fill);
}

static bool read_numbers(ks_job_reader *r, const ks_node *map, bool is_symbol,
                         ks_argument *argument)
{
    /* The keys of the other forms are here to be suggested. */
    const char *keys =
        is_symbol
            ? "name type size value fill file " KS_FORM_KEYS
            : "name type size value fill file access memory expect compare rtol atol " KS_FORM_KEYS;
    size_t memory = 0;
    size_t access = KS_ACCESS_IN;
    uint64_t seed = r->job->seed;
    if (!ks_field_keys(r, map, is_symbol ? "a symbol" : "an argument", keys) ||
        !ks_field_choice(r, ks_node_get(map, "access"), "access", "in out inout scratch auto",
                         &access) ||
        !ks_field_choice(r, ks_node_get(map, "memory"), "memory", "device host", &memory) ||
        !ks_field_type(r, ks_node_get(map, "type"), &argument->type) || !ks_field_filled(r, map))
        return false;
    if (!ks_refuse_keys(r, map, "offset", "it goes with `array`") ||
        !ks_refuse_keys(r, map, "align", "it is for a struct and its fields"))
        return false;
    if (ks_node_get(map, "value") && !ks_refuse_keys(r, map, "memory", "it is for an array"))
        return false;
    argument->access = (ks_access)access;
    argument->is_on_host = memory == 1;
    bool ok = !ks_node_get(map, "value") ? read_array(r, map, seed, argument)
              : is_symbol                ? read_scalar_symbol(r, map, argument)
                                         : read_scalar(r, map, argument);
    return ok &&
           (argument->type.expr ||
            ks_fail_at(r->err, map, "'%s' needs a `type`, such as float or int32", argument->name));
}

bool ks_read_argument(ks_job_reader *r, const ks_node *map, bool is_symbol, ks_argument *argument)
{
    argument->where = ks_node_where(r->arena, map);
    argument->fill.scale = argument->expect.scale = 1;
    if (!ks_field_text(r, ks_node_get(map, "name"), "name", &argument->name))
        return false;
    bool ok = ks_is_composite(map) ? ks_read_composite(r, map, argument)
                                   : read_numbers(r, map, is_symbol, argument);
    return ok && (!is_symbol || ks_node_get(map, "name") ||
                  ks_fail_at(r->err, map, "a symbol needs the `name` of its variable"));
}

/* The count grows as they are read, so that each can refer to those above it. */
static bool read_list(ks_job_reader *r, const char *key, const ks_argument *defaults,
                      const ks_argument **result, size_t *count)
{
    const ks_node *list = ks_node_get(r->root, key);
    bool is_symbol = result == &r->job->symbols;
    if (!ks_field_list(r, list, key, KS_MAX_ARGUMENTS))
        return false;
    size_t length = ks_node_length(list);
    ks_argument *arguments = ks_arena_alloc(r->arena, length, sizeof *arguments);
    const ks_node **names = ks_arena_alloc(r->scratch, length, sizeof *names);
    *result = arguments;
    for (size_t i = 0; i < length; *count = ++i) {
        const ks_node *map = ks_node_item(list, i);
        arguments[i] = *defaults;
        arguments[i].name = ks_arena_format(r->arena, "arg%zu", i);
        if (!ks_read_argument(r, map, is_symbol, &arguments[i]))
            return false;
        names[i] = ks_node_string(r->scratch, arguments[i].name, map);
    }
    return ks_node_check_distinct(names, length, is_symbol ? "symbol" : "argument", r->err);
}

bool ks_read_arguments(ks_job_reader *r)
{
    static const char verify_keys[] = "source params " KS_VERDICT_KEYS " " KS_CALL_KEYS;
    ks_job *job = r->job;
    const ks_node *verify = ks_node_get(r->root, "verify");
    ks_argument defaults = {.rtol = NAN, .atol = NAN};
    return ks_field_keys(r, verify, "verify", verify_keys) &&
           ks_key_number(r, verify, "rtol", 0, DBL_MAX, &defaults.rtol) &&
           ks_key_number(r, verify, "atol", 0, DBL_MAX, &defaults.atol) &&
           ks_key_count(r, r->root, "seed", 0, INT64_MAX, &job->seed) &&
           read_list(r, "arguments", &defaults, &job->arguments, &job->argument_count) &&
           read_list(r, "symbols", &defaults, &job->symbols, &job->symbol_count) &&
           ks_check_steps(job, &job->kernel, r->err);
}
