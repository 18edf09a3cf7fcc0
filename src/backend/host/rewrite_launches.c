#include "backend/host/rewrite_launches.h"

#include "cxx/launches.h"

/* The runtime's functions that know a kernel by its address. */
#define BY_ADDRESS                                                                                 \
    "cudaLaunchKernel cudaLaunchKernelEx cudaLaunchKernelExC cudaLaunchCooperativeKernel "         \
    "cudaFuncSetAttribute"

/* The end of an item in a list of parameters; and in *value, where its default begins. */
static ks_cursor end_of_param(ks_cursor t, ks_cursor end, ks_cursor *value)
{
    *value = NULL;
    for (; t < end && !ks_at(t, ",");
         t = ks_at(t, "<") ? ks_host_after_angles(t) : ks_cursor_step(t))
        if (ks_at(t, "=") && !*value)
            *value = t;
    t = KS_MIN(t, end);
    *value = *value ? *value : t;
    return t;
}

static void add_params(const ks_edits *edits, const ks_host_declaration *kernel, ks_buf *out)
{
    ks_cursor end = ks_cursor_step(kernel->params) - 1, value;
    for (ks_cursor t = kernel->params + 1; t < end; t++) {
        ks_cursor first = t;
        t = end_of_param(t, end, &value);
        ks_buf_printf(out, "%s%s", ks_edits_line(edits, first, value), t < end ? "," : "");
    }
}

/* Those from the first that has no name are left to their defaults. */
static void add_template_arguments(const ks_host_declaration *kernel, ks_buf *out)
{
    ks_cursor start = kernel->template_list + 1, value;
    ks_cursor end = ks_host_after_angles(kernel->template_list) - 1;
    ks_buf_add_text(out, "<");
    for (ks_cursor t = start; t < end; t++) {
        ks_cursor first = t;
        t = end_of_param(t, end, &value);
        ks_cursor name = value - 1;
        if (name == first || name->kind != KS_TOKEN_NAME || ks_at(name - 1, "::"))
            break;
        ks_buf_printf(out, "%s%s%s", first == start ? "" : ", ", name->text,
                      ks_at(name - 1, "...") ? "..." : "");
    }
    ks_buf_add_text(out, ">");
}

/* The name is given in full, because a parameter may hide it. */
static void add_own_address(const ks_edits *edits, const ks_host_declaration *kernel, ks_buf *out)
{
    ks_cursor name = kernel->name;
    while (ks_at(name - 1, "::") && name[-2].kind == KS_TOKEN_NAME)
        name -= 2;
    ks_buf_add_text(out, "__ks_known<void (*)(");
    add_params(edits, kernel, out);
    ks_buf_printf(out, "), &%s%s", kernel->scope, ks_edits_line(edits, name, kernel->params));
    if (kernel->template_list && !kernel->is_specialization)
        add_template_arguments(kernel, out);
    ks_buf_add_text(out, " >::__address()");
}

static void wrap_kernel(ks_edits *edits, const ks_host_declaration *kernel, bool needs_address)
{
    ks_buf text = {0};
    ks_buf_add_text(&text, "{ __ks_enter(");
    if (needs_address)
        add_own_address(edits, kernel, &text);
    else
        ks_buf_add_text(&text, "nullptr");
    ks_buf_add_text(&text, ", [=]() mutable -> void ");
    ks_edit_of(edits, kernel->body)->before = ks_buf_keep(&text, edits->arena);
    ks_edits_append(edits, ks_cursor_step(kernel->body) - 1, "); }");
}

void ks_host_rewrite_launches(ks_edits *edits, ks_host_declarations all)
{
    bool launches = false, needs_address = false;
    for (size_t i = 0; i < all.count; i++) {
        const ks_host_declaration *d = &all.items[i];
        for (ks_cursor t = d->first; d->is_reached && t < d->end; t++) {
            needs_address |= ks_at_any(t, BY_ADDRESS);
            if (ks_after_chevrons(t)) {
                launches = true;
                ks_rewrite_launch(edits, t, "__ks_configuration", ",");
            }
        }
    }
    for (size_t i = 0; i < all.count && (launches || needs_address); i++) {
        const ks_host_declaration *d = &all.items[i];
        if (d->is_reached && d->body && ks_host_declared_with(d, "__global__"))
            wrap_kernel(edits, d, needs_address && d->name);
    }
}
