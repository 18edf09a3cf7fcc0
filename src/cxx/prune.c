#include "cxx/prune.h"

#include "cxx/cursor.h"

#include <stdio.h>

/* Words that are followed by brackets without being a function's name. */
#define SPECIFIERS                                                                                 \
    "__launch_bounds__ __cluster_dims__ __maxnreg__ __attribute__ __declspec __align__ alignas "   \
    "__builtin_align__ decltype"

/* A range-based for or a structured binding calls these without naming them. */
#define CALLED_UNSEEN "begin end get"

/* Something at namespace scope. Only those with a name can be taken out. */
typedef struct {
    ks_cursor first, end;
    const char *name; /* of a free function, or NULL */
    bool is_kernel, is_template, is_instantiation, needed;
} declaration;

typedef struct {
    declaration *items;
    size_t count;
} declarations;

static ks_cursor skip_angles(ks_cursor t)
{
    int depth = 0;
    do {
        depth += ks_at(t, "<");
        if (ks_at_any(t, "> >> >>>"))
            depth -= (int)strlen(t->text);
        t = ks_cursor_step(t);
    } while (depth > 0 && t->kind);
    return t;
}

/* What is known on the way through a declaration. */
typedef struct {
    const char *name;
    bool has_params; /* a function's brackets were seen */
    bool is_data;    /* a type or a variable, which goes on to its semicolon */
    bool is_operator;
} head;

/* Takes in one token or group that comes before any body, and gives the place of the next. */
static ks_cursor read_head(ks_cursor t, head *h)
{
    h->is_operator = h->is_operator || ks_at(t, "operator");
    if (ks_at_any(t, SPECIFIERS) && ks_at(t + 1, "("))
        return ks_cursor_step(t + 1);
    bool in_front = !h->has_params && !h->is_operator && !h->is_data;
    if (in_front && ks_at(t, "<"))
        return skip_angles(t);
    if ((in_front && ks_at_any(t, "= typedef using")) || (h->has_params && ks_at(t, ",")))
        h->is_data = true;
    if (ks_at(t, "(") && !h->has_params && !h->is_data) {
        h->has_params = true;
        if (t[-1].kind == KS_TOKEN_NAME && !h->is_operator && !ks_at_any(t - 2, ":: ~") &&
            !ks_at_any(t + 1, "* &"))
            h->name = t[-1].text;
    }
    return ks_cursor_step(t);
}

/* Fills in all but the end, which it gives. */
static ks_cursor read_declaration(ks_cursor t, declaration *d)
{
    d->first = t;
    d->is_template = ks_at(t, "template");
    d->is_instantiation = d->is_template && !ks_at(t + 1, "<");
    if (t->kind == KS_TOKEN_DIRECTIVE || ks_at(t, "}"))
        return t + 1;
    bool opens_scope = false;
    for (head h = {0}; t->kind; t = read_head(t, &h)) {
        d->is_kernel = d->is_kernel || ks_at(t, "__global__");
        opens_scope =
            opens_scope || ks_at(t, "namespace") || (ks_at(t, "extern") && ks_at(t + 2, "{"));
        bool brace = ks_at(t, "{");
        /* A prototype that stayed would keep its definition, and all that this calls. */
        if (ks_at(t, ";") && !h.is_data && !d->is_instantiation)
            d->name = h.name;
        if (ks_at(t, ";") || (brace && opens_scope))
            return t + 1;
        if (brace && h.has_params) {
            d->name = h.name;
            return ks_cursor_step(t);
        }
        h.is_data = h.is_data || brace;
    }
    return t;
}

static declarations split(ks_tokens code, ks_arena *arena)
{
    declarations all = {.items = ks_arena_alloc(arena, code.count, sizeof *all.items)};
    for (ks_cursor t = ks_cursor_over(code, arena); t->kind; all.count++)
        t = all.items[all.count].end = read_declaration(t, &all.items[all.count]);
    return all;
}

static void need(declarations all, declaration *d)
{
    d->needed = true;
    for (size_t i = 0; i < all.count; i++) {
        declaration *other = &all.items[i];
        for (ks_cursor t = d->first; other->name && !other->needed && t < d->end; t++)
            if (ks_at(t, other->name))
                need(all, other);
    }
}

static bool is_named(const char *name, const char *kernel)
{
    char mangled[1024];
    snprintf(mangled, sizeof mangled, "%zu%s", strlen(name), name);
    return strcmp(name, kernel) == 0 || (strncmp(kernel, "_Z", 2) == 0 && strstr(kernel, mangled));
}

ks_pruned ks_prune(ks_tokens code, const char *kernel, bool drop_instantiations, ks_arena *arena)
{
    declarations all = split(code, arena);
    ks_pruned pruned = {0};
    for (size_t i = 0; i < all.count; i++) {
        declaration *d = &all.items[i];
        bool is_ours = d->name && d->is_kernel && is_named(d->name, kernel);
        bool dropped = drop_instantiations && d->is_instantiation && d->is_kernel;
        pruned.found = pruned.found || is_ours;
        pruned.is_template = pruned.is_template || (is_ours && d->is_template);
        if (!d->needed && !dropped &&
            (is_ours || !d->name || ks_word_among(d->name, CALLED_UNSEEN)))
            need(all, d);
    }
    for (size_t i = 0; i < all.count; i++) {
        const declaration *d = &all.items[i];
        for (ks_cursor t = d->first; (d->needed || !pruned.found) && t < d->end; t++)
            ks_tokens_add(&pruned.code, *t, arena);
    }
    return pruned;
}
