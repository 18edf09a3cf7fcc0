#include "store/h5.h"

#include "store/h5_heaps.h"
#include "variant/columns.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define HAS_LOCKING_SWITCH                                                                         \
    (H5_VERSION_GE(1, 12, 1) || (H5_VERS_MINOR == 10 && H5_VERSION_GE(1, 10, 7)))

struct ks_h5 {
    hid_t id;
    int fd;
    const char *label;
    bool writing, failed;
    const atomic_bool *cancelled; /* or NULL */
    ks_error error;
    ks_h5_dataset *datasets;
    ks_arena arena;
};

static pthread_mutex_t library_lock = PTHREAD_MUTEX_INITIALIZER;
static char first_failure[256]; /* since entering */
static ks_buf temporaries;      /* of hid_t, likewise */

static herr_t note_cause(unsigned depth, const H5E_error2_t *entry, void *unused)
{
    (void)unused;
    const char *text = entry->desc ? entry->desc : "";
    const char *number = strstr(text, "errno = ");
    if (number)
        text = strerror((int)strtol(number + strlen("errno = "), NULL, 10));
    if (number || depth == 0)
        snprintf(first_failure, sizeof first_failure, "%s", text[0] ? text : "HDF5 failed");
    return 0;
}

static herr_t note_failure(hid_t stack, void *unused)
{
    (void)unused;
    if (!first_failure[0])
        H5Ewalk2(stack, H5E_WALK_UPWARD, note_cause, NULL);
    return 0;
}

static void lock_library(void)
{
    static bool started;
    pthread_mutex_lock(&library_lock);
    if (!started) {
        /* Its clean-up would race a build in the background, and crashes after a failed write. */
        H5dont_atexit();
        if (!HAS_LOCKING_SWITCH)
            setenv("HDF5_USE_FILE_LOCKING", "FALSE", 0);
        started = true;
    }
    H5Eset_auto2(H5E_DEFAULT, note_failure, NULL); /* which holds for one thread */
    first_failure[0] = '\0';
}

bool ks_h5_enter(ks_h5 *file)
{
    if (!ks_h5_ok(file, NULL))
        return false;
    lock_library();
    return true;
}

/* Of any kind; accepts a failed one. */
static void release(hid_t id)
{
    if (id > 0)
        H5Idec_ref(id);
}

hid_t ks_h5_temporary(hid_t id)
{
    ks_buf_add(&temporaries, &id, sizeof id);
    return id;
}

void ks_h5_leave(ks_h5 *file, const char *what)
{
    for (size_t i = temporaries.size / sizeof(hid_t); i > 0; i--)
        release(((const hid_t *)temporaries.data)[i - 1]);
    ks_buf_truncate(&temporaries, 0);
    if (first_failure[0] && file->writing)
        ks_h5_reject(file, "%s", first_failure);
    else if (first_failure[0])
        ks_h5_reject(file, "%s: %s", what, first_failure);
    if (first_failure[0])
        H5Eclear2(H5E_DEFAULT);
    pthread_mutex_unlock(&library_lock);
}

void ks_h5_reject(ks_h5 *file, const char *format, ...)
{
    if (file->failed)
        return;
    char why[512];
    va_list args;
    va_start(args, format);
    vsnprintf(why, sizeof why, format, args);
    va_end(args);
    file->failed = true;
    if (file->writing)
        ks_error_set(&file->error, KS_FAILED, "cannot write %s: %s", file->label, why);
    else
        ks_error_set(&file->error, KS_BAD_INPUT,
                     "%s is damaged (%s); restore it from a copy, or move it away", file->label,
                     why);
}

bool ks_h5_ok(const ks_h5 *file, ks_error *err)
{
    bool ok = !file->failed && !(file->cancelled && *file->cancelled);
    if (!ok && err)
        *err = file->error;
    return ok;
}

hid_t ks_h5_id(const ks_h5 *file)
{
    return file->id;
}

void ks_h5_start_writeback(const ks_h5 *file)
{
    sync_file_range(file->fd, 0, 0, SYNC_FILE_RANGE_WRITE);
}

static ks_h5 *start(const char *path, const char *label, bool writing, const atomic_bool *cancelled)
{
    ks_h5 *file = ks_alloc(1, sizeof *file);
    *file = (ks_h5){.fd = -1, .writing = writing, .cancelled = cancelled};
    file->label = ks_arena_strdup(&file->arena, label);
    lock_library();
    hid_t access = ks_h5_temporary(H5Pcreate(H5P_FILE_ACCESS));
    H5Pset_fapl_sec2(access);
#if HAS_LOCKING_SWITCH
    /* A file is never changed in place, so locks could only get in the way. */
    H5Pset_file_locking(access, false, true);
#endif
    /* The layout of 1.10 is the first with a checksum on each of its structures. */
    if (writing)
        H5Pset_libver_bounds(access, H5F_LIBVER_V110, H5F_LIBVER_V110);
    file->id = writing ? H5Fcreate(path, H5F_ACC_TRUNC, H5P_DEFAULT, access)
                       : H5Fopen(path, H5F_ACC_RDONLY, access);
    void *handle = NULL;
    if (file->id >= 0 && H5Fget_vfd_handle(file->id, access, &handle) >= 0) {
        file->fd = *(int *)handle;
        fcntl(file->fd, F_SETFD, FD_CLOEXEC);
    }
    ks_h5_leave(file, "opening it");
    return file;
}

ks_h5 *ks_h5_create(const char *path, const char *label, const atomic_bool *cancelled)
{
    return start(path, label, true, cancelled);
}

ks_h5 *ks_h5_open(const char *path)
{
    ks_h5 *file = start(path, path, false, NULL);
    if (!file->failed && !ks_h5_heaps_are_sound(file->fd))
        ks_h5_reject(file, "a heap of strings does not add up");
    return file;
}

static void close_datasets(ks_h5 *file)
{
    for (; file->datasets; file->datasets = file->datasets->next) {
        release(file->datasets->id);
        release(file->datasets->type);
    }
}

bool ks_h5_finish(ks_h5 *file, ks_error *err)
{
    for (ks_h5_dataset *dataset = file->datasets; dataset; dataset = dataset->next)
        if (dataset->flush)
            dataset->flush(dataset);
    if (ks_h5_enter(file)) {
        H5Fflush(file->id, H5F_SCOPE_LOCAL);
        ks_h5_leave(file, "");
    }
    if (!ks_h5_enter(file))
        return ks_h5_ok(file, err);
    int fd = fcntl(file->fd, F_DUPFD_CLOEXEC, 0);
    close_datasets(file);
    H5Fclose(file->id);
    file->id = file->fd = -1;
    ks_h5_leave(file, "");
    if (fd < 0 || fsync(fd) != 0)
        ks_h5_reject(file, "%s", strerror(errno));
    if (fd >= 0)
        close(fd);
    return ks_h5_ok(file, err);
}

/* Closing writes, and HDF5 does not recover from a close that fails. So a file that is given up
 * goes to memory from here on, where the disk cannot be full. */
static void divert(const ks_h5 *file)
{
    int sink = memfd_create("abandoned", MFD_CLOEXEC);
    if (sink >= 0) {
        dup3(sink, file->fd, O_CLOEXEC);
        close(sink);
    }
}

void ks_h5_close(ks_h5 *file)
{
    if (!file)
        return;
    lock_library();
    if (file->writing && file->fd >= 0)
        divert(file);
    close_datasets(file);
    if (file->id >= 0)
        H5Fclose(file->id);
    ks_h5_leave(file, "closing it");
    ks_arena_free(&file->arena);
    free(file);
}

static hid_t make_enum(hid_t base, const char *const *names, size_t count)
{
    hid_t type = H5Tenum_create(base);
    for (size_t i = 0; i < count; i++)
        H5Tenum_insert(type, names[i], &(uint8_t){(uint8_t)i});
    return type;
}

static hid_t make_string(size_t size)
{
    hid_t type = H5Tcopy(H5T_C_S1);
    H5Tset_size(type, size);
    H5Tset_cset(type, H5T_CSET_UTF8);
    return type;
}

hid_t ks_h5_make_type(ks_h5_spec spec)
{
    static const char *const truths[] = {"FALSE", "TRUE"};
    static const char *const kinds[] = {"int", "float", "bool", "string", "list"};
    switch (spec.type) {
    case KS_H5_U8:
        return H5Tcopy(H5T_STD_U8LE);
    case KS_H5_I32:
        return H5Tcopy(H5T_STD_I32LE);
    case KS_H5_I64:
        return H5Tcopy(H5T_STD_I64LE);
    case KS_H5_F64:
        return H5Tcopy(H5T_IEEE_F64LE);
    case KS_H5_BOOL:
        return make_enum(H5T_STD_I8LE, truths, KS_COUNT(truths));
    case KS_H5_STATUS:
        return make_enum(H5T_STD_U8LE, ks_status_names, KS_STATUS_COUNT);
    case KS_H5_TIMER:
        return make_enum(H5T_STD_U8LE, ks_timer_names, KS_TIMER_COUNT);
    case KS_H5_KIND:
        return make_enum(H5T_STD_U8LE, kinds, KS_COUNT(kinds));
    default:
        return make_string(spec.type == KS_H5_CHARS ? spec.width : H5T_VARIABLE);
    }
}

hid_t ks_h5_make_space(uint64_t length, size_t lanes, bool unlimited)
{
    if (length == KS_H5_SCALAR)
        return ks_h5_temporary(H5Screate(H5S_SCALAR));
    const hsize_t size[] = {length, lanes};
    const hsize_t most[] = {unlimited ? H5S_UNLIMITED : length, lanes};
    return ks_h5_temporary(H5Screate_simple(lanes ? 2 : 1, size, most));
}

/* Whole chunks are read and written, so HDF5's own cache would only copy them. */
hid_t ks_h5_make_access(void)
{
    hid_t access = ks_h5_temporary(H5Pcreate(H5P_DATASET_ACCESS));
    H5Pset_chunk_cache(access, 0, 0, 1.0);
    return access;
}

bool ks_h5_transfer(const ks_h5_dataset *dataset, uint64_t start, size_t count, void *items)
{
    hid_t memory = ks_h5_make_space(count, dataset->lanes, false);
    hid_t stored = ks_h5_temporary(H5Dget_space(dataset->id));
    const hsize_t corner[] = {start, 0};
    const hsize_t size[] = {count, dataset->lanes};
    H5Sselect_hyperslab(stored, H5S_SELECT_SET, corner, NULL, size, NULL);
    if (dataset->file->writing)
        return H5Dwrite(dataset->id, dataset->type, memory, stored, H5P_DEFAULT, items) >= 0;
    return H5Dread(dataset->id, dataset->type, memory, stored, H5P_DEFAULT, items) >= 0;
}

void *ks_h5_adopt(ks_h5 *file, size_t size, const char *path, ks_h5_spec spec)
{
    size_t lane_bytes = spec.type == KS_H5_I64 || spec.type == KS_H5_F64 ? 8
                        : spec.type == KS_H5_I32                         ? 4
                                                                         : 1;
    ks_h5_dataset *dataset = ks_arena_alloc(&file->arena, 1, size);
    dataset->next = file->datasets;
    dataset->file = file;
    dataset->arena = &file->arena;
    dataset->path = ks_arena_strdup(&file->arena, path);
    dataset->lanes = spec.type == KS_H5_CHARS ? 0 : spec.width;
    dataset->item_bytes = lane_bytes * KS_MAX(spec.width, 1);
    file->datasets = dataset;
    return dataset;
}

const char *ks_h5_path(ks_arena *arena, const char *group, const char *name)
{
    ks_buf path = {0};
    ks_buf_printf(&path, name[0] ? "%s/" : "%s/%%", group);
    for (const char *at = name; *at; at++) {
        if (*at == '%' || *at == '/' || (*at == '.' && at == name))
            ks_buf_printf(&path, "%%%02X", *at);
        else
            ks_buf_add(&path, at, 1);
    }
    return ks_buf_keep(&path, arena);
}
