#include "cluster/allowances.h"

#include "base/file.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>

enum { MAX_TEXT_BYTES = 1 << 16, WHOLE_NODE = 0 };
static const double MIB = 1 << 20;
static const double NO_LIMIT = 1e9; /* version 1 writes "none" as a huge number */

static void add(ks_allowances *found, ks_allowance_kind kind, double amount, uint64_t group)
{
    if (amount > 0 && amount < NO_LIMIT && found->count < KS_MAX_ALLOWANCES)
        found->items[found->count++] = (ks_allowance){kind, amount, group};
}

/* Number `index` in a file. It is 0 for "max", and for a file that is not there. */
static double number_in(const char *folder, const char *name, int index)
{
    char *path = ks_path_join(folder, name);
    ks_buf text = {0};
    ks_error absent;
    ks_file_read(path, MAX_TEXT_BYTES, &text, &absent);
    char *rest = (char *)ks_buf_text(&text);
    double number = 0;
    for (int i = 0; i <= index; i++)
        number = strtod(rest, &rest);
    ks_buf_free(&text);
    free(path);
    return number;
}

static void read_group(const char *folder, ks_allowances *found)
{
    struct stat status;
    if (stat(folder, &status) != 0)
        return;
    /* Past memory.high nothing is killed, but all of the group crawls. */
    static const char *const memory[] = {"memory.max", "memory.high", "memory.limit_in_bytes"};
    double least_mb = INFINITY;
    for (size_t i = 0; i < KS_COUNT(memory); i++) {
        double mb = number_in(folder, memory[i], 0) / MIB;
        least_mb = mb > 0 ? KS_MIN(least_mb, mb) : least_mb;
    }
    add(found, KS_ALLOWS_MEMORY_MB, least_mb, status.st_ino);
    double allowed_us = number_in(folder, "cpu.max", 0) + number_in(folder, "cpu.cfs_quota_us", 0);
    double period_us = number_in(folder, "cpu.max", 1) + number_in(folder, "cpu.cfs_period_us", 0);
    add(found, KS_ALLOWS_CORES, period_us > 0 ? allowed_us / period_us : 0, status.st_ino);
    add(found, KS_ALLOWS_PROCESSES, number_in(folder, "pids.max", 0), status.st_ino);
}

/* A container may see only the end of its group's path, mounted as the root. The folders that it
 * lacks are passed over on the way up. */
static void read_ancestry(const char *mount, const char *path, ks_allowances *found)
{
    char *folder = ks_format("%s%s", mount, strcmp(path, "/") == 0 ? "" : path);
    for (char *end = folder + strlen(folder); end && end >= folder + strlen(mount);
         end = strrchr(folder, '/')) {
        *end = '\0';
        read_group(folder, found);
    }
    free(folder);
}

void ks_allowances_of_groups(const char *list, const char *mounts, ks_allowances *found)
{
    ks_buf text = {0};
    ks_error absent;
    ks_file_read(list, MAX_TEXT_BYTES, &text, &absent);
    char *rest = text.data;
    /* "4:memory:/slurm/job_7" in version 1, "0::/slurm/job_7" in version 2. */
    for (char *line; (line = strsep(&rest, "\n"));) {
        strsep(&line, ":");
        const char *controllers = strsep(&line, ":");
        if (!line || line[0] != '/')
            continue;
        char *mount = ks_format("%s%s%s", mounts, *controllers ? "/" : "", controllers);
        read_ancestry(mount, line, found);
        free(mount);
    }
    ks_buf_free(&text);
}

static double variable(const char *name)
{
    const char *text = getenv(name);
    return text ? strtod(text, NULL) : 0;
}

/* Without control groups Slurm may still add up a step's memory, and kill it. */
void ks_allowances_of_node(ks_allowances *found)
{
    double mb = variable("SLURM_MEM_PER_NODE");
    mb = mb > 0 ? mb : variable("SLURM_MEM_PER_CPU") * variable("SLURM_CPUS_ON_NODE");
    mb = mb > 0 ? mb : variable("SLURM_MEM_PER_GPU") * variable("SLURM_GPUS_ON_NODE");
    add(found, KS_ALLOWS_MEMORY_MB, mb, WHOLE_NODE);
    struct rlimit processes;
    if (getrlimit(RLIMIT_NPROC, &processes) == 0)
        add(found, KS_ALLOWS_PROCESSES, (double)processes.rlim_cur, WHOLE_NODE);
}
