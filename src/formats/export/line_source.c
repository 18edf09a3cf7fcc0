#include "formats/export/line_source.h"

#include "formats/export/ptx_entry.h"
#include "formats/export/structure.h"

#include <string.h>

void ks_line_source_find_structures(ks_line_source *s)
{
    size_t count = s->kernel ? 1 : s->kernels->count;
    const ks_row_kernel *kernels = s->kernel ? s->kernel : s->kernels->items;
    s->structures = ks_arena_alloc(&s->item->arena, count, sizeof *s->structures);
    for (size_t i = 0; i < count; i++)
        s->structure_count +=
            ks_structure_of(s->kernels, &kernels[i], &s->structures[s->structure_count]);
}

/* The text that must match, or "". A pair is told by its own input, not by the module round it. */
static const char *text_to_match(ks_unique unique, const ks_line_source *s, ks_error *err)
{
    if (unique != KS_UNIQUE_PTX || !s->kernel)
        return ks_export_row_text(s->item, unique == KS_UNIQUE_PTX ? KS_TEXT_PTX : KS_TEXT_SOURCE,
                                  err);
    const char *input =
        ks_ptx_entry_of(&s->kernels->module, s->kernel->entry, &s->item->arena).text;
    const char *target = ks_ptx_target(s->kernels->variant.ptx, &s->item->arena);
    return input ? ks_arena_format(&s->item->arena, "%s%s", target, input) : "";
}

bool ks_line_source_key(ks_unique unique, const ks_line_source *s, ks_key *key, bool *has_key,
                        ks_error *err)
{
    *has_key = false;
    if (unique == KS_UNIQUE_NONE)
        return true;
    if (unique == KS_UNIQUE_STRUCTURE) {
        *has_key = s->structure_count > 0;
        *key = ks_key_of(s->structures, s->structure_count * sizeof *s->structures);
        return true;
    }
    const char *entry = s->kernel ? s->kernel->entry : "";
    if (unique == KS_UNIQUE_VARIANT) {
        *has_key = true;
        *key = ks_export_row_key(s->item, KS_KEY_PARAMS | KS_KEY_MODEL);
    } else {
        const char *text = text_to_match(unique, s, err);
        if (!text || (!s->kernel && !(entry = ks_export_row_text(s->item, KS_TEXT_ENTRY, err))))
            return false;
        *has_key = *text;
        *key = ks_key_of(text, strlen(text));
    }
    /* Instances of one template may differ in nothing but their entry's name. */
    key->low += *entry ? ks_key_of(entry, strlen(entry)).low : 0;
    return true;
}
