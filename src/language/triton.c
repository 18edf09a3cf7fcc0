/* Triton. A variant's text is the Python file, then a literal KSWEEP_VARIANT that holds all else
 * that decides the compile. embed/triton/compile.py reads it. */
#include "language/language.h"
#include "language/triton_python.h"
#include "variant/arguments.h"
#include "variant/parts.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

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

/* Only what Triton specialises on is kept, so workloads of like sizes share their programs. */
static const char *known_of(const ks_part *part)
{
    if (part->kind == KS_PART_ADDRESS)
        return part->offset_bytes % 16 == 0 ? "multiple of 16" : "any";
    if (part->type.scalar == KS_TYPE_BOOL || ks_scalar_is_float(part->type.scalar))
        return "any";
    uint64_t bits = 0;
    memcpy(&bits, part->value.data, part->value.size);
    return bits == 1 ? "one" : bits % 16 == 0 ? "multiple of 16" : "any";
}

static bool check_part(const ks_part *part, bool is_outside, ks_error *err)
{
    const char *where = part->argument->where;
    const ks_view *view = part->view;
    if (part->kind == KS_PART_NUMBER && part->type.lanes > 1)
        return ks_fail(err, KS_BAD_INPUT,
                       "%s: Triton has no vector types; pass the lanes of '%s' one by one", where,
                       part->name);
    if (!view)
        return true;
    if (view->kind != KS_VIEW_TENSOR_MAP)
        return ks_fail(err, KS_BAD_INPUT,
                       "%s: Triton has no textures or surfaces; make '%s' a `tensor_map`, or pass "
                       "its array",
                       where, part->name);
    /* Candidates share their job's arguments with others, which may need it. */
    if (part->argument->view->choices[KS_CHOICE_SWIZZLE].expr && !is_outside)
        return ks_fail(err, KS_BAD_INPUT,
                       "%s: Triton chooses the swizzle of '%s'; remove `swizzle`", where,
                       part->name);
    for (uint32_t axis = 0; axis < view->rank; axis++)
        if (view->box[axis] & (view->box[axis] - 1))
            return ks_fail(err, KS_BAD_INPUT,
                           "%s: '%s': axis %" PRIu32 " of box is %" PRIu32
                           ", but Triton's blocks are powers of two",
                           where, part->name, axis + 1, view->box[axis]);
    return true;
}

/* Triton has the contiguous axis last. */
static void print_descriptor_type(ks_buf *out, const ks_view *view)
{
    ks_buf_printf(out, "tensordesc<%s[", triton_types[view->type.scalar]);
    for (uint32_t axis = view->rank; axis-- > 0;)
        ks_buf_printf(out, "%" PRIu32 "%s", view->box[axis], axis ? ", " : "]>");
}

/* Prints it as (name, type, what is known of it or else its items). Gives the next part. */
static const ks_part *print_part(ks_buf *out, const ks_part *part, int indent)
{
    const ks_part *next = part + 1;
    ks_buf_printf(out, "%*s(", indent, "");
    print_string(out, part->name);
    ks_buf_add_text(out, ", \"");
    if (part->kind == KS_PART_GROUP) {
        ks_buf_add_text(out, "tuple\", [\n");
        for (size_t i = 0; i < part->item_count; i++)
            next = print_part(out, next, indent + 4);
        ks_buf_printf(out, "%*s]),\n", indent, "");
    } else if (part->kind == KS_PART_VIEW) {
        print_descriptor_type(out, part->view);
        ks_buf_add_text(out, "\", \"any\"),\n");
    } else if (part->kind == KS_PART_NONE) {
        ks_buf_add_text(out, "None\", \"any\"),\n");
    } else {
        ks_buf_printf(out, "%s%s\", \"%s\"),\n", part->kind == KS_PART_ADDRESS ? "*" : "",
                      triton_types[part->type.scalar], known_of(part));
    }
    return next;
}

/* Only the compile shows whether the kernel takes these beside the arguments that hold them. */
static void print_held(ks_buf *out, const ks_job *job)
{
    size_t count = 0;
    for (size_t i = 0; i < job->argument_count; i++) {
        if (!ks_argument_is_held(job, job->arguments[i].name))
            continue;
        ks_buf_add_text(out, count++ ? ", " : "    \"held\": [");
        print_string(out, job->arguments[i].name);
    }
    ks_buf_add_text(out, count ? "],\n" : "");
}

static bool print_arguments(ks_buf *out, const ks_source_template *text, const ks_value *slots,
                            ks_arena *scratch, ks_error *err)
{
    ks_parts parts;
    if (!ks_parts_of(text->job, slots, scratch, &parts, err))
        return false;
    for (size_t i = 0; i < parts.count; i++)
        if (!check_part(&parts.items[i], text->is_outside, err))
            return false;
    ks_buf_add_text(out, "    \"arguments\": [\n");
    for (size_t i = 0; i < parts.count;)
        i = (size_t)(print_part(out, &parts.items[i], 8) - parts.items);
    ks_buf_add_text(out, "    ],\n");
    print_held(out, text->job);
    return true;
}

static bool print_variant(ks_buf *out, const ks_source_template *text, const ks_value *slots,
                          ks_arena *scratch, ks_error *err)
{
    const ks_job *job = text->job;
    ks_buf_add_text(out, "\nKSWEEP_VARIANT = {\n    \"file\": ");
    print_string(out, text->kernel->sources[0].name);
    ks_buf_add_text(out, ",\n    \"kernel\": ");
    print_string(out, text->kernel->name);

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

    ks_buf_add_text(out, "    },\n");
    bool ok = print_arguments(out, text, slots, scratch, err);
    ks_buf_add_text(out, "}\n");
    return ok;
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
    bool ok = print_variant(&literal, text, slots, arena, err);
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
