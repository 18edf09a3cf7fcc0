#include "base/file.h"

#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool ks_file_read(const char *path, size_t max_bytes, ks_buf *out, ks_error *err)
{
    FILE *file = fopen(path, "rbe");
    if (!file)
        return ks_fail(err, KS_BAD_INPUT, "cannot read %s: %s", path, strerror(errno));
    char block[1 << 16];
    size_t total = 0;
    size_t got = 0;
    do {
        got = fread(block, 1, sizeof block, file);
        ks_buf_add(out, block, got);
        total += got;
    } while (got == sizeof block && total <= max_bytes);
    int cause = ferror(file) ? errno : 0;
    fclose(file);
    if (cause)
        return ks_fail(err, KS_BAD_INPUT, "cannot read %s: %s", path, strerror(cause));
    if (total > max_bytes)
        return ks_fail(err, KS_BAD_INPUT, "%s is over the size limit of %zu bytes", path,
                       max_bytes);
    return true;
}

bool ks_file_write(const char *path, ks_bytes bytes, ks_error *err)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    bool written = fd >= 0 && ks_write_all(fd, bytes.data, bytes.size);
    if (fd >= 0 && close(fd) != 0)
        written = false;
    return written || ks_fail(err, KS_FAILED, "cannot write %s: %s", path, strerror(errno));
}

bool ks_file_exists(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

bool ks_same_file(const char *a, const char *b)
{
    struct stat x;
    struct stat y;
    return stat(a, &x) == 0 && stat(b, &y) == 0 && x.st_dev == y.st_dev && x.st_ino == y.st_ino;
}

bool ks_make_folders(const char *path, ks_error *err)
{
    struct stat status;
    if (stat(path, &status) == 0)
        return S_ISDIR(status.st_mode) || ks_fail(err, KS_FAILED, "%s is not a folder", path);
    char *parent = ks_path_folder(path);
    bool made = strcmp(parent, path) == 0 || ks_make_folders(parent, err);
    free(parent);
    if (made && mkdir(path, 0777) != 0 && errno != EEXIST)
        return ks_fail(err, KS_FAILED, "cannot make the folder %s: %s", path, strerror(errno));
    return made;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    remove(path);
    return 0;
}

void ks_remove_tree(const char *path)
{
    nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

/* Accounts for one transfer, and says whether to go on. */
static bool advance(ssize_t moved, size_t *done)
{
    if (moved > 0)
        *done += (size_t)moved;
    else if (moved == 0)
        errno = 0;
    return moved > 0 || errno == EINTR;
}

bool ks_write_all(int fd, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;)
        if (!advance(write(fd, (const char *)bytes + done, size - done), &done))
            return false;
    return true;
}

bool ks_read_all(int fd, void *bytes, size_t size)
{
    for (size_t done = 0; done < size;)
        if (!advance(read(fd, (char *)bytes + done, size - done), &done))
            return false;
    return true;
}

bool ks_read_at(int fd, void *bytes, size_t size, uint64_t offset)
{
    for (size_t done = 0; done < size;)
        if (!advance(pread(fd, (char *)bytes + done, size - done, (off_t)(offset + done)), &done))
            return false;
    return true;
}

char *ks_path_folder(const char *path)
{
    const char *slash = strrchr(path, '/');
    if (!slash)
        return ks_strdup(".");
    return ks_copy(path, slash == path ? 1 : (size_t)(slash - path));
}

char *ks_path_join(const char *folder, const char *path)
{
    if (path[0] == '/' || strcmp(folder, ".") == 0)
        return ks_strdup(path);
    return ks_format("%s/%s", folder, path);
}

const char *ks_path_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}
