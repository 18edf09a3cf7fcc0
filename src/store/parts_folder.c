#include "store/parts_folder.h"

#include <dirent.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

enum { ID_DIGITS = 16 };

char *ks_part_path(const char *path, uint64_t journal_id, uint64_t part)
{
    return ks_format("%s" KS_PARTS_SUFFIX "/%0*" PRIx64 "-%0*" PRIx64, path, ID_DIGITS, journal_id,
                     ID_DIGITS, part);
}

uint32_t ks_part_checksum(ks_bytes text)
{
    return (uint32_t)crc32(0, text.data, (uInt)text.size);
}

static DIR *open_folder(const char *path)
{
    char *name = ks_format("%s" KS_PARTS_SUFFIX, path);
    DIR *folder = opendir(name);
    free(name);
    return folder;
}

static bool is_id(const char *text, char end)
{
    return strspn(text, "0123456789abcdef") == ID_DIGITS && text[ID_DIGITS] == end;
}

/* NULL after the last. */
static const char *next_part(DIR *folder)
{
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (is_id(entry->d_name, '-') && is_id(entry->d_name + ID_DIGITS + 1, '\0'))
            return entry->d_name;
    return NULL;
}

uint64_t ks_parts_bytes(const char *path)
{
    DIR *folder = open_folder(path);
    if (!folder)
        return 0;
    uint64_t bytes = 0;
    struct stat status;
    for (const char *name; (name = next_part(folder));)
        if (fstatat(dirfd(folder), name, &status, 0) == 0)
            bytes += (uint64_t)status.st_size;
    closedir(folder);
    return bytes;
}

void ks_parts_remove(const char *path, const ks_deadline *deadline)
{
    DIR *folder = open_folder(path);
    if (!folder)
        return;
    for (const char *name; ks_time_left_s(deadline) > -KS_GRACE_S && (name = next_part(folder));)
        unlinkat(dirfd(folder), name, 0);
    closedir(folder);
    char *name = ks_format("%s" KS_PARTS_SUFFIX, path);
    rmdir(name);
    free(name);
}
