#include "formats/export/destination.h"

#include "base/file.h"
#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

struct ks_destination {
    const char *name; /* as the user knows it */
    char *path;       /* resolved; NULL for a stream */
    char *temporary;
    bool has_temporary; /* else the file has no name yet, and a killed export leaves nothing */
    int fd;
    gzFile stream;
};

static bool cannot_write(const ks_destination *output, ks_error *err)
{
    return ks_fail(err, KS_FAILED, "cannot write %s: %s", output->name, strerror(errno));
}

/* A results file may be no more than its journal, so the names count as well as the content. */
static bool holds_results(const char *path)
{
    char start[8] = {0};
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    bool is_hdf5 = fd >= 0 && ks_read_all(fd, start, sizeof start) &&
                   memcmp(start, "\x89HDF\r\n\x1a\n", sizeof start) == 0;
    if (fd >= 0)
        close(fd);
    char *journal = ks_format("%s.journal", path);
    bool has_journal = ks_file_exists(journal);
    free(journal);
    return is_hdf5 || has_journal || fnmatch("*.journal", path, 0) == 0;
}

/* Follows links, so that the file behind one is replaced and not the link. */
static bool resolve(ks_destination *output, ks_error *err)
{
    output->path = realpath(output->name, NULL);
    if (output->path)
        return true;
    char *folder = ks_path_folder(output->name);
    bool made = ks_make_folders(folder, err);
    char *real_folder = made ? realpath(folder, NULL) : NULL;
    if (real_folder)
        output->path = ks_path_join(real_folder, ks_path_name(output->name));
    else if (made)
        cannot_write(output, err);
    free(real_folder);
    free(folder);
    return output->path != NULL;
}

static bool open_file(ks_destination *output, ks_error *err)
{
    if (!resolve(output, err))
        return false;
    if (holds_results(output->path))
        return ks_fail(err, KS_BAD_INPUT,
                       "%s holds results, which an export must not replace; choose another name",
                       output->name);
    char *folder = ks_path_folder(output->path);
    output->temporary =
        ks_format("%s/.%.200s.%ld.part", folder, ks_path_name(output->path), (long)getpid());
    output->fd = open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
    free(folder);
    if (output->fd < 0) {
        output->fd = open(output->temporary, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
        output->has_temporary = output->fd >= 0;
    }
    return output->fd >= 0 || cannot_write(output, err);
}

static bool open_place(ks_destination *output, const char *path, ks_error *err)
{
    struct stat status;
    if (!path || strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0) {
        output->name = "standard output";
        output->fd = dup(STDOUT_FILENO);
    } else if (stat(path, &status) != 0 || S_ISREG(status.st_mode)) {
        if (*ks_path_name(path))
            return open_file(output, err);
        return ks_fail(err, KS_BAD_INPUT, "the output '%s' has no file name", path);
    } else if (S_ISDIR(status.st_mode)) {
        return ks_fail(err, KS_BAD_INPUT, "%s is a folder; name a file in it", path);
    } else {
        output->fd = open(path, O_WRONLY | O_CLOEXEC);
    }
    return output->fd >= 0 || cannot_write(output, err);
}

ks_destination *ks_destination_open(const char *path, ks_error *err)
{
    ks_destination *output = ks_alloc(1, sizeof *output);
    *output = (ks_destination){.name = path, .fd = -1};
    if (open_place(output, path, err)) {
        output->stream =
            gzdopen(dup(output->fd), fnmatch("*.gz", output->name, 0) == 0 ? "wb" : "wbT");
        if (output->stream && gzbuffer(output->stream, 1 << 17) == 0)
            return output;
        cannot_write(output, err);
    }
    ks_destination_close(output);
    return NULL;
}

void ks_destination_close(ks_destination *output)
{
    if (!output)
        return;
    if (output->stream)
        gzclose(output->stream);
    if (output->fd >= 0)
        close(output->fd);
    if (output->has_temporary)
        unlink(output->temporary);
    free(output->temporary);
    free(output->path);
    free(output);
}

bool ks_destination_write(ks_destination *output, ks_bytes bytes, ks_error *err)
{
    return bytes.size == 0 || gzfwrite(bytes.data, 1, bytes.size, output->stream) == bytes.size ||
           cannot_write(output, err);
}

bool ks_destination_finish(ks_destination *output, ks_error *err)
{
    int code = gzclose(output->stream);
    output->stream = NULL;
    return (code == Z_OK && (!output->path || fsync(output->fd) == 0)) || cannot_write(output, err);
}

bool ks_destination_commit(ks_destination *output, ks_error *err)
{
    if (!output->path)
        return true;
    if (!output->has_temporary) {
        char nameless[40];
        snprintf(nameless, sizeof nameless, "/proc/self/fd/%d", output->fd);
        unlink(output->temporary);
        if (linkat(AT_FDCWD, nameless, AT_FDCWD, output->temporary, AT_SYMLINK_FOLLOW) != 0)
            return cannot_write(output, err);
    }
    output->has_temporary = rename(output->temporary, output->path) != 0;
    return !output->has_temporary || cannot_write(output, err);
}

bool ks_destination_same_place(const ks_destination *a, const ks_destination *b)
{
    return strcmp(a->path ? a->path : a->name, b->path ? b->path : b->name) == 0;
}
