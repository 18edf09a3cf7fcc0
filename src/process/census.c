#include "process/census.h"

#include "base/file.h"
#include "base/memory.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_PROC_BYTES = 4096 };

/* Empty if it cannot be read. */
static ks_buf read_small(const char *path)
{
    ks_buf text = {0};
    ks_error ignored;
    ks_file_read(path, MAX_PROC_BYTES, &text, &ignored);
    return text;
}

static bool is_thread_named(const char *id, const char *start)
{
    char *path = ks_format("/proc/self/task/%s/comm", id);
    ks_buf name = read_small(path);
    bool is_named = strncmp(ks_buf_text(&name), start, strlen(start)) == 0;
    ks_buf_free(&name);
    free(path);
    return is_named;
}

static int64_t count_entries(const char *path, const char *except)
{
    DIR *folder = opendir(path);
    if (!folder)
        return INT32_MAX;
    int64_t count = 0;
    for (const struct dirent *entry; (entry = readdir(folder));)
        count += entry->d_name[0] != '.' && !(except && is_thread_named(entry->d_name, except));
    closedir(folder);
    return count;
}

int64_t ks_census_bytes(void)
{
    ks_buf text = read_small("/proc/self/statm");
    char *at = (char *)ks_buf_text(&text);
    int64_t pages[3]; /* mapped, resident, and of files */
    for (size_t i = 0; i < KS_COUNT(pages); i++)
        pages[i] = strtoll(at, &at, 10);
    ks_buf_free(&text);
    return (pages[1] - pages[2]) * sysconf(_SC_PAGESIZE);
}

int64_t ks_census_descriptors(void)
{
    return count_entries("/proc/self/fd", NULL);
}

int64_t ks_census_threads(const char *except)
{
    return count_entries("/proc/self/task", except);
}
