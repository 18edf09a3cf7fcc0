#include "formats/export/row_meta.h"

#include "score/candidate_row.h"

#include <string.h>
#include <strings.h>

#define AND " AND "

bool ks_is_licence_key(const char *key)
{
    return strcasecmp(key, "licence") == 0 || strcasecmp(key, "license") == 0;
}

const char *ks_join_licences(const char *names, const char *more, ks_arena *arena)
{
    if (!*more || strstr(ks_arena_format(arena, AND "%s" AND, names),
                         ks_arena_format(arena, AND "%s" AND, more)))
        return names;
    return ks_arena_format(arena, "%s%s%s", names, *names ? AND : "", more);
}

/* Whatever a candidate states stands, even if it is no text: the job's would be a false claim. */
static const char *join_stated(const char *names, json_t *meta, const char *key, ks_arena *arena)
{
    json_t *stated = json_object_get(meta, key);
    bool is_list_of_texts = json_is_array(stated);
    for (size_t i = 0; i < json_array_size(stated); i++)
        is_list_of_texts &= json_is_string(json_array_get(stated, i));
    for (size_t i = 0; is_list_of_texts && i < json_array_size(stated); i++)
        names = ks_join_licences(names, json_string_value(json_array_get(stated, i)), arena);
    if (is_list_of_texts || json_is_null(stated))
        return names;
    ks_buf text = {0};
    ks_value_print(&text, ks_meta_value(meta, key, arena));
    return ks_join_licences(names, ks_buf_keep(&text, arena), arena);
}

const char *ks_licence_in(json_t *meta, ks_export_row *item)
{
    const char *names = "";
    for (void *at = json_object_iter(meta); at; at = json_object_iter_next(meta, at))
        if (ks_is_licence_key(json_object_iter_key(at)))
            names = join_stated(names, meta, json_object_iter_key(at), &item->arena);
    return *names ? names : item->manifest->licence;
}

bool ks_row_terms_of(ks_export_row *item, ks_row_terms *terms, ks_error *err)
{
    if (!(terms->text = ks_export_row_text(item, KS_TEXT_META, err)))
        return false;
    json_t *meta = *terms->text ? json_loads(terms->text, 0, NULL) : NULL;
    terms->licence = ks_licence_in(meta, item);
    json_decref(meta);
    return true;
}
