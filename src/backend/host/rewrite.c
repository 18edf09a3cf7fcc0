#include "backend/host/rewrite.h"

#include "backend/host/reach.h"
#include "backend/host/rewrite_launches.h"

#include <ctype.h>

#define SPACES "__host__ __device__ __global__ __constant__ __managed__"

static ks_cursor skip_attributes(ks_cursor t)
{
    while (ks_at_any(t, "__attribute__ alignas"))
        t = ks_cursor_step(t + 1);
    return t;
}

/* The next name that the declaration ending at `end` declares, or `end`. */
static ks_cursor find_declared(ks_cursor t, ks_cursor end)
{
    for (int angles = 0; t < end; t = ks_cursor_step(t)) {
        angles += ks_at(t, "<") - ks_at(t, ">");
        if (angles == 0 && t->kind == KS_TOKEN_NAME && ks_at_any(skip_attributes(t + 1), "[ , ;"))
            return t;
    }
    return end;
}

/* An extern declaration may be repeated in a scope, but the reference that it becomes may not. */
static bool is_repeated(const ks_edits *s, ks_cursor name)
{
    int depth = 0;
    for (ks_cursor t = name - 1; t >= s->first && depth >= 0; t--) {
        depth += ks_at(t, "}") - ks_at(t, "{");
        if (depth == 0 && ks_edit_of(s, t)->is_dynamic && ks_at(t, name->text))
            return true;
    }
    return false;
}

/* `extern __shared__ T a[];` becomes `static T (&a)[] = __ks_dynamic_shared();`. */
static void bind_dynamic(ks_edits *s, ks_cursor name)
{
    ks_edit *e = ks_edit_of(s, name);
    e->is_dynamic = true;
    e->output = is_repeated(s, name)
                    ? ks_arena_format(s->arena, "(&__ks_again_%td)", name - s->first)
                    : ks_arena_format(s->arena, "(&%s)", name->text);
    ks_edits_append(s, ks_cursor_find(name, ", ;") - 1, " = __ks_dynamic_shared()");
}

/* Blocks run one at a time, so a static variable serves. The device is told where it is. */
static void announce_static(ks_edits *s, ks_cursor name, ks_cursor end)
{
    ks_edits_append(s, end,
                    ks_arena_format(s->arena,
                                    " static int __ks_shared_%td = __ks_share(&%s, sizeof %s);",
                                    name - s->first, name->text, name->text));
}

static void rewrite_shared(ks_edits *s, ks_cursor keyword)
{
    ks_cursor start = keyword, end = ks_cursor_find(keyword, ";");
    while (start > s->first && !ks_at_any(start - 1, "; { }"))
        start--;
    bool dynamic = false;
    for (ks_cursor t = start; t < end; t = ks_cursor_step(t)) {
        dynamic |= ks_at(t, "extern");
        if (ks_at_any(t, "extern static"))
            ks_edits_erase(s, t, t + 1);
        /* alignas may not stand among the specifiers, but the attribute may. */
        if (ks_at(t, "alignas")) {
            ks_edit_of(s, t)->output = "__attribute__((__aligned__";
            ks_edits_append(s, ks_cursor_step(t + 1) - 1, "))");
        }
    }
    ks_edit_of(s, keyword)->output = "static";
    for (ks_cursor t = keyword + 1; (t = find_declared(t, end)) < end; t++) {
        if (dynamic)
            bind_dynamic(s, t);
        else
            announce_static(s, t, end);
    }
}

/* Its values may depend on template parameters, so `function` checks them inside the kernel. */
static void rewrite_attribute(ks_edits *s, ks_cursor keyword, const char *function)
{
    bool has_values = ks_at(keyword + 1, "(");
    ks_cursor end = has_values ? ks_cursor_step(keyword + 1) : keyword + 1;
    ks_cursor body = ks_cursor_find(end, "{ ;");
    const char *values = ks_edits_line(s, keyword + 1, end);
    ks_edits_erase(s, keyword, end);
    if (has_values && ks_at(body, "{"))
        ks_edits_append(s, body, ks_arena_format(s->arena, "%s%s;", function, values));
}

/* An empty statement only holds the optimiser back, and means the same here. */
static void rewrite_asm(ks_edits *s, ks_cursor keyword)
{
    ks_cursor open = ks_cursor_find(keyword, "( ;");
    if (!ks_at(open, "("))
        return;
    bool empty = ks_at(open + 1, "\"\"") && ks_at_any(open + 2, ": :: )");
    ks_edits_erase(s, keyword, ks_cursor_step(open));
    ks_edit_of(s, keyword)->output = empty ? "__threadfence()" : "__ks_inline_ptx()";
}

/* `inline __forceinline__` is common, and says `inline` twice. */
static bool is_inline_already(ks_cursor t)
{
    while ((--t)->kind == KS_TOKEN_NAME)
        if (ks_at_any(t, "inline __inline __inline__"))
            return true;
    return false;
}

/* The words that toolkit headers use too. */
static void rewrite_specifier(ks_edits *s, ks_cursor t)
{
    if (ks_at_any(t, SPACES) || (ks_at(t, "__noinline__") && !ks_at_any(t - 1, "( , ::")) ||
        (ks_at_any(t, "inline __inline __inline__") && is_inline_already(t)))
        ks_edits_erase(s, t, t + 1);
}

static void rewrite_declaration(ks_edits *s, const ks_host_declaration *d)
{
    for (ks_cursor t = d->first; t < d->end; t++) {
        if (ks_at(t, "__shared__"))
            rewrite_shared(s, t);
        else if (ks_at(t, "__launch_bounds__"))
            rewrite_attribute(s, t, "__ks_launch_bounds");
        else if (ks_at(t, "__cluster_dims__"))
            rewrite_attribute(s, t, "__ks_cluster_dims");
        else if (ks_at_any(t, "asm __asm __asm__"))
            rewrite_asm(s, t);
    }
}

/* Pragmas go with it. Line ends and line markers stay. */
static void blank(char *text, const ks_host_declaration *d)
{
    for (char *at = text + (d->first->at - text); at < d->end[-1].end; at++) {
        if (at[0] == '\n' && at[1] == '#' && at[2] == ' ' && isdigit((unsigned char)at[3]))
            at += strcspn(at + 1, "\n");
        else if (*at != '\n')
            *at = ' ';
    }
}

void ks_host_rewrite(char *text, const ks_host_recipe *recipe, ks_buf *out)
{
    ks_arena arena = {0};
    ks_cursors tokens = ks_cursors_of(text, &arena);
    ks_host_declarations all = ks_host_declarations_of(tokens, &arena);
    ks_host_reach(all, recipe, &arena);
    ks_edits edits = ks_edits_over(tokens, &arena);
    for (ks_cursor t = edits.first; t < edits.end; t++)
        if (t->text[0] == '_' || t->text[0] == 'i')
            rewrite_specifier(&edits, t);
    for (size_t i = 0; i < all.count; i++) {
        if (all.items[i].is_reached)
            rewrite_declaration(&edits, &all.items[i]);
        else
            blank(text, &all.items[i]);
    }
    if (recipe->is_whole)
        ks_host_rewrite_launches(&edits, all);
    ks_edits_apply(&edits, text, out);
    ks_arena_free(&arena);
}
