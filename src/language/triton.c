/* Triton. A variant's text is the Python file, then a literal KSWEEP_VARIANT that holds all else
 * that decides the compile. embed/triton/compile.py reads it. */
#include "language/language.h"
#include "language/triton_python.h"
#include "variant/arguments.h"

#include <math.h>

static const char *const triton_types[] = {
    [KS_TYPE_BOOL] = "u1",     [KS_TYPE_INT8] = "i8",          [KS_TYPE_UINT8] = "u8",
    [KS_TYPE_INT16] = "i16",   [KS_TYPE_UINT16] = "u16",       [KS_TYPE_INT32] = "i32",
    [KS_TYPE_UINT32] = "u32",  [KS_TYPE_INT64] = "i64",        [KS_TYPE_UINT64] = "u64",
    [KS_TYPE_HALF] = "fp16",   [KS_TYPE_BFLOAT16] = "bf16",    [KS_TYPE_FLOAT] = "fp32",
    [KS_TYPE_DOUBLE] = "fp64", [KS_TYPE_FP8_E4M3] = "fp8e4nv", [KS_TYPE_FP8_E5M2] = "fp8e5",
};

static void print_string(ks_buf *out, const char *text)
{
    ks_buf_add_text(out, "\"");
    for (; *text; text++) {
        if ((unsigned char)*text < ' ')
            ks_buf_printf(out, "\\x%02x", (unsigned)*text);
        else
            ks_buf_printf(out, "%s%c", *text == '"' || *text == '\\' ? "\\" : "", *text);
    }
    ks_buf_add_text(out, "\"");
}

static void print_python(ks_buf *out, ks_value value)
{
    if (value.kind == KS_STRING) {
        print_string(out, value.s);
    } else if (value.kind == KS_BOOL) {
        ks_buf_add_text(out, value.i ? "True" : "False");
    } else if (value.kind == KS_FLOAT && !isfinite(value.f)) {
        ks_buf_printf(out, "float(\"%f\")", value.f);
    } else if (value.kind == KS_LIST) {
        ks_buf_add_text(out, "(");
        for (size_t i = 0; i < value.count; i++) {
            print_python(out, value.items[i]);
            ks_buf_add_text(out, i + 1 < value.count ? ", " : ",");
        }
        ks_buf_add_text(out, ")");
    } else {
        ks_value_print(out, value);
    }
}

static void print_setting(ks_buf *out, const char *name, ks_value value)
{
    ks_buf_printf(out, "        \"%s\": ", name);
    print_python(out, value);
    ks_buf_add_text(out, ",\n");
}

/* Of an integer it keeps only what Triton specialises on, so workloads of like sizes share their
 * programs. */
static bool print_argument(ks_buf *out, const ks_argument *argument, const ks_value *slots,
                           ks_arena *scratch, ks_error *err)
{
    ks_type type;
    if (argument->form != KS_FORM_NUMBERS)
        return ks_fail(err, KS_BAD_INPUT,
                       "%s: a Triton kernel takes only arrays and numbers, and '%s' is neither",
                       argument->where, argument->name);
    if (!ks_argument_type(argument, slots, scratch, &type, err))
        return false;
    if (!argument->is_array && type.lanes > 1)
        return ks_fail(err, KS_BAD_INPUT,
                       "%s: Triton has no vector types; pass the lanes of '%s' one by one",
                       argument->where, argument->name);

    const char *known = argument->is_array ? "multiple of 16" : "any";
    if (!argument->is_array && type.scalar != KS_TYPE_BOOL && !ks_scalar_is_float(type.scalar)) {
        int64_t value = 0;
        if (!ks_rule_integer(argument->value, slots, scratch, &value, err))
            return false;
        known = value == 1 ? "one" : value % 16 == 0 ? "multiple of 16" : "any";
    }
    ks_buf_add_text(out, "        (");
    print_string(out, argument->name);
    ks_buf_printf(out, ", \"%s%s\", \"%s\"),\n", argument->is_array ? "*" : "",
                  triton_types[type.scalar], known);
    return true;
}

static bool print_variant(ks_buf *out, const ks_job *job, const ks_value *slots, ks_arena *scratch,
                          ks_error *err)
{
    ks_buf_add_text(out, "\nKSWEEP_VARIANT = {\n    \"file\": ");
    print_string(out, job->kernel.sources[0].name);
    ks_buf_add_text(out, ",\n    \"kernel\": ");
    print_string(out, job->kernel.name);

    ks_buf_add_text(out, ",\n    \"settings\": {\n");
    for (size_t i = 0; i < job->param_count; i++)
        if (job->params[i].define)
            print_setting(out, job->params[i].name, slots[i]);
    for (size_t i = 0; i < job->define_count; i++) {
        ks_value value;
        if (!ks_rule_eval(job->defines[i].value, slots, scratch, &value, err))
            return false;
        print_setting(out, job->defines[i].name, value);
    }

    ks_buf_add_text(out, "    },\n    \"arguments\": [\n");
    for (size_t i = 0; i < job->argument_count; i++)
        if (!print_argument(out, &job->arguments[i], slots, scratch, err))
            return false;
    ks_buf_add_text(out, "    ],\n}\n");
    return true;
}

static void prepare(ks_source_template *text, ks_library library, ks_arena *arena)
{
    (void)library, (void)arena;
    for (size_t p = 0; p < text->job->param_count; p++)
        text->reads[p] = true;
}

static bool settle(const ks_source_template *text, const ks_value *slots, const ks_launch *launch,
                   ks_arena *arena, ks_settings *settings, ks_error *err)
{
    (void)launch;
    ks_buf literal = {0};
    bool ok = print_variant(&literal, text->job, slots, arena, err);
    const char *kept = ks_buf_keep(&literal, arena);
    *settings = (ks_settings){.kernel = text->kernel->name, .all = kept, .seen = kept};
    return ok;
}

/* The user's text comes first, so that messages have the user's line numbers. */
static void write_source(const ks_source_template *text, const char *settings, ks_buf *out)
{
    ks_buf_printf(out, "%s\n%s", text->kernel->sources[0].text, settings);
}

const ks_language ks_triton_language = {
    .name = "triton",
    .number = 2,
    .suffix = ".py",
    .chooses_block = true,
    .prepare = prepare,
    .settle = settle,
    .write = write_source,
    .identify = ks_triton_identify,
    .compile = ks_triton_compile,
    .title = "Triton",
    .fence = "python",
    .version_field = "triton_version",
    .version_prefix = " ",
    .reading_note = "A dict KSWEEP_VARIANT after the code names the kernel, sets its constexprs "
                    "and options, and lists its arguments.\n",
};
