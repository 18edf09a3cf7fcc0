#include "job_file/candidate_meta.h"

#include "job_file/licence.h"
#include "language/languages.h"

#include <stdlib.h>

static const char *const own_keys[] = {"id",           "kernel",   "block",        "grid",
                                       "problem_size", "grid_div", "shared_bytes", "meta"};

const char *const ks_corpus_text_keys[] = {"source", "content", "code", "text", NULL};

static void drop_own_keys(const ks_job *job, json_t *meta)
{
    if (job->candidates->is_corpus) {
        const char *const *key = ks_corpus_text_keys;
        while (*key && !json_is_string(json_object_get(meta, *key)))
            key++;
        json_object_del(meta, *key ? *key : "source");
        json_object_del(meta, "id");
        json_object_del(meta, "meta");
        return;
    }
    if (job->is_served)
        json_object_del(meta, "serve");
    for (size_t i = 0; i < KS_COUNT(own_keys); i++)
        json_object_del(meta, own_keys[i]);
    for (size_t i = 0; ks_languages[i]; i++)
        if (ks_languages[i]->candidate_key)
            json_object_del(meta, ks_languages[i]->candidate_key);
}

const char *ks_candidate_meta(const ks_job *job, const char *text, const char *source,
                              ks_arena *arena)
{
    json_t *meta = json_loads(text, 0, NULL);
    json_t *own = json_incref(json_object_get(meta, "meta"));
    json_t *settings = json_incref(json_object_get(meta, "ksweep"));
    if (json_is_object(settings))
        json_object_del(meta, "ksweep");
    drop_own_keys(job, meta);
    if (json_is_object(own))
        json_object_update(meta, own);
    else if (own && !json_is_null(own))
        json_object_set(meta, "meta", own);
    if (json_object_get(settings, "parent"))
        json_object_set(meta, "parent", json_object_get(settings, "parent"));
    ks_add_spdx_licences(meta, source);
    char *dumped = json_object_size(meta) ? json_dumps(meta, JSON_COMPACT) : NULL;
    const char *copy = ks_arena_strdup(arena, dumped ? dumped : "");
    free(dumped);
    json_decref(own);
    json_decref(settings);
    json_decref(meta);
    return copy;
}
