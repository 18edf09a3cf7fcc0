#include "process/census.h"

#include "base/file.h"
#include "base/memory.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_PROC_BYTES = 1 << 16 };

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

static int64_t resident_bytes(long pid, ks_pages which)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%ld/%s", pid,
             which == KS_SHARE_OF_PAGES ? "smaps_rollup" : "statm");
    ks_buf text = read_small(path);
    char *at = (char *)ks_buf_text(&text);
    const char *share = strstr(at, "\nPss:");
    int64_t bytes = share ? 1024 * strtoll(share + strlen("\nPss:"), NULL, 10) : 0;
    if (which != KS_SHARE_OF_PAGES) {
        int64_t pages[3]; /* mapped, resident, and of files */
        for (size_t i = 0; i < KS_COUNT(pages); i++)
            pages[i] = strtoll(at, &at, 10);
        bytes = (pages[1] - (which == KS_ALL_PAGES ? 0 : pages[2])) * sysconf(_SC_PAGESIZE);
    }
    ks_buf_free(&text);
    return which == KS_SHARE_OF_PAGES && !share ? resident_bytes(pid, KS_ANONYMOUS_PAGES) : bytes;
}

int64_t ks_census_bytes(void)
{
    return resident_bytes(getpid(), KS_ANONYMOUS_PAGES);
}

double ks_census_tree_mb(long pid, ks_pages which)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%ld/task/%ld/children", pid, pid);
    ks_buf children = read_small(path);
    double mb = (double)resident_bytes(pid, which) / (1 << 20);
    char *rest = children.data;
    for (long child; rest && (child = strtol(rest, &rest, 10)) > 0;)
        mb += ks_census_tree_mb(child, which);
    ks_buf_free(&children);
    return mb;
}

int64_t ks_census_descriptors(void)
{
    return count_entries("/proc/self/fd", NULL);
}

int64_t ks_census_threads(const char *except)
{
    return count_entries("/proc/self/task", except);
}
