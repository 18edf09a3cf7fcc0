#include "job_file/kernel_outline.h"

#include "base/suggest.h"
#include "job_file/header_snapshot.h"

#include <ctype.h>
#include <string.h>

#define QUALIFIERS                                                                                 \
    "const constexpr volatile static extern struct __restrict__ __restrict restrict "              \
    "__grid_constant__ __constant__ __device__"
#define ATTRIBUTES "__launch_bounds__ __attribute__ __cluster_dims__ __maxnreg__ __align__ alignas"

typedef struct {
    ks_cursor template_list, parameters, body; /* their opening brackets; the first may be NULL */
} kernel_place;

const ks_knob *ks_outline_knob(const ks_outline *outline, const char *name)
{
    for (size_t i = 0; i < outline->knob_count; i++)
        if (strcmp(outline->knobs[i].name, name) == 0)
            return &outline->knobs[i];
    return NULL;
}

static bool add_knob(ks_outline *outline, ks_knob knob)
{
    static const char supplied[] = "kernel_tuner grid_size_x grid_size_y grid_size_z defined true "
                                   "false NDEBUG CUDA_VERSION CUDART_VERSION";
    if (outline->knob_count == KS_OUTLINE_MOST || ks_outline_knob(outline, knob.name) ||
        !isalpha((unsigned char)knob.name[0]) || ks_word_among(knob.name, supplied))
        return false;
    outline->knobs[outline->knob_count++] = knob;
    return true;
}

static ks_cursor line_end(ks_cursor token)
{
    while (token->kind && !ks_at(token, "\n"))
        token++;
    return token;
}

/* The name's token in its first #define, or NULL. */
static ks_cursor find_define(const ks_outline *outline, const char *name)
{
    for (ks_cursor t = outline->tokens.directives; t->kind; t = line_end(t) + 1)
        if (ks_at(t + 1, "define") && ks_at(t + 2, name))
            return t + 2;
    return NULL;
}

/* Puts a blank only where two words would meet. */
static void add_token(ks_buf *text, ks_cursor t)
{
    if (text->size > 0 && ks_is_name_char(text->data[text->size - 1]) && ks_is_name_char(*t->text))
        ks_buf_add_text(text, " ");
    ks_buf_add_text(text, t->text);
}

static const char *join_without(ks_arena *arena, ks_cursor t, ks_cursor end, const char *words,
                                const char *calls)
{
    ks_buf text = {0};
    for (; t < end; t++) {
        if (ks_at_any(t, calls))
            t = ks_cursor_step(t + 1) - 1;
        else if (!ks_at_any(t, words))
            add_token(&text, t);
    }
    return ks_buf_keep(&text, arena);
}

static const char *join(ks_arena *arena, ks_cursor first, ks_cursor end)
{
    return join_without(arena, first, end, "", "");
}

static const char *plain_type(ks_arena *arena, ks_cursor first, ks_cursor end)
{
    return join_without(arena, first, end, QUALIFIERS " * &", ATTRIBUTES);
}

static const char *alias_target(ks_arena *arena, const ks_outline *outline, const char *name)
{
    ks_cursor define = find_define(outline, name);
    if (define)
        return plain_type(arena, define + 1, line_end(define));
    for (ks_cursor t = outline->tokens.code; t->kind; t++) {
        if (ks_at(t, "using") && ks_at(t + 1, name) && ks_at(t + 2, "="))
            return plain_type(arena, t + 3, ks_cursor_find(t, ";"));
        if (ks_at(t, "typedef") && ks_at(ks_cursor_find(t, ";") - 1, name))
            return plain_type(arena, t + 1, ks_cursor_find(t, ";") - 1);
    }
    return NULL;
}

/* An array's extent with its macros spelt out, since a job does not see them. */
static const char *expand(ks_arena *arena, const ks_outline *outline, ks_cursor t, ks_cursor end,
                          int depth)
{
    enum { MOST_DEPTH = 4 };
    const char *text = "";
    for (; t < end && strlen(text) < 1000; t++) {
        ks_cursor define = depth < MOST_DEPTH && !ks_outline_knob(outline, t->text)
                               ? find_define(outline, t->text)
                               : NULL;
        text =
            ks_arena_format(arena, "%s%s", text,
                            define ? expand(arena, outline, define + 1, line_end(define), depth + 1)
                            : ks_at(t, "/") ? "//"
                                            : t->text);
    }
    return text;
}

/* Reads `type name[size] = value` from the tokens up to `end`. */
static ks_variable read_variable(ks_arena *arena, const ks_outline *outline, ks_cursor first,
                                 ks_cursor end)
{
    enum { MOST_ALIASES = 8 };
    ks_variable variable = {.access = KS_ACCESS_INOUT};
    ks_cursor name = KS_MIN(ks_cursor_find(first, "[ ="), end);
    for (ks_cursor t = name; ks_at(t, "["); t = ks_cursor_step(t)) {
        const char *extent = expand(arena, outline, t + 1, ks_cursor_step(t) - 1, 0);
        variable.size =
            variable.size ? ks_arena_format(arena, "(%s) * (%s)", variable.size, extent) : extent;
        variable.is_array = true;
    }
    bool named = ks_is_identifier(name[-1].text) &&
                 !ks_at_any(name - 1, QUALIFIERS " int char long short") &&
                 plain_type(arena, first, name - 1)[0];
    variable.name = named ? (--name)->text : NULL;
    for (ks_cursor t = first; t < name; t++) {
        if (ks_at(t, "const") && (!variable.is_array || variable.size))
            variable.access = KS_ACCESS_IN;
        variable.is_array |= ks_at(t, "*");
    }
    variable.type = plain_type(arena, first, name);
    for (int i = 0; i < MOST_ALIASES && !ks_outline_knob(outline, variable.type) &&
                    !ks_is_type_name(variable.type);
         i++) {
        const char *target = alias_target(arena, outline, variable.type);
        variable.type = target ? target : variable.type;
    }
    return variable;
}

/* Only `name[...] =` is surely a write, and only `name[...]` alone a read. */
static ks_access guess_access(ks_cursor body, const char *name)
{
    bool read = false;
    bool written = false;
    for (ks_cursor t = body, end = ks_cursor_step(body); t < end; t++) {
        if (!ks_at(t, name))
            continue;
        ks_cursor after = t + 1;
        while (ks_at_any(after, "[ ."))
            after = ks_at(after, ".") ? after + 2 : ks_cursor_step(after);
        bool both = after == t + 1 || ks_at_any(t - 1, "& ++ --") ||
                    ks_at_any(after, "+= -= *= /= %= &= |= ^= ++ --");
        written |= both || ks_at(after, "=");
        read |= both || !ks_at(after, "=");
    }
    return !written ? KS_ACCESS_IN : read ? KS_ACCESS_INOUT : KS_ACCESS_OUT;
}

/* The comma or closing bracket that ends the item which starts at t. */
static ks_cursor item_end(ks_cursor t)
{
    for (int angles = 0; t->kind && !ks_at(t, ")") && (angles > 0 || !ks_at_any(t, ", >"));
         t = ks_cursor_step(t))
        angles += ks_at(t, "<") - ks_at(t, ">");
    return t;
}

static void read_template(ks_arena *arena, ks_outline *outline, ks_cursor t)
{
    for (; ks_at_any(t, "< ,"); t = item_end(t + 1)) {
        ks_cursor end = item_end(t + 1);
        ks_cursor equals = KS_MIN(ks_cursor_find(t + 1, "="), end);
        ks_knob knob = {.name = equals[-1].text, .in_template = true};
        knob.kind = ks_at_any(t + 1, "typename class") ? KS_KNOB_TYPE
                    : ks_at(equals - 2, "bool")        ? KS_KNOB_SWITCH
                                                       : KS_KNOB_NUMBER;
        knob.fallback = equals < end ? join(arena, equals + 1, end) : NULL;
        add_knob(outline, knob);
    }
}

/* A name that #if compares and the code also uses, as in `#if STAGES > 1` and `tile[STAGES]`, is a
 * count, and 0 may not compile. */
static ks_knob_kind tested_kind(const ks_outline *outline, ks_cursor word)
{
    if (!ks_at_any(word + 1, "== != < > <= >= <<") ||
        (ks_at(word + 2, "0") && !ks_at_any(word + 1, "<= >=")))
        return KS_KNOB_SWITCH;
    for (ks_cursor t = outline->tokens.code; t->kind; t++)
        if (ks_at(t, word->text))
            return KS_KNOB_NUMBER;
    return KS_KNOB_SWITCH;
}

/* `#ifndef NAME` with `#define NAME value` after it offers a default. */
static void read_conditions(ks_arena *arena, ks_outline *outline)
{
    for (ks_cursor t = outline->tokens.directives; t->kind; t = line_end(t) + 1) {
        ks_cursor define = ks_at(t + 1, "ifndef") ? find_define(outline, t[2].text) : NULL;
        if (!define || define < t || ks_at_any(define + 1, "\n ("))
            continue;
        const char *value = join(arena, define + 1, line_end(define));
        if (ks_is_type_name(value))
            add_knob(outline, (ks_knob){define->text, KS_KNOB_TYPE, value, false});
        else if (ks_plain_value(value).kind == KS_INT)
            add_knob(outline, (ks_knob){define->text, KS_KNOB_NUMBER, value, false});
    }
    for (int flags = 0; flags < 2; flags++) {
        for (ks_cursor t = outline->tokens.directives; t->kind; t = line_end(t) + 1) {
            for (ks_cursor word = t + 2;
                 ks_at_any(t + 1, "if elif ifdef ifndef") && word < line_end(t); word++) {
                bool is_flag =
                    ks_at_any(word - 1, "ifdef ifndef defined") || ks_at(word - 2, "defined");
                if (is_flag == flags && !find_define(outline, word->text) && !ks_at(word + 1, "("))
                    add_knob(outline, (ks_knob){.name = word->text,
                                                .kind = is_flag ? KS_KNOB_FLAG
                                                                : tested_kind(outline, word)});
            }
        }
    }
}

bool ks_outline_add_undefined(ks_outline *outline, const char *name)
{
    ks_knob knob = {.name = name, .kind = KS_KNOB_NUMBER};
    for (ks_cursor t = outline->tokens.code; t->kind; t++) {
        if (!ks_at(t, name))
            continue;
        if (ks_at(t + 1, "::") || ks_at(t - 1, "::"))
            return false;
        if (ks_is_identifier(t[1].text) || ks_at_any(t - 1, "const typedef __shared__"))
            knob.kind = KS_KNOB_TYPE;
        else if (ks_at(t + 1, "(") && knob.kind != KS_KNOB_TYPE)
            return false; /* a missing function */
    }
    for (size_t i = 0; i < outline->argument_count; i++)
        if (strcmp(outline->arguments[i].type, name) == 0)
            knob.kind = KS_KNOB_TYPE;
    return add_knob(outline, knob);
}

static void read_kernel(ks_arena *arena, ks_outline *outline, kernel_place place)
{
    if (place.template_list)
        read_template(arena, outline, place.template_list);
    read_conditions(arena, outline);
    for (ks_cursor t = place.parameters; ks_at_any(t, "( ,"); t = item_end(t + 1)) {
        ks_variable argument = read_variable(arena, outline, t + 1, item_end(t + 1));
        if (!argument.type[0] || (strcmp(argument.type, "void") == 0 && !argument.is_array) ||
            outline->argument_count == KS_OUTLINE_MOST)
            break;
        if (!argument.name)
            argument.name = ks_arena_format(arena, "arg%zu", outline->argument_count);
        if (argument.access != KS_ACCESS_IN)
            argument.access = guess_access(place.body, argument.name);
        outline->arguments[outline->argument_count++] = argument;
    }
    outline->axes = 1;
    for (ks_cursor t = place.body, end = ks_cursor_step(t); t < end; t++) {
        if (ks_at_any(t, "threadIdx blockIdx") && ks_at_any(t + 2, "y z"))
            outline->axes = KS_MAX(outline->axes, t[2].text[0] - 'x' + 1);
        outline->dynamic_shared |=
            ks_at(t, "extern") && ks_at_any(t + 1, "__shared__ volatile __align__");
    }
}

/* Those with an initial value need no fill. */
static void read_symbols(ks_arena *arena, ks_outline *outline)
{
    for (ks_cursor t = outline->tokens.code; t->kind && outline->symbol_count < KS_OUTLINE_MOST;
         t++) {
        if (!ks_at(t, "__constant__") || !ks_at(ks_cursor_find(t, "; = ,"), ";"))
            continue;
        ks_variable symbol = read_variable(arena, outline, t, ks_cursor_find(t, ";"));
        if (symbol.name)
            outline->symbols[outline->symbol_count++] = symbol;
    }
}

static void note_kernel(ks_arena *arena, ks_outline *outline, kernel_place *places,
                        const char *scope, ks_cursor template_list, ks_cursor t)
{
    while (t->kind && !ks_at_any(t, "; {") && (!ks_at(t, "(") || ks_at_any(t - 1, ATTRIBUTES)))
        t = ks_cursor_step(t);
    ks_cursor body = ks_cursor_find(t, "; {");
    const char *name = ks_arena_format(arena, "%s%s", scope, t[-1].text);
    size_t count = outline->kernel_count;
    if (!ks_at(t, "(") || !ks_at(body, "{") || !ks_is_identifier(t[-1].text) ||
        count == KS_OUTLINE_MOST || ks_name_index(name, outline->kernels, count) < count)
        return;
    places[count] = (kernel_place){template_list, t, body};
    outline->kernels[outline->kernel_count++] = name;
}

static void find_kernels(ks_arena *arena, ks_outline *outline, kernel_place *places)
{
    /* Braces are counted, not matched: each branch of an #if may open one of its own. */
    const char *scopes[KS_OUTLINE_MOST] = {""};
    size_t depth = 0;
    ks_cursor statement = outline->tokens.code;
    for (ks_cursor t = statement; t->kind; t++) {
        if (ks_at(t, "__global__"))
            note_kernel(arena, outline, places, scopes[depth],
                        ks_at(statement, "template") ? statement + 1 : NULL, t);
        if (ks_at(t, "{") && depth + 1 < KS_OUTLINE_MOST) {
            const char *outer = scopes[depth++];
            scopes[depth] =
                ks_at(statement, "namespace") && t > statement + 1
                    ? ks_arena_format(arena, "%s%s::", outer, join(arena, statement + 1, t))
                    : outer;
        }
        depth -= ks_at(t, "}") && depth > 0;
        statement = ks_at_any(t, "; { }") ? t + 1 : statement;
    }
}

bool ks_is_reference_name(const char *kernel)
{
    return strcasestr(kernel, "naive") || strcasestr(kernel, "reference") ||
           ks_has_suffix(kernel, "_ref");
}

static size_t choose_kernel(const ks_outline *outline, const char *wanted)
{
    for (size_t i = 0; i < outline->kernel_count; i++) {
        const char *name = outline->kernels[i];
        const char *colon = strrchr(name, ':');
        if (wanted ? strcmp(name, wanted) == 0 || (colon && strcmp(colon + 1, wanted) == 0)
                   : !ks_is_reference_name(name))
            return i;
    }
    return wanted ? outline->kernel_count : 0;
}

static bool read_text(ks_arena *arena, const ks_outline_paths *paths, ks_outline *outline,
                      ks_error *err)
{
    ks_job job = {0};
    ks_node place = {.file = paths->sources[0]};
    ks_job_reader r = {.job = &job, .arena = arena, .scratch = arena, .root = &place, .err = err};
    ks_start_headers(&r, paths->include_dirs, paths->include_dir_count);
    ks_file *sources = ks_arena_alloc(arena, paths->source_count, sizeof *sources);
    for (size_t i = 0; i < paths->source_count; i++)
        if (!ks_read_cuda_source(&r, paths->sources[i], &sources[i]))
            return false;
    if (!ks_finish_headers(&r))
        return false;
    outline->sources = sources;
    outline->source_count = paths->source_count;
    outline->headers = job.headers;
    outline->header_count = job.header_count;
    ks_buf text = {0};
    for (size_t i = job.header_count; i-- > 0;)
        if (!job.headers[i].standard)
            ks_buf_printf(&text, "%s\n", job.headers[i].text);
    for (size_t i = 0; i < outline->source_count; i++)
        ks_buf_printf(&text, "%s\n", sources[i].text);
    outline->tokens = ks_cursors_of(ks_arena_strdup(arena, ks_buf_text(&text)), arena);
    ks_buf_free(&text);
    return true;
}

ks_outline *ks_outline_read(ks_arena *arena, const ks_outline_paths *paths, const char *kernel,
                            ks_error *err)
{
    ks_outline *outline = ks_arena_alloc(arena, 1, sizeof *outline);
    kernel_place *places = ks_arena_alloc(arena, KS_OUTLINE_MOST, sizeof *places);
    if (!read_text(arena, paths, outline, err))
        return NULL;
    find_kernels(arena, outline, places);
    size_t chosen = choose_kernel(outline, kernel);
    if (chosen == outline->kernel_count) {
        ks_error_set(err, KS_BAD_INPUT, "%s defines no __global__ function",
                     paths->sources[paths->source_count - 1]);
        if (kernel) {
            ks_error_append(err, " called '%s'", kernel);
            ks_error_suggest(err, kernel, outline->kernels, outline->kernel_count);
        }
        return NULL;
    }
    outline->kernel = outline->kernels[chosen];
    read_kernel(arena, outline, places[chosen]);
    read_symbols(arena, outline);
    return outline;
}
