#include "cxx/statements.h"

#include "cxx/declarations.h"

#define NOT_CALLED KS_ATTRIBUTES " decltype noexcept C10_LAUNCH_BOUNDS_1 C10_LAUNCH_BOUNDS_2"

static ks_cursor after_semicolon(ks_cursor t)
{
    t = ks_cursor_find(t, "; }");
    return t + ks_at(t, ";");
}

/* From the colon after a constructor's parameters, where a brace may also hold a member's value. */
static ks_cursor skip_initialisers(ks_cursor t)
{
    while (t->kind && !ks_at_any(t, "; }") && !(ks_at(t, "{") && ks_at_any(t - 1, ") } ...")))
        t = ks_cursor_step(t);
    return t;
}

static void read_function(ks_statement *s, ks_cursor name, ks_cursor parameters)
{
    s->kind = KS_STATEMENT_FUNCTION;
    s->name = name;
    s->parameters = parameters;
    ks_cursor t = s->head.end = ks_cursor_find(parameters, "; : { }");
    t = ks_at(t, ":") ? skip_initialisers(t) : t;
    s->body = ks_at(t, "{") ? t : NULL;
    s->all.end = s->body ? ks_cursor_step(t) : after_semicolon(t);
}

/* Outside all brackets, and so not within a specialisation's list of arguments. */
static ks_cursor last_name(ks_span span)
{
    ks_cursor name = NULL;
    for (ks_cursor t = span.first; t < span.end; t = ks_cursor_skip(t))
        if (t->kind == KS_TOKEN_NAME && !ks_at_any(t, NOT_CALLED " final struct class union enum"))
            name = t;
    return name;
}

static void read_alias(ks_statement *s)
{
    s->kind = KS_STATEMENT_ALIAS;
    s->all.end = after_semicolon(s->head.first);
    s->head.end = ks_span_find((ks_span){s->head.first, s->all.end}, "= ;");
    if (ks_at(s->head.first, "typedef") || ks_at(s->head.end, "="))
        s->name = last_name(s->head);
    if (ks_at(s->head.first, "typedef") && ks_at(ks_span_find(s->head, "{"), "{")) {
        s->kind = KS_STATEMENT_TYPE;
        s->body = ks_span_find(s->head, "{");
        s->head.end = s->body;
    }
}

/* `stop` is the first of = ; { } outside brackets, and no list of parameters comes before it. */
static void read_data(ks_statement *s, ks_cursor stop)
{
    s->head.end = stop;
    s->all.end = after_semicolon(stop);
    ks_cursor keyword = ks_span_find(s->head, "struct class union enum");
    bool is_type = keyword < stop && (ks_at(stop, "{") || stop - keyword <= 2);
    s->kind = is_type ? KS_STATEMENT_TYPE : KS_STATEMENT_VARIABLE;
    s->body = is_type && ks_at(stop, "{") ? stop : NULL;
    s->name = last_name((ks_span){s->head.first, ks_span_find(s->head, ": ,")});
}

static void read_declaration(ks_statement *s)
{
    ks_cursor t = s->head.first;
    for (; t->kind && !ks_at_any(t, "= ; { }"); t = ks_cursor_skip(t)) {
        if (ks_at(t, "operator")) {
            ks_cursor open = t + 2;
            while (open->kind && !ks_at(open, "("))
                open++;
            read_function(s, t, open);
            return;
        }
        if (ks_at(t, "(") && !ks_at_any(t - 1, NOT_CALLED)) {
            read_function(s, last_name((ks_span){s->head.first, t}), t);
            return;
        }
    }
    read_data(s, t);
}

/* The end of a statement that only opens or closes a scope; for any other, t itself. */
static ks_cursor scope_end(ks_cursor t)
{
    if (ks_at_any(t, "} ;"))
        return t + 1;
    if (ks_at_any(t, "public private protected") && ks_at(t + 1, ":"))
        return t + 2;
    bool opens = ks_at(t + ks_at(t, "inline"), "namespace") ||
                 (ks_at(t, "extern") && t[1].kind == KS_TOKEN_QUOTED && ks_at(t + 2, "{"));
    ks_cursor brace = opens ? ks_cursor_find(t, "{ = ;") : t;
    return opens && ks_at(brace, "{") ? brace + 1 : t;
}

static ks_statement read_statement(ks_cursor first)
{
    ks_cursor end = scope_end(first);
    if (end > first)
        return (ks_statement){
            .kind = KS_STATEMENT_SCOPE, .all = {first, end}, .head = {first, end}};
    ks_statement s = {.all.first = first};
    for (; ks_at(first, "template") && ks_at(first + 1, "<"); first = ks_cursor_skip(first + 1))
        s.is_template = true;
    s.head.first = first;
    if (ks_at_any(first, "typedef using static_assert namespace"))
        read_alias(&s);
    else
        read_declaration(&s);
    return s;
}

ks_statements ks_statements_of(ks_span code, ks_arena *arena)
{
    ks_buf found = {0};
    for (ks_cursor t = code.first; t < code.end;) {
        ks_statement s = read_statement(t);
        t = s.all.end = KS_MAX(s.all.end, t + 1);
        ks_buf_add(&found, &s, sizeof s);
    }
    size_t count = found.size / sizeof(ks_statement);
    return (ks_statements){ks_buf_keep(&found, arena), count};
}
