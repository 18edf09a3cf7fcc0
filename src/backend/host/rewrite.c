#include "backend/host/rewrite.h"

#include "cxx/cursor.h"

typedef struct {
    const char *output; /* what to write in a token's place, or NULL to keep it */
    const char *after;  /* what to add after it, or NULL */
    bool is_dynamic;    /* it is the name in an extern __shared__ declaration */
} edit;

typedef struct {
    ks_cursor first;
    edit *edits;       /* one for each token */
    ks_cursor markers; /* the directives that lie after the last token that was asked about */
    bool in_system;    /* that token is from one of our headers or the compiler's */
    ks_arena arena;
} source;

static edit *edit_of(const source *s, ks_cursor t)
{
    return &s->edits[t - s->first];
}

/* For tokens in their order. A line marker is `# LINE "FILE" FLAGS`, where flag 3 means a system
 * header. */
static bool is_in_system_header(source *s, ks_cursor t)
{
    while (s->markers->kind != KS_TOKEN_END && s->markers->at < t->at) {
        ks_cursor line = s->markers, end = line;
        while (!ks_at(end, "\n"))
            end++;
        if (line[1].kind == KS_TOKEN_NUMBER)
            s->in_system = ks_cursor_find(line + 2, "3 \n") < end;
        s->markers = end + 1;
    }
    return s->in_system;
}

static void erase(source *s, ks_cursor from, ks_cursor end)
{
    for (; from < end; from++)
        edit_of(s, from)->output = "";
}

static void add_after(source *s, ks_cursor t, const char *text)
{
    edit *e = edit_of(s, t);
    e->after = ks_arena_format(&s->arena, "%s%s", e->after ? e->after : "", text);
}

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
static bool is_repeated(const source *s, ks_cursor name)
{
    int depth = 0;
    for (ks_cursor t = name - 1; t >= s->first && depth >= 0; t--) {
        depth += ks_at(t, "}") - ks_at(t, "{");
        if (depth == 0 && edit_of(s, t)->is_dynamic && ks_at(t, name->text))
            return true;
    }
    return false;
}

/* `extern __shared__ T a[];` becomes `static T (&a)[] = __ks_dynamic_shared();`. */
static void bind_dynamic(source *s, ks_cursor name)
{
    edit *e = edit_of(s, name);
    e->is_dynamic = true;
    e->output = is_repeated(s, name)
                    ? ks_arena_format(&s->arena, "(&__ks_again_%td)", name - s->first)
                    : ks_arena_format(&s->arena, "(&%s)", name->text);
    add_after(s, ks_cursor_find(name, ", ;") - 1, " = __ks_dynamic_shared()");
}

/* Blocks run one at a time, so a static variable serves. The device is told where it is. */
static void announce_static(source *s, ks_cursor name, ks_cursor end)
{
    add_after(s, end,
              ks_arena_format(&s->arena,
                              " static int __ks_shared_%td = __ks_share(&%s, sizeof %s);",
                              name - s->first, name->text, name->text));
}

static void rewrite_shared(source *s, ks_cursor keyword)
{
    ks_cursor start = keyword, end = ks_cursor_find(keyword, ";");
    while (start > s->first && !ks_at_any(start - 1, "; { }"))
        start--;
    bool dynamic = false;
    for (ks_cursor t = start; t < end; t = ks_cursor_step(t)) {
        dynamic |= ks_at(t, "extern");
        if (ks_at_any(t, "extern static"))
            erase(s, t, t + 1);
        /* alignas may not stand among the specifiers, but the attribute may. */
        if (ks_at(t, "alignas")) {
            edit_of(s, t)->output = "__attribute__((__aligned__";
            add_after(s, ks_cursor_step(t + 1) - 1, "))");
        }
    }
    edit_of(s, keyword)->output = "static";
    for (ks_cursor t = keyword + 1; (t = find_declared(t, end)) < end; t++) {
        if (dynamic)
            bind_dynamic(s, t);
        else
            announce_static(s, t, end);
    }
}

/* The bound may depend on template parameters, so it is checked inside the kernel. */
static void rewrite_launch_bounds(source *s, ks_cursor keyword)
{
    if (!ks_at(keyword + 1, "("))
        return;
    ks_cursor end = ks_cursor_step(keyword + 1), body = ks_cursor_find(end, "{ ;");
    erase(s, keyword, end);
    if (!ks_at(body, "{"))
        return;
    ks_buf call = {0};
    ks_buf_add_text(&call, "__ks_launch_bounds");
    for (ks_cursor t = keyword + 1; t < end; t++)
        ks_buf_printf(&call, "%s%s", t[-1].end < t->at ? " " : "", t->text);
    ks_buf_add_text(&call, ";");
    add_after(s, body, call.data);
    ks_buf_free(&call);
}

/* An empty statement only holds the optimiser back, and means the same here. */
static void rewrite_asm(source *s, ks_cursor keyword)
{
    ks_cursor open = ks_cursor_find(keyword, "( ;");
    if (!ks_at(open, "("))
        return;
    bool empty = ks_at(open + 1, "\"\"") && ks_at_any(open + 2, ": :: )");
    erase(s, keyword, ks_cursor_step(open));
    edit_of(s, keyword)->output = empty ? "__threadfence()" : "__ks_inline_ptx()";
}

void ks_host_rewrite(const char *text, ks_buf *out)
{
    source s = {0};
    ks_cursors tokens = ks_cursors_of(text, &s.arena);
    ks_cursor end = tokens.code + tokens.code_count;
    s.first = tokens.code;
    s.markers = tokens.directives;
    s.edits = ks_arena_alloc(&s.arena, tokens.code_count + 1, sizeof *s.edits);
    for (ks_cursor t = s.first; t < end; t++) {
        if (ks_at(t, "__shared__"))
            rewrite_shared(&s, t);
        else if (ks_at(t, "__launch_bounds__"))
            rewrite_launch_bounds(&s, t);
        else if ((ks_at(t, "asm") || ks_at(t, "__asm") || ks_at(t, "__asm__")) &&
                 !is_in_system_header(&s, t))
            rewrite_asm(&s, t);
    }
    for (ks_cursor t = s.first; t < end; t++) {
        const edit *e = edit_of(&s, t);
        if (!e->output && !e->after)
            continue;
        ks_buf_add(out, text, (size_t)((e->output ? t->at : t->end) - text));
        ks_buf_printf(out, "%s%s", e->output ? e->output : "", e->after ? e->after : "");
        text = t->end;
    }
    ks_buf_add_text(out, text);
    ks_arena_free(&s.arena);
}
