#include "store/model_archs.h"

enum { ANY_MODEL = -1 };

static ks_key key_of(int32_t model, ks_row_arch arch)
{
    return (ks_key){(uint64_t)model, ks_arch_code(arch)};
}

static void note(ks_model_archs *self, int32_t model, ks_row_arch arch)
{
    ks_map_put(&self->known, key_of(model, arch), 0);
    ks_map_put(&self->known, key_of(model, (ks_row_arch){0}), 0);
}

bool ks_find_archs(ks_results *results, ks_error *err)
{
    ks_model_archs *self = ks_results_archs(results);
    const ks_contents *contents = ks_results_contents(results);
    const ks_column_set columns = ks_arch_columns();
    ks_key last = {0};
    for (size_t i = 0; !self->is_found && i < contents->row_count; i++) {
        ks_row row;
        if (!ks_results_columns(results, i, columns, 0, &row, err))
            return false;
        ks_row_arch arch = ks_arch_of_row(contents, &row);
        int32_t model = ks_results_model(results, row.device);
        ks_key key = key_of(model, arch);
        if (arch.number == 0 || ks_key_equal(key, last))
            continue;
        self->are_several |= last.low != 0 && last.low != key.low;
        last = key;
        if (model >= 0) {
            note(self, model, arch);
            note(self, ANY_MODEL, arch);
        }
    }
    self->is_found = true;
    return true;
}

bool ks_has_several_archs(ks_results *results)
{
    return ks_results_archs(results)->are_several;
}

static bool agrees(ks_results *results, const ks_row *row, int32_t model)
{
    const ks_map *known = &ks_results_archs(results)->known;
    ks_row_arch arch = ks_arch_of_row(ks_results_contents(results), row);
    return ks_map_get(known, key_of(model, arch)) != KS_ABSENT ||
           ks_map_get(known, key_of(model, (ks_row_arch){0})) == KS_ABSENT;
}

bool ks_counts_for_model(ks_results *results, const ks_row *row, int32_t device)
{
    int32_t model = ks_results_model(results, device);
    if (row->device >= 0)
        return ks_results_model(results, row->device) == model;
    return model < 0 || agrees(results, row, model);
}

bool ks_counts_for_some_model(ks_results *results, const ks_row *row)
{
    return row->device >= 0 || agrees(results, row, ANY_MODEL);
}
