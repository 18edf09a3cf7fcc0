#include "job_file/licence.h"

#include "job_file/words.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define AND " AND "
#define SPDX_MARK "SPDX-License-Identifier:"
#define SPDX_KEY "spdx_licenses"
#define SPDX_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.+-:() "

bool ks_is_licence_key(const char *key)
{
    static const char *const keys[] = {"licence", "license", "licences", "licenses"};
    bool found = ks_has_suffix(key, "_licenses"); /* as public corpora of code name theirs */
    for (size_t i = 0; i < KS_COUNT(keys); i++)
        found |= strcasecmp(key, keys[i]) == 0;
    return found;
}

/* AND binds more tightly than OR, so a choice that stands outside brackets needs them. */
static const char *bracketed(const char *names, ks_arena *arena)
{
    int depth = 0;
    for (const char *at = names; *at; at++) {
        depth += (*at == '(') - (*at == ')');
        if (depth == 0 && strncasecmp(at, " OR ", strlen(" OR ")) == 0)
            return ks_arena_format(arena, "(%s)", names);
    }
    return names;
}

const char *ks_join_licences(const char *names, const char *more, ks_arena *arena)
{
    if (!*names || !*more)
        return *names ? names : ks_arena_strdup(arena, more);
    const char *first = bracketed(names, arena);
    const char *second = bracketed(more, arena);
    bool has_it = strstr(ks_arena_format(arena, AND "%s" AND, first),
                         ks_arena_format(arena, AND "%s" AND, second));
    return has_it ? names : ks_arena_format(arena, "%s" AND "%s", first, second);
}

/* Whatever a candidate states stands, even if it is no text: the job's would be a false claim. */
static const char *join_stated(const char *names, json_t *stated, ks_arena *arena)
{
    for (size_t i = 0; i < json_array_size(stated); i++)
        names = join_stated(names, json_array_get(stated, i), arena);
    if (json_is_array(stated) || json_is_null(stated))
        return names;
    if (json_is_string(stated))
        return ks_join_licences(names, json_string_value(stated), arena);
    char *text = json_dumps(stated, JSON_COMPACT | JSON_SORT_KEYS | JSON_ENCODE_ANY);
    names = ks_join_licences(names, text ? text : "", arena);
    free(text);
    return names;
}

const char *ks_stated_licence(json_t *meta, ks_arena *arena)
{
    json_t *inner = json_object_get(meta, "metadata");
    const char *names = inner ? ks_stated_licence(inner, arena) : "";
    for (void *at = json_object_iter(meta); at; at = json_object_iter_next(meta, at))
        if (ks_is_licence_key(json_object_iter_key(at)))
            names = join_stated(names, json_object_iter_value(at), arena);
    return names;
}

void ks_add_spdx_licences(json_t *meta, const char *source)
{
    ks_arena arena = {0};
    const char *names = "";
    for (const char *at = source; (at = strstr(at, SPDX_MARK));) {
        at += strlen(SPDX_MARK);
        at += strspn(at, " \t");
        size_t length = strspn(at, SPDX_CHARACTERS);
        while (length > 0 && at[length - 1] == ' ')
            length--;
        names = ks_join_licences(names, ks_arena_copy(&arena, at, length), &arena);
    }
    if (*names && !json_object_get(meta, SPDX_KEY))
        json_object_set_new(meta, SPDX_KEY, json_string(names));
    ks_arena_free(&arena);
}
