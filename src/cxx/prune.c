#include "cxx/prune.h"

#include <stdio.h>

/* Words that are followed by brackets without being a function's name. */
#define SPECIFIERS                                                                                 \
    "__launch_bounds__ __cluster_dims__ __maxnreg__ __attribute__ __declspec __align__ alignas "   \
    "decltype"

/* A range-based for or a structured binding calls these without naming them. */
#define CALLED_UNSEEN "begin end get"

/* Something at namespace scope. Only those with a name can be taken out. */
typedef struct {
    ks_tokens tokens;
    const char *name; /* of a free function, or NULL */
    bool is_kernel, is_template, is_instantiation, needed;
} declaration;

typedef struct {
    declaration *items;
    size_t count;
} declarations;

/* Just past the bracket that closes the one at `at`, or past the token if it opens none. */
static size_t skip_group(ks_tokens code, size_t at)
{
    int depth = 0;
    do
        depth += ks_token_nesting(&code.items[at++]);
    while (depth > 0 && at < code.count);
    return at;
}

static size_t skip_angles(ks_tokens code, size_t at)
{
    int depth = 0;
    do {
        depth += ks_tokens_is(code, at, "<");
        if (ks_tokens_among(code, at, "> >> >>>"))
            depth -= (int)strlen(code.items[at].text);
        at = skip_group(code, at);
    } while (depth > 0 && at < code.count);
    return at;
}

/* What is known on the way through a declaration. */
typedef struct {
    const char *name;
    bool has_params; /* a function's brackets were seen */
    bool is_data;    /* a type or a variable, which goes on to its semicolon */
    bool is_operator;
} head;

/* Takes in one token or group that comes before any body, and gives the place of the next. */
static size_t read_head(ks_tokens code, size_t at, head *h)
{
    h->is_operator = h->is_operator || ks_tokens_is(code, at, "operator");
    if (ks_tokens_among(code, at, SPECIFIERS) && ks_tokens_is(code, at + 1, "("))
        return skip_group(code, at + 1);
    bool in_front = !h->has_params && !h->is_operator && !h->is_data;
    if (in_front && ks_tokens_is(code, at, "<"))
        return skip_angles(code, at);
    if (in_front && ks_tokens_among(code, at, "= typedef using"))
        h->is_data = true;
    if (ks_tokens_is(code, at, "(") && !h->has_params && !h->is_data) {
        h->has_params = true;
        if (at > 0 && code.items[at - 1].kind == KS_TOKEN_NAME && !h->is_operator &&
            !ks_tokens_among(code, at - 2, ":: ~"))
            h->name = code.items[at - 1].text;
    }
    return skip_group(code, at);
}

static declaration read_declaration(ks_tokens code, size_t start)
{
    declaration d = {.is_template = ks_tokens_is(code, start, "template")};
    d.is_instantiation = d.is_template && !ks_tokens_is(code, start + 1, "<");
    bool opens_scope = false;
    head h = {0};
    size_t at = start;
    bool ended = code.items[at].kind == KS_TOKEN_DIRECTIVE || ks_tokens_is(code, at, "}");
    for (at += ended; !ended && at < code.count;) {
        d.is_kernel = d.is_kernel || ks_tokens_is(code, at, "__global__");
        opens_scope = opens_scope || ks_tokens_is(code, at, "namespace") ||
                      (ks_tokens_is(code, at, "extern") && ks_tokens_is(code, at + 2, "{"));
        bool brace = ks_tokens_is(code, at, "{");
        if (ks_tokens_is(code, at, ";") || (brace && opens_scope)) {
            ended = true;
            at++;
        } else if (brace && h.has_params) {
            ended = true;
            at = skip_group(code, at);
            d.name = h.name;
        } else {
            h.is_data = h.is_data || brace;
            at = read_head(code, at, &h);
        }
    }
    d.tokens = ks_tokens_slice(code, start, at);
    return d;
}

static declarations split(ks_tokens code, ks_arena *arena)
{
    declarations all = {.items = ks_arena_alloc(arena, code.count, sizeof *all.items)};
    for (size_t at = 0; at < code.count; at += all.items[all.count++].tokens.count)
        all.items[all.count] = read_declaration(code, at);
    return all;
}

static void need(declarations all, declaration *d)
{
    d->needed = true;
    for (size_t i = 0; i < all.count; i++) {
        declaration *other = &all.items[i];
        for (size_t at = 0; other->name && !other->needed && at < d->tokens.count; at++)
            if (ks_tokens_is(d->tokens, at, other->name))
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
        ks_tokens tokens = all.items[i].tokens;
        for (size_t at = 0; (all.items[i].needed || !pruned.found) && at < tokens.count; at++)
            ks_tokens_add(&pruned.code, tokens.items[at], arena);
    }
    return pruned;
}
