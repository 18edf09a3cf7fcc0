#include "compiler/cache.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/map.h"
#include "base/memory.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

/* FAMILY-WRITER.kspack holds records, and FAMILY-WRITER.ksindex says where each starts. */
#define PACK ".kspack"
#define INDEX ".ksindex"

enum {
    STEM_LENGTH = 16 + 1 + 16,
    OFFSET_BITS = 40,
    PACKS_IN_LIMIT = 32,
    LEAST_CHARGE_BYTES = 1 << 14, /* for a pack, so that their number has a limit too */
    MAX_RECORD_BYTES = 1 << 30,
};

typedef struct {
    ks_key key;
    uint32_t size, crc;
} record_header;

typedef struct {
    ks_key key;
    uint64_t offset;
} index_entry;

typedef struct {
    char stem[STEM_LENGTH + 1];
    bool used; /* by this run */
    double time_s;
    uint64_t bytes;
} pack;

struct ks_cache {
    char *folder;
    char family[17];
    uint64_t limit_bytes, pack_bytes;
    pack *packs;
    size_t pack_count, pack_capacity;
    ks_map places; /* a pack's number, then the offset in it */
    int reading, writing, indexing;
    size_t read_pack;
    uint64_t written_bytes;
    bool read_only, overflowed;
};

static char *path_of(const ks_cache *cache, const char *stem, const char *ending)
{
    return ks_format("%s/%s%s", cache->folder, stem, ending);
}

static int open_file(const ks_cache *cache, const char *stem, const char *ending, int flags)
{
    char *path = path_of(cache, stem, ending);
    int fd = open(path, flags | O_CLOEXEC, 0666);
    free(path);
    return fd;
}

static void close_file(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

/* Lists the folder's packs whose names start with prefix. Other files are never touched. */
static size_t list_packs(const ks_cache *cache, const char *prefix, pack **packs)
{
    size_t count = 0;
    size_t capacity = 0;
    DIR *folder = opendir(cache->folder);
    for (struct dirent *entry; folder && (entry = readdir(folder));) {
        const char *name = entry->d_name;
        struct stat status;
        if (strspn(name, "0123456789abcdef-") != STEM_LENGTH ||
            strcmp(name + STEM_LENGTH, PACK) != 0 || strncmp(name, prefix, strlen(prefix)) != 0 ||
            fstatat(dirfd(folder), name, &status, 0) != 0)
            continue;
        *packs = ks_grow(*packs, &capacity, count + 1, sizeof **packs);
        (*packs)[count] =
            (pack){.time_s = (double)status.st_mtim.tv_sec + (double)status.st_mtim.tv_nsec * 1e-9,
                   .bytes = (uint64_t)status.st_size};
        memcpy((*packs)[count++].stem, name, STEM_LENGTH);
    }
    if (folder)
        closedir(folder);
    return count;
}

static int oldest_first(const void *a, const void *b)
{
    double x = ((const pack *)a)->time_s;
    double y = ((const pack *)b)->time_s;
    return (x > y) - (x < y);
}

static void read_index(ks_cache *cache, size_t number)
{
    char *path = path_of(cache, cache->packs[number].stem, INDEX);
    ks_buf bytes = {0};
    ks_error ignored;
    ks_file_read(path, MAX_RECORD_BYTES, &bytes, &ignored);
    for (ks_reader in = ks_read(ks_buf_bytes(&bytes)); in.left >= sizeof(index_entry);) {
        index_entry entry;
        ks_get_raw(&in, &entry, sizeof entry);
        if (entry.offset >> OFFSET_BITS == 0)
            ks_map_put(&cache->places, entry.key, number << OFFSET_BITS | entry.offset);
    }
    ks_buf_free(&bytes);
    free(path);
}

ks_cache *ks_cache_open(const char *folder, ks_key family, uint64_t limit_bytes, ks_error *err)
{
    if (!ks_make_folders(folder, err))
        return NULL;
    ks_cache *cache = ks_alloc(1, sizeof *cache);
    *cache = (ks_cache){.folder = ks_strdup(folder),
                        .limit_bytes = limit_bytes,
                        .pack_bytes = limit_bytes / PACKS_IN_LIMIT,
                        .reading = -1,
                        .writing = -1,
                        .indexing = -1};
    snprintf(cache->family, sizeof cache->family, "%016" PRIx64, family.high);
    cache->pack_capacity = cache->pack_count = list_packs(cache, cache->family, &cache->packs);
    /* A newer record then hides a damaged one of the same key. */
    if (cache->pack_count)
        qsort(cache->packs, cache->pack_count, sizeof *cache->packs, oldest_first);
    for (size_t i = 0; i < cache->pack_count; i++)
        read_index(cache, i);
    return cache;
}

void ks_cache_share(ks_cache *cache, size_t writers)
{
    cache->pack_bytes = cache->limit_bytes / KS_MAX(2 * writers, PACKS_IN_LIMIT);
}

static uint64_t charge_of(const pack *item)
{
    return KS_MAX(item->bytes, LEAST_CHARGE_BYTES);
}

static void remove_pack(ks_cache *cache, const char *stem)
{
    static const char *const endings[] = {INDEX, PACK};
    for (size_t i = 0; i < KS_COUNT(endings); i++) {
        char *path = path_of(cache, stem, endings[i]);
        unlink(path);
        free(path);
    }
    for (size_t i = 0; i < cache->pack_count; i++)
        cache->overflowed |= cache->packs[i].used && strcmp(cache->packs[i].stem, stem) == 0;
}

static void finish_pack(ks_cache *cache)
{
    if (cache->writing < 0)
        return;
    close_file(&cache->writing);
    close_file(&cache->indexing);
    pack *all = NULL;
    size_t count = list_packs(cache, "", &all);
    uint64_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += charge_of(&all[i]);
    if (count)
        qsort(all, count, sizeof *all, oldest_first);
    for (size_t i = 0; i < count && total > cache->limit_bytes; i++) {
        remove_pack(cache, all[i].stem);
        total -= charge_of(&all[i]);
    }
    free(all);
}

bool ks_cache_close(ks_cache *cache)
{
    if (!cache)
        return false;
    finish_pack(cache);
    bool overflowed = cache->overflowed;
    close_file(&cache->reading);
    ks_map_free(&cache->places);
    free(cache->packs);
    free(cache->folder);
    free(cache);
    return overflowed;
}

bool ks_cache_has(const ks_cache *cache, ks_key key)
{
    return ks_map_get(&cache->places, key) != KS_ABSENT;
}

static uint32_t crc_of(ks_bytes bytes)
{
    return (uint32_t)crc32_z(0, bytes.data, bytes.size);
}

static bool read_record(int fd, uint64_t offset, ks_key key, ks_buf *artifact)
{
    record_header header;
    if (!ks_read_at(fd, &header, sizeof header, offset) || !ks_key_equal(header.key, key) ||
        header.size > MAX_RECORD_BYTES)
        return false;
    ks_buf_truncate(artifact, 0);
    return ks_read_at(fd, ks_buf_extend(artifact, header.size), header.size,
                      offset + sizeof header) &&
           crc_of(ks_buf_bytes(artifact)) == header.crc;
}

bool ks_cache_get(ks_cache *cache, ks_key key, ks_buf *artifact)
{
    uint64_t place = ks_map_get(&cache->places, key);
    if (place == KS_ABSENT)
        return false;
    size_t number = place >> OFFSET_BITS;
    if (cache->reading < 0 || cache->read_pack != number) {
        close_file(&cache->reading);
        cache->reading = open_file(cache, cache->packs[number].stem, PACK, O_RDONLY);
        cache->read_pack = number;
    }
    if (cache->reading < 0 ||
        !read_record(cache->reading, place & ((1ULL << OFFSET_BITS) - 1), key, artifact)) {
        ks_map_remove(&cache->places, key);
        ks_buf_free(artifact);
        return false;
    }
    if (!cache->packs[number].used)
        futimens(cache->reading, NULL);
    cache->packs[number].used = true;
    return true;
}

static bool start_pack(ks_cache *cache)
{
    char writer[320] = "";
    gethostname(writer, 255);
    snprintf(writer + strlen(writer), 64, " %d %.9f", (int)getpid(), ks_unix_s());
    pack fresh = {.used = true};
    snprintf(fresh.stem, sizeof fresh.stem, "%s-%016" PRIx64, cache->family,
             ks_key_of(writer, strlen(writer)).high + cache->pack_count);
    cache->packs =
        ks_grow(cache->packs, &cache->pack_capacity, cache->pack_count + 1, sizeof fresh);
    cache->packs[cache->pack_count++] = fresh;
    cache->written_bytes = 0;
    cache->writing = open_file(cache, fresh.stem, PACK, O_WRONLY | O_CREAT | O_EXCL);
    if (cache->writing >= 0)
        cache->indexing = open_file(cache, fresh.stem, INDEX, O_WRONLY | O_CREAT | O_TRUNC);
    return cache->indexing >= 0;
}

bool ks_cache_put(ks_cache *cache, ks_key key, ks_bytes artifact, ks_error *err)
{
    if (cache->read_only)
        return true;
    bool written = cache->writing >= 0 || start_pack(cache);
    record_header header = {key, (uint32_t)artifact.size, crc_of(artifact)};
    index_entry entry = {key, cache->written_bytes};
    written = written && ks_write_all(cache->writing, &header, sizeof header) &&
              ks_write_all(cache->writing, artifact.data, artifact.size) &&
              ks_write_all(cache->indexing, &entry, sizeof entry);
    if (!written) {
        cache->read_only = true;
        return ks_fail(err, KS_FAILED, "cannot write to the compile cache in %s: %s", cache->folder,
                       strerror(errno));
    }
    ks_map_put(&cache->places, key, (cache->pack_count - 1) << OFFSET_BITS | entry.offset);
    cache->written_bytes += sizeof header + artifact.size;
    if (cache->written_bytes >= KS_MIN(cache->pack_bytes, 1ULL << (OFFSET_BITS - 1)))
        finish_pack(cache);
    return true;
}
