#include "backend/host/declarations.h"

/* Words that are followed by brackets without being a function's name. */
#define SPECIFIERS                                                                                 \
    "__attribute__ __launch_bounds__ __cluster_dims__ alignas decltype __typeof__ noexcept throw"

enum { MAX_DEPTH = 256 };

typedef struct {
    ks_cursor markers; /* the directives that lie after the last token that was asked about */
    const char *file;  /* of that token, or NULL before the first */
    bool in_system;
    const char *scopes[MAX_DEPTH];
    size_t depth;
    ks_arena *arena;
} reader;

/* What is known on the way through a declaration. */
typedef struct {
    ks_host_declaration *d;
    bool in_value;  /* after the = of an initialiser, or the : of a list of bases */
    bool is_called; /* it has brackets, so a brace may be a body */
    bool is_opaque, is_alias, is_operator;
} head;

/* For tokens in their order. A line marker is `# LINE "FILE" FLAGS`, where flag 3 means a system
 * header. Within one file it only marks a macro from such a header. */
static bool is_in_system_header(reader *r, ks_cursor t)
{
    const char *before = r->file;
    while (r->markers->kind != KS_TOKEN_END && r->markers->at < t->at) {
        ks_cursor line = r->markers, end = line;
        while (!ks_at(end, "\n"))
            end++;
        if (line[1].kind == KS_TOKEN_NUMBER) {
            if (!before || !ks_at(line + 2, r->file))
                r->in_system = ks_cursor_find(line + 2, "3 \n") < end;
            r->file = line[2].text;
        }
        r->markers = end + 1;
    }
    return r->in_system;
}

ks_cursor ks_host_after_angles(ks_cursor t)
{
    int depth = 0;
    for (ks_cursor at = t; at->kind && !ks_at_any(at, "; ) ] }"); at = ks_cursor_step(at))
        if ((depth += ks_at(at, "<") - ks_at(at, ">")) == 0)
            return at + 1;
    return t + 1;
}

bool ks_host_declared_with(const ks_host_declaration *d, const char *words)
{
    ks_cursor t = d->template_list ? ks_host_after_angles(d->template_list) : d->first;
    for (; t < d->end && !ks_at_any(t, "{ ="); t = ks_cursor_step(t))
        if (ks_at_any(t, words))
            return true;
    return false;
}

static void add_name(ks_host_declaration *d, ks_cursor name, ks_arena *arena)
{
    d->names = (const char **)ks_arena_grow(arena, (void *)d->names, &d->name_capacity,
                                            d->name_count + 1, sizeof *d->names);
    d->names[d->name_count++] = name->text;
}

/* An operator is used without being named, but a member is of no use without its class. */
static ks_cursor read_operator(ks_cursor t, head *h, ks_arena *arena)
{
    h->is_operator = true;
    if (ks_at(t - 1, "::") && t[-2].kind == KS_TOKEN_NAME)
        add_name(h->d, t - 2, arena);
    return ks_cursor_find(t + 1, "( ;");
}

static ks_cursor read_name(ks_cursor t, head *h, ks_arena *arena)
{
    ks_cursor next = ks_at(t + 1, "<") ? ks_host_after_angles(t + 1) : t + 1, after = next;
    while (ks_at_any(after, "__attribute__ alignas"))
        after = ks_cursor_step(after + 1);
    bool is_member = h->d->params && !ks_at_any(t - 1, ", * &");
    if (h->is_operator || is_member || !ks_at_any(after, "; , = [ { ( : final"))
        return next;
    add_name(h->d, t, arena);
    h->d->is_specialization |= next != t + 1;
    if (ks_at(after, "(") && !h->is_called) {
        h->d->name = t;
        h->d->params = after;
    }
    return next;
}

/* Takes in one token or group, and gives the place of the next. */
static ks_cursor read_part(ks_cursor t, head *h, ks_arena *arena)
{
    ks_cursor next = ks_cursor_step(t);
    if (ks_at_any(t, ", {"))
        h->in_value = false;
    if (h->in_value)
        return next;
    if (ks_at_any(t, SPECIFIERS))
        return ks_at(next, "(") ? ks_cursor_step(next) : next;
    if (ks_at(t, "operator"))
        return read_operator(t, h, arena);
    if (ks_at(t, "(")) {
        /* In `int (*name)[2]` the word before the brackets is no name. */
        h->is_opaque |= !h->is_called && !h->is_operator &&
                        (t != h->d->params || ks_at_any(t + 1, "* &") || ks_at(next, "(") ||
                         (ks_at(next, "[") && !ks_at(next + 1, "[")));
        h->is_called = true;
    }
    h->in_value = ks_at(t, "=") || (ks_at(t, ":") && !h->is_called);
    h->is_alias |= ks_at_any(t, "= typedef");
    h->is_opaque |=
        ks_at_any(t, "enum static_assert") || (ks_at(t, "using") && ks_at(next, "namespace"));
    if (ks_at_any(t, "struct class union typedef using namespace concept")) {
        h->d->is_type = true;
        return next;
    }
    return t->kind == KS_TOKEN_NAME ? read_name(t, h, arena) : next;
}

static ks_host_declaration read_declaration(ks_cursor t, ks_arena *arena)
{
    ks_host_declaration d = {.first = t};
    head h = {.d = &d};
    t += ks_at(t, "extern") && ks_at(t + 1, "template");
    d.is_instantiation = ks_at(t, "template") && !ks_at(t + 1, "<");
    for (; ks_at(t, "template") && ks_at(t + 1, "<"); t = ks_host_after_angles(t + 1))
        d.template_list = t + 1;
    while (t->kind && !ks_at(t, ";") && !d.body) {
        /* A constructor's initialisers may be in braces too. */
        if (ks_at(t, "{") && h.is_called && !h.is_alias &&
            !ks_at_any(ks_cursor_step(t), "{ , ... catch"))
            d.body = t;
        t = read_part(t, &h, arena);
    }
    d.end = t + ks_at(t, ";");
    if (d.body)
        d.is_type = false;
    if (d.body && d.name) {
        d.name_count = 0;
        add_name(&d, d.name, arena);
    }
    if (h.is_opaque || !t->kind) /* what is not closed is for the compiler to report */
        d.name_count = 0;
    return d;
}

/* Goes into the namespace or `extern "C"` block that starts at t, if one does. */
static ks_cursor open_scope(reader *r, ks_cursor t)
{
    ks_cursor keyword = t + ks_at(t, "inline");
    bool is_namespace = ks_at(keyword, "namespace");
    ks_cursor brace = is_namespace ? ks_cursor_find(keyword, "{ ;") : t + 2;
    bool is_linkage = ks_at(t, "extern") && t[1].kind == KS_TOKEN_QUOTED;
    if (!(is_namespace || is_linkage) || !ks_at(brace, "{") || r->depth + 1 == MAX_DEPTH)
        return t;
    const char *scope = r->scopes[r->depth];
    for (t = keyword + 1; t < brace; t = ks_cursor_step(t))
        if (t->kind == KS_TOKEN_NAME && !ks_at_any(t, "inline __attribute__"))
            scope = ks_arena_format(r->arena, "%s%s::", scope, t->text);
    r->scopes[++r->depth] = scope;
    return brace + 1;
}

ks_host_declarations ks_host_declarations_of(ks_cursors tokens, ks_arena *arena)
{
    reader r = {.markers = tokens.directives, .scopes = {"::"}, .arena = arena};
    ks_host_declarations all = {0};
    for (ks_cursor t = tokens.code, inside; t->kind;) {
        if (is_in_system_header(&r, t)) {
            t++;
        } else if (ks_at(t, "}")) {
            r.depth -= r.depth > 0;
            t++;
        } else if ((inside = open_scope(&r, t)) != t) {
            t = inside;
        } else {
            ks_host_declaration d = read_declaration(t, arena);
            d.scope = r.scopes[r.depth];
            all.items = ks_arena_grow(arena, all.items, &all.capacity, all.count + 1, sizeof d);
            all.items[all.count++] = d;
            t = d.end;
        }
    }
    return all;
}
