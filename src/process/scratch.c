#include "process/scratch.h"

#include "base/file.h"
#include "base/hash.h"
#include "base/memory.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *parent_folder(void)
{
    const char *folder = getenv("TMPDIR");
    return folder && folder[0] ? folder : "/tmp";
}

/* The maker's process number follows this. Nodes and containers may share a folder, and a number
 * means something only in one of them. */
static char *make_prefix(void)
{
    struct {
        char host[HOST_NAME_MAX + 1], process_space[64];
    } place = {0};
    gethostname(place.host, sizeof place.host - 1);
    if (readlink("/proc/self/ns/pid", place.process_space, sizeof place.process_space) < 0)
        place.process_space[0] = '\0';
    return ks_format("ksweep-%08x-", (unsigned)ks_key_of(&place, sizeof place).low);
}

char *ks_scratch_make(ks_error *err)
{
    char *prefix = make_prefix();
    char *path = ks_format("%s/%s%d-XXXXXX", parent_folder(), prefix, (int)getpid());
    free(prefix);
    if (mkdtemp(path))
        return path;
    ks_error_set(err, KS_FAILED,
                 "cannot make a folder in %s: %s; set TMPDIR to a folder that you can write",
                 parent_folder(), strerror(errno));
    free(path);
    return NULL;
}

static bool has_ended(const char *number)
{
    char *rest = NULL;
    long pid = strtol(number, &rest, 10);
    return pid > 0 && pid <= INT_MAX && *rest == '-' && kill((pid_t)pid, 0) != 0 && errno == ESRCH;
}

void ks_scratch_remove_stale(void)
{
    DIR *folder = opendir(parent_folder());
    if (!folder)
        return;
    char *prefix = make_prefix();
    size_t length = strlen(prefix);
    for (struct dirent *entry; (entry = readdir(folder));) {
        if (strncmp(entry->d_name, prefix, length) != 0 || !has_ended(entry->d_name + length))
            continue;
        char *path = ks_format("%s/%s", parent_folder(), entry->d_name);
        struct stat status;
        if (lstat(path, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid())
            ks_remove_tree(path);
        free(path);
    }
    free(prefix);
    closedir(folder);
}
