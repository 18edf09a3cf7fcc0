#include "job_file/starter/lookup.h"

#include "cxx/condition.h"
#include "cxx/macros.h"
#include "job_file/reader.h"

#include <stdlib.h>

enum { MOST_STEPS = 200, MOST_ALIASES = 16, MOST_TOKENS = 200 };

#define QUALIFIERS                                                                                 \
    "const constexpr volatile static extern struct class enum typename typedef mutable inline "    \
    "__restrict__ __restrict restrict __grid_constant__ __constant__ __device__ * & &&"

typedef struct {
    const ks_declaration *scope;
    const char *name, *meaning;
} binding;

struct ks_lookup {
    const ks_declarations *all;
    const ks_knobs *knobs;
    const ks_declaration *root, *entered;
    ks_use call; /* of `entered` */
    ks_macros *macros;
    binding bindings[KS_MOST_ITEMS];
    size_t binding_count;
    int steps; /* taken for the present question */
    ks_arena *arena;
};

ks_lookup *ks_lookup_create(const ks_declarations *all, const ks_knobs *knobs,
                            const ks_declaration *root, ks_arena *arena)
{
    ks_lookup *l = ks_arena_alloc(arena, 1, sizeof *l);
    *l = (ks_lookup){.all = all, .knobs = knobs, .root = root, .arena = arena};
    l->macros = ks_macros_create(arena);
    for (const ks_declaration *d = all->items; d < all->items + all->count; d++) {
        if (d->kind != KS_DECLARES_MACRO || ks_knob_named(knobs, d->name) ||
            ks_declaration_named(all, d->name, KS_DECLARES_MACRO) != d)
            continue;
        ks_tokens line = {0};
        for (ks_cursor t = d->all.first + 1; t < d->all.end; t++)
            ks_tokens_add(&line, *t, arena);
        ks_macros_define(l->macros, line);
    }
    return l;
}

void ks_lookup_bind(ks_lookup *l, const ks_declaration *scope, const char *name,
                    const char *meaning)
{
    if (l->binding_count < KS_MOST_ITEMS && scope && meaning)
        l->bindings[l->binding_count++] = (binding){scope, name, meaning};
}

void ks_lookup_enter(ks_lookup *l, const ks_declaration *function, ks_use call)
{
    l->entered = function;
    l->call = call;
}

static bool holds(const ks_declaration *scope, ks_cursor place)
{
    return scope->all.first <= place && place < scope->all.end;
}

/* What a name is in the job, if it is anything there. */
static const char *job_meaning(const ks_lookup *l, const char *name, ks_cursor place)
{
    for (size_t i = l->binding_count; i-- > 0;)
        if (strcmp(l->bindings[i].name, name) == 0 && holds(l->bindings[i].scope, place))
            return l->bindings[i].meaning;
    const ks_knob *knob = ks_knob_named(l->knobs, name);
    if (!knob || knob->kind == KS_KNOB_FLAG || (knob->in_template && !holds(l->root, place)))
        return NULL;
    return knob->fixed ? knob->fixed : knob->name;
}

/* What follows a name that is given a value; empty if it is not. */
static ks_span initializer(ks_cursor name)
{
    if (ks_at(name + 1, "="))
        return (ks_span){name + 2,
                         ks_span_find((ks_span){name + 2, ks_cursor_find(name + 2, "; ) }")}, ",")};
    bool is_declared = name[-1].kind == KS_TOKEN_NAME || ks_at(name - 1, ",");
    return is_declared && ks_at_any(name + 1, "( {") ? ks_span_inside(name + 1) : (ks_span){0};
}

/* The nearest value given to `name`, or to its member, before `place` and in no closed block. */
static ks_span local_value(const ks_declaration *function, const char *name, const char *member,
                           ks_cursor place)
{
    int depth = 0;
    for (ks_cursor t = place - 1; t >= function->body.first; t--) {
        depth += ks_at(t, "}") - (ks_at(t, "{") && depth > 0);
        if (depth > 0 || !ks_at(t, name) || ks_at_any(t - 1, ". -> ::") ||
            (member && !(ks_at(t + 1, ".") && ks_at(t + 2, member))))
            continue;
        ks_span value = initializer(member ? t + 2 : t);
        if (value.first < value.end && value.end <= place)
            return value;
    }
    return (ks_span){0};
}

/* What a call passes for one of the function's parameters or template parameters. */
static ks_span passed_value(const ks_lookup *l, const ks_declaration *function, const char *name,
                            bool in_template)
{
    ks_span_list list = ks_span_split(in_template ? function->template_list : function->parameters);
    for (size_t i = 0; i < list.count; i++) {
        ks_cursor declared = ks_declared_name(list.items[i], true);
        if (!declared || !ks_at(declared, name))
            continue;
        ks_use use = l->entered == function ? l->call : (ks_use){0};
        if (!use.name && !ks_next_use(l->all, function, &use))
            return initializer(declared);
        ks_span_list given = ks_span_split(in_template ? use.template_list : use.arguments);
        ks_span fallback =
            ks_at(declared + 1, "=") ? (ks_span){declared + 2, list.items[i].end} : (ks_span){0};
        return i < given.count ? given.items[i] : fallback;
    }
    return (ks_span){0};
}

static ks_cursor find_name(ks_span span, const char *name)
{
    while (span.first < span.end && !ks_at(span.first, name))
        span.first++;
    return span.first;
}

static ks_span value_of(ks_lookup *l, const char *name, ks_cursor place)
{
    ks_span value = {0};
    if (l->steps++ >= MOST_STEPS)
        return value;
    const ks_declaration *function = ks_function_around(l->all, place);
    if (function) {
        value = local_value(function, name, NULL, place);
        for (int in_template = 0; !value.first && in_template < 2; in_template++)
            value = passed_value(l, function, name, in_template);
        if (value.first || ks_span_has(function->parameters, name))
            return value;
    }
    const ks_declaration *global = ks_declaration_named(l->all, name, KS_DECLARES_VARIABLE);
    return global ? initializer(find_name(global->all, name)) : value;
}

static ks_span without_brackets(ks_span span)
{
    for (;;) {
        ks_cursor open = span.first + ks_at_any(span.first, "dim3 make_uint3");
        if (open >= span.end || !ks_at_any(open, "( {") || ks_cursor_step(open) != span.end)
            return span;
        span = ks_span_inside(open);
    }
}

static ks_span_list axes_of(ks_lookup *l, ks_span span, ks_cursor place)
{
    ks_span_list axes = ks_span_split(span.first ? without_brackets(span) : span);
    if (axes.count != 1 || !ks_span_is_name(axes.items[0]))
        return axes;
    const char *name = axes.items[0].first->text;
    ks_span value = job_meaning(l, name, place) ? (ks_span){0} : value_of(l, name, place);
    bool is_object = value.first && !ks_at(value.first - 1, "=");
    ks_span_list inner = axes_of(l, value, value.first);
    if (inner.count > 1 || is_object || (value.first && ks_at(value.first, "dim3")))
        axes = inner;
    const ks_declaration *function = ks_function_around(l->all, place);
    for (size_t axis = 0; function && axis < 3; axis++) {
        ks_span member = local_value(function, name, (const char *[]){"x", "y", "z"}[axis], place);
        if (member.first && axis <= axes.count) {
            axes.items[axis] = member;
            axes.count = KS_MAX(axes.count, axis + 1);
        }
    }
    return axes;
}

ks_span_list ks_lookup_axes(ks_lookup *l, ks_span span)
{
    l->steps = 0;
    return axes_of(l, span, span.first);
}

static ks_found_type type_of(ks_lookup *l, ks_span span, ks_cursor place);
static const char *number_of(ks_lookup *l, ks_span span, ks_cursor place);

static const char *size_of(ks_lookup *l, ks_span span, ks_cursor place)
{
    ks_found_type found = type_of(l, span, place);
    const ks_knob *knob = ks_knob_named(l->knobs, found.name);
    ks_type type;
    ks_error ignored;
    if (found.pointers > 0 ||
        !ks_type_parse(knob ? ks_knob_first(l->knobs, knob, l->arena) : found.name, &type,
                       &ignored))
        return NULL;
    return ks_arena_format(l->arena, "%zu", ks_scalar_bytes(type.scalar) * type.lanes);
}

static const char *literal(const ks_lookup *l, const char *text)
{
    char *end = NULL;
    long long value = strtoll(text, &end, 0);
    return end[strspn(end, "uUlL")] ? NULL : ks_arena_format(l->arena, "%lld", value);
}

/* Reads the operand that starts with the name at *at, and leaves *at on its last token. */
static const char *operand(ks_lookup *l, ks_cursor *at, ks_cursor place)
{
    ks_cursor t = *at;
    if (ks_at(t, "sizeof")) {
        *at = ks_cursor_step(t + 1) - 1;
        return size_of(l, ks_span_inside(t + 1), place);
    }
    if (ks_at(t + 1, ".") && ks_at_any(t + 2, "x y z")) {
        *at += 2;
        ks_span_list axes = axes_of(l, (ks_span){t, t + 1}, place);
        size_t axis = (size_t)(t[2].text[0] - 'x');
        if (axes.count == 0 || axes.items[0].first == t)
            return NULL;
        return axis < axes.count ? number_of(l, axes.items[axis], axes.items[axis].first) : "1";
    }
    if (ks_at_any(t, "true false warpSize"))
        return ks_at(t, "true") ? "1" : ks_at(t, "false") ? "0" : "32";
    const char *meaning = job_meaning(l, t->text, place);
    if (meaning)
        return meaning;
    ks_span value = value_of(l, t->text, place);
    return value.first ? number_of(l, value, value.first) : NULL;
}

/* The token after a cast or a namespace that starts at t, or else t. */
static ks_cursor skip_decoration(const ks_lookup *l, ks_cursor t)
{
    if (ks_at(t, "static_cast"))
        return ks_cursor_skip(t + 1);
    if (ks_at(t + 1, "::"))
        return t + 2;
    if (ks_at(t, "(") && ks_is_type_name(ks_span_text(ks_span_inside(t), "", "", l->arena)))
        return ks_cursor_step(t);
    return ks_at(t + 1, "(") && ks_is_type_name(t->text) ? t + 1 : t;
}

static ks_span expanded(const ks_lookup *l, ks_span span)
{
    ks_tokens in = {0};
    ks_tokens out = {0};
    for (ks_cursor t = span.first; t < span.end; t++)
        ks_tokens_add(&in, *t, l->arena);
    if (!ks_macros_expand(l->macros, in, &out) || out.count > MOST_TOKENS)
        out.count = 0;
    ks_cursor first = ks_cursor_over(out, l->arena);
    return (ks_span){first, first + out.count};
}

/* A number if it is constant; else the same in Python's spelling, if that means the same. */
static const char *folded(const ks_lookup *l, const char *text)
{
    ks_tokens tokens = ks_tokens_of(text, l->arena);
    int64_t value = 0;
    if (ks_condition_value(tokens, &value))
        return ks_arena_format(l->arena, "%lld", (long long)value);
    const char *spelt = "";
    bool has_knob = false;
    for (size_t i = 0; i < tokens.count; i++) {
        const ks_token *t = &tokens.items[i];
        if (t->kind == KS_TOKEN_MARK && !ks_at_any(t, "+ - * / % << >> ( )"))
            return NULL;
        has_knob |= t->kind == KS_TOKEN_NAME;
        bool is_tight = i == 0 || ks_at(t, ")") || ks_at(t - 1, "(");
        spelt = ks_arena_format(l->arena, "%s%s%s", spelt, is_tight ? "" : " ", t->text);
    }
    return has_knob && tokens.count <= MOST_TOKENS ? spelt : NULL;
}

static const char *number_of(ks_lookup *l, ks_span span, ks_cursor place)
{
    span = without_brackets(expanded(l, span));
    const char *text = "";
    for (ks_cursor t = span.first; t < span.end; t++) {
        for (ks_cursor next; (next = skip_decoration(l, t)) != t;)
            t = next;
        bool is_alone = !*text;
        const char *part = t->kind == KS_TOKEN_NAME     ? operand(l, &t, place)
                           : t->kind == KS_TOKEN_NUMBER ? literal(l, t->text)
                           : t->kind == KS_TOKEN_MARK   ? t->text
                                                        : NULL;
        if (!part)
            return NULL;
        bool needs_brackets = strchr(part, ' ') && !(is_alone && t + 1 == span.end);
        text = ks_arena_format(l->arena,
                               needs_brackets      ? "%s (%s)"
                               : ks_at(t - 1, ">") ? "%s%s"
                                                   : "%s %s",
                               text, part);
    }
    return folded(l, text);
}

static const char *in_python(const ks_lookup *l, const char *text)
{
    const char *slash = text ? strchr(text, '/') : NULL;
    return slash ? ks_arena_format(l->arena, "%.*s//%s", (int)(slash - text), text,
                                   in_python(l, slash + 1))
                 : text;
}

const char *ks_lookup_number(ks_lookup *l, ks_span span)
{
    l->steps = 0;
    return span.first ? in_python(l, number_of(l, span, span.first)) : NULL;
}

static const char *divisor_of(ks_lookup *l, ks_span span, ks_cursor place)
{
    span = without_brackets(expanded(l, span));
    if (ks_span_is_name(span)) {
        ks_span value = value_of(l, span.first->text, place);
        return value.first ? divisor_of(l, value, value.first) : NULL;
    }
    ks_cursor slash = ks_span_find(span, "/");
    if (slash < span.end)
        return number_of(l, (ks_span){slash + 1, ks_span_find((ks_span){slash, span.end}, "+")},
                         place);
    if (!strcasestr(span.first->text, "div") || ks_cursor_step(span.first + 1) != span.end)
        return NULL;
    ks_span_list operands = ks_span_split(ks_span_inside(span.first + 1));
    return operands.count == 2 ? number_of(l, operands.items[1], place) : NULL;
}

const char *ks_lookup_divisor(ks_lookup *l, ks_span span)
{
    l->steps = 0;
    return in_python(l, divisor_of(l, span, span.first));
}

static ks_span alias_target(const ks_declaration *alias)
{
    ks_cursor name = find_name(alias->all, alias->name);
    return ks_at(name + 1, "=") ? (ks_span){name + 2, alias->all.end}
                                : (ks_span){alias->all.first, name};
}

/* Takes one step from a type's name towards its definition. Empty if there is none to take. */
static ks_span follow_type(ks_lookup *l, const char *name, ks_cursor *place)
{
    const char *meaning = job_meaning(l, name, *place);
    if (meaning)
        return strcmp(meaning, name) == 0 ? (ks_span){0} : ks_span_of(meaning, l->arena);
    const ks_declaration *alias = ks_declaration_named(l->all, name, KS_DECLARES_ALIAS);
    ks_span target = value_of(l, name, *place);
    target = !target.first && alias ? alias_target(alias) : target;
    *place = target.first ? target.first : *place;
    return target;
}

static ks_found_type type_of(ks_lookup *l, ks_span span, ks_cursor place)
{
    ks_found_type type = {.name = ""};
    for (int i = 0; span.first && i < MOST_ALIASES; i++) {
        span = expanded(l, span);
        int outer_pointers = type.pointers;
        for (ks_cursor t = span.first; t < span.end; t = ks_cursor_skip(t)) {
            type.is_const |= ks_at(t, "const") && type.pointers == outer_pointers;
            type.pointers += ks_at(t, "*");
        }
        ks_cursor open = ks_span_find(span, "<");
        const char *name =
            ks_span_text((ks_span){span.first, open}, QUALIFIERS, KS_ATTRIBUTES, l->arena);
        const char *bare = strrchr(name, ':') ? strrchr(name, ':') + 1 : name;
        type.name = ks_arena_format(
            l->arena, "%s%s", name,
            ks_span_text((ks_span){open, open < span.end ? ks_cursor_skip(open) : open}, "", "",
                         l->arena));
        type.arguments = ks_span_split(open < span.end ? ks_span_inside(open) : (ks_span){0});
        if (ks_is_type_name(type.name) && !ks_declaration_named(l->all, bare, KS_DECLARES_RECORD))
            break;
        span = follow_type(l, bare, &place);
        if (!span.first && !(type.record = ks_declaration_named(l->all, bare, KS_DECLARES_RECORD)))
            type.record = ks_declaration_named(l->all, bare, KS_DECLARES_ENUM);
    }
    for (size_t i = 0; i < type.arguments.count; i++) {
        ks_span *argument = &type.arguments.items[i];
        const char *number = l->steps++ < MOST_STEPS ? number_of(l, *argument, place) : "1";
        *argument = ks_span_of(number ? number : type_of(l, *argument, place).name, l->arena);
    }
    return type;
}

ks_found_type ks_lookup_type(ks_lookup *l, ks_span span)
{
    l->steps = 0;
    return type_of(l, span, span.first);
}

ks_span ks_lookup_type_of(ks_lookup *l, ks_cursor name)
{
    const ks_declaration *function = ks_function_around(l->all, name);
    ks_cursor t =
        function ? find_name((ks_span){function->parameters.first, name}, name->text) : name;
    if (t == name)
        return (ks_span){0};
    const char *starts = t < function->body.first ? "( ," : "; { } (";
    ks_cursor first = t;
    while (!ks_at_any(first - 1, starts))
        first--;
    ks_span declarator = {first, ks_span_find((ks_span){first, t + 1}, ",")};
    ks_cursor declared = ks_declared_name(declarator, true);
    return declared ? (ks_span){first, declared} : (ks_span){0};
}
