#include "formats/export/ptx_entry.h"

#include "base/buffer.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* Some of a module's items, and all that they use, in the order that they were met. */
typedef struct {
    const ks_ptx_module *module;
    const ks_ptx_item **items;
    size_t count;
    size_t *places; /* for each of the module's: its place among these, from 1; else 0 */
} reach;

/* How to number what a module counts across all its functions. */
typedef struct {
    long function;   /* the place of the one at hand */
    long first_call; /* of that one, as the module numbers it; -1 until one is met */
    long calls_before, calls;
} numbering;

static reach empty_reach(const ks_ptx_module *module, ks_arena *arena)
{
    return (reach){module, ks_arena_alloc(arena, module->count, sizeof(ks_ptx_item *)), 0,
                   ks_arena_alloc(arena, module->count, sizeof(size_t))};
}

static size_t place_in(const reach *r, const ks_ptx_item *item)
{
    return r->places[item - r->module->items];
}

static void take(reach *r, const ks_ptx_item *item)
{
    if (place_in(r, item))
        return;
    r->items[r->count++] = item;
    r->places[item - r->module->items] = r->count;
}

/* A function's declaration comes with it, but for a kernel that nothing else names. */
static void take_what_is_used(reach *r)
{
    for (size_t i = 0; r->module->count > 1 && i < r->count; i++) {
        const ks_ptx_item *user = r->items[i];
        for (ks_ptx_span name = user->name; ks_ptx_next_name(&name, user->lines.end);) {
            size_t count = 0;
            const ks_ptx_item *const *named = ks_ptx_items_named(r->module, name, &count);
            for (size_t k = 0; k < count; k++)
                take(r, named[k]);
        }
        size_t count = 0;
        const ks_ptx_item *const *namesakes = ks_ptx_items_named(r->module, user->name, &count);
        for (size_t k = 0; i > 0 && k < count; k++)
            take(r, namesakes[k]);
    }
}

static reach reach_of(const ks_ptx_module *module, const ks_ptx_item *kernel, ks_arena *arena)
{
    reach r = empty_reach(module, arena);
    take(&r, kernel);
    take_what_is_used(&r);
    return r;
}

static reach reach_of_other_kernels(const reach *own, ks_arena *arena)
{
    const ks_ptx_module *module = own->module;
    reach r = empty_reach(module, arena);
    for (size_t i = 0; i < module->count; i++)
        if (module->items[i].is_entry && module->items[i].has_body &&
            !place_in(own, &module->items[i]))
            take(&r, &module->items[i]);
    return r;
}

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static void add_renumbered(ks_buf *out, const char *line, const char *end, numbering *numbers)
{
    enum { KINDS_OF_CALL = 2 };
    static const char *const counted[] = {"// callseq ", "prototype_", "$L__BB", "__local_depot"};
    for (const char *at = line; (at += strcspn(at, "/p$_\n")) < end; at++) {
        size_t kind = 0;
        while (kind < KS_COUNT(counted) && !starts_with(at, counted[kind]))
            kind++;
        const char *digits = kind < KS_COUNT(counted) ? at + strlen(counted[kind]) : "";
        if (!isdigit((unsigned char)*digits) || (kind == 1 && numbers->first_call < 0))
            continue;
        char *rest = NULL;
        long number = strtol(digits, &rest, 10) & INT32_MAX;
        if (kind < KINDS_OF_CALL) {
            numbers->first_call = numbers->first_call < 0 ? number : numbers->first_call;
            number += numbers->calls_before - numbers->first_call;
            numbers->calls = KS_MAX(numbers->calls, number + 1);
        }
        ks_buf_printf(out, "%.*s%ld", (int)(digits - line), line,
                      kind < KINDS_OF_CALL ? number : numbers->function);
        line = rest;
        at = line - 1;
    }
    ks_buf_add(out, line, (size_t)(end - line));
}

static void add_item(ks_buf *out, const ks_ptx_item *item, numbering *numbers)
{
    numbers->first_call = -1;
    numbers->calls_before = numbers->calls;
    /* An instance of a template is .weak, which matters only to a linker. */
    bool is_kernel = item->is_entry && item->has_body;
    ks_buf_add_text(out, is_kernel ? ".visible .entry " : "");
    for (const char *line = is_kernel ? item->name.at : item->lines.at; line < item->lines.end;) {
        const char *words = line + strspn(line, " \t");
        const char *end = strchrnul(line, '\n');
        end += *end == '\n';
        if (!starts_with(words, ".loc\t") && !starts_with(words, ".loc "))
            add_renumbered(out, line, end, numbers);
        line = end;
    }
}

/* Labels count the functions before them. One that no kernel uses would be there in any case. */
static const char *text_of(const reach *own, reach *others, ks_arena *arena)
{
    const ks_ptx_module *module = own->module;
    ks_buf text = {0};
    numbering numbers = {0};
    bool knows_others = false;
    for (const ks_ptx_item *item = module->items; item < module->items + module->count; item++) {
        if (place_in(own, item))
            add_item(&text, item, &numbers);
        if (item->has_body && !item->is_entry && !knows_others) {
            take_what_is_used(others);
            knows_others = true;
        }
        numbers.function += item->has_body && (place_in(own, item) || !place_in(others, item));
    }
    return ks_buf_keep(&text, arena);
}

ks_ptx_entry ks_ptx_entry_of(const ks_ptx_module *module, const char *entry, ks_arena *arena)
{
    const ks_ptx_item *kernel = ks_ptx_kernel_named(module, entry);
    if (!kernel)
        return (ks_ptx_entry){0};
    reach own = reach_of(module, kernel, arena);
    reach others = reach_of_other_kernels(&own, arena);
    bool has_others = others.count > 0;
    ks_ptx_entry found = {.text = text_of(&own, &others, arena)};
    for (size_t i = 1; i < own.count; i++)
        found.uses_definitions |= !own.items[i]->is_extern;
    found.depends_on_rest = (has_others && (found.uses_definitions || own.count > 2)) ||
                            strstr(found.text, "_INTERNAL_") || strstr(found.text, "_GLOBAL__N_");
    return found;
}

/* A name of internal linkage holds a hash of its whole source, after that part's length. */
static void add_without_hashes(ks_buf *out, ks_ptx_span name)
{
    for (const char *at = name.at; at < name.end;) {
        bool has_length =
            name.end - at > 2 && isdigit((unsigned char)at[0]) && isdigit((unsigned char)at[1]);
        if (has_length && (starts_with(at + 2, "_INTERNAL_") || starts_with(at + 2, "_GLOBAL__N_")))
            at += KS_MIN(2 + (at[0] - '0') * 10 + (at[1] - '0'), name.end - at);
        else
            ks_buf_add(out, at++, 1);
    }
}

/* The compiler makes these up, and numbers them through the module. */
static const char *made_up_stem(const char *name)
{
    static const char *const stems[] = {"$str",         "__unnamed_", "$L__func_begin",
                                        "$L__func_end", "$L__tmp",    "__T"};
    for (size_t i = 0; i < KS_COUNT(stems); i++)
        if (starts_with(name, stems[i]))
            return stems[i];
    return NULL;
}

static void add_plain_names(ks_buf *out, const ks_buf *text, const reach *r)
{
    const char *copied = text->data;
    const char *end = copied + text->size;
    for (ks_ptx_span name = {copied, copied}; ks_ptx_next_name(&name, end); copied = name.end) {
        ks_buf_add(out, copied, (size_t)(name.at - copied));
        const char *stem = made_up_stem(name.at);
        size_t count = 0;
        const ks_ptx_item *const *named = stem ? ks_ptx_items_named(r->module, name, &count) : NULL;
        if (stem)
            ks_buf_printf(out, "%s%zu", stem, count ? place_in(r, *named) : 0);
        else if (*name.at == '_')
            add_without_hashes(out, name);
        else
            ks_buf_add(out, name.at, (size_t)(name.end - name.at));
    }
    ks_buf_add(out, copied, (size_t)(end - copied));
}

ks_key ks_ptx_entry_key(const ks_ptx_module *module, const char *entry, ks_arena *arena)
{
    const ks_ptx_item *kernel = ks_ptx_kernel_named(module, entry);
    if (!kernel)
        return (ks_key){0};
    reach all = reach_of(module, kernel, arena);
    /* Whether a function is declared ahead depends on the order. */
    reach r = empty_reach(module, arena);
    for (size_t i = 0; i < all.count; i++)
        if (all.items[i]->has_body || all.items[i]->is_extern || !all.items[i]->is_function)
            take(&r, all.items[i]);
    ks_buf text = {0}, plain = {0};
    for (size_t i = 0; i < r.count; i++)
        add_item(&text, r.items[i], &(numbering){0});
    add_plain_names(&plain, &text, &r);
    ks_key key = ks_key_of(plain.data, plain.size);
    ks_buf_free(&text);
    ks_buf_free(&plain);
    return key;
}

const char *ks_ptx_target(const char *ptx, ks_arena *arena)
{
    const char *at = strstr(ptx, ".target sm_");
    at = at ? at + strlen(".target sm_") : "";
    return ks_arena_copy(arena, at, strcspn(at, ", \t\n"));
}
