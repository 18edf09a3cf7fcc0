#include "score/candidate_row.h"

#include "language/languages.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

bool ks_has_modules(const ks_manifest *manifest)
{
    return ks_language_named(manifest->language)->serve != NULL;
}

const char *ks_reference_name(const ks_manifest *manifest)
{
    if (ks_has_modules(manifest))
        return "eager PyTorch";
    return manifest->reference_differs ? "the reference" : "the reference kernel";
}

ks_value ks_row_candidate_id(const ks_manifest *manifest, const ks_row *row)
{
    for (size_t i = 0; i < row->param_count; i++)
        if (strcmp(manifest->params[i].name, "id") == 0)
            return row->params[i];
    return ks_float(NAN);
}

bool ks_row_is_by_torch_compile(const ks_manifest *manifest, const ks_row *row)
{
    return ks_has_modules(manifest) &&
           ks_value_same(ks_row_candidate_id(manifest, row), ks_string(KS_COMPILED_ID));
}

bool ks_row_problem_fails(const ks_row *row)
{
    return row->problem_flaws > 0 && row->problem_flaws & KS_FLAW_FAILS;
}

bool ks_row_meta(ks_results *results, size_t index, json_t **meta, ks_error *err)
{
    ks_buf text = {0};
    bool ok = ks_results_text(results, index, KS_TEXT_META, &text, err);
    *meta = ok && text.size > 0 ? json_loadb(text.data, text.size, 0, NULL) : NULL;
    ks_buf_free(&text);
    return ok;
}

ks_value ks_meta_value(const json_t *meta, const char *key, ks_arena *arena)
{
    const json_t *json = json_object_get(meta, key);
    if (!json || json_is_null(json))
        return ks_float(NAN);
    if (json_is_boolean(json))
        return ks_bool(json_is_true(json));
    if (json_is_integer(json))
        return ks_int(json_integer_value(json));
    if (json_is_real(json))
        return ks_value_whole(ks_float(json_real_value(json)));
    if (json_is_string(json))
        return ks_string(ks_arena_strdup(arena, json_string_value(json)));
    char *text = json_dumps(json, JSON_COMPACT | JSON_SORT_KEYS);
    ks_value value = ks_string(ks_arena_strdup(arena, text ? text : ""));
    free(text);
    return value;
}
