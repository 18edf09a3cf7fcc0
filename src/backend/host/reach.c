#include "backend/host/reach.h"

#include "base/map.h"

/* The language or the standard library calls the first few without the program naming them. */
#define ROOTS "begin end get swap make_error_code __ks_describe"
#define ON_DEVICE "__device__ __global__ __constant__ __managed__ __shared__ constexpr consteval"
#define LACKING_LIBRARIES "thrust cub cuda nvcuda wmma cutlass cute"

typedef struct use {
    ks_host_declaration *declaration;
    struct use *next;
} use;

typedef struct {
    use *uses; /* the declarations of this name; NULL once all are reached */
    bool is_for_device;
} name;

typedef struct {
    ks_map names;
    ks_host_declaration **waiting; /* reached, but not yet read */
    size_t waiting_count;
} search;

static name *find_name(const search *s, const char *text)
{
    return ks_map_get_pointer(&s->names, ks_key_of(text, strlen(text)));
}

static bool is_for_device(const ks_host_declaration *d)
{
    return d->is_type || ks_host_declared_with(d, d->body ? ON_DEVICE : ON_DEVICE " const");
}

static void add_names(search *s, ks_host_declaration *d, ks_arena *arena)
{
    for (size_t i = 0; i < d->name_count; i++) {
        name *known = find_name(s, d->names[i]);
        if (!known) {
            known = ks_arena_alloc(arena, 1, sizeof *known);
            ks_map_put_pointer(&s->names, ks_key_of(d->names[i], strlen(d->names[i])), known);
        }
        known->uses = ks_arena_copy(arena, &(use){d, known->uses}, sizeof(use));
        known->is_for_device |= is_for_device(d);
    }
}

static void reach(search *s, ks_host_declaration *d)
{
    if (!d->is_reached)
        s->waiting[s->waiting_count++] = d;
    d->is_reached = true;
}

static bool is_within(const ks_host_declaration *d, const char *space)
{
    size_t size = strlen(space);
    for (const char *at = d->scope; (at = strstr(at, space)); at += size)
        if (at[-1] == ':' && at[size] == ':')
            return true;
    return false;
}

static bool is_free_function(const ks_host_declaration *d)
{
    return d->body && d->name && !d->is_specialization && !ks_at(d->name - 1, "::");
}

/* Where `space::name` is declared, the functions of that name elsewhere are not meant. */
static void reach_named(search *s, name *known, ks_cursor mention)
{
    const char *space = mention[-2].text;
    bool is_narrowed = false;
    for (const use *u = known->uses; u && ks_at(mention - 1, "::") && *space; u = u->next)
        is_narrowed |= is_within(u->declaration, space);
    for (const use *u = known->uses; u; u = u->next)
        if (!is_narrowed || !is_free_function(u->declaration) || is_within(u->declaration, space))
            reach(s, u->declaration);
    if (!is_narrowed)
        known->uses = NULL;
}

/* A kernel's variable may share its name with a host function, which it cannot call. */
static void read_mentions(search *s, const ks_host_declaration *d, const ks_host_recipe *recipe)
{
    bool on_device = recipe->is_whole && d->body &&
                     ks_host_declared_with(d, "__global__ __device__") &&
                     !ks_host_declared_with(d, "__host__");
    for (ks_cursor t = d->first; t < d->end; t++) {
        name *known = t->kind == KS_TOKEN_NAME && !ks_at(t - 1, ".") ? find_name(s, t->text) : NULL;
        bool is_own = t == d->name && is_free_function(d);
        if (known && !is_own && (!on_device || t < d->body || known->is_for_device))
            reach_named(s, known, t);
    }
}

/* A variable's constructor runs as the program loads, and a host function may count on it. */
static bool may_run_at_load(const ks_host_declaration *d)
{
    if (d->body || d->is_type || d->template_list)
        return false;
    if (d->params && d->params[1].kind != KS_TOKEN_NUMBER && d->params[1].kind != KS_TOKEN_QUOTED)
        return false;
    bool has_value = false, has_call = false;
    for (ks_cursor t = d->first; t < d->end; t++) {
        if (ks_at_any(t, LACKING_LIBRARIES) && ks_at(t + 1, "::"))
            return false;
        has_value |= ks_at(t, "=");
        has_call |= ks_at(t, "(");
    }
    return has_call || !has_value;
}

static bool is_root(const search *s, const ks_host_declaration *d, const ks_host_recipe *recipe)
{
    if (d->name_count == 0 || ks_word_among(d->names[0], ROOTS) || strcmp(d->scope, "::std::") == 0)
        return true;
    /* It adds to a system header's template, or is an operator in a namespace. */
    bool extends = d->is_specialization || (d->body && !d->name);
    return (extends && !find_name(s, d->names[0])) ||
           (recipe->calls_host_code && may_run_at_load(d));
}

void ks_host_reach(ks_host_declarations all, const ks_host_recipe *recipe, ks_arena *arena)
{
    search s = {.waiting =
                    (ks_host_declaration **)ks_arena_alloc(arena, all.count, sizeof *s.waiting)};
    for (size_t i = 0; i < all.count; i++) {
        ks_host_declaration *d = &all.items[i];
        /* What is used is instantiated anyway. */
        if (d->is_instantiation)
            continue;
        if (is_root(&s, d, recipe))
            reach(&s, d);
        add_names(&s, d, arena);
    }
    while (s.waiting_count > 0)
        read_mentions(&s, s.waiting[--s.waiting_count], recipe);
    ks_map_free(&s.names);
}
