#include "language/languages.h"

#include <string.h>
#include <strings.h>

extern const ks_language ks_cuda_language, ks_ptx_language, ks_triton_language;

const ks_language *const ks_languages[] = {&ks_cuda_language, &ks_ptx_language, &ks_triton_language,
                                           NULL};

const ks_language *ks_language_named(const char *name)
{
    for (size_t i = 0; name && ks_languages[i]; i++)
        if (strcmp(ks_languages[i]->name, name) == 0)
            return ks_languages[i];
    return ks_languages[0];
}

const ks_language *ks_language_of_file(const char *path)
{
    const char *suffix = strrchr(path, '.');
    for (size_t i = 0; suffix && ks_languages[i]; i++)
        if (strcasecmp(ks_languages[i]->suffix, suffix) == 0)
            return ks_languages[i];
    return ks_languages[0];
}

const ks_language *ks_language_of_row(const char *job_language, const char *source, const char *ptx)
{
    const ks_language *language = ks_language_named(job_language);
    bool is_own_ptx = *ptx && (!*source || strstr(source, ptx));
    return language->is_cxx && is_own_ptx ? &ks_ptx_language : language;
}

const char *ks_job_toolchain(const ks_job *job, ks_arena *arena)
{
    return ks_arena_strdup(arena, job->kernel.language->name);
}
