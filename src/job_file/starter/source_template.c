#include "job_file/starter/source_template.h"

#include "job_file/reader.h"
#include "job_file/starter/lookup.h"

enum { MOST_USES = 64, MOST_VALUES = 12 };

typedef struct {
    const ks_declarations *all;
    const ks_declaration *function;
    ks_lookup *lookup;
    ks_knob *knobs; /* one for each template parameter */
    size_t count;
    int uses;
    ks_arena *arena;
} reading;

/* The type of the variable that a use passes for a parameter such as `const T *x`. */
static const char *deduced_type(const reading *r, const ks_knob *knob, ks_use use)
{
    ks_span_list parameters = ks_span_split(r->function->parameters);
    ks_span_list arguments = ks_span_split(use.arguments);
    for (size_t i = 0; i < parameters.count && i < arguments.count; i++) {
        ks_span argument = arguments.items[i];
        if (ks_span_find(parameters.items[i], knob->name) == parameters.items[i].end)
            continue;
        ks_span type = ks_span_is_name(argument) ? ks_lookup_type_of(r->lookup, argument.first)
                       : ks_at_any(argument.end - 1, ") }")
                           ? (ks_span){argument.first, ks_span_find(argument, "( {")}
                           : (ks_span){0};
        ks_found_type found = ks_lookup_type(r->lookup, type);
        if (found.record || ks_is_type_name(found.name))
            return found.name;
    }
    return NULL;
}

static bool is_enumerator(const reading *r, ks_span value)
{
    const ks_declaration *named =
        ks_declaration_named(r->all, value.end[-1].text, KS_DECLARES_VARIABLE);
    return ks_at(value.end - 2, "::") ||
           (named && ks_span_has(named->all, "enum") && ks_span_is_name(value));
}

static void offer(const reading *r, ks_knob *knob, ks_span value, const char *type,
                  ks_knob_origin origin)
{
    bool is_first = knob->origin == KS_VALUES_GUESSED && !knob->fixed;
    const char *text = type;
    if (knob->kind == KS_KNOB_TYPE && value.first) {
        ks_found_type found = ks_lookup_type(r->lookup, value);
        bool is_found = found.record || ks_is_type_name(found.name) || strchr(found.name, ':') ||
                        ks_at_any(value.first, "void") || origin == KS_VALUES_DEFAULT;
        text = !is_found ? NULL
                         : ks_arena_format(
                               r->arena, "%s%s%s",
                               found.record && !strchr(found.name, ':') ? found.record->scope : "",
                               found.name, found.pointers ? "*" : "");
    } else if (value.first) {
        text = is_enumerator(r, value) ? NULL : ks_lookup_number(r->lookup, value);
        if (is_enumerator(r, value) || (text && ks_plain_value(text).kind != KS_INT) ||
            (!text && origin == KS_VALUES_DEFAULT))
            text = text && !strchr(text, '/') ? text : ks_span_text(value, "", "", r->arena);
    }
    if (!text || knob->fixed)
        return;
    if (knob->kind == KS_KNOB_TYPE ? !ks_is_type_name(text) : ks_plain_value(text).kind != KS_INT) {
        knob->fixed = is_first ? text : NULL;
    } else if (is_first || (knob->kind != KS_KNOB_TYPE && knob->offered.count < MOST_VALUES &&
                            ks_name_index(text, knob->offered.items, knob->offered.count) ==
                                knob->offered.count)) {
        /* Variants of different types would solve different problems, so a type has one value. */
        ks_texts_add(r->arena, &knob->offered, text);
        knob->origin = origin;
    }
}

static void read_values(reading *r, ks_use use)
{
    ks_span_list values = ks_span_split(use.template_list);
    r->uses++;
    for (size_t i = 0; i < r->count; i++) {
        ks_knob *knob = &r->knobs[i];
        if (i < values.count)
            offer(r, knob, values.items[i], NULL, KS_VALUES_USED);
        else if (knob->kind == KS_KNOB_TYPE)
            offer(r, knob, (ks_span){0}, deduced_type(r, knob, use), KS_VALUES_USED);
    }
}

/* A use within a template has other values for each use of that template. */
static void read_use(reading *r, ks_use use)
{
    const ks_declaration *around = ks_function_around(r->all, use.name);
    int before = r->uses;
    ks_use outer = {0};
    while (around && around->template_list.first && r->uses < MOST_USES &&
           ks_next_use(r->all, around, &outer)) {
        ks_lookup_enter(r->lookup, around, outer);
        read_values(r, use);
    }
    if (r->uses == before)
        read_values(r, use);
}

void ks_read_template(const ks_declarations *all, const ks_declaration *function, ks_knobs *knobs,
                      ks_arena *arena)
{
    reading r = {all, function, NULL, &knobs->items[knobs->count], 0, 0, arena};
    ks_span_list parameters = ks_span_split(r.function->template_list);
    ks_cursor names[KS_MOST_ITEMS] = {0};
    /* One with no name has a default, as all after it must, and a pack may stay empty. */
    for (; r.count < parameters.count; r.count++) {
        ks_span parameter = parameters.items[r.count];
        ks_cursor name = names[r.count] = ks_declared_name(parameter, true);
        if (!name || ks_at(name - 1, "..."))
            break;
        ks_knob knob = {.name = name->text, .in_template = true};
        knob.kind = ks_at_any(name - 1, "typename class") ? KS_KNOB_TYPE
                    : ks_at(name - 1, "bool")             ? KS_KNOB_SWITCH
                                                          : KS_KNOB_NUMBER;
        if (!ks_knobs_add(knobs, knob))
            break;
    }
    r.lookup = ks_lookup_create(all, knobs, r.function, arena);
    for (ks_use use = {0}; r.count > 0 && r.uses < MOST_USES && ks_next_use(all, r.function, &use);)
        read_use(&r, use);
    for (size_t i = 0; i < r.count; i++)
        if (names[i] && ks_at(names[i] + 1, "=") && r.knobs[i].origin == KS_VALUES_GUESSED)
            offer(&r, &r.knobs[i], (ks_span){names[i] + 2, parameters.items[i].end}, NULL,
                  KS_VALUES_DEFAULT);
}
