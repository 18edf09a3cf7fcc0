#include "job_file/libraries.h"

#include "base/file.h"
#include "cxx/tokens.h"
#include "language/cuda/nvcc.h"

#include <string.h>

static bool is_path(const char *text)
{
    return strchr(text, '/') || strstr(text, ".so") || ks_has_suffix(text, ".a") ||
           ks_has_suffix(text, ".o");
}

/* Where nvcc is missing, that is reported later, and first. */
static bool check_name(ks_job_reader *r, const ks_node *node, const char *name)
{
    static const char *const common[] = {"cublas",   "cublasLt", "cudnn",  "cufft",
                                         "cusparse", "cusolver", "curand", "cuda"};
    ks_error ignored;
    const ks_nvcc *nvcc = r->skips_sources ? NULL : ks_nvcc_find(&ignored);
    if (!nvcc || ks_nvcc_library(nvcc, name, r->scratch))
        return true;
    ks_node_error(r->err, node,
                  "cannot find the library '%.100s' (lib%.100s.so) in the toolkit, LIBRARY_PATH or "
                  "LD_LIBRARY_PATH; install it, or give its path",
                  name, name);
    if (ks_name_index(name, common, KS_COUNT(common)) == KS_COUNT(common))
        ks_error_suggest(r->err, name, common, KS_COUNT(common));
    return false;
}

static bool add_library(ks_job_reader *r, const ks_node *node, ks_texts folders, ks_texts *all)
{
    const char *name = "";
    if (!ks_field_text(r, node, "a library", &name))
        return false;
    /* Every library has a runtime of its own, and that needs the rest of these. */
    if (ks_word_among(name, "cudart cudart_static cudadevrt pthread dl rt m stdc++"))
        return true;
    const char *path = NULL;
    if (is_path(name) && !ks_field_path(r, node, "a library", &path))
        return false;
    if (path && !r->skips_sources && !ks_file_exists(path))
        return ks_fail_at(r->err, node, "there is no library %s; paths start at the job file",
                          path);
    for (size_t i = 0; !path && i < folders.count; i++)
        path = ks_library_in(folders.items[i], name, r->arena);
    ks_texts_add(r->arena, all, path ? path : name);
    return path || check_name(r, node, name);
}

bool ks_read_libraries(ks_job_reader *r, const ks_node *more, ks_texts folders)
{
    const ks_node *lists[] = {ks_node_get(r->root, "libraries"), more};
    ks_texts all = {0};
    bool ok = ks_field_list(r, lists[0], "libraries", KS_MAX_NAMES);
    for (size_t list = 0; list < KS_COUNT(lists); list++)
        for (size_t i = 0; ok && i < ks_node_length(lists[list]); i++)
            ok = add_library(r, ks_node_item(lists[list], i), folders, &all);
    r->job->libraries = all.items;
    r->job->library_count = all.count;
    return ok;
}
