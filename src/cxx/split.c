#include "cxx/split.h"

#include "cxx/declarations.h"
#include "cxx/launches.h"
#include "cxx/sides.h"

#define KERNEL_ATTRIBUTES                                                                          \
    "__launch_bounds__ __cluster_dims__ __maxnreg__ __block_size__ C10_LAUNCH_BOUNDS_1 "           \
    "C10_LAUNCH_BOUNDS_2"
#define LOCAL_WORDS "static inline __inline__ __forceinline__"

typedef struct {
    const ks_outline *outline;
    ks_edits edits;
    char *text; /* a copy, for changes to directives */
    size_t symbol_count;
} half;

static half half_of(const ks_outline *outline, ks_arena *arena)
{
    return (half){outline, ks_edits_over(outline->tokens, arena),
                  ks_arena_strdup(arena, outline->text), 0};
}

/* A pragma goes with the loop that it is for. Other directives reach beyond the span, and stay. */
static void erase(half *h, ks_span span)
{
    ks_edits_erase(&h->edits, span.first, span.end);
    for (size_t i = 0; i < h->outline->directive_count; i++) {
        ks_span line = h->outline->directives[i];
        const char *at = line.first[-1].at;
        if (!ks_at(line.first, "pragma") || at < span.first->at || at > span.end[-1].at)
            continue;
        for (; at < line.end[-1].end; at++)
            if (*at != '\n')
                h->text[at - h->outline->text] = ' ';
    }
}

static void replace(half *h, ks_cursor t, const char *text)
{
    ks_edit_of(&h->edits, t)->output = text;
}

static void erase_body(half *h, const ks_statement *function)
{
    if (!function->body)
        return;
    erase(h, (ks_span){function->head.end, function->all.end});
    replace(h, function->head.end, ";");
}

/* The linker joins the halves, so a kernel must have a name that it can see. */
static void make_linkable(half *h, const ks_statement *s, ks_side side)
{
    if (s->kind == KS_STATEMENT_SCOPE && ks_at(s->all.first, "namespace") &&
        ks_at(s->all.first + 1, "{"))
        replace(h, s->all.first, "inline namespace unnamed_");
    for (ks_cursor t = s->head.first; side == KS_SIDE_KERNEL && t < s->parameters; t++)
        if (ks_at_any(t, LOCAL_WORDS))
            replace(h, t, "");
}

static void declare_kernel(half *h, const ks_statement *kernel)
{
    if (!kernel->is_template && ks_at(kernel->head.first, "template")) {
        erase(h, kernel->all);
        return;
    }
    erase_body(h, kernel);
    for (ks_cursor t = kernel->head.first; t < kernel->head.end; t++) {
        if (ks_at_any(t, KERNEL_ATTRIBUTES))
            ks_edits_erase(&h->edits, t, ks_cursor_step(t + 1));
        else if (ks_at(t, "__grid_constant__"))
            replace(h, t, "");
    }
}

/* They stay declared, because a constructor decides how its class is passed to a kernel. */
static void declare_device_members(half *h, const ks_statement *type)
{
    ks_statements members = ks_statements_of(ks_span_inside(type->body), h->edits.arena);
    for (const ks_statement *m = members.items; m < members.items + members.count; m++) {
        if (m->kind == KS_STATEMENT_TYPE && m->body)
            declare_device_members(h, m);
        if (m->kind != KS_STATEMENT_FUNCTION ||
            ks_side_of_function(h->outline, m) != KS_SIDE_DEVICE)
            continue;
        erase_body(h, m);
        ks_edit_of(&h->edits, m->head.first)->before = "__attribute__((error(\"device only\"))) ";
    }
}

/* The runtime knows a variable by the address of a stand-in, which nvcc keeps to its own object. */
static void share_symbols(half *h, const ks_statement *s, bool is_host)
{
    ks_span_list list = ks_span_split((ks_span){s->head.first, s->all.end - 1});
    ks_buf added = {0};
    for (size_t i = 0; i < list.count; i++) {
        ks_cursor name = i == 0 ? s->name : ks_declared_name(list.items[i], false);
        if (!name)
            continue;
        size_t n = h->symbol_count++;
        if (is_host) {
            replace(h, name, ks_arena_format(h->edits.arena, "__ks_like_%zu", n));
            ks_buf_printf(&added,
                          " void *__ks_address_%zu(); static auto &%s = "
                          "*(decltype(__ks_like_%zu) *)__ks_address_%zu();",
                          n, name->text, n, n);
        } else {
            ks_buf_printf(&added, " void *__ks_address_%zu() { return (void *)&%s; }", n,
                          name->text);
        }
    }
    ks_edits_append(&h->edits, s->all.end - 1, ks_buf_text(&added));
    ks_buf_free(&added);
}

static void edit_for_host(half *h, const ks_statement *s, ks_side side)
{
    if (side == KS_SIDE_DEVICE)
        erase(h, s->all);
    else if (side == KS_SIDE_KERNEL)
        declare_kernel(h, s);
    else if (side == KS_SIDE_SYMBOL)
        share_symbols(h, s, true);
    else if (s->kind == KS_STATEMENT_TYPE && s->body)
        declare_device_members(h, s);
    /* Both halves define it. Only this copy gives way, since `inline` could change device code. */
    else if (side == KS_SIDE_BOTH && s->kind == KS_STATEMENT_FUNCTION && s->body &&
             !ks_outline_span_means(h->outline, s->head, LOCAL_WORDS " constexpr extern"))
        ks_edit_of(&h->edits, s->head.first)->before = "inline ";
}

static void edit_for_device(half *h, const ks_statement *s, ks_side side)
{
    if (side == KS_SIDE_HOST)
        erase(h, s->all);
    else if (side == KS_SIDE_SYMBOL)
        share_symbols(h, s, false);
}

/* The edits' tokens point into the outline's text, and so cannot be applied to the copy at once. */
static const char *finish(half *h)
{
    ks_tokens moved = {0};
    for (ks_cursor t = h->edits.first; t < h->edits.end; t++) {
        ks_token token = *t;
        token.at = h->text + (t->at - h->outline->text);
        token.end = h->text + (t->end - h->outline->text);
        ks_tokens_add(&moved, token, h->edits.arena);
    }
    ks_edits edits = h->edits;
    edits.first = ks_cursor_over(moved, edits.arena);
    edits.end = edits.first + moved.count;
    ks_buf out = {0};
    ks_edits_apply(&edits, h->text, &out);
    return ks_buf_keep(&out, edits.arena);
}

static const char *rewrite_launches(const char *text, bool in_macros, ks_arena *arena)
{
    ks_cursors tokens = ks_cursors_of(text, arena);
    if (in_macros) {
        tokens.code = tokens.directives;
        for (tokens.code_count = 0; tokens.code[tokens.code_count].kind;)
            tokens.code_count++;
    }
    ks_edits edits = ks_edits_over(tokens, arena);
    for (ks_cursor t = edits.first; t < edits.end; t++)
        if (ks_after_chevrons(t))
            ks_rewrite_launch(&edits, t, "__cudaPushCallConfiguration", " ? (void)0 :");
    ks_buf out = {0};
    ks_edits_apply(&edits, text, &out);
    return ks_buf_keep(&out, arena);
}

ks_halves ks_split(const ks_outline *cuda, ks_arena *arena)
{
    ks_halves halves = {.refusal = ks_outline_doubt(cuda)};
    if (halves.refusal)
        return halves;
    const ks_side *sides = ks_sides_of(cuda, arena);
    if ((halves.refusal = ks_sides_doubt(cuda, sides)))
        return halves;
    half host = half_of(cuda, arena), device = half_of(cuda, arena);
    ks_buf kernels = {0};
    for (size_t i = 0; i < cuda->statements.count; i++) {
        const ks_statement *s = &cuda->statements.items[i];
        make_linkable(&host, s, sides[i]);
        make_linkable(&device, s, sides[i]);
        edit_for_host(&host, s, sides[i]);
        edit_for_device(&device, s, sides[i]);
        if (sides[i] == KS_SIDE_KERNEL)
            ks_buf_printf(&kernels, " %s", s->name->text);
    }
    halves.host = rewrite_launches(rewrite_launches(finish(&host), false, arena), true, arena);
    halves.device = finish(&device);
    halves.kernels = ks_buf_keep(&kernels, arena);
    return halves;
}
