#include "cxx/join.h"

static bool same_parameters(const ks_statement *a, const ks_statement *b)
{
    ks_cursor end = ks_cursor_step(a->parameters), other = b->parameters;
    for (ks_cursor t = a->parameters; t < end; t++, other++)
        if (!ks_at(t, other->text))
            return false;
    return true;
}

static bool has_defaults(const ks_statement *function)
{
    return ks_span_has(ks_span_inside(function->parameters), "=");
}

static bool is_plain(const ks_statement *s)
{
    return s->kind == KS_STATEMENT_FUNCTION && !s->is_template &&
           !ks_span_has(s->head, "static inline __forceinline__ constexpr extern __global__ "
                                 "__device__ template");
}

static bool macros_mention(const ks_outline *outline, const char *name)
{
    for (size_t i = 0; i < outline->directive_count; i++)
        if (ks_span_has(outline->directives[i], name))
            return true;
    return false;
}

/* A shared name must be a function that `second` declares for itself before it uses it. */
static bool keeps_meaning(const ks_statement *earlier, const ks_outline *second)
{
    const char *name = earlier->name->text;
    const ks_statement *own = NULL;
    bool is_used = macros_mention(second, name);
    for (size_t i = 0; i < second->statements.count; i++) {
        const ks_statement *s = &second->statements.items[i];
        if (s->name && ks_at(s->name, name)) {
            if (earlier->body || !is_plain(earlier) || !is_plain(s) ||
                (has_defaults(earlier) && has_defaults(s)))
                return false;
            own = own ? own : s;
        }
        for (ks_cursor t = s->all.first; t < s->all.end; t++) {
            if (t == s->name || !ks_at(t, name) || ks_at_any(t - 1, ". ->") ||
                (ks_at(t - 1, "::") && ks_at_any(t - 2, "torch at std")))
                continue;
            if (!own)
                return false;
            is_used = true;
        }
    }
    return !is_used || (own && same_parameters(earlier, own));
}

const char *ks_join_sources(const ks_outline *first, const ks_outline *second, ks_arena *arena)
{
    if (ks_outline_doubt(first))
        return NULL;
    for (size_t i = 0; i < first->statements.count; i++) {
        const ks_statement *s = &first->statements.items[i];
        if (ks_at(s->all.first, ";"))
            continue;
        if (s->kind != KS_STATEMENT_FUNCTION || !s->name || !keeps_meaning(s, second))
            return NULL;
    }
    const char *between = "";
    for (size_t i = 0; i < first->directive_count; i++) {
        ks_cursor word = first->directives[i].first;
        if (ks_at(word, "define"))
            between = ks_arena_format(arena, "%s#undef %s\n", between, word[1].text);
        else if (!ks_at(word, "include") && !(ks_at(word, "pragma") && ks_at(word + 1, "once")))
            return NULL;
    }
    return between;
}
