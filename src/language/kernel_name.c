#include "language/kernel_name.h"

#include "cxx/scanner.h"

const char *ks_entry_name(const ks_source_template *text, const char *name, const ks_value *slots,
                          ks_arena *arena)
{
    const ks_job *job = text->job;
    if (text->is_outside)
        return name;
    ks_buf out = {0};
    const char *rest = name;
    for (ks_token token = ks_scan(rest); token.kind != KS_TOKEN_END; ks_scan_next(&token)) {
        for (size_t p = 0; p < job->param_count; p++) {
            if (!ks_token_spells(&token, job->params[p].name))
                continue;
            ks_buf_add(&out, rest, (size_t)(token.at - rest));
            ks_value_print(&out, slots[p]);
            rest = token.end;
        }
    }
    ks_buf_add_text(&out, rest);
    return ks_buf_keep(&out, arena);
}

const char *ks_kernel_name(const ks_source_template *text, const ks_value *slots, ks_arena *arena)
{
    return ks_entry_name(text, text->kernel->name, slots, arena);
}
