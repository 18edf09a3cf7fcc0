#include "cluster/node_files.h"

#include "job/array_file.h"
#include "language/cuda/nvcc.h"
#include "language/language.h"

#include <string.h>
#include <unistd.h>

enum { MAX_LISTED_HOSTS = 8 };

typedef enum { ARRAY, LIBRARY_FILE, LIBRARY_NAME, FOLDER, CANDIDATES_FOLDER } need_kind;

typedef struct {
    need_kind kind;
    const char *name, *where;
    ks_digest digest; /* of an ARRAY or a LIBRARY_FILE */
} need;

typedef enum { AS_ON_RANK_0, MISSING, DIFFERENT } finding;

static void put_need(ks_buf *needs, need item)
{
    ks_put_u8(needs, (uint8_t)item.kind);
    ks_put_text(needs, item.name);
    ks_put_text(needs, item.where);
    ks_buf_add(needs, &item.digest, sizeof item.digest);
}

static need get_need(ks_reader *in)
{
    need item = {.kind = (need_kind)ks_get_u8(in)};
    item.name = ks_get_text(in);
    item.where = ks_get_text(in);
    ks_get_raw(in, &item.digest, sizeof item.digest);
    return item;
}

static bool find_digest(const char *path, ks_digest *digest)
{
    ks_array bytes;
    ks_error unreadable;
    bool found = ks_array_describe(path, &(ks_scalar){KS_TYPE_UINT8}, &bytes, &unreadable);
    *digest = bytes.digest;
    return found;
}

static bool has_library(const char *name)
{
    ks_arena arena = {0};
    ks_error no_nvcc;
    const ks_nvcc *nvcc = ks_nvcc_find(&no_nvcc);
    bool found = nvcc && ks_nvcc_library(nvcc, name, &arena);
    ks_arena_free(&arena);
    return found;
}

static void list_arrays(const ks_argument *arguments, size_t count, ks_buf *needs)
{
    for (size_t a = 0; a < count; a++) {
        const ks_fill *fills[] = {&arguments[a].fill, &arguments[a].expect};
        for (size_t i = 0; i < KS_COUNT(fills); i++)
            if (fills[i]->kind == KS_FILL_FILE)
                put_need(needs,
                         (need){ARRAY, fills[i]->path, arguments[a].where, fills[i]->digest});
        list_arrays(arguments[a].fields, arguments[a].field_count, needs);
    }
}

/* What rank 0 lacks too is for the compiler to report. */
static void list_needs(const ks_job *job, ks_buf *needs)
{
    list_arrays(job->arguments, job->argument_count, needs);
    list_arrays(job->symbols, job->symbol_count, needs);
    list_arrays(job->kernel.arguments, job->kernel.argument_count, needs);
    if (job->reference)
        list_arrays(job->reference->kernel.arguments, job->reference->kernel.argument_count, needs);
    for (size_t i = 0; i < job->library_count; i++) {
        const char *name = job->libraries[i];
        need item = {name[0] == '/' ? LIBRARY_FILE : LIBRARY_NAME, name, .where = job->path};
        if (item.kind == LIBRARY_FILE ? find_digest(name, &item.digest) : has_library(name))
            put_need(needs, item);
    }
    for (size_t i = 0; job->kernel.language->is_cxx && i < job->open_folder_count; i++)
        if (access(job->open_folders[i], X_OK) == 0)
            put_need(needs, (need){job->candidates ? CANDIDATES_FOLDER : FOLDER,
                                   job->open_folders[i], .where = job->path});
}

static finding look_for(need item, bool measures)
{
    if (item.kind == ARRAY && !measures)
        return AS_ON_RANK_0;
    if (item.kind == LIBRARY_NAME)
        return has_library(item.name) ? AS_ON_RANK_0 : MISSING;
    if (item.kind == FOLDER || item.kind == CANDIDATES_FOLDER)
        return access(item.name, X_OK) == 0 ? AS_ON_RANK_0 : MISSING;
    ks_digest digest;
    if (!find_digest(item.name, &digest))
        return MISSING;
    return memcmp(&digest, &item.digest, sizeof digest) == 0 ? AS_ON_RANK_0 : DIFFERENT;
}

static bool is_first_on_its_host(const ks_cluster *cluster, const size_t *ranks, size_t count,
                                 size_t rank)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(cluster->members[ranks[i]].host, cluster->members[rank].host) == 0)
            return false;
    return true;
}

/* Adds `words` and the hosts that had this finding for need number `index`, if any did. */
static void name_hosts(const ks_cluster *cluster, const ks_buf *findings, size_t index,
                       finding wanted, const char *words, ks_buf *text)
{
    size_t listed[MAX_LISTED_HOSTS];
    size_t count = 0;
    for (size_t rank = 1; rank < cluster->size; rank++) {
        if (findings[rank].data[index] != (char)wanted ||
            !is_first_on_its_host(cluster, listed, count, rank))
            continue;
        if (count == MAX_LISTED_HOSTS) {
            ks_buf_add_text(text, " and more");
            return;
        }
        if (count == 0)
            ks_buf_printf(text, "%s%s", text->size ? ", and " : "", words);
        ks_buf_printf(text, "%s%s", count ? ", " : " ", cluster->members[rank].host);
        listed[count++] = rank;
    }
}

static bool judge(const ks_cluster *cluster, need item, const ks_buf *findings, size_t index,
                  const ks_observer *observer, ks_error *err)
{
#define SHARE_IT "put it on a file system that they share, or copy it to the same path on each"
    static const char *const remedies[] = {
        [ARRAY] = "every node that measures reads it, so " SHARE_IT,
        [LIBRARY_FILE] = "every node links this library, so " SHARE_IT,
        [LIBRARY_NAME] = "every node links this library, so load the same modules on all of them",
        [FOLDER] = "every node searches it for headers, so " SHARE_IT,
        [CANDIDATES_FOLDER] = "a candidate that includes a header from it will fail to compile "
                              "there, unless you " SHARE_IT};
    ks_buf trouble = {0};
    name_hosts(cluster, findings, index, MISSING, "is missing or unreadable on", &trouble);
    name_hosts(cluster, findings, index, DIFFERENT, "differs from rank 0's on", &trouble);
    bool is_sound = trouble.size == 0;
    if (!is_sound)
        ks_error_set(err, KS_BAD_INPUT, "%s: %s %s; %s", item.where, item.name, trouble.data,
                     remedies[item.kind]);
    if (!is_sound && item.kind == CANDIDATES_FOLDER) /* few candidates have headers */
        ks_notify(observer, KS_WARNING, "%s", err->message);
    ks_buf_free(&trouble);
    return is_sound || item.kind == CANDIDATES_FOLDER;
}

bool ks_check_node_files(const ks_cluster *cluster, const ks_job *job, const ks_observer *observer,
                         ks_error *err)
{
    int rank = ks_world_rank(cluster->world);
    ks_buf needs = {0};
    if (rank == 0 && cluster->size > 1)
        list_needs(job, &needs);
    ks_world_share(cluster->world, &needs);
    if (needs.size == 0) {
        ks_buf_free(&needs);
        return true;
    }
    ks_buf own = {0};
    for (ks_reader in = ks_read(ks_buf_bytes(&needs)); rank != 0 && in.left;)
        ks_put_u8(&own, (uint8_t)look_for(get_need(&in), cluster->members[rank].has_device));
    ks_buf *findings = ks_world_gather(cluster->world, ks_buf_bytes(&own));
    bool ok = true;
    ks_reader in = ks_read(ks_buf_bytes(&needs));
    for (size_t index = 0; findings && ok && in.left; index++)
        ok = judge(cluster, get_need(&in), findings, index, observer, err);
    ks_world_free_gathered(cluster->world, findings);
    ks_buf_truncate(&own, 0);
    ks_buf_add(&own, err, ok ? 0 : sizeof *err);
    ks_world_share(cluster->world, &own);
    if (own.size)
        memcpy(err, own.data, sizeof *err);
    ok = own.size == 0;
    ks_buf_free(&own);
    ks_buf_free(&needs);
    return ok;
}
