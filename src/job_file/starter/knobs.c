#include "job_file/starter/knobs.h"

#include "cxx/condition.h"
#include "job_file/reader.h"

#include <ctype.h>
#include <fnmatch.h>
#include <strings.h>

#define CONDITIONS "if elif ifdef ifndef"

const ks_knob *ks_knob_named(const ks_knobs *knobs, const char *name)
{
    for (size_t i = 0; i < knobs->count; i++)
        if (strcmp(knobs->items[i].name, name) == 0)
            return &knobs->items[i];
    return NULL;
}

bool ks_knobs_add(ks_knobs *knobs, ks_knob knob)
{
    static const char supplied[] =
        "kernel_tuner grid_size_x grid_size_y grid_size_z defined true false and or not";
    /* Portable headers define these for compilers that lack them. */
    static const char keywords[] = "alignas alignof bool constexpr final inline noexcept nullptr "
                                   "override restrict static_assert thread_local";
    if (knobs->count == KS_MOST_ITEMS || ks_knob_named(knobs, knob.name))
        return false;
    if (!knob.in_template &&
        (!isalpha((unsigned char)knob.name[0]) || ks_word_among(knob.name, keywords) ||
         ks_word_among(knob.name, supplied) || ks_is_system_macro(knob.name)))
        return false;
    knobs->items[knobs->count++] = knob;
    return true;
}

void ks_knobs_drop(ks_knobs *knobs, const char *name)
{
    size_t kept = 0;
    for (size_t i = 0; i < knobs->count; i++)
        if (strcmp(knobs->items[i].name, name) != 0)
            knobs->items[kept++] = knobs->items[i];
    knobs->count = kept;
}

typedef struct {
    ks_knobs *knobs;
    const ks_declarations *all;
    const ks_unit *unit;
    ks_reach reach;
    bool is_plain; /* the sources have no host code, so all their macros are for their kernels */
    ks_arena *arena;
} search;

static bool is_defined(const ks_declarations *all, const char *name)
{
    return ks_declaration_named(all, name, KS_DECLARES_MACRO) != NULL;
}

static bool encloses(const search *s, const ks_directive *opening, const ks_declaration *item)
{
    const ks_directive *closing = &s->unit->directives[opening->closing];
    if (item->kind != KS_DECLARES_MACRO)
        return opening->code < item->all.end && item->all.first < closing->code;
    for (const ks_directive *d = opening; d < closing; d++)
        if (d->words.first == item->all.first)
            return true;
    return false;
}

static bool matters(const search *s, const ks_directive *condition)
{
    if (!ks_at_any(condition->words.first, CONDITIONS))
        return false;
    bool found = s->is_plain && condition->in_source;
    for (size_t i = 0; !found && i < s->reach.count; i++)
        found = encloses(s, condition, s->reach.items[i]);
    return found;
}

static bool only_asks(ks_cursor word)
{
    return ks_at_any(word - 1, "ifdef ifndef defined") ||
           (ks_at(word - 1, "(") && ks_at(word - 2, "defined"));
}

/* Whether its value is read by the code that is tuned, or by an #if that can change that code. */
static bool is_read(const search *s, const char *name)
{
    for (const ks_directive *d = s->unit->directives;
         d < s->unit->directives + s->unit->directive_count; d++)
        for (ks_cursor word = d->words.first; word < d->words.end; word++)
            if (ks_at(word, name) && !only_asks(word) &&
                (ks_at(d->words.first, "pragma")
                     ? d->in_source || ks_at(word - 1, "unroll") || ks_at(word - 2, "unroll")
                     : matters(s, d)))
                return true;
    return ks_reach_has(s->reach, name);
}

/* `#ifndef NAME` with `#define NAME value` inside it offers a default. A header's guard has that
 * form too, but it holds more than the one line, and nothing reads it. */
static void read_default(const search *s, const ks_directive *d)
{
    ks_cursor name = d->words.end - 1 - ks_at(d->words.end - 1, ")");
    if (!ks_at(d->words.first, "ifndef") &&
        !(ks_at(d->words.first + 1, "!") && only_asks(name) && name <= d->words.first + 4))
        return;
    const ks_declaration *macro = ks_declaration_named(s->all, name->text, KS_DECLARES_MACRO);
    if (!macro || !encloses(s, d, macro) || macro->body.first >= macro->body.end)
        return;
    bool stands_alone = &s->unit->directives[d->closing] == d + 2 && d[2].code == d->code;
    if (!(stands_alone && s->is_plain && d->in_source) && !is_read(s, name->text))
        return;
    ks_knob knob = {.name = name->text, .kind = KS_KNOB_TYPE, .origin = KS_VALUES_DEFAULT};
    const char *value = ks_span_text(macro->body, "", "", s->arena);
    int64_t number = 0;
    if (ks_condition_value(ks_tokens_of(value, s->arena), &number)) {
        knob.kind = KS_KNOB_NUMBER;
        value = ks_arena_format(s->arena, "%lld", (long long)number);
    } else if (!ks_is_type_name(value)) {
        return;
    }
    ks_texts_add(s->arena, &knob.offered, value);
    ks_knobs_add(s->knobs, knob);
}

/* A name that #if compares and the code also uses, as in `#if STAGES > 1` and `tile[STAGES]`, is a
 * count, and 0 may not compile. */
static ks_knob_kind tested_kind(const search *s, ks_cursor word)
{
    if (!ks_at_any(word + 1, "== != < > <= >= <<") ||
        (ks_at(word + 2, "0") && !ks_at_any(word + 1, "<= >=")))
        return KS_KNOB_SWITCH;
    return ks_span_has(s->unit->code, word->text) ? KS_KNOB_NUMBER : KS_KNOB_SWITCH;
}

/* `#if BITS == 32` and `#elif BITS == 64` give both values, where a switch would give neither. */
static void read_comparisons(const search *s, ks_knob *knob)
{
    ks_texts values = {0};
    bool exceeds_one = false;
    for (size_t i = 0; i < s->unit->directive_count; i++) {
        ks_span words = s->unit->directives[i].words;
        for (ks_cursor t = words.first; ks_at_any(words.first, "if elif") && t < words.end; t++) {
            if (!ks_at(t, knob->name) || !ks_at(t + 1, "==") ||
                ks_plain_value(t[2].text).kind != KS_INT ||
                ks_name_index(t[2].text, values.items, values.count) < values.count)
                continue;
            ks_texts_add(s->arena, &values, t[2].text);
            exceeds_one |= !ks_at_any(t + 2, "0 1");
        }
    }
    if (exceeds_one && values.count > 1) {
        knob->kind = KS_KNOB_NUMBER;
        knob->origin = KS_VALUES_TESTED;
        knob->offered = values;
    }
}

/* The guard of a header that is not the source's own, such as CUBLAS_API_H_. */
static bool is_guard(const char *name)
{
    static const char *const patterns[] = {"*_H",    "*_H_",   "*_H__",
                                           "*_HPP*", "*_CUH*", "*_INCLUDED*"};
    for (size_t i = 0; i < KS_COUNT(patterns); i++)
        if (fnmatch(patterns[i], name, 0) == 0)
            return true;
    return false;
}

static void read_test(const search *s, const ks_directive *d, bool flags)
{
    for (ks_cursor word = d->words.first + 1; word < d->words.end; word++) {
        if (word->kind != KS_TOKEN_NAME || ks_at(word, "defined") || is_defined(s->all, word->text))
            continue;
        if (ks_at(word + 1, "(")) { /* a compiler's question, such as __has_include(<a/b.h>) */
            word = ks_cursor_step(word + 1) - 1;
        } else if (flags && only_asks(word) && !is_guard(word->text)) {
            ks_knobs_add(s->knobs,
                         (ks_knob){.name = word->text, .kind = KS_KNOB_FLAG, .is_tested = true});
        } else if (!flags && !only_asks(word) && !ks_knob_named(s->knobs, word->text)) {
            ks_knob knob = {.name = word->text, .kind = tested_kind(s, word), .is_tested = true};
            read_comparisons(s, &knob);
            ks_knobs_add(s->knobs, knob);
        }
    }
}

void ks_knobs_from_conditions(ks_knobs *knobs, const ks_declarations *all, ks_reach reach,
                              ks_arena *arena)
{
    search s = {knobs, all, &all->unit, reach, !all->has_host_code, arena};
    const ks_directive *end = s.unit->directives + s.unit->directive_count;
    for (const ks_directive *d = s.unit->directives; d < end; d++)
        if (ks_at_any(d->words.first, "if ifndef"))
            read_default(&s, d);
    for (int flags = 0; flags < 2; flags++)
        for (const ks_directive *d = s.unit->directives; d < end; d++)
            if (matters(&s, d))
                read_test(&s, d, flags);
}

bool ks_knobs_add_deciding(ks_knobs *knobs, const ks_declarations *all, const char *macro,
                           ks_arena *arena)
{
    search s = {.knobs = knobs, .all = all, .unit = &all->unit, .arena = arena};
    const ks_declaration *definition = ks_declaration_named(all, macro, KS_DECLARES_MACRO);
    size_t before = knobs->count;
    for (size_t i = 0; definition && i < s.unit->directive_count; i++) {
        const ks_directive *d = &s.unit->directives[i];
        if (ks_at_any(d->words.first, "if elif") && encloses(&s, d, definition))
            read_test(&s, d, false);
    }
    return knobs->count > before;
}

/* As in `int tid = 0;`, which a macro of that name would break. */
static bool is_declared_here(ks_cursor name)
{
    return name[-1].kind == KS_TOKEN_NAME && ks_at_any(name + 1, "= , ; )") &&
           !ks_at_any(name - 1, "const volatile typename return else sizeof and or not");
}

/* Whether the variable that `type` goes on to declare has members that no vector has. */
static bool declares_object(ks_span code, ks_cursor type)
{
    ks_cursor name = type + 1;
    while (ks_at_any(name, "* & const __restrict__ __restrict"))
        name++;
    for (ks_cursor t = name + 1; name->kind == KS_TOKEN_NAME && t < code.end; t++) {
        if (!ks_at(t, name->text))
            continue;
        ks_cursor after = ks_at(t + 1, "[") ? ks_cursor_step(t + 1) : t + 1;
        if (ks_at_any(after, ". ->") && !ks_at_any(after + 1, "x y z w"))
            return true;
    }
    return false;
}

static bool starts_parameter(const ks_declarations *all, ks_cursor word)
{
    const ks_declaration *around = ks_function_around(all, word);
    return around && word < around->parameters.end && word >= around->parameters.first &&
           ks_at_any(word - 1, "( ,");
}

bool ks_knobs_add_undefined(ks_knobs *knobs, const ks_declarations *all, const char *name)
{
    ks_knob knob = {.name = name, .kind = KS_KNOB_NUMBER};
    if (strcasecmp(name, "warp_size") == 0 || strcasecmp(name, "warpsize") == 0)
        knob.origin = KS_VALUES_WARP;
    size_t declared = 0;
    const ks_declaration *const *named = ks_declarations_named(all, name, &declared);
    if (ks_is_type_name(name) || (declared > 0 && named[declared - 1]->kind != KS_DECLARES_MACRO &&
                                  named[0]->kind <= KS_DECLARES_ENUM))
        return false;
    for (ks_cursor t = all->unit.code.first; t->kind; t++) {
        if (!ks_at(t, name) || ks_at_any(t - 1, ". ->"))
            continue;
        if (ks_at_any(t + 1, ":: . ->") || ks_at(t - 1, "::") || is_declared_here(t))
            return false;
        if (t[1].kind == KS_TOKEN_NAME || ks_at_any(t - 1, "const typedef __shared__") ||
            starts_parameter(all, t)) {
            knob.kind = KS_KNOB_TYPE;
            if (declares_object(all->unit.code, t))
                return false;
        } else if (ks_at_any(t + 1, "( [") && knob.kind != KS_KNOB_TYPE) {
            return false; /* a missing function or array */
        }
    }
    return ks_knobs_add(knobs, knob);
}

bool ks_knob_is_extent(const ks_knob *knob)
{
    static const char *const prefixes[] = {"image_", "matrix_", "grid_", "domain_", "num_"};
    static const char *const extents[] = {"n",      "m",     "size", "length", "width",
                                          "height", "depth", "rows", "cols",   "columns"};
    const char *name = knob->name;
    for (size_t i = 0; i < KS_COUNT(prefixes); i++)
        name += strncasecmp(name, prefixes[i], strlen(prefixes[i])) == 0 ? strlen(prefixes[i]) : 0;
    for (size_t i = 0; i < KS_COUNT(extents); i++)
        if (strcasecmp(name, extents[i]) == 0)
            return knob->kind == KS_KNOB_NUMBER && !knob->in_template &&
                   knob->origin == KS_VALUES_GUESSED;
    return false;
}

int ks_knob_axis(const ks_knob *knob)
{
    static const char stems[] =
        "blocksize blockdim block threads numthreads nthreads threadsperblock workgroupsize";
    char plain[32] = "";
    size_t length = 0;
    for (const char *at = knob->name; *at && length + 1 < sizeof plain; at++)
        if (*at != '_')
            plain[length++] = (char)(*at | 0x20);
    int axis = length > 1 && strchr("xyz", plain[length - 1]) ? plain[--length] - 'x' : 0;
    plain[length] = '\0';
    return knob->kind != KS_KNOB_TYPE && !knob->fixed && ks_word_among(plain, stems) ? axis : -1;
}

const char *ks_knob_values(const ks_knobs *knobs, const ks_knob *knob, ks_arena *arena)
{
    if (knob->block_sizes)
        return knob->block_sizes;
    if (knob->kind == KS_KNOB_SWITCH) {
        bool on = knob->origin == KS_VALUES_USED ? strcmp(knob->offered.items[0], "0") != 0
                                                 : knobs->switches_on;
        return on ? "1, 0" : "0, 1";
    }
    if (knob->origin == KS_VALUES_WARP)
        return "32";
    int least = knob->stays_small ? 1 : 1 << knobs->doublings;
    if (knob->origin == KS_VALUES_GUESSED)
        return knob->kind == KS_KNOB_TYPE
                   ? "float"
                   : ks_arena_format(arena, "%d, %d, %d", least, 2 * least, 4 * least);
    const char *text = knob->offered.items[0];
    for (size_t i = 1; i < knob->offered.count; i++)
        text = ks_arena_format(arena, "%s, %s", text, knob->offered.items[i]);
    return text;
}

const char *ks_knob_first(const ks_knobs *knobs, const ks_knob *knob, ks_arena *arena)
{
    const char *values = ks_knob_values(knobs, knob, arena);
    return ks_arena_copy(arena, values, strcspn(values, ","));
}
