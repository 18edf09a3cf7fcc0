#include "compiler/declared_types.h"

#include "base/file.h"
#include "compiler/type_text.h"
#include "cxx/declarations.h"
#include "cxx/macros.h"
#include "cxx/preprocess.h"

enum { MOST_LOOKUPS = 64 }; /* for one parameter: typedefs can lead in circles */

struct ks_declared_types {
    const ks_program *program;
    ks_arena *arena;
    ks_declarations all;
    ks_macros *macros; /* NULL until the program is read */
    int lookups;
};

ks_declared_types *ks_declared_types_create(const ks_program *program, ks_arena *arena)
{
    ks_declared_types self = {.program = program, .arena = arena};
    return ks_arena_copy(arena, &self, sizeof self);
}

static const char *find_header(const void *context, const char *name)
{
    const ks_program *program = context;
    for (size_t i = 0; i < program->header_count; i++)
        if (strcmp(program->headers[i].name, name) == 0)
            return program->headers[i].standard ? NULL : program->headers[i].text;
    return NULL;
}

static bool is_unread_include(const ks_declared_types *self, ks_span words)
{
    const ks_program *program = self->program;
    if (!ks_at(words.first, "include"))
        return false;
    size_t length = ks_header_name_length(words.first + 1);
    const char *name = ks_arena_copy(self->arena, words.first[1].at + 1, length);
    bool is_unread = length == 0 || name[0] == '/';
    for (size_t i = 0; !is_unread && i < program->folder_count; i++)
        is_unread =
            ks_file_exists(ks_arena_format(self->arena, "%s/%s", program->folders[i], name));
    return is_unread && !find_header(program, name);
}

/* Whether the compiler saw code or macros of the user's that the unit lacks. */
static bool is_incomplete(const ks_declared_types *self, const ks_unit *unit)
{
    for (size_t i = 0; i < self->program->option_count; i++) {
        const char *option = self->program->options[i];
        bool hides_macro = strncmp(option, "-D", 2) != 0 && strstr(option, "-D");
        if (hides_macro || strstr(option, "-include") || strstr(option, "-opt"))
            return true;
    }
    for (size_t i = 0; i < unit->directive_count; i++)
        if (is_unread_include(self, unit->directives[i].words))
            return true;
    return false;
}

static ks_tokens tokens_in(ks_span span)
{
    return (ks_tokens){(ks_token *)span.first, (size_t)(span.end - span.first), 0};
}

static bool is_type(const ks_declaration *item)
{
    return item->kind == KS_DECLARES_ALIAS || item->kind == KS_DECLARES_RECORD ||
           item->kind == KS_DECLARES_ENUM;
}

/* Whether a macro's name stands for one thing, wherever it is used. */
static bool has_one_meaning(const ks_declared_types *self, const ks_declaration *macro)
{
    ks_span name = {macro->all.first + 1, macro->all.first + 2};
    if (ks_type_of_text(name, self->arena).element.lanes || ks_library_typedef(macro->name).lanes)
        return false;
    size_t count = 0;
    const ks_declaration *const *named = ks_declarations_named(&self->all, macro->name, &count);
    for (size_t i = 0; i < count; i++)
        if (is_type(named[i]) || (named[i] != macro && named[i]->kind == KS_DECLARES_MACRO &&
                                  strcmp(ks_span_text(named[i]->body, "", "", self->arena),
                                         ks_span_text(macro->body, "", "", self->arena)) != 0))
            return false;
    return true;
}

static void read_program(ks_declared_types *self)
{
    const ks_program *program = self->program;
    ks_unit_input input = {
        .sources = &program->source,
        .source_count = 1,
        .header = find_header,
        .context = program,
        .settings = ks_option_macros(program->options, program->option_count, self->arena)};
    ks_unit unit = ks_unit_read_cautiously(&input, self->arena);
    self->macros = ks_macros_create(self->arena);
    if (is_incomplete(self, &unit))
        return;
    self->all = ks_declarations_of(unit, self->arena);
    for (const ks_declaration *d = self->all.items; d < self->all.items + self->all.count; d++) {
        if (d->kind != KS_DECLARES_MACRO)
            continue;
        /* No type has a question mark in it. */
        ks_macros_define(
            self->macros,
            has_one_meaning(self, d)
                ? tokens_in((ks_span){d->all.first + 1, d->all.end})
                : ks_tokens_of(ks_arena_format(self->arena, "%s ?", d->name), self->arena));
    }
}

static ks_span expanded(const ks_declared_types *self, ks_span span)
{
    ks_tokens out = {0};
    bool ok = ks_macros_expand(self->macros, tokens_in(span), &out);
    return ks_span_of(ok ? ks_tokens_line(out, self->arena) : "", self->arena);
}

static ks_param_type what_both_say(ks_param_type a, ks_param_type b)
{
    bool agree = a.pointers == b.pointers && a.element.lanes == b.element.lanes &&
                 a.element.scalar == b.element.scalar;
    return agree ? a : (ks_param_type){.pointers = KS_MIN(a.pointers, b.pointers)};
}

static ks_param_type resolve(ks_declared_types *self, ks_span parameter);

static ks_param_type meaning_of(ks_declared_types *self, const ks_declaration *item)
{
    if (item->kind != KS_DECLARES_ALIAS || item->template_list.first)
        return (ks_param_type){.name = item->name};
    ks_span text = item->all;
    text.first += ks_at(text.first, "using") ? 3 : 0;
    text = expanded(self, text);
    /* An array type is a pointer only where nothing points to it. */
    return ks_span_has(text, "[") ? (ks_param_type){0} : resolve(self, text);
}

static ks_param_type resolve(ks_declared_types *self, ks_span parameter)
{
    ks_param_type spelt = ks_type_of_text(parameter, self->arena);
    if (!spelt.name || self->lookups++ > MOST_LOOKUPS)
        return (ks_param_type){0};
    ks_param_type meant = {.name = spelt.name};
    meant.element = spelt.element.lanes ? spelt.element : ks_library_typedef(spelt.name);
    bool has_meaning = meant.element.lanes;
    size_t count = 0;
    const ks_declaration *const *named = ks_declarations_named(&self->all, spelt.name, &count);
    for (size_t i = 0; i < count; i++) {
        if (!is_type(named[i]))
            continue;
        ks_param_type other = meaning_of(self, named[i]);
        meant = has_meaning ? what_both_say(meant, other) : other;
        has_meaning = true;
    }
    meant.pointers += spelt.pointers;
    return meant;
}

/* The branches of an #if may give one body several heads, of which only the first was read. */
static bool has_other_head(const ks_declaration *kernel)
{
    return ks_span_has((ks_span){kernel->parameters.end, kernel->body.first}, "(");
}

const ks_param_type *ks_declared_types_of(ks_declared_types *self, const char *kernel, size_t count)
{
    if (!self->macros)
        read_program(self);
    ks_param_type *types = NULL;
    size_t found = 0;
    const ks_declaration *const *named =
        self->all.count ? ks_declarations_named(&self->all, kernel, &found) : NULL;
    for (size_t k = 0; k < found; k++) {
        if (named[k]->kind != KS_DECLARES_KERNEL || named[k]->template_list.first ||
            has_other_head(named[k]))
            return NULL;
        ks_span_list list = ks_span_split(expanded(self, named[k]->parameters));
        if (list.count != count)
            return NULL;
        types = types ? types : ks_arena_alloc(self->arena, count, sizeof *types);
        for (size_t i = 0; i < count; i++) {
            self->lookups = 0;
            ks_param_type type = resolve(self, list.items[i]);
            types[i] = k == 0 ? type : what_both_say(types[i], type);
        }
    }
    return types;
}
