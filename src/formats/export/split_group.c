#include "formats/export/split_group.h"

#include "formats/export/row_meta.h"
#include "formats/export/structure.h"
#include "score/candidate_row.h"

#include <string.h>

#define META_PREFIX "meta."

static bool find_structure(ks_export_row *item, ks_key *group, bool *has_group, ks_error *err)
{
    ks_row_kernels kernels;
    if (!ks_row_kernels_of(item, &kernels, err))
        return false;
    for (size_t i = 0; i < kernels.count; i++) {
        ks_key structure;
        *has_group |= ks_structure_of(&kernels, &kernels.items[i], &structure);
        group->high += structure.high;
        group->low += structure.low;
    }
    return true;
}

static bool find_value(ks_export_row *item, const char *name, ks_value *value, ks_error *err)
{
    bool says_meta = strncmp(name, META_PREFIX, strlen(META_PREFIX)) == 0;
    name += says_meta ? strlen(META_PREFIX) : 0;
    json_t *meta = NULL;
    if (!ks_row_meta(item->results, item->index, &meta, err))
        return false;
    bool is_licence = !says_meta && ks_is_licence_key(name);
    *value =
        is_licence ? ks_string(ks_licence_in(meta, item)) : ks_meta_value(meta, name, &item->arena);
    json_decref(meta);
    for (size_t i = 0; !says_meta && i < item->manifest->param_count; i++)
        if (ks_param_is_absent(*value) && strcmp(item->manifest->params[i].name, name) == 0)
            *value = item->row.params[i];
    return true;
}

bool ks_split_group_of(ks_export_row *item, const char *by, ks_key *group, bool *has_group,
                       ks_error *err)
{
    *group = (ks_key){0};
    *has_group = false;
    if (strcmp(by, "structure") == 0)
        return find_structure(item, group, has_group, err);
    bool by_job = strcmp(by, "job") == 0;
    ks_value value = ks_string(by_job ? item->manifest->name : item->workload_key);
    if (!by_job && strcmp(by, "workload") != 0 && !find_value(item, by, &value, err))
        return false;
    *has_group = !ks_param_is_absent(value);
    ks_buf text = {0};
    ks_value_print(&text, value);
    *group = ks_key_of(ks_buf_text(&text), text.size);
    ks_buf_free(&text);
    return true;
}
