#include "cxx/sides.h"

#include "cxx/declarations.h"
#include "cxx/launches.h"

/* All that the device's half is given of PyTorch. */
#define LIGHT_NAMES                                                                                \
    "Half BFloat16 complex PackedTensorAccessor PackedTensorAccessor32 PackedTensorAccessor64 "    \
    "GenericPackedTensorAccessor TensorAccessor RestrictPtrTraits DefaultPtrTraits acc_type "      \
    "opmath_type"
#define HOST_LIBRARY                                                                               \
    "vector string map unordered_map set mutex optional function unique_ptr shared_ptr"
#define DEVICE_LIBRARIES "cub thrust nvcuda wmma cooperative_groups"

static bool starts_with_any(const char *word, const char *const *prefixes)
{
    for (; *prefixes; prefixes++)
        if (strncmp(word, *prefixes, strlen(*prefixes)) == 0)
            return true;
    return false;
}

static bool needs_host_headers(ks_cursor t)
{
    static const char *const prefixes[] = {"cublas",   "cudnn",  "cufft", "cusparse",
                                           "cusolver", "TORCH_", "AT_",   NULL};
    if (ks_at(t + 1, "::") && ks_at_any(t, "torch at c10 py pybind11"))
        return !ks_at_any(t + 2, LIGHT_NAMES);
    if (ks_at(t + 1, "::") && ks_at(t, "std"))
        return ks_at_any(t + 2, HOST_LIBRARY);
    return ks_at(t, "Tensor") || starts_with_any(t->text, prefixes);
}

static bool needs_device_headers(ks_cursor t)
{
    return (ks_at_any(t, DEVICE_LIBRARIES) && ks_at_any(t + 1, ":: ;")) ||
           (ks_at(t, "cuda") && ks_at(t + 1, "::") && !ks_at(t - 1, "::"));
}

static bool any_token(ks_span span, bool (*test)(ks_cursor))
{
    for (ks_cursor t = span.first; t < span.end; t++)
        if (test(t))
            return true;
    return false;
}

ks_side ks_side_of_function(const ks_outline *outline, const ks_statement *function)
{
    ks_span lead = {function->head.first, function->parameters};
    if (ks_outline_span_means(outline, lead, "__global__"))
        return KS_SIDE_KERNEL;
    if (ks_outline_span_means(outline, lead, "constexpr C10_HOST_DEVICE"))
        return KS_SIDE_BOTH;
    if (!ks_outline_span_means(outline, lead, KS_DEVICE_WORDS))
        return KS_SIDE_HOST;
    return ks_outline_span_means(outline, lead, KS_HOST_WORDS) ? KS_SIDE_BOTH : KS_SIDE_DEVICE;
}

static bool is_const(const ks_statement *variable)
{
    bool found = false;
    for (ks_cursor t = variable->head.first; t < variable->head.end; t = ks_cursor_skip(t))
        found = ks_at(t, "const") || (found && !ks_at(t, "*"));
    return found;
}

static ks_side side_of_variable(const ks_outline *outline, const ks_statement *variable)
{
    ks_span head = variable->head;
    if (ks_span_has(head, "constexpr"))
        return KS_SIDE_BOTH;
    if (ks_outline_span_means(outline, head, KS_DEVICE_WORDS))
        return KS_SIDE_DEVICE;
    return is_const(variable) && !ks_span_has(head, "extern") ? KS_SIDE_BOTH : KS_SIDE_HOST;
}

static bool has_device_code(const ks_outline *outline, const ks_statement *s)
{
    return ks_outline_span_means(outline, s->all, KS_DEVICE_WORDS " C10_HOST_DEVICE");
}

static ks_side declared_side(const ks_outline *outline, const ks_statement *s)
{
    return s->kind == KS_STATEMENT_FUNCTION   ? ks_side_of_function(outline, s)
           : s->kind == KS_STATEMENT_VARIABLE ? side_of_variable(outline, s)
                                              : KS_SIDE_BOTH;
}

static ks_side first_guess(const ks_outline *outline, const ks_statement *s)
{
    ks_side side = declared_side(outline, s);
    if (side != KS_SIDE_BOTH || s->kind == KS_STATEMENT_SCOPE)
        return side;
    if (any_token(s->all, needs_device_headers))
        return KS_SIDE_DEVICE;
    return any_token(s->all, needs_host_headers) && !has_device_code(outline, s) ? KS_SIDE_HOST
                                                                                 : KS_SIDE_BOTH;
}

static bool mentions(ks_span span, const ks_statement *s)
{
    for (ks_cursor t = span.first; s->name && t < span.end; t++)
        if (ks_at(t, s->name->text) && !ks_at_any(t - 1, ". ->") &&
            (s->kind != KS_STATEMENT_FUNCTION || ks_at_any(t + 1, "( <")))
            return true;
    return false;
}

/* What one half lacks takes with it all that names it, such as a template's other forms. */
static bool spread(const ks_outline *outline, ks_side *sides, size_t from)
{
    const ks_statement *all = outline->statements.items;
    bool changed = false;
    if (sides[from] != KS_SIDE_HOST &&
        !(sides[from] == KS_SIDE_DEVICE && declared_side(outline, &all[from]) == KS_SIDE_BOTH))
        return false;
    for (size_t i = 0; i < outline->statements.count; i++) {
        if (sides[i] != KS_SIDE_BOTH || all[i].kind == KS_STATEMENT_SCOPE ||
            !mentions(all[i].all, &all[from]) ||
            (sides[from] == KS_SIDE_HOST && has_device_code(outline, &all[i])))
            continue;
        sides[i] = sides[from];
        changed = true;
    }
    return changed;
}

static bool host_names(const ks_outline *outline, const ks_side *sides,
                       const ks_statement *variable)
{
    ks_span_list list = ks_span_split((ks_span){variable->head.first, variable->all.end - 1});
    for (size_t k = 0; k < list.count; k++) {
        ks_cursor name = k == 0 ? variable->name : ks_declared_name(list.items[k], false);
        for (size_t i = 0; name && i < outline->statements.count; i++)
            if (sides[i] == KS_SIDE_HOST &&
                ks_outline_span_means(outline, outline->statements.items[i].all, name->text))
                return true;
    }
    return false;
}

const ks_side *ks_sides_of(const ks_outline *outline, ks_arena *arena)
{
    ks_statements all = outline->statements;
    ks_side *sides = ks_arena_alloc(arena, all.count + 1, sizeof *sides);
    for (size_t i = 0; i < all.count; i++)
        sides[i] = first_guess(outline, &all.items[i]);
    for (bool changed = true; changed;) {
        changed = false;
        for (size_t i = 0; i < all.count; i++)
            changed |= spread(outline, sides, i);
    }
    for (size_t i = 0; i < all.count; i++) {
        const ks_statement *s = &all.items[i];
        if (sides[i] == KS_SIDE_DEVICE && s->kind == KS_STATEMENT_VARIABLE &&
            ks_span_has(s->head, "__device__ __constant__") && host_names(outline, sides, s))
            sides[i] = KS_SIDE_SYMBOL;
    }
    return sides;
}

static bool has_namesake(const ks_outline *outline, const ks_side *sides, size_t of)
{
    const ks_statement *all = outline->statements.items;
    for (size_t i = 0; i < outline->statements.count; i++)
        if (sides[i] != sides[of] && all[i].name && ks_at(all[i].name, all[of].name->text))
            return true;
    return false;
}

/* nvcc refuses each of these uses, which the halves would let through. */
static const char *doubt_uses(const ks_outline *outline, const ks_side *sides, size_t function)
{
    const ks_statement *all = outline->statements.items;
    for (size_t i = 0; i < outline->statements.count; i++) {
        for (ks_cursor t = all[i].body; t && t < all[i].all.end; t++) {
            if (!ks_at(t, all[function].name->text) || ks_at_any(t - 1, ". ->"))
                continue;
            ks_cursor next = ks_at(t + 1, "<") ? ks_cursor_skip(t + 1) : t + 1;
            bool is_called = ks_at(next, "(") && !ks_at(t - 1, "::");
            if (sides[function] == KS_SIDE_KERNEL ? is_called : ks_after_chevrons(next) != NULL)
                return "a kernel is called, or another function is launched";
            if (is_called && sides[function] == KS_SIDE_HOST && sides[i] >= KS_SIDE_DEVICE)
                return "device code calls a host function";
        }
    }
    return NULL;
}

static const char *doubt_statement(const ks_outline *outline, const ks_statement *s, ks_side side)
{
    bool is_function = s->kind == KS_STATEMENT_FUNCTION;
    if (side == KS_SIDE_HOST && has_device_code(outline, s))
        return "host code has a lambda for the device";
    if (side == KS_SIDE_HOST && ks_outline_span_means(outline, s->all, "cub thrust"))
        return "host code uses CUB or Thrust";
    if (side == KS_SIDE_KERNEL && !s->name)
        return "a kernel has no name";
    if (side == KS_SIDE_SYMBOL && (s->is_template || ks_span_has(s->head, "extern") || is_const(s)))
        return "host code names a device variable that is const, extern or a template";
    if (s->kind != KS_STATEMENT_TYPE)
        return is_function || !ks_span_has(s->all, "__global__") ? NULL : "a kernel is malformed";
    if (ks_span_has(s->all, "__global__") ||
        (has_device_code(outline, s) && ks_span_has(s->all, "virtual")))
        return "a class has a kernel for a friend, or is virtual on the device";
    if (ks_at(s->head.first, "typedef") || !s->body || ks_at(ks_cursor_step(s->body), ";"))
        return NULL;
    return "a variable is defined together with its type";
}

/* Each half sees other headers, and the host's has another compiler. */
static const char *doubt_condition(const ks_outline *outline, const ks_side *sides, ks_span line)
{
    static const char *const of_libraries[] = {"TORCH_", "AT_",   "C10_", "CAFFE2_", "PY", "Py",
                                               "CUBLAS", "CUDNN", "CUB_", "THRUST_", NULL};
    static const char *const of_compiler[] = {"__", "_GLIBCXX", NULL};
    const ks_statement *s = ks_statement_around(outline, line);
    ks_side side = s ? sides[s - outline->statements.items] : KS_SIDE_BOTH;
    bool host_reads = side != KS_SIDE_DEVICE && side != KS_SIDE_KERNEL;
    for (ks_cursor t = line.first + 1; t < line.end; t++) {
        if (side != KS_SIDE_HOST && starts_with_any(t->text, of_libraries))
            return "an #if asks about a library";
        bool is_compilers = starts_with_any(t->text, of_compiler)
                                ? !ks_at_any(t, "__CUDA_ARCH__ __cplusplus")
                                : ks_outline_means(outline, t, "__CUDACC_VER_MAJOR__ __CUDACC__");
        if (host_reads && is_compilers)
            return "an #if asks about the compiler";
    }
    return NULL;
}

static const char *doubt_directive(const ks_outline *outline, const ks_side *sides, ks_span line)
{
    if (ks_at_any(line.first, "if ifdef ifndef elif"))
        return doubt_condition(outline, sides, line);
    if (ks_span_has(ks_macro_body(line), "__global__ __managed__"))
        return "a macro makes a kernel or a managed variable";
    if (ks_at(line.first, "include") &&
        (ks_statement_around(outline, line) || line.first + 1 == line.end ||
         !ks_header_name_length(line.first + 1)))
        return "an #include is computed, or stands within a declaration";
    return NULL;
}

const char *ks_sides_doubt(const ks_outline *outline, const ks_side *sides)
{
    if (ks_span_has(outline->code, "__managed__ __COUNTER__"))
        return "it has a managed variable or __COUNTER__";
    const char *doubt = NULL;
    for (size_t i = 0; i < outline->directive_count && !doubt; i++)
        doubt = doubt_directive(outline, sides, outline->directives[i]);
    for (size_t i = 0; i < outline->statements.count && !doubt; i++) {
        const ks_statement *s = &outline->statements.items[i];
        doubt = doubt_statement(outline, s, sides[i]);
        if (!doubt && s->kind == KS_STATEMENT_FUNCTION && s->name && !ks_at(s->name, "operator") &&
            !ks_at(s->name - 1, "::") && !has_namesake(outline, sides, i))
            doubt = doubt_uses(outline, sides, i);
    }
    return doubt;
}
