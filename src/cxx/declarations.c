#include "cxx/declarations.h"

#include <stdlib.h>

enum { MAX_SCOPE_DEPTH = 64 };

#define NO_NAMES                                                                                   \
    "const constexpr volatile static extern struct class enum typename __restrict__ __restrict "   \
    "restrict __grid_constant__ __constant__ __device__"

typedef struct {
    ks_arena *arena;
    const ks_unit *unit;
    ks_buf found;
    const char *scopes[MAX_SCOPE_DEPTH];
    size_t depth;
} finder;

ks_cursor ks_declared_name(ks_span declarator, bool is_typed)
{
    ks_cursor end = ks_span_find(declarator, "[ = { :");
    ks_cursor name = end - 1;
    if (name < declarator.first || name->kind != KS_TOKEN_NAME || ks_at(name - 1, "::") ||
        ks_at_any(name, NO_NAMES " int char long short double"))
        return NULL;
    for (ks_cursor t = declarator.first; t < name; t++)
        if (!ks_at_any(t, NO_NAMES) || (ks_at_any(t, "typename class") && t + 1 == name))
            return name;
    return is_typed ? NULL : name;
}

static void add(finder *f, ks_declaration item, ks_declared kind, ks_cursor name)
{
    item.kind = kind;
    item.name = name->text;
    ks_buf_add(&f->found, &item, sizeof item);
}

/* The bracket that opens a function's parameters, or NULL. */
static ks_cursor find_parameters(ks_span head)
{
    for (ks_cursor t = head.first; t < head.end; t = ks_cursor_skip(t)) {
        if (ks_at(t, "=") && !ks_at(t - 1, "operator"))
            break;
        if (ks_at(t, "(") && !ks_at_any(t - 1, KS_ATTRIBUTES " decltype"))
            return t;
    }
    return NULL;
}

/* Where an #if leaves a brace open, the next kernel still ends the body. */
static ks_cursor body_end(ks_cursor brace)
{
    ks_cursor end = ks_cursor_step(brace);
    ks_cursor statement = brace + 1;
    for (ks_cursor t = statement; t < end; t++) {
        if (ks_at(t, "__global__"))
            return statement;
        statement = ks_at_any(t, "; { }") ? t + 1 : statement;
    }
    return end;
}

static ks_cursor read_function(finder *f, ks_declaration item, ks_span head)
{
    /* A macro's call with no semicolon after it may come first. */
    ks_cursor marker = ks_span_find(head, "__global__");
    ks_cursor open = find_parameters((ks_span){marker < head.end ? marker : head.first, head.end});
    item.all.end = body_end(head.end);
    item.body = (ks_span){head.end + 1, item.all.end};
    if (!open || open[-1].kind != KS_TOKEN_NAME)
        return item.all.end;
    item.parameters = ks_span_inside(open);
    bool is_member = ks_at_any(open - 2, ":: ~ operator");
    add(f, item,
        marker < head.end                              ? KS_DECLARES_KERNEL
        : is_member || ks_span_has(head, "__device__") ? KS_DECLARES_OTHER_FUNCTION
                                                       : KS_DECLARES_HOST_FUNCTION,
        open - 1);
    return item.all.end;
}

static void read_declarators(finder *f, ks_declaration item, ks_declared kind, ks_span span)
{
    ks_span_list list = ks_span_split(span);
    for (size_t i = 0; i < list.count; i++) {
        ks_cursor name = ks_declared_name(list.items[i], false);
        if (name)
            add(f, item, kind, name);
    }
}

static void read_type(finder *f, ks_declaration item, ks_span head)
{
    ks_declared kind = ks_span_has(head, "enum") ? KS_DECLARES_ENUM : KS_DECLARES_RECORD;
    item.body = ks_span_inside(head.end);
    ks_cursor tag = ks_span_find(head, ": final") - 1;
    if (tag->kind == KS_TOKEN_NAME && !ks_at_any(tag, "struct class union enum"))
        add(f, item, kind, tag);
    read_declarators(f, item, ks_at(head.first, "typedef") ? kind : KS_DECLARES_VARIABLE,
                     (ks_span){item.body.end + 1, item.all.end});
    if (kind == KS_DECLARES_ENUM)
        read_declarators(f, item, KS_DECLARES_VARIABLE, item.body);
}

static bool opens_scope(finder *f, ks_span head)
{
    ks_cursor word = ks_span_find(head, "namespace");
    if (word == head.end &&
        !(ks_at(head.end - 2, "extern") && head.end[-1].kind == KS_TOKEN_QUOTED))
        return false;
    const char *outer = f->scopes[f->depth];
    if (f->depth + 1 < MAX_SCOPE_DEPTH)
        f->scopes[++f->depth] =
            word + 1 < head.end
                ? ks_arena_format(f->arena, "%s%s::", outer,
                                  ks_span_text((ks_span){word + 1, head.end}, "", "", f->arena))
                : outer;
    return true;
}

/* Gives the start of the next statement. */
static ks_cursor read_statement(finder *f, ks_cursor first)
{
    ks_declaration item = {.scope = f->scopes[f->depth],
                           .all = {first, ks_cursor_find(first, "; }")},
                           .in_source = f->unit->in_source[first - f->unit->code.first]};
    ks_span head = {first, ks_cursor_find(first, "; { }")};
    ks_cursor keyword = ks_span_find(head, "template");
    if (keyword < head.end && ks_at(keyword + 1, "<")) {
        item.template_list = ks_span_inside(keyword + 1);
        head.first = KS_MIN(item.template_list.end + 1, head.end);
    }
    bool has_body = ks_at(head.end, "{");
    if (has_body && opens_scope(f, head))
        return head.end + 1;
    if (has_body && find_parameters(head))
        return read_function(f, item, head);
    if (has_body && ks_span_has(head, "struct class union enum") && !ks_span_has(head, "="))
        read_type(f, item, head);
    else if (ks_at(head.first, "using") && ks_at(head.first + 2, "="))
        add(f, item, KS_DECLARES_ALIAS, head.first + 1);
    else if (!find_parameters(head) && !ks_at_any(head.first, "using namespace"))
        read_declarators(f, item,
                         ks_at(head.first, "typedef") ? KS_DECLARES_ALIAS : KS_DECLARES_VARIABLE,
                         (ks_span){head.first, item.all.end});
    return item.all.end;
}

static int compare_names(const void *a, const void *b)
{
    const ks_declaration *left = *(const ks_declaration *const *)a;
    const ks_declaration *right = *(const ks_declaration *const *)b;
    int order = strcmp(left->name, right->name);
    return order ? order : (left > right) - (left < right);
}

ks_declarations ks_declarations_of(ks_unit unit, ks_arena *arena)
{
    finder f = {.arena = arena, .unit = &unit, .scopes = {""}};
    for (ks_cursor t = unit.code.first; t->kind;) {
        f.depth -= ks_at(t, "}") && f.depth > 0;
        t = ks_at_any(t, "; }") ? t + 1 : read_statement(&f, t);
    }
    for (const ks_directive *d = unit.directives; d < unit.directives + unit.directive_count; d++) {
        ks_declaration item = {.scope = "", .all = d->words, .in_source = d->in_source};
        item.body = (ks_span){d->words.first + 2, d->words.end};
        if (ks_at(d->words.first, "define"))
            add(&f, item, KS_DECLARES_MACRO, d->words.first + 1);
    }
    ks_declarations all = {.unit = unit, .count = f.found.size / sizeof *all.items};
    all.items = ks_buf_keep(&f.found, arena);
    all.by_name = ks_arena_alloc(arena, all.count, sizeof *all.by_name);
    for (size_t i = 0; i < all.count; i++) {
        all.by_name[i] = &all.items[i];
        all.has_host_code |=
            all.items[i].in_source && all.items[i].kind == KS_DECLARES_HOST_FUNCTION;
    }
    qsort(all.by_name, all.count, sizeof *all.by_name, compare_names);
    return all;
}

const ks_declaration *const *ks_declarations_named(const ks_declarations *all, const char *name,
                                                   size_t *count)
{
    size_t low = 0;
    for (size_t high = all->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (strcmp(all->by_name[middle]->name, name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    for (*count = 0;
         low + *count < all->count && strcmp(all->by_name[low + *count]->name, name) == 0;)
        ++*count;
    return all->by_name + low;
}

const ks_declaration *ks_declaration_named(const ks_declarations *all, const char *name,
                                           ks_declared kind)
{
    size_t count = 0;
    const ks_declaration *const *named = ks_declarations_named(all, name, &count);
    for (size_t i = 0; i < count; i++)
        if (named[i]->kind == kind)
            return named[i];
    return NULL;
}

const ks_declaration *ks_function_around(const ks_declarations *all, ks_cursor place)
{
    for (const ks_declaration *d = all->items; d < all->items + all->count; d++)
        if (d->kind <= KS_DECLARES_OTHER_FUNCTION && d->all.first <= place && place < d->all.end)
            return d;
    return NULL;
}

static ks_cursor launch_end(ks_cursor t)
{
    while (t->kind && !ks_at(t, ";") && !(ks_at(t, ">") && ks_at(t + 1, ">") && ks_at(t + 2, ">")))
        t = ks_cursor_step(t);
    return t;
}

static bool is_use(const ks_declarations *all, const ks_declaration *function, ks_cursor name)
{
    const ks_declaration *around = ks_function_around(all, name);
    if (around)
        return around != function && name >= around->body.first && !ks_at_any(name - 1, ". ->");
    while (name[-1].kind && !ks_at_any(name - 1, "; { }"))
        name--;
    return ks_at(name, "template") && !ks_at(name + 1, "<");
}

bool ks_next_use(const ks_declarations *all, const ks_declaration *function, ks_use *use)
{
    ks_cursor t = use->name ? use->name + 1 : all->unit.code.first;
    while (t->kind && !(ks_at(t, function->name) && is_use(all, function, t)))
        t++;
    if (!t->kind)
        return false;
    *use = (ks_use){.name = t++};
    if (ks_at(t, "<")) {
        use->template_list = ks_span_inside(t);
        t = ks_cursor_skip(t);
    }
    if (ks_at(t, "<<<")) {
        use->launch = (ks_span){t + 1, launch_end(t + 1)};
        t = use->launch.end + 3;
    }
    if (ks_at(t, "("))
        use->arguments = ks_span_inside(t);
    return true;
}

/* A local variable may share a function's name, and device code calls no host function. */
static bool can_mean(const ks_declaration *root, ks_cursor word, const ks_declaration *meant)
{
    if (meant->kind == KS_DECLARES_KERNEL)
        return root->kind != KS_DECLARES_KERNEL;
    if (meant->kind > KS_DECLARES_OTHER_FUNCTION)
        return meant->kind == KS_DECLARES_MACRO || !ks_at_any(word - 1, ". ->");
    return ks_at_any(word + 1, "( <") &&
           (root->kind != KS_DECLARES_KERNEL || meant->kind != KS_DECLARES_HOST_FUNCTION ||
            ks_span_has((ks_span){meant->all.first, meant->body.first}, "constexpr"));
}

ks_reach ks_reach_of(const ks_declarations *all, const ks_declaration *function, ks_arena *arena)
{
    ks_reach reach = {ks_arena_alloc(arena, all->count, sizeof *reach.items), 1};
    bool *reached = ks_arena_alloc(arena, all->count, sizeof *reached);
    reach.items[0] = function;
    reached[function - all->items] = true;
    for (size_t i = 0; i < reach.count; i++) {
        for (ks_cursor t = reach.items[i]->all.first; t < reach.items[i]->all.end; t++) {
            size_t count = 0;
            const ks_declaration *const *named =
                t->kind == KS_TOKEN_NAME ? ks_declarations_named(all, t->text, &count) : NULL;
            for (size_t k = 0; k < count; k++) {
                if (reached[named[k] - all->items] || !can_mean(function, t, named[k]))
                    continue;
                reached[named[k] - all->items] = true;
                reach.items[reach.count++] = named[k];
            }
        }
    }
    return reach;
}

bool ks_reach_has(ks_reach reach, const char *words)
{
    for (size_t i = 0; i < reach.count; i++)
        if (ks_span_has(reach.items[i]->all, words))
            return true;
    return false;
}
