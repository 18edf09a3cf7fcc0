#include "job_file/starter/argument_text.h"

#include "job_file/reader.h"

typedef struct {
    ks_problem_guess problem;
    ks_texts names; /* those that are taken */
    ks_arena arena;
    ks_buf *out;
} writer;

static const char *repeated(const char *text, int count, const char *separator, ks_arena *arena)
{
    const char *all = text;
    for (int i = 1; i < count; i++)
        all = ks_arena_format(arena, "%s%s%s", all, separator, text);
    return all;
}

const char *ks_each_axis(ks_problem_guess problem, const char *separator, ks_arena *arena)
{
    return repeated(problem.extent, problem.axes, separator, arena);
}

static const char *new_name(writer *w, const char *owner, const char *part)
{
    const char *name = ks_arena_format(&w->arena, "%s_%s", owner, part);
    while (ks_name_index(name, w->names.items, w->names.count) < w->names.count)
        name = ks_arena_format(&w->arena, "%s_", name);
    ks_texts_add(&w->arena, &w->names, name);
    return name;
}

static void write_line(ks_buf *out, const char *name, const char *keys, const char *doubt)
{
    ks_buf_printf(out, "  - {name: %s, %s}%s%s\n", name, keys, doubt ? " # CHECK: " : "",
                  doubt ? doubt : "");
}

static const char *array_keys(writer *w, const ks_variable *v, const char *size)
{
    static const char *const accesses[] = {[KS_ACCESS_IN] = "",
                                           [KS_ACCESS_OUT] = ", access: out",
                                           [KS_ACCESS_INOUT] = ", access: inout"};
    bool is_random = v->access != KS_ACCESS_OUT && !v->is_zero;
    return ks_arena_format(&w->arena, "type: %s, size: %s%s%s%s%s", v->type, size,
                           v->count ? " * " : "", v->count ? v->count : "",
                           is_random ? ", fill: random" : "", accesses[v->access]);
}

static const char *value_keys(writer *w, const ks_variable *v)
{
    ks_type type;
    ks_error ignored;
    if (!ks_type_parse(v->type, &type, &ignored))
        type = (ks_type){KS_TYPE_FLOAT, 1};
    bool is_count = type.scalar >= KS_TYPE_INT32 && !ks_scalar_is_float(type.scalar);
    const char *value = v->is_zero                        ? "0"
                        : is_count                        ? w->problem.extent
                        : ks_scalar_is_float(type.scalar) ? "1.0"
                                                          : "1";
    return ks_arena_format(&w->arena, "type: %s%s%s, value: %s", v->type,
                           v->count ? ", size: " : "", v->count ? v->count : "", value);
}

/* Declares the array behind it first. */
static const char *view_keys(writer *w, const ks_variable *v, const char *name)
{
    static const char *const sides[] = {"2**20", "1024", "128", "32", "16"};
    const char *side = v->rank == w->problem.axes ? w->problem.extent : sides[v->rank - 1];
    const char *array = new_name(w, name, "data");
    write_line(w->out, array, array_keys(w, v, repeated(side, v->rank, " * ", &w->arena)), NULL);
    const char *shape = repeated(side, v->rank, ", ", &w->arena);
    if (v->form == KS_HOLDS_TENSOR_MAP)
        return ks_arena_format(&w->arena, "tensor_map: {array: %s, shape: [%s], box: [%s]}", array,
                               shape, repeated(v->rank > 3 ? "4" : "16", v->rank, ", ", &w->arena));
    return ks_arena_format(&w->arena, "%s: {array: %s, shape: [%s]}",
                           v->form == KS_HOLDS_TEXTURE ? "texture" : "surface", array, shape);
}

static void write_argument(writer *w, const ks_variable *v, const char *name);

/* Gives its lines at this indent, after declaring the arrays and views in it. */
static const char *struct_lines(writer *w, const ks_variable *v, const char *name, const char *path,
                                int indent)
{
    ks_buf lines = {0};
    ks_buf_printf(&lines, "%*s- name: %s\n", indent, "", name);
    if (v->alignment)
        ks_buf_printf(&lines, "%*s  align: %lld\n", indent, "", (long long)v->alignment);
    ks_buf_printf(&lines, "%*s  fields:\n", indent, "");
    for (const ks_variable *field = v->fields; field < v->fields + v->field_count; field++) {
        if (field->form == KS_HOLDS_STRUCT) {
            const char *inner = ks_arena_format(&w->arena, "%s_%s", path, field->name);
            ks_buf_add_text(&lines, struct_lines(w, field, field->name, inner, indent + 4));
            continue;
        }
        const char *keys = value_keys(w, field);
        if (field->form != KS_HOLDS_VALUE) {
            const char *own = new_name(w, path, field->name);
            write_argument(w, field, own);
            keys = ks_arena_format(&w->arena, "%s: %s",
                                   field->form == KS_HOLDS_ARRAY ? "array" : "argument", own);
        }
        if (field->alignment)
            keys = ks_arena_format(&w->arena, "%s, align: %lld", keys, (long long)field->alignment);
        ks_buf_printf(&lines, "%*s", indent + 2, "");
        write_line(&lines, field->name, keys, field->form == KS_HOLDS_VALUE ? field->doubt : NULL);
    }
    return ks_buf_keep(&lines, &w->arena);
}

static void write_argument(writer *w, const ks_variable *v, const char *name)
{
    const char *size = ks_each_axis(w->problem, " * ", &w->arena);
    if (v->form == KS_HOLDS_STRUCT)
        ks_buf_add_text(w->out, struct_lines(w, v, name, name, 2));
    else
        write_line(w->out, name,
                   v->form == KS_HOLDS_VALUE   ? value_keys(w, v)
                   : v->form == KS_HOLDS_ARRAY ? array_keys(w, v, size)
                                               : view_keys(w, v, name),
                   v->doubt);
}

bool ks_write_arguments(const ks_variables *arguments, ks_problem_guess problem, ks_buf *out)
{
    writer w = {.problem = problem, .out = out};
    if (arguments->count > 0)
        ks_buf_add_text(out, "\narguments: # CHECK each size and value\n");
    for (size_t i = 0; i < arguments->count; i++)
        ks_texts_add(&w.arena, &w.names, arguments->items[i].name);
    for (size_t i = 0; i < arguments->count; i++)
        write_argument(&w, &arguments->items[i], arguments->items[i].name);
    ks_arena_free(&w.arena);
    return w.names.count > arguments->count;
}

void ks_write_symbols(const ks_variables *symbols, ks_buf *out)
{
    writer w = {.out = out};
    if (symbols->count > 0)
        ks_buf_add_text(
            out, "\nsymbols: # __constant__ variables; CHECK that each size is the variable's\n");
    for (size_t i = 0; i < symbols->count; i++) {
        ks_variable symbol = symbols->items[i];
        const char *size = symbol.count ? symbol.count : "1";
        symbol.count = NULL;
        write_line(out, symbol.name, array_keys(&w, &symbol, size), symbol.doubt);
    }
    ks_arena_free(&w.arena);
}
