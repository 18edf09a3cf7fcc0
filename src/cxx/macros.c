#include "cxx/macros.h"

enum { MAX_DEPTH = 200, MAX_ARENA_BYTES = 1 << 29, BUCKETS = 512 };

typedef struct macro {
    struct macro *next;
    const char *name;
    bool takes_arguments, variadic;
    ks_tokens params, body;
    bool active; /* its expansion is being read, so it does not expand again */
} macro;

struct ks_macros {
    ks_arena *arena;
    macro *buckets[BUCKETS];
    int depth;
};

/* What is left to read: a stack of expansions on top of the input. */
typedef struct layer {
    struct layer *below;
    macro *from;
    ks_tokens tokens;
    size_t at;
} layer;

ks_macros *ks_macros_create(ks_arena *arena)
{
    ks_macros *macros = ks_arena_alloc(arena, 1, sizeof *macros);
    macros->arena = arena;
    return macros;
}

static size_t bucket_of(const char *name)
{
    size_t hash = 0;
    for (; *name; name++)
        hash = hash * 31 + (unsigned char)*name;
    return hash % BUCKETS;
}

static macro *find(const ks_macros *macros, const char *name)
{
    macro *m = macros->buckets[bucket_of(name)];
    while (m && (m->name[0] != name[0] || strcmp(m->name, name) != 0))
        m = m->next;
    return m;
}

bool ks_macros_has(const ks_macros *macros, const char *name)
{
    return find(macros, name) != NULL;
}

void ks_macros_undefine(ks_macros *macros, const char *name)
{
    macro *m = find(macros, name);
    if (m)
        m->name = "";
}

void ks_macros_define(ks_macros *macros, ks_tokens line)
{
    if (line.count == 0)
        return;
    ks_macros_undefine(macros, line.items[0].text);
    macro *m = ks_arena_alloc(macros->arena, 1, sizeof *m);
    macro **first = &macros->buckets[bucket_of(line.items[0].text)];
    *m = (macro){.next = *first, .name = line.items[0].text};
    *first = m;

    size_t at = 1;
    m->takes_arguments = ks_tokens_is(line, 1, "(") && line.items[1].spaces == 0;
    for (; m->takes_arguments && at < line.count && !ks_tokens_is(line, at - 1, ")"); at++) {
        ks_token param = line.items[at];
        if (ks_tokens_is(line, at, "...")) {
            m->variadic = true;
            if (line.items[at - 1].kind != KS_TOKEN_NAME)
                param = (ks_token){.text = "__VA_ARGS__", .kind = KS_TOKEN_NAME};
        }
        if (param.kind == KS_TOKEN_NAME)
            ks_tokens_add(&m->params, param, macros->arena);
    }
    m->body = ks_tokens_slice(line, at, line.count);
}

/* The next token, or NULL. Leaving an expansion lets its macro expand again. */
static ks_token *peek(layer **top)
{
    while ((*top)->at == (*top)->tokens.count && (*top)->below) {
        (*top)->from->active = false;
        *top = (*top)->below;
    }
    return (*top)->at < (*top)->tokens.count ? &(*top)->tokens.items[(*top)->at] : NULL;
}

/* Gives the token's macro, if it may expand. */
static macro *take(const ks_macros *macros, layer *top, ks_token *token)
{
    *token = top->tokens.items[top->at++];
    macro *m = token->kind == KS_TOKEN_NAME ? find(macros, token->text) : NULL;
    token->expanded = token->expanded || (m && m->active);
    return token->expanded ? NULL : m;
}

/* Gives one list for each parameter, or NULL. */
static ks_tokens *take_arguments(const ks_macros *macros, const macro *m, layer **top)
{
    ks_tokens *arguments = ks_arena_alloc(macros->arena, m->params.count + 1, sizeof *arguments);
    size_t index = 0;
    (*top)->at++;
    for (size_t depth = 1; peek(top);) {
        ks_token token;
        take(macros, *top, &token);
        depth += token.text[0] == '(';
        if (token.text[0] == ')' && --depth == 0)
            return arguments;
        if (token.text[0] == ',' && depth == 1 && index + 1 < m->params.count)
            index++;
        else
            ks_tokens_add(&arguments[index], token, macros->arena);
    }
    return NULL;
}

static ks_token quote(ks_tokens argument, ks_arena *arena)
{
    ks_buf text = {0};
    for (size_t i = 0; i < argument.count; i++) {
        const ks_token *token = &argument.items[i];
        ks_buf_add_text(&text, i > 0 && (token->spaces || token->breaks) ? " " : "");
        for (const char *c = token->text; *c; c++) {
            bool escape = token->kind == KS_TOKEN_QUOTED && (*c == '"' || *c == '\\');
            ks_buf_printf(&text, "%s%c", escape ? "\\" : "", *c);
        }
    }
    ks_token quoted = {.text = ks_arena_format(arena, "\"%s\"", ks_buf_text(&text)),
                       .kind = KS_TOKEN_QUOTED};
    ks_buf_free(&text);
    return quoted;
}

static void copy_layout(ks_token *to, const ks_token *from)
{
    to->spaces = from->spaces;
    to->breaks = from->breaks;
}

/* One call of a macro, being filled in. */
typedef struct {
    ks_macros *macros;
    const macro *macro;
    const ks_tokens *arguments;
    ks_tokens out;
    bool pasting;  /* a ## came just before */
    bool has_left; /* and what came before that was not empty */
} call;

static const ks_tokens *argument_at(const call *c, ks_tokens body, size_t at)
{
    for (size_t i = 0; c->arguments && i < c->macro->params.count; i++)
        if (ks_tokens_is(body, at, c->macro->params.items[i].text))
            return &c->arguments[i];
    return NULL;
}

static void add_piece(call *c, ks_tokens piece, const ks_token *place)
{
    ks_arena *arena = c->macros->arena;
    for (size_t i = 0; i < piece.count; i++) {
        ks_token token = piece.items[i];
        if (i == 0 && c->pasting && c->has_left && c->out.count > 0) {
            const ks_token *left = &c->out.items[--c->out.count];
            const char *text = ks_arena_format(arena, "%s%s", left->text, token.text);
            ks_tokens joined = ks_tokens_of(text, arena);
            token = (ks_token){.text = text,
                               .kind = joined.count == 1 ? joined.items[0].kind : KS_TOKEN_MARK,
                               .spaces = left->spaces,
                               .breaks = left->breaks};
        } else if (i == 0) {
            copy_layout(&token, place);
        }
        ks_tokens_add(&c->out, token, arena);
    }
    c->has_left = piece.count > 0 || (c->pasting && c->has_left);
    c->pasting = false;
}

static size_t closing_bracket(ks_tokens tokens, size_t at)
{
    for (size_t depth = 0; at < tokens.count; at++) {
        depth += ks_tokens_is(tokens, at, "(");
        if (ks_tokens_is(tokens, at, ")") && --depth == 0)
            break;
    }
    return at;
}

static bool fill(call *c, ks_tokens body)
{
    const ks_tokens *rest =
        c->macro->variadic && c->arguments ? &c->arguments[c->macro->params.count - 1] : NULL;
    for (size_t at = 0; at < body.count; at++) {
        const ks_token *place = &body.items[at];
        const ks_tokens *argument = argument_at(c, body, at);
        const ks_tokens *next = argument_at(c, body, at + 1);
        if (rest && next == rest && ks_tokens_is(body, at, "##") &&
            ks_tokens_is(body, at - 1, ",")) {
            c->out.count -= rest->count == 0; /* GNU: the comma goes with empty arguments */
        } else if (ks_tokens_is(body, at, "##")) {
            c->pasting = true;
        } else if (next && ks_tokens_is(body, at, "#")) {
            ks_token quoted = quote(*next, c->macros->arena);
            add_piece(c, (ks_tokens){&quoted, 1, 0}, place);
            at++;
        } else if (rest && ks_tokens_is(body, at, "__VA_OPT__")) {
            size_t end = closing_bracket(body, at + 1);
            if (rest->count > 0 && !fill(c, ks_tokens_slice(body, at + 2, end)))
                return false;
            at = end;
        } else if (argument && !c->pasting && !ks_tokens_is(body, at + 1, "##")) {
            ks_tokens expanded = {0};
            if (!ks_macros_expand(c->macros, *argument, &expanded))
                return false;
            add_piece(c, expanded, place);
        } else {
            add_piece(c, argument ? *argument : ks_tokens_slice(body, at, at + 1), place);
        }
    }
    return true;
}

static bool expand_call(ks_macros *macros, macro *m, const ks_token *name, layer **top)
{
    call c = {.macros = macros, .macro = m};
    if (m->takes_arguments && !(c.arguments = take_arguments(macros, m, top)))
        return false;
    if (!fill(&c, m->body) || macros->arena->bytes > MAX_ARENA_BYTES)
        return false;
    if (c.out.count > 0)
        copy_layout(&c.out.items[0], name);
    layer *above = ks_arena_alloc(macros->arena, 1, sizeof *above);
    *above = (layer){*top, m, c.out, 0};
    *top = above;
    m->active = true;
    return true;
}

bool ks_macros_expand(ks_macros *macros, ks_tokens in, ks_tokens *out)
{
    layer input = {.tokens = in};
    layer *top = &input;
    ks_token line_start = {0}; /* of a macro that began a line, in case it comes to nothing */
    bool ok = ++macros->depth < MAX_DEPTH;
    while (ok && peek(&top)) {
        ks_token token;
        macro *m = take(macros, top, &token);
        if (line_start.breaks > token.breaks)
            copy_layout(&token, &line_start);
        const ks_token *next = m && m->takes_arguments ? peek(&top) : NULL;
        if (m && (!m->takes_arguments || (next && next->text[0] == '('))) {
            line_start = token;
            ok = expand_call(macros, m, &token, &top);
        } else {
            line_start.breaks = 0;
            ks_tokens_add(out, token, macros->arena);
        }
    }
    macros->depth--;
    return ok;
}
