#include "job_file/starter/variables.h"

#include "job_file/reader.h"
#include "job_file/starter/lookup.h"

enum { MOST_DEPTH = 6, MOST_MEMBERS = 1024, POINTER_BYTES = 8 };

#define SUPPLIED "cudaStream_t CUstream cublasHandle_t cublasLtHandle_t cudnnHandle_t"

typedef struct {
    ks_reach reach;
    const ks_knobs *knobs;
    ks_lookup *lookup;
    int depth, members;
    ks_arena *arena;
} reading;

/* Only `name[...] =` is surely a write, and only `name[...]` alone a read. */
static ks_access guess_access(ks_span body, const char *name)
{
    bool read = false;
    bool written = false;
    for (ks_cursor t = body.first; t < body.end; t++) {
        if (!ks_at(t, name))
            continue;
        ks_cursor after = t + 1;
        while (ks_at_any(after, "[ ."))
            after = ks_at(after, ".") ? after + 2 : ks_cursor_step(after);
        bool both = after == t + 1 || ks_at_any(t - 1, "& ++ --") ||
                    ks_at_any(after, "+= -= *= /= %= &= |= ^= ++ --");
        written |= both || ks_at(after, "=");
        read |= both || !ks_at(after, "=");
    }
    return !written ? KS_ACCESS_IN : read ? KS_ACCESS_INOUT : KS_ACCESS_OUT;
}

static ks_access access_of(const reading *r, const char *name)
{
    ks_span body = r->reach.items[0]->body;
    return r->depth > 0 && !ks_span_has(body, name) ? KS_ACCESS_INOUT : guess_access(body, name);
}

/* Reads a call such as tex2D<float4>(image, x, y) or surf2Dwrite(value, image, x, y). */
static void read_view_call(const reading *r, ks_cursor call, ks_variable *view)
{
    const char *digit = strpbrk(call->text, "123");
    view->rank = digit ? *digit - '0' : 2;
    ks_found_type type =
        ks_lookup_type(r->lookup, ks_at(call + 1, "<") ? ks_span_inside(call + 1) : (ks_span){0});
    if (ks_is_type_name(type.name) || ks_knob_named(r->knobs, type.name))
        view->type = type.name;
    if (strstr(call->text, "write"))
        view->access = KS_ACCESS_INOUT;
    if (strstr(call->text, "Layered") || strstr(call->text, "Cubemap") || strstr(call->text, "Lod"))
        view->doubt = "a job can make no layered, cubemap or mipmapped view";
}

static void read_view(const reading *r, ks_variable *view)
{
    const char *prefix = view->form == KS_HOLDS_TEXTURE ? "tex" : "surf";
    view->rank = 2;
    /* A helper may call it by another name, so any such call will do where none names this one. */
    for (int must_name = 0; must_name < 2; must_name++) {
        for (size_t i = 0; i < r->reach.count; i++) {
            for (ks_cursor t = r->reach.items[i]->all.first; t < r->reach.items[i]->all.end; t++) {
                if (strncmp(t->text, prefix, strlen(prefix)) != 0 || !ks_at_any(t + 1, "< (") ||
                    !strchr("123C", t->text[strlen(prefix)]))
                    continue;
                ks_cursor open = ks_at(t + 1, "<") ? ks_cursor_skip(t + 1) : t + 1;
                if (!must_name || ks_span_has(ks_span_inside(open), view->name))
                    read_view_call(r, t, view);
            }
        }
    }
}

/* The rank stands in the instruction or the function: cp.async.bulk.tensor.3d, ..._tensor_3d_... */
static int tensor_rank(const reading *r)
{
    for (size_t i = 0; i < r->reach.count; i++) {
        for (ks_cursor t = r->reach.items[i]->all.first; t < r->reach.items[i]->all.end; t++) {
            const char *word = strstr(t->text, "bulk") ? strstr(t->text, "tensor") : NULL;
            if (word && strlen(word) > 8 && word[8] == 'd' && word[7] >= '1' && word[7] <= '5')
                return word[7] - '0';
        }
    }
    return 2;
}

typedef struct {
    int64_t bytes, alignment;
    const char *only_type; /* where every member has the same one */
    int64_t only_bytes;    /* of that type */
} layout;

/* False where it depends on a parameter. */
static bool measure(const reading *r, const ks_variable *v, layout *result)
{
    *result = (layout){.bytes = POINTER_BYTES, .alignment = POINTER_BYTES};
    ks_value count = ks_plain_value(v->count ? v->count : "1");
    ks_type type;
    ks_error ignored;
    if (v->form == KS_HOLDS_VALUE) {
        if (v->doubt || count.kind != KS_INT || !ks_type_parse(v->type, &type, &ignored))
            return false;
        int64_t bytes = (int64_t)ks_scalar_bytes(type.scalar);
        *result = (layout){bytes * type.lanes * count.i,
                           KS_MIN(type.lanes == 3 ? bytes : bytes * type.lanes, 16), v->type,
                           bytes * type.lanes};
    } else if (v->form == KS_HOLDS_STRUCT) {
        *result = (layout){.alignment = KS_MAX(v->alignment, 1)};
        for (size_t i = 0; i < v->field_count; i++) {
            layout field;
            if (!measure(r, &v->fields[i], &field))
                return false;
            bool agrees = i == 0 || (result->only_type && field.only_type &&
                                     strcmp(result->only_type, field.only_type) == 0);
            result->only_type = agrees ? field.only_type : NULL;
            result->only_bytes = field.only_bytes;
            result->bytes += (field.alignment - result->bytes % field.alignment) % field.alignment;
            result->bytes += field.bytes;
            result->alignment = KS_MAX(result->alignment, field.alignment);
        }
        result->bytes +=
            (result->alignment - result->bytes % result->alignment) % result->alignment;
    }
    result->alignment = KS_MAX(result->alignment, v->alignment);
    return v->form != KS_HOLDS_TENSOR_MAP;
}

static const char *times(const reading *r, const char *a, const char *b)
{
    ks_value x = ks_plain_value(a ? a : "1");
    ks_value y = ks_plain_value(b);
    if (x.kind == KS_INT && y.kind == KS_INT && x.i <= INT32_MAX && y.i <= INT32_MAX)
        return ks_arena_format(r->arena, "%lld", (long long)x.i * y.i);
    return a ? ks_arena_format(r->arena, "(%s) * (%s)", a, b) : b;
}

static void give_up(const reading *r, ks_variable *v, const char *type)
{
    *v = (ks_variable){.name = v->name, .type = "float", .count = v->count};
    v->doubt = ks_arena_format(r->arena, "give a plain type as large as %s", type);
}

/* Structs in an array are described as a run of their one type, or else of bytes. */
static void flatten(const reading *r, ks_variable *v, const char *spelt)
{
    layout whole;
    ks_variable element = *v;
    element.count = NULL;
    if (!measure(r, &element, &whole)) {
        give_up(r, v, spelt);
        return;
    }
    *v = (ks_variable){
        .name = v->name, .type = whole.only_type, .count = v->count, .alignment = whole.alignment};
    if (!v->type) {
        v->type = "uint8";
        v->is_zero = true;
        v->doubt =
            ks_arena_format(r->arena, "these are the bytes of %s; fill them from a file", spelt);
    }
    long long run = whole.only_type ? whole.bytes / whole.only_bytes : whole.bytes;
    v->count = times(r, v->count, ks_arena_format(r->arena, "%lld", run));
}

static ks_variable read_variable(reading *r, ks_span type, ks_span declarator);

static int64_t alignment_in(const reading *r, ks_span head)
{
    ks_cursor word = ks_span_find(head, "__align__ __builtin_align__ alignas");
    const char *text =
        word < head.end ? ks_lookup_number(r->lookup, ks_span_inside(word + 1)) : NULL;
    ks_value alignment = ks_plain_value(text ? text : "0");
    return alignment.kind == KS_INT ? KS_MAX(alignment.i, 0) : 0;
}

/* Reads `float *x, y[4]`, whose type is spelt only once. */
static void read_declarators(reading *r, ks_span statement, ks_variables *list)
{
    ks_span_list declarators = ks_span_split(statement);
    ks_cursor name = declarators.count ? ks_declared_name(declarators.items[0], true) : NULL;
    if (!name)
        return;
    ks_span type = {statement.first, ks_span_find((ks_span){statement.first, name}, "* &")};
    declarators.items[0].first = type.end;
    for (size_t i = 0; i < declarators.count && list->count < KS_MOST_ITEMS; i++) {
        ks_variable *v = &list->items[list->count++];
        *v = read_variable(r, type, declarators.items[i]);
        v->alignment = KS_MAX(v->alignment, alignment_in(r, type));
    }
}

/* False for what `fields` cannot lay out: bit-fields, and unions or structs with no name. */
static bool read_members(reading *r, const ks_declaration *record, ks_variables *fields)
{
    for (ks_cursor t = record->body.first; t < record->body.end;) {
        ks_span head = {t, KS_MIN(ks_cursor_find(t, "; {"), record->body.end)};
        ks_cursor call = ks_span_find(head, "( = operator");
        while (call < head.end && ks_at_any(call - 1, KS_ATTRIBUTES))
            call = ks_span_find((ks_span){ks_cursor_step(call), head.end}, "( = operator");
        bool is_function = call < head.end && !ks_at(call, "=");
        if (ks_at_any(t, "public private protected")) {
            t += 2;
            continue;
        }
        if (ks_at(t, "virtual") || (ks_at(head.end, "{") && ks_at_any(t, "union struct")) ||
            (!is_function && ks_span_find(head, ":") < call && !ks_at(t, "enum")))
            return false;
        t = is_function ? ks_cursor_step(head.end) : ks_cursor_find(t, ";") + 1;
        if (!is_function && !ks_span_has(head, "static typedef using friend") &&
            !ks_at_any(head.first, ", ;") && !(ks_at(head.first, "enum") && ks_at(head.end, "{")))
            read_declarators(r, (ks_span){head.first, t - 1}, fields);
    }
    return true;
}

static bool read_struct(reading *r, const ks_found_type *type, ks_variable *v)
{
    const ks_declaration *record = type->record;
    ks_span head = {record->template_list.first ? record->template_list.end + 1 : record->all.first,
                    record->body.first - 1};
    if (r->depth == MOST_DEPTH || r->members > MOST_MEMBERS || ks_span_has(head, "union"))
        return false;
    ks_span_list parameters = ks_span_split(record->template_list);
    for (size_t i = 0; i < parameters.count && i < type->arguments.count; i++) {
        ks_cursor name = ks_declared_name(parameters.items[i], true);
        if (name)
            ks_lookup_bind(r->lookup, record, name->text,
                           ks_span_text(type->arguments.items[i], "", "", r->arena));
    }
    ks_variables *fields = ks_arena_alloc(r->arena, 1, sizeof *fields);
    r->depth++;
    ks_cursor colon = ks_span_find(head, ":");
    if (colon < head.end) {
        colon += ks_at_any(colon + 1, "public private protected");
        fields->items[0] =
            read_variable(r, (ks_span){colon + 1, head.end}, (ks_span){head.end, head.end});
        const ks_variable *base = &fields->items[0];
        fields->count = base->field_count != 1 || strcmp(base->fields[0].name, "padding") != 0;
    }
    bool understood = read_members(r, record, fields);
    r->depth--;
    if (fields->count == 0) /* even an empty struct has a byte */
        fields->items[fields->count++] =
            (ks_variable){.name = "padding", .type = "uint8", .is_zero = true};
    v->alignment = alignment_in(r, head);
    v->form = KS_HOLDS_STRUCT;
    v->fields = fields->items;
    v->field_count = fields->count;
    return understood;
}

static const char *enum_type(const reading *r, const ks_declaration *record)
{
    ks_span head = {record->all.first, record->body.first - 1};
    ks_cursor colon = ks_span_find(head, ":");
    const char *base =
        colon < head.end ? ks_lookup_type(r->lookup, (ks_span){colon + 1, head.end}).name : "";
    return ks_is_type_name(base) ? base : "int32";
}

/* Describes one value of the type, whatever points to it. */
static void read_type(reading *r, const ks_found_type *type, ks_variable *v)
{
    const ks_knob *knob = ks_knob_named(r->knobs, type->name);
    v->type = "float";
    if (type->record && type->record->kind == KS_DECLARES_ENUM) {
        v->type = enum_type(r, type->record);
        v->is_zero = true;
    } else if (ks_word_among(type->name, "cudaTextureObject_t CUtexObject")) {
        v->form = KS_HOLDS_TEXTURE;
    } else if (ks_word_among(type->name, "cudaSurfaceObject_t CUsurfObject")) {
        v->form = KS_HOLDS_SURFACE;
    } else if (ks_word_among(type->name, "CUtensorMap")) {
        v->form = KS_HOLDS_TENSOR_MAP;
        v->rank = tensor_rank(r);
        v->doubt = "the array's type, and the box that the kernel copies";
    } else if (ks_word_among(type->name, "dim3")) {
        v->type = "uint3";
    } else if (!type->record && (knob || ks_is_type_name(type->name))) {
        v->type = type->name;
    } else if (!type->record || !read_struct(r, type, v)) {
        give_up(r, v, type->name);
    }
    if (v->form == KS_HOLDS_TEXTURE || v->form == KS_HOLDS_SURFACE)
        read_view(r, v);
}

static ks_variable read_variable(reading *r, ks_span spelt, ks_span declarator)
{
    ks_found_type type = ks_lookup_type(r->lookup, spelt);
    ks_cursor name = ks_declared_name(declarator, false);
    ks_variable v = {.name = name ? name->text : "base"};
    ks_cursor t = declarator.first;
    for (; t < declarator.end && !ks_at_any(t, "[ = {"); t++)
        type.pointers += ks_at(t, "*");
    bool is_unsized = false;
    for (; t < declarator.end && ks_at(t, "["); t = ks_cursor_step(t)) {
        const char *extent = ks_lookup_number(r->lookup, ks_span_inside(t));
        is_unsized |= !extent && !ks_at(t + 1, "]");
        v.count = times(r, v.count, extent ? extent : "1");
    }
    r->members++;
    if (type.pointers > (v.count && r->depth > 0 ? 0 : 1)) {
        v = (ks_variable){.name = v.name,
                          .form = v.count ? KS_HOLDS_VALUE : KS_HOLDS_ARRAY,
                          .type = "uint64",
                          .count = v.count,
                          .is_zero = true,
                          .doubt = "these are pointers, and a job can only leave them null"};
        return v;
    }
    read_type(r, &type, &v);
    if (v.form != KS_HOLDS_VALUE && (type.pointers > 0 || v.count))
        flatten(r, &v, type.name);
    if (is_unsized)
        v.doubt = "the size is not as the source has it";
    if (type.pointers > 0) {
        v.form = KS_HOLDS_ARRAY;
        v.alignment = 0;
        v.access = type.is_const ? KS_ACCESS_IN : access_of(r, v.name);
    }
    return v;
}

static void read_parameter(reading *r, ks_span parameter, ks_variables *arguments)
{
    ks_cursor name = ks_declared_name(parameter, true);
    ks_span type = {parameter.first, name ? name : ks_span_find(parameter, "[ =")};
    ks_found_type found = ks_lookup_type(r->lookup, type);
    bool is_host = r->reach.items[0]->kind != KS_DECLARES_KERNEL;
    if (found.pointers == 0 &&
        (ks_word_among(found.name, "void ...") || (is_host && ks_word_among(found.name, SUPPLIED))))
        return;
    /* A parameter that looks like an array is a pointer. */
    const char *text = ks_arena_format(
        r->arena, "%s %s", ks_span_has((ks_span){type.end, parameter.end}, "[") ? "*" : "",
        name ? name->text : ks_arena_format(r->arena, "arg%zu", arguments->count));
    arguments->items[arguments->count++] = read_variable(r, type, ks_span_of(text, r->arena));
}

/* Those with an initial value need no fill. */
static void read_symbol(reading *r, const ks_declaration *symbol, ks_variables *symbols)
{
    if (!ks_span_has(symbol->all, "__constant__") ||
        ks_span_find(symbol->all, "= { * extern") < symbol->all.end)
        return;
    ks_variables *all = ks_arena_alloc(r->arena, 1, sizeof *all);
    read_declarators(r, symbol->all, all);
    for (ks_variable *v = all->items; v < all->items + all->count; v++) {
        if (strcmp(v->name, symbol->name) != 0 || symbols->count == KS_MOST_ITEMS)
            continue;
        if (v->form != KS_HOLDS_VALUE)
            flatten(r, v, "its struct");
        symbols->items[symbols->count++] = *v;
    }
}

void ks_read_parameters(const ks_declarations *all, const ks_declaration *function, ks_reach reach,
                        const ks_knobs *knobs, ks_variables *arguments, ks_arena *arena)
{
    reading r = {.reach = reach, .knobs = knobs, .arena = arena};
    r.lookup = ks_lookup_create(all, knobs, function, arena);
    ks_span_list parameters = ks_span_split(function->parameters);
    for (size_t i = 0; i < parameters.count; i++)
        read_parameter(&r, parameters.items[i], arguments);
}

void ks_read_symbols(const ks_declarations *all, ks_reach reach, const ks_knobs *knobs,
                     ks_variables *symbols, ks_arena *arena)
{
    reading r = {.reach = reach, .knobs = knobs, .arena = arena};
    r.lookup = ks_lookup_create(all, knobs, reach.items[0], arena);
    for (const ks_declaration *d = all->items; d < all->items + all->count; d++) {
        if (d->kind != KS_DECLARES_VARIABLE)
            continue;
        bool matters = d->in_source && !all->has_host_code;
        for (size_t i = 0; i < reach.count; i++)
            matters |= reach.items[i] == d;
        for (size_t i = 0; i < symbols->count; i++)
            matters &= strcmp(symbols->items[i].name, d->name) != 0;
        if (matters)
            read_symbol(&r, d, symbols);
    }
}
