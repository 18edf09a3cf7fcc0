#include "language/languages.h"

#include "language/cuda/needs.h"
#include "language/cuda/nvcc.h"

#include <string.h>
#include <strings.h>

extern const ks_language ks_cuda_language, ks_ptx_language, ks_triton_language, ks_torch_language;

const ks_language *const ks_languages[] = {&ks_cuda_language, &ks_ptx_language, &ks_triton_language,
                                           &ks_torch_language, NULL};

const ks_language *ks_module_language(void)
{
    return &ks_torch_language;
}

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
    const ks_kernel *kernels[] = {&job->kernel, job->reference ? &job->reference->kernel : NULL};
    const char *reason = NULL;
    for (size_t i = 0; !reason && i < KS_COUNT(kernels); i++)
        if (kernels[i] && kernels[i]->language->is_cxx)
            reason = ks_reason_for_nvcc(job, kernels[i], arena);
    return ks_arena_format(arena, "%s%s%s", job->kernel.language->name, reason ? "\n" : "",
                           reason ? reason : "");
}

/* Whether a line of the text is `line`, in either case. */
static bool has_line(const char *text, const char *line)
{
    size_t length = strlen(line);
    for (const char *at = text; *at; at += strcspn(at, "\n"), at += *at == '\n')
        if (strncasecmp(at, line, length) == 0 && strcspn(at, "\n") == length)
            return true;
    return false;
}

bool ks_compiler_is_in_use(const char *row_compiler, const ks_job *job, const char *compilers)
{
    const char *version = row_compiler + strcspn(row_compiler, " ");
    version += *version == ' ';
    if (strncmp(row_compiler, "nvrtc ", strlen("nvrtc ")) == 0)
        return job->compiler != KS_COMPILER_NVCC && has_line(compilers, version);
    if (strncmp(row_compiler, "nvcc", strlen("nvcc")) != 0)
        return !*row_compiler || has_line(compilers, row_compiler);
    if (job->compiler == KS_COMPILER_NVRTC)
        return false;
    ks_error ignored;
    const ks_nvcc *nvcc = ks_nvcc_find(&ignored);
    return !nvcc || strcmp(version, nvcc->version) == 0;
}

bool ks_stamp_is_current(uint64_t stamp)
{
    ks_error ignored;
    const ks_nvcc *nvcc = stamp ? ks_nvcc_find(&ignored) : NULL;
    return !nvcc || nvcc->stamp == stamp;
}
