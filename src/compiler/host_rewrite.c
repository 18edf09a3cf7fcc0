#include "compiler/host_rewrite.h"

#include "base/memory.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *at;
    int size;
    bool system;        /* from one of our headers or the compiler's */
    size_t scope;       /* the index of the brace around it, or 0 */
    const char *output; /* what to write in its place, or NULL to keep it */
    const char *after;  /* what to add after it, or NULL */
} token;

/* The first and last tokens are empty, so that every real one has neighbours. */
typedef struct {
    token *tokens;
    size_t last, capacity;
    size_t *dynamic_names; /* the tokens that name an extern __shared__ variable */
    size_t dynamic_count, dynamic_capacity;
    ks_arena arena;
} source;

static bool is_word_char(char c)
{
    return isalnum((unsigned char)c) || c == '_' || c == '$' || (c & 0x80);
}

static const char *end_of_quoted(const char *at)
{
    char quote = *at++;
    while (*at && *at != quote && *at != '\n')
        at += at[0] == '\\' && at[1] ? 2 : 1;
    return at + (*at == quote);
}

static const char *end_of_raw_string(const char *quote)
{
    int size = (int)strcspn(quote + 1, "(\n");
    char *closer = ks_format(")%.*s\"", size, quote + 1);
    const char *found = strstr(quote + 1, closer);
    free(closer);
    return found ? found + size + 2 : quote + 1;
}

static const char *end_of_token(const char *start)
{
    static const char *const pairs[] = {"<<", "<=", ">=", "->"}; /* not template brackets */
    if (*start == '"' || *start == '\'')
        return end_of_quoted(start);
    const char *at = start;
    while (is_word_char(*at) || (*at == '\'' && isdigit((unsigned char)*start)))
        at++;
    if (at > start)
        return at[-1] == 'R' && *at == '"' ? end_of_raw_string(at) : at;
    for (size_t i = 0; i < KS_COUNT(pairs); i++)
        if (strncmp(at, pairs[i], 2) == 0)
            return at + 2;
    return at + 1;
}

/* A line marker is `# LINE "FILE" FLAGS`, where flag 3 means a system header. */
static const char *skip_directive(const char *at, bool *system)
{
    const char *end = at + strcspn(at, "\n");
    if (at[1] == ' ' && isdigit((unsigned char)at[2])) {
        const char *flags = memrchr(at, '"', end - at);
        *system = flags && memchr(flags, '3', end - flags);
    }
    return end;
}

static void add_token(source *s, size_t index, token next)
{
    s->tokens = ks_grow(s->tokens, &s->capacity, index + 1, sizeof next);
    s->tokens[s->last = index] = next;
}

static void tokenize(source *s, const char *at)
{
    add_token(s, 0, (token){.at = at});
    bool system = false;
    size_t scope = 0;
    while (*at) {
        if (isspace((unsigned char)*at)) {
            at++;
        } else if (*at == '#') {
            at = skip_directive(at, &system);
        } else {
            const char *end = end_of_token(at);
            add_token(s, s->last + 1,
                      (token){.at = at, .size = (int)(end - at), .system = system, .scope = scope});
            scope = *at == '{' ? s->last : *at == '}' ? s->tokens[scope].scope : scope;
            at = end;
        }
    }
    add_token(s, s->last + 1, (token){.at = at});
}

static bool is(const source *s, size_t index, const char *text)
{
    const token *t = &s->tokens[index];
    return t->at[0] == text[0] && strncmp(t->at, text, t->size) == 0 && !text[t->size];
}

static bool is_one_of(const source *s, size_t index, const char *marks)
{
    return s->tokens[index].size == 1 && strchr(marks, s->tokens[index].at[0]);
}

/* The token after this one, or after its closing bracket if it opens one. */
static size_t step(const source *s, size_t index)
{
    for (int depth = 0; index < s->last;) {
        depth += is_one_of(s, index, "([{") - is_one_of(s, index, ")]}");
        index++;
        if (depth <= 0)
            break;
    }
    return index;
}

static size_t find_mark(const source *s, size_t index, const char *marks)
{
    while (index < s->last && !is_one_of(s, index, marks))
        index = step(s, index);
    return index;
}

static void erase(source *s, size_t from, size_t end)
{
    for (; from < end; from++)
        s->tokens[from].output = "";
}

static void add_after(source *s, size_t index, const char *text)
{
    token *t = &s->tokens[index];
    t->after = ks_arena_format(&s->arena, "%s%s", t->after ? t->after : "", text);
}

static size_t skip_attributes(const source *s, size_t index)
{
    while (is(s, index, "__attribute__") || is(s, index, "alignas"))
        index = step(s, index + 1);
    return index;
}

/* The next name that the declaration ending at `end` declares, or `end`. */
static size_t find_declared(const source *s, size_t index, size_t end)
{
    for (int angles = 0; index < end; index = step(s, index)) {
        angles += is(s, index, "<") - is(s, index, ">");
        if (angles == 0 && is_word_char(s->tokens[index].at[0]) &&
            is_one_of(s, skip_attributes(s, index + 1), "[,;"))
            return index;
    }
    return end;
}

/* An extern declaration may be repeated, but the reference that it becomes may not. */
static bool is_repeated(source *s, size_t name)
{
    const token *t = &s->tokens[name];
    for (size_t i = 0; i < s->dynamic_count; i++) {
        const token *seen = &s->tokens[s->dynamic_names[i]];
        if (seen->scope == t->scope && seen->size == t->size && !memcmp(seen->at, t->at, t->size))
            return true;
    }
    s->dynamic_names =
        ks_grow(s->dynamic_names, &s->dynamic_capacity, s->dynamic_count + 1, sizeof name);
    s->dynamic_names[s->dynamic_count++] = name;
    return false;
}

/* `extern __shared__ T a[];` becomes `static T (&a)[] = __ks_dynamic_shared();`. */
static void bind_dynamic(source *s, size_t name)
{
    token *t = &s->tokens[name];
    t->output = is_repeated(s, name) ? ks_arena_format(&s->arena, "(&__ks_again_%zu)", name)
                                     : ks_arena_format(&s->arena, "(&%.*s)", t->size, t->at);
    add_after(s, find_mark(s, name, ",;") - 1, " = __ks_dynamic_shared()");
}

/* Blocks run one at a time, so a static variable serves. The device is told where it is. */
static void announce_static(source *s, size_t name, size_t end)
{
    const token *t = &s->tokens[name];
    add_after(s, end,
              ks_arena_format(&s->arena,
                              " static int __ks_shared_%zu = __ks_share(&%.*s, sizeof %.*s);", name,
                              t->size, t->at, t->size, t->at));
}

static void rewrite_shared(source *s, size_t index)
{
    size_t start = index, end = find_mark(s, index, ";");
    while (start > 1 && !is_one_of(s, start - 1, ";{}"))
        start--;
    bool dynamic = false;
    for (size_t i = start; i < end; i = step(s, i)) {
        dynamic |= is(s, i, "extern");
        if (is(s, i, "extern") || is(s, i, "static"))
            erase(s, i, i + 1);
        /* alignas may not stand among the specifiers, but the attribute may. */
        if (is(s, i, "alignas")) {
            s->tokens[i].output = "__attribute__((__aligned__";
            add_after(s, step(s, i + 1) - 1, "))");
        }
    }
    s->tokens[index].output = "static";
    for (size_t i = index + 1; (i = find_declared(s, i, end)) < end; i++) {
        if (dynamic)
            bind_dynamic(s, i);
        else
            announce_static(s, i, end);
    }
}

/* The bound may depend on template parameters, so it is checked inside the kernel. */
static void rewrite_launch_bounds(source *s, size_t index)
{
    if (!is(s, index + 1, "("))
        return;
    size_t end = step(s, index + 1), body = find_mark(s, end, "{;");
    erase(s, index, end);
    if (!is(s, body, "{"))
        return;
    ks_buf call = {0};
    ks_buf_add_text(&call, "__ks_launch_bounds");
    for (const token *t = &s->tokens[index + 1]; t < &s->tokens[end]; t++)
        ks_buf_printf(&call, "%s%.*s", t[-1].at + t[-1].size < t->at ? " " : "", t->size, t->at);
    ks_buf_add_text(&call, ";");
    add_after(s, body, call.data);
    ks_buf_free(&call);
}

/* An empty statement only holds the optimiser back, and means the same here. */
static void rewrite_asm(source *s, size_t index)
{
    size_t open = find_mark(s, index, "(;");
    if (!is(s, open, "("))
        return;
    bool empty = is(s, open + 1, "\"\"") && is_one_of(s, open + 2, ":)");
    erase(s, index, step(s, open));
    s->tokens[index].output = empty ? "__threadfence()" : "__ks_inline_ptx()";
}

void ks_host_rewrite(const char *text, ks_buf *out)
{
    source s = {0};
    tokenize(&s, text);
    for (size_t i = 1; i < s.last; i++) {
        if (is(&s, i, "__shared__"))
            rewrite_shared(&s, i);
        else if (is(&s, i, "__launch_bounds__"))
            rewrite_launch_bounds(&s, i);
        else if (!s.tokens[i].system &&
                 (is(&s, i, "asm") || is(&s, i, "__asm") || is(&s, i, "__asm__")))
            rewrite_asm(&s, i);
    }
    for (const token *t = s.tokens; t <= &s.tokens[s.last]; t++) {
        if (!t->output && !t->after)
            continue;
        ks_buf_add(out, text, t->at + (t->output ? 0 : t->size) - text);
        ks_buf_printf(out, "%s%s", t->output ? t->output : "", t->after ? t->after : "");
        text = t->at + t->size;
    }
    ks_buf_add_text(out, text);
    free(s.tokens);
    free(s.dynamic_names);
    ks_arena_free(&s.arena);
}
