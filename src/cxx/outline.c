#include "cxx/outline.h"

enum { DEEPEST_IF = 64, MOST_MACROS_FOLLOWED = 256 };

ks_outline ks_outline_of(const char *text, ks_arena *arena)
{
    ks_outline outline = {.text = text, .tokens = ks_cursors_of(text, arena)};
    outline.code = (ks_span){outline.tokens.code, outline.tokens.code + outline.tokens.code_count};
    outline.statements = ks_statements_of(outline.code, arena);
    ks_buf lines = {0};
    for (ks_cursor t = outline.tokens.directives; t->kind; t++) {
        ks_span line = {.first = t + 1};
        while (!ks_at(t, "\n"))
            t++;
        line.end = t;
        ks_buf_add(&lines, &line, sizeof line);
    }
    outline.directive_count = lines.size / sizeof(ks_span);
    outline.directives = ks_buf_keep(&lines, arena);
    return outline;
}

ks_span ks_macro_body(ks_span directive)
{
    ks_cursor t = directive.first + 2;
    if (!ks_at(directive.first, "define") || t >= directive.end)
        return (ks_span){directive.end, directive.end};
    t = ks_at(t, "(") && t->at == t[-1].end ? ks_cursor_step(t) : t;
    return (ks_span){KS_MIN(t, directive.end), directive.end};
}

typedef struct {
    size_t items[MOST_MACROS_FOLLOWED];
    size_t count;
} followed;

static bool is_new(followed *seen, size_t directive)
{
    for (size_t i = 0; i < seen->count; i++)
        if (seen->items[i] == directive)
            return false;
    if (seen->count == MOST_MACROS_FOLLOWED)
        return false;
    seen->items[seen->count++] = directive;
    return true;
}

static bool leads_to(const ks_outline *outline, ks_span span, const char *words, followed *seen)
{
    for (ks_cursor t = span.first; t < span.end; t++) {
        if (ks_at_any(t, words))
            return true;
        for (size_t i = 0; i < outline->directive_count && t->kind == KS_TOKEN_NAME; i++) {
            ks_span line = outline->directives[i];
            if (ks_at(line.first + 1, t->text) && is_new(seen, i) &&
                leads_to(outline, ks_macro_body(line), words, seen))
                return true;
        }
    }
    return false;
}

bool ks_outline_span_means(const ks_outline *outline, ks_span span, const char *words)
{
    followed seen;
    seen.count = 0;
    return leads_to(outline, span, words, &seen);
}

bool ks_outline_means(const ks_outline *outline, ks_cursor t, const char *words)
{
    return ks_outline_span_means(outline, (ks_span){t, t + 1}, words);
}

const ks_statement *ks_statement_around(const ks_outline *outline, ks_span directive)
{
    const char *at = directive.first[-1].at;
    for (size_t i = 0; i < outline->statements.count; i++) {
        const ks_statement *s = &outline->statements.items[i];
        if (s->all.first->at < at && at < s->all.end[-1].at)
            return s;
    }
    return NULL;
}

static int nesting_of(ks_span span)
{
    int depth = 0;
    for (ks_cursor t = span.first; t < span.end; t++)
        depth += ks_token_nesting(t);
    return depth;
}

/* Every branch is read, one after the other, so each must close the brackets that it opens. */
static const char *doubt_conditions(const ks_outline *outline)
{
    int opened_at[DEEPEST_IF], depth = 0;
    size_t open = 0;
    ks_cursor t = outline->code.first;
    for (size_t i = 0; i < outline->directive_count; i++) {
        ks_span line = outline->directives[i];
        for (; t->kind && t->at < line.first[-1].at; t++)
            depth += ks_token_nesting(t);
        if (ks_at_any(line.first, "if ifdef ifndef")) {
            if (open == DEEPEST_IF)
                return "#if is nested too deeply";
            opened_at[open++] = depth;
        } else if (ks_at_any(line.first, "elif else endif")) {
            if (open == 0 || opened_at[open - 1] != depth)
                return "a branch of an #if leaves a bracket open";
            open -= ks_at(line.first, "endif");
        } else {
            continue;
        }
        const ks_statement *s = ks_statement_around(outline, line);
        if (s && line.first[-1].at < s->head.end->at)
            return "an #if divides a declaration";
    }
    return NULL;
}

const char *ks_outline_doubt(const ks_outline *outline)
{
    if (nesting_of(outline->code) != 0)
        return "its brackets do not match";
    for (size_t i = 0; i < outline->directive_count; i++)
        if (nesting_of(ks_macro_body(outline->directives[i])) != 0)
            return "a macro leaves a bracket open";
    for (size_t i = 0; i < outline->statements.count; i++) {
        const ks_statement *s = &outline->statements.items[i];
        ks_cursor first = s->all.first;
        if (s->kind == KS_STATEMENT_SCOPE || ks_at_any(first, "template typedef using namespace"))
            continue;
        if (ks_outline_means(outline, first, "; { template typedef using namespace"))
            return "a macro makes a declaration";
    }
    return doubt_conditions(outline);
}
