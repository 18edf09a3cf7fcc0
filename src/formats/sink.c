#include "formats/sink.h"

#include "base/file.h"
#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

struct ks_sink {
    const char *name; /* as the user knows it */
    char *path;       /* resolved; NULL for a stream */
    char *temporary;
    bool has_temporary; /* else the file has no name yet, and a killed export leaves nothing */
    int fd;
    gzFile stream;
};

static bool ends_with(const char *text, const char *end)
{
    return strlen(text) >= strlen(end) && strcmp(text + strlen(text) - strlen(end), end) == 0;
}

static bool cannot_write(const ks_sink *sink, ks_error *err)
{
    return ks_fail(err, KS_FAILED, "cannot write %s: %s", sink->name, strerror(errno));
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
    return is_hdf5 || has_journal || ends_with(path, ".journal");
}

/* Follows links, so that the file behind one is replaced and not the link. */
static bool resolve(ks_sink *sink, ks_error *err)
{
    sink->path = realpath(sink->name, NULL);
    if (sink->path)
        return true;
    char *folder = ks_path_folder(sink->name);
    bool made = ks_make_folders(folder, err);
    char *real_folder = made ? realpath(folder, NULL) : NULL;
    if (real_folder)
        sink->path = ks_path_join(real_folder, ks_path_name(sink->name));
    else if (made)
        cannot_write(sink, err);
    free(real_folder);
    free(folder);
    return sink->path != NULL;
}

static bool open_file(ks_sink *sink, ks_error *err)
{
    if (!resolve(sink, err))
        return false;
    if (holds_results(sink->path))
        return ks_fail(err, KS_BAD_INPUT,
                       "%s holds results, which an export must not replace; choose another name",
                       sink->name);
    char *folder = ks_path_folder(sink->path);
    sink->temporary =
        ks_format("%s/.%.200s.%ld.part", folder, ks_path_name(sink->path), (long)getpid());
    sink->fd = open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
    free(folder);
    if (sink->fd < 0) {
        sink->fd = open(sink->temporary, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
        sink->has_temporary = sink->fd >= 0;
    }
    return sink->fd >= 0 || cannot_write(sink, err);
}

static bool open_place(ks_sink *sink, const char *path, ks_error *err)
{
    struct stat status;
    if (!path || strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0) {
        sink->name = "standard output";
        sink->fd = dup(STDOUT_FILENO);
    } else if (stat(path, &status) != 0 || S_ISREG(status.st_mode)) {
        if (*ks_path_name(path))
            return open_file(sink, err);
        return ks_fail(err, KS_BAD_INPUT, "the output '%s' has no file name", path);
    } else if (S_ISDIR(status.st_mode)) {
        return ks_fail(err, KS_BAD_INPUT, "%s is a folder; name a file in it", path);
    } else {
        sink->fd = open(path, O_WRONLY | O_CLOEXEC);
    }
    return sink->fd >= 0 || cannot_write(sink, err);
}

ks_sink *ks_sink_open(const char *path, ks_error *err)
{
    ks_sink *sink = ks_alloc(1, sizeof *sink);
    *sink = (ks_sink){.name = path, .fd = -1};
    if (open_place(sink, path, err)) {
        sink->stream = gzdopen(dup(sink->fd), ends_with(sink->name, ".gz") ? "wb" : "wbT");
        if (sink->stream && gzbuffer(sink->stream, 1 << 17) == 0)
            return sink;
        cannot_write(sink, err);
    }
    ks_sink_close(sink);
    return NULL;
}

void ks_sink_close(ks_sink *sink)
{
    if (!sink)
        return;
    if (sink->stream)
        gzclose(sink->stream);
    if (sink->fd >= 0)
        close(sink->fd);
    if (sink->has_temporary)
        unlink(sink->temporary);
    free(sink->temporary);
    free(sink->path);
    free(sink);
}

bool ks_sink_write(ks_sink *sink, ks_bytes bytes, ks_error *err)
{
    return bytes.size == 0 || gzfwrite(bytes.data, 1, bytes.size, sink->stream) == bytes.size ||
           cannot_write(sink, err);
}

bool ks_sink_finish(ks_sink *sink, ks_error *err)
{
    int code = gzclose(sink->stream);
    sink->stream = NULL;
    return (code == Z_OK && (!sink->path || fsync(sink->fd) == 0)) || cannot_write(sink, err);
}

bool ks_sink_commit(ks_sink *sink, ks_error *err)
{
    if (!sink->path)
        return true;
    if (!sink->has_temporary) {
        char nameless[40];
        snprintf(nameless, sizeof nameless, "/proc/self/fd/%d", sink->fd);
        unlink(sink->temporary);
        if (linkat(AT_FDCWD, nameless, AT_FDCWD, sink->temporary, AT_SYMLINK_FOLLOW) != 0)
            return cannot_write(sink, err);
    }
    sink->has_temporary = rename(sink->temporary, sink->path) != 0;
    return !sink->has_temporary || cannot_write(sink, err);
}

bool ks_sink_same_place(const ks_sink *a, const ks_sink *b)
{
    return strcmp(a->path ? a->path : a->name, b->path ? b->path : b->name) == 0;
}
