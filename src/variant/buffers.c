#include "variant/buffers.h"

#include "cxx/scanner.h"
#include "variant/arguments.h"
#include "variant/view_rules.h"

#include <string.h>

enum { MAX_VECTOR_ALIGNMENT = 16 };

struct ks_buffer_maker {
    const ks_job *job;
    const ks_kernel *kernel;
    ks_value *slots; /* a copy, whose `i` changes */
    size_t map_alignment, capacity;
    ks_plan *plan;
    ks_arena *arena;
    ks_error *err;
    bool allows_any_box;
};

/* A value that is being laid out. Starts as {0}. */
typedef struct {
    uint8_t *bytes;
    size_t size, capacity, alignment;
    ks_link *links;
    size_t link_count, link_capacity;
} layout;

ks_buffer_maker *ks_buffers_start(const ks_job *job, const ks_kernel *kernel, const ks_value *slots,
                                  size_t map_alignment, ks_arena *arena, ks_plan *plan,
                                  ks_error *err)
{
    size_t count = plan->buffer_count = ks_argument_count(job, kernel);
    plan->buffers = ks_arena_alloc(arena, count, sizeof *plan->buffers);
    for (size_t i = 0; i < count; i++)
        plan->buffers[i] = (ks_plan_buffer){.name = "", .kind = KS_BUFFER_UNUSED};
    ks_buffer_maker maker = {
        job,           kernel, ks_arena_copy(arena, slots, job->scope.count * sizeof *slots),
        map_alignment, count,  plan,
        arena,         err,    false};
    return ks_arena_copy(arena, &maker, sizeof maker);
}

void ks_buffers_allow_any_box(ks_buffer_maker *m)
{
    m->allows_any_box = true;
}

size_t ks_passed_bytes(const ks_plan_buffer *buffer)
{
    return buffer->kind == KS_BUFFER_ARRAY  ? sizeof(uint64_t)
           : buffer->kind == KS_BUFFER_VIEW ? ks_view_bytes(buffer->view)
                                            : buffer->value.size;
}

uint32_t ks_buffer_add(ks_buffer_maker *m, const ks_plan_buffer *buffer)
{
    ks_plan *plan = m->plan;
    plan->buffers = ks_arena_grow(m->arena, plan->buffers, &m->capacity, plan->buffer_count + 1,
                                  sizeof *buffer);
    plan->buffers[plan->buffer_count] = *buffer;
    return (uint32_t)plan->buffer_count++;
}

/* Adds zeros at the next multiple of the alignment, and gives their place. */
static size_t reserve(ks_buffer_maker *m, layout *out, size_t bytes, size_t alignment)
{
    size_t at = (out->size + alignment - 1) / alignment * alignment;
    out->bytes = ks_arena_grow(m->arena, out->bytes, &out->capacity, at + bytes + 1, 1);
    memset(out->bytes + out->size, 0, at + bytes - out->size);
    out->size = at + bytes;
    out->alignment = KS_MAX(out->alignment, alignment);
    return at;
}

static void add_link(ks_buffer_maker *m, layout *out, size_t at, ks_link link)
{
    out->links =
        ks_arena_grow(m->arena, out->links, &out->link_capacity, out->link_count + 1, sizeof link);
    link.at += (uint32_t)at;
    out->links[out->link_count++] = link;
}

/* Gives the array behind an alias or a view, and the place in it. */
static bool link_array(ks_buffer_maker *m, const ks_argument *argument, ks_link *link)
{
    *link = (ks_link){0};
    return ks_buffer_of(m, ks_argument_index(m->job, m->kernel, argument->target),
                        m->slots[m->job->scope.count - 1].i, &link->buffer) &&
           ks_argument_offset(argument, &m->plan->buffers[link->buffer], m->slots, m->arena,
                              &link->offset_bytes, m->err);
}

static bool has_name(const ks_file *file, const char *name)
{
    ks_token token = ks_scan(strstr(file->text, name) ? file->text : "");
    while (token.kind != KS_TOKEN_END && !ks_token_spells(&token, name))
        ks_scan_next(&token);
    return token.kind != KS_TOKEN_END;
}

static bool mentions(const ks_buffer_maker *m, const char *word)
{
    bool found = false;
    for (size_t i = 0; !found && i < m->kernel->source_count; i++)
        found = has_name(&m->kernel->sources[i], word);
    for (size_t i = 0; !found && i < m->job->header_count; i++)
        found = has_name(&m->job->headers[i], word);
    return found;
}

static bool make_view(ks_buffer_maker *m, const ks_argument *argument, ks_plan_buffer *buffer)
{
    ks_link *link = ks_arena_alloc(m->arena, 1, sizeof *link);
    ks_view *view = ks_arena_alloc(m->arena, 1, sizeof *view);
    *buffer = (ks_plan_buffer){.name = argument->name,
                               .kind = KS_BUFFER_VIEW,
                               .links = link,
                               .link_count = 1,
                               .view = view};
    if (!link_array(m, argument, link) ||
        !ks_view_eval(argument, &m->plan->buffers[link->buffer], link->offset_bytes, m->slots,
                      m->arena, view, m->err) ||
        (!m->allows_any_box && !ks_box_check(argument, view, m->err)))
        return false;
    if (view->kind == KS_VIEW_TEXTURE && view->rank == 1 &&
        !argument->view->choices[KS_CHOICE_LOOKUP].expr)
        view->is_sampled = view->is_linear || view->is_normalized ||
                           (mentions(m, "tex1D") && !mentions(m, "tex1Dfetch"));
    return true;
}

static bool lay_out(ks_buffer_maker *m, const ks_argument *argument, layout *out);

static void lay_out_link(ks_buffer_maker *m, ks_link link, layout *out)
{
    size_t bytes = ks_passed_bytes(&m->plan->buffers[link.buffer]);
    add_link(m, out, reserve(m, out, bytes, KS_MIN(bytes, m->map_alignment)), link);
}

static bool lay_out_numbers(ks_buffer_maker *m, const ks_argument *argument, layout *out)
{
    ks_type type;
    ks_bytes value;
    if (!ks_argument_value(argument, m->slots, m->arena, &type, &value, m->err))
        return false;
    /* CUDA aligns a vector of two or four to its whole size. */
    size_t alignment = ks_scalar_bytes(type.scalar) * (type.lanes == 3 ? 1 : type.lanes);
    size_t at = reserve(m, out, value.size, KS_MIN(alignment, MAX_VECTOR_ALIGNMENT));
    memcpy(out->bytes + at, value.data, value.size);
    return true;
}

static bool lay_out_struct(ks_buffer_maker *m, const ks_argument *argument, layout *out)
{
    layout inner = {.alignment = KS_MAX(argument->alignment, 1)};
    for (size_t i = 0; i < argument->field_count; i++)
        if (!lay_out(m, &argument->fields[i], &inner))
            return false;
    reserve(m, &inner, inner.size == 0, 1); /* C++ gives an empty struct one byte */
    reserve(m, &inner, 0, inner.alignment);
    size_t at = reserve(m, out, inner.size, inner.alignment);
    memcpy(out->bytes + at, inner.bytes, inner.size);
    for (size_t i = 0; i < inner.link_count; i++)
        add_link(m, out, at, inner.links[i]);
    return true;
}

static bool lay_out_alias(ks_buffer_maker *m, const ks_argument *argument, layout *out)
{
    size_t index = ks_argument_index(m->job, m->kernel, argument->target);
    const ks_argument *target = ks_argument_at(m->job, m->kernel, index);
    ks_link link = {0};
    if (!target->is_array && !target->view)
        return lay_out(m, target, out);
    if (!(target->view ? ks_buffer_of(m, index, m->slots[m->job->scope.count - 1].i, &link.buffer)
                       : link_array(m, argument, &link)))
        return false;
    lay_out_link(m, link, out);
    return true;
}

static bool lay_out_view(ks_buffer_maker *m, const ks_argument *argument, layout *out)
{
    ks_plan_buffer view;
    if (!make_view(m, argument, &view))
        return false;
    lay_out_link(m, (ks_link){.buffer = ks_buffer_add(m, &view)}, out);
    return true;
}

static bool lay_out(ks_buffer_maker *m, const ks_argument *argument, layout *out)
{
    reserve(m, out, 0, KS_MAX(argument->alignment, 1));
    if (argument->form == KS_FORM_NONE)
        reserve(m, out, sizeof(uint64_t), sizeof(uint64_t));
    bool ok = argument->form == KS_FORM_NONE      ? true
              : argument->form == KS_FORM_NUMBERS ? lay_out_numbers(m, argument, out)
              : argument->form == KS_FORM_STRUCT  ? lay_out_struct(m, argument, out)
              : argument->form == KS_FORM_ALIAS   ? lay_out_alias(m, argument, out)
                                                  : lay_out_view(m, argument, out);
    return ok && (out->size <= KS_MAX_VALUE_BYTES ||
                  ks_fail(m->err, KS_BAD_INPUT,
                          "%s: '%s' takes a struct past the limit of %d bytes; pass an array",
                          argument->where, argument->name, KS_MAX_VALUE_BYTES));
}

static bool make_buffer(ks_buffer_maker *m, const ks_argument *argument, bool is_symbol,
                        ks_plan_buffer *buffer)
{
    *buffer = (ks_plan_buffer){.name = argument->name, .kind = KS_BUFFER_VALUE};
    if (argument->is_array)
        return ks_argument_array(m->job, argument, m->slots, m->arena, buffer, m->err);
    if (argument->form == KS_FORM_NUMBERS)
        return ks_argument_value(argument, m->slots, m->arena, &buffer->type, &buffer->value,
                                 m->err);
    if (argument->view && !is_symbol)
        return make_view(m, argument, buffer);
    layout value = {0};
    if (!lay_out(m, argument, &value))
        return false;
    buffer->value = (ks_bytes){value.bytes, value.size};
    buffer->links = value.links;
    buffer->link_count = value.link_count;
    return true;
}

/* Only a kernel's own arguments can use `i`. In an array's fill it means the element. */
static bool varies(const ks_buffer_maker *m, const ks_argument *argument)
{
    if (argument->is_array)
        return false;
    bool found = ks_argument_uses(argument, m->job->scope.count - 1);
    for (size_t i = 0; !found && i < argument->field_count; i++)
        found = varies(m, &argument->fields[i]);
    return found ||
           (argument->target &&
            varies(m, ks_argument_at(m->job, m->kernel,
                                     ks_argument_index(m->job, m->kernel, argument->target))));
}

bool ks_buffer_of(ks_buffer_maker *m, size_t index, int64_t repeat, uint32_t *buffer)
{
    const ks_argument *argument = ks_argument_at(m->job, m->kernel, index);
    bool is_symbol = index >= m->job->argument_count + m->kernel->argument_count;
    *buffer = (uint32_t)index;
    if (m->plan->buffers[index].kind != KS_BUFFER_UNUSED)
        return true;
    ks_plan_buffer made;
    m->slots[m->job->scope.count - 1] = ks_int(repeat);
    if (!make_buffer(m, argument, is_symbol, &made))
        return false;
    made.kind = is_symbol ? KS_BUFFER_SYMBOL : made.kind;
    if (!is_symbol && index >= m->job->argument_count && varies(m, argument))
        *buffer = ks_buffer_add(m, &made);
    else
        m->plan->buffers[index] = made;
    return true;
}

void ks_buffers_finish(ks_buffer_maker *m)
{
    const ks_plan *plan = m->plan;
    bool *is_addressed = ks_arena_alloc(m->arena, plan->buffer_count, sizeof(bool));
    bool *has_surface = ks_arena_alloc(m->arena, plan->buffer_count, sizeof(bool));
    for (const ks_step *step = plan->steps; step < plan->steps + plan->step_count; step++)
        for (size_t i = 0; i < step->argument_count; i++)
            if (step->arguments[i] != KS_NULL_ARGUMENT)
                is_addressed[step->arguments[i]] = true;
    const ks_plan_buffer *end = plan->buffers + plan->buffer_count;
    for (const ks_plan_buffer *buffer = plan->buffers; buffer < end; buffer++) {
        const ks_view *view = buffer->view;
        for (size_t i = 0; i < buffer->link_count; i++) {
            is_addressed[buffer->links[i].buffer] |= !view || view->kind == KS_VIEW_TENSOR_MAP;
            has_surface[buffer->links[i].buffer] |= view && view->kind == KS_VIEW_SURFACE;
        }
    }
    for (const ks_plan_buffer *buffer = plan->buffers; buffer < end; buffer++) {
        if (!buffer->view)
            continue;
        buffer->view->is_addressed = is_addressed[buffer->links->buffer];
        buffer->view->has_surface = has_surface[buffer->links->buffer];
    }
}
