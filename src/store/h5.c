#include "store/h5.h"

#include "store/h5_driver.h"

#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct ks_h5 {
    hid_t id;
    ks_disk *disk;
    ks_disk_mode mode;
    const char *label;
    const atomic_bool *cancelled; /* or NULL */
    ks_h5_dataset *datasets;

    pthread_mutex_t lock; /* for setting the rest */
    atomic_bool failed;
    bool declined;
    ks_error error;
    ks_arena arena;
};

static pthread_mutex_t library_lock = PTHREAD_MUTEX_INITIALIZER;
static char first_failure[256]; /* since entering */
static ks_buf temporaries;      /* of hid_t, likewise */

static herr_t note_cause(unsigned depth, const H5E_error2_t *entry, void *unused)
{
    (void)unused;
    const char *text = entry->desc ? entry->desc : "";
    if (depth == 0)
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
        /* Its clean-up would race a build in the background. */
        H5dont_atexit();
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

void ks_h5_forgive(void)
{
    if (first_failure[0])
        H5Eclear2(H5E_DEFAULT);
    first_failure[0] = '\0';
}

static void fail(ks_h5 *file, const char *why, bool declined)
{
    pthread_mutex_lock(&file->lock);
    if (!file->failed) {
        if (file->mode != KS_DISK_READ)
            ks_error_set(&file->error, KS_FAILED, "cannot write %s: %s", file->label, why);
        else if (ks_disk_has_changed(file->disk))
            ks_error_set(&file->error, KS_FAILED, "%s changed while it was read; try again",
                         file->label);
        else
            ks_error_set(&file->error, KS_BAD_INPUT,
                         "%s is damaged (%s); restore it from a copy, or move it away", file->label,
                         why);
        file->declined = declined;
        file->failed = true;
    }
    pthread_mutex_unlock(&file->lock);
}

void ks_h5_reject(ks_h5 *file, const char *format, ...)
{
    char why[512];
    va_list args;
    va_start(args, format);
    vsnprintf(why, sizeof why, format, args);
    va_end(args);
    fail(file, why, false);
}

void ks_h5_decline(ks_h5 *file)
{
    fail(file, "it does not suit its new rows", true);
}

bool ks_h5_has_declined(const ks_h5 *file)
{
    return file->failed && file->declined;
}

static void check_disk(ks_h5 *file)
{
    int error = ks_disk_error(file->disk);
    if (error != 0)
        fail(file, strerror(error), error == EBUSY);
}

void ks_h5_leave(ks_h5 *file, const char *what)
{
    for (size_t i = temporaries.size / sizeof(hid_t); i > 0; i--)
        release(((const hid_t *)temporaries.data)[i - 1]);
    ks_buf_truncate(&temporaries, 0);
    check_disk(file);
    if (first_failure[0])
        ks_h5_reject(file, "%s: %s", what, first_failure);
    ks_h5_forgive();
    pthread_mutex_unlock(&library_lock);
    ks_disk_relieve(file->disk);
}

void ks_h5_postpone(ks_h5 *file, ks_bytes buffer, ks_buf *transfers)
{
    ks_disk_postpone(file->disk, buffer, transfers);
}

void ks_h5_leave_and_transfer(ks_h5 *file, const char *what, ks_buf *transfers)
{
    ks_disk_postpone(file->disk, (ks_bytes){0}, NULL);
    ks_h5_leave(file, what);
    ks_disk_transfer(file->disk, transfers);
    check_disk(file);
}

bool ks_h5_ok(const ks_h5 *file, ks_error *err)
{
    if (file->failed) {
        if (err)
            *err = file->error;
        return false;
    }
    if (!file->cancelled || !*file->cancelled)
        return true;
    if (err)
        ks_error_set(err, KS_STOPPED, "writing %s was given up", file->label);
    return false;
}

hid_t ks_h5_id(const ks_h5 *file)
{
    return file->id;
}

bool ks_h5_is_appended_to(const ks_h5 *file)
{
    return file->mode == KS_DISK_APPEND;
}

void *ks_h5_alloc(ks_h5 *file, size_t count, size_t size)
{
    pthread_mutex_lock(&file->lock);
    void *items = ks_arena_alloc(&file->arena, count, size);
    pthread_mutex_unlock(&file->lock);
    return items;
}

static ks_h5 *start(const char *path, const char *label, ks_disk_mode mode, ks_write_guard guard)
{
    ks_h5 *file = ks_alloc(1, sizeof *file);
    *file = (ks_h5){-1, ks_disk_open(path, mode, guard), mode, .cancelled = guard.cancelled};
    pthread_mutex_init(&file->lock, NULL);
    file->label = ks_arena_strdup(&file->arena, label);
    check_disk(file);
    if (ks_h5_enter(file)) {
        file->id = ks_h5_driver_open(path, file->disk, mode);
        ks_h5_leave(file, "opening it");
    }
    return file;
}

ks_h5 *ks_h5_create(const char *path, const char *label, ks_write_guard guard)
{
    return start(path, label, KS_DISK_CREATE, guard);
}

ks_h5 *ks_h5_append(const char *path, ks_write_guard guard)
{
    return start(path, path, KS_DISK_APPEND, guard);
}

ks_h5 *ks_h5_open(const char *path)
{
    return start(path, path, KS_DISK_READ, (ks_write_guard){0});
}

uint64_t ks_h5_used_bytes(ks_h5 *file)
{
    uint64_t bytes = 0;
    for (ks_h5_dataset *one = file->datasets; one && ks_h5_enter(file); one = one->next) {
        bytes += H5Dget_storage_size(one->id);
        ks_h5_leave(file, one->path);
    }
    return bytes;
}

static void close_in_library(ks_h5 *file)
{
    for (ks_h5_dataset *dataset = file->datasets; dataset; dataset = dataset->next) {
        release(dataset->id);
        release(dataset->type);
        ks_h5_memory_free(&dataset->memory);
    }
    file->datasets = NULL;
    if (file->id >= 0)
        H5Fclose(file->id);
    file->id = -1;
}

bool ks_h5_finish(ks_h5 *file, ks_error *err)
{
    for (ks_h5_dataset *dataset = file->datasets; dataset; dataset = dataset->next)
        if (dataset->flush)
            dataset->flush(dataset);
    if (!ks_h5_enter(file))
        return ks_h5_ok(file, err);
    close_in_library(file);
    ks_h5_leave(file, "closing it");
    if (!ks_h5_ok(file, err))
        return false;
    ks_disk_commit(file->disk);
    check_disk(file);
    return !file->failed || ks_h5_ok(file, err); /* a commit that was made is not cancelled */
}

void ks_h5_close(ks_h5 *file)
{
    if (!file)
        return;
    lock_library();
    ks_disk_give_up(file->disk);
    close_in_library(file);
    ks_h5_leave(file, "closing it");
    ks_disk_close(file->disk);
    pthread_mutex_destroy(&file->lock);
    ks_arena_free(&file->arena);
    free(file);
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

bool ks_h5_transfer(const ks_h5_dataset *dataset, uint64_t start, size_t count, void *items,
                    bool writing)
{
    hid_t memory = ks_h5_make_space(count, dataset->lanes, false);
    hid_t stored = ks_h5_temporary(H5Dget_space(dataset->id));
    const hsize_t corner[] = {start, 0};
    const hsize_t size[] = {count, dataset->lanes};
    H5Sselect_hyperslab(stored, H5S_SELECT_SET, corner, NULL, size, NULL);
    if (writing)
        return H5Dwrite(dataset->id, dataset->type, memory, stored, H5P_DEFAULT, items) >= 0;
    return H5Dread(dataset->id, dataset->type, memory, stored, H5P_DEFAULT, items) >= 0;
}

void *ks_h5_adopt(ks_h5 *file, size_t size, const char *path, ks_h5_spec spec)
{
    size_t lane_bytes = spec.type == KS_H5_I64 || spec.type == KS_H5_F64 ? 8
                        : spec.type == KS_H5_I32                         ? 4
                                                                         : 1;
    ks_h5_dataset *dataset = ks_h5_alloc(file, 1, size);
    dataset->next = file->datasets;
    dataset->file = file;
    dataset->path = memcpy(ks_h5_alloc(file, strlen(path) + 1, 1), path, strlen(path) + 1);
    dataset->lanes = spec.type == KS_H5_CHARS ? 0 : spec.width;
    dataset->item_bytes = lane_bytes * KS_MAX(spec.width, 1);
    dataset->element_bytes = spec.type == KS_H5_CHARS ? dataset->item_bytes : lane_bytes;
    file->datasets = dataset;
    return dataset;
}

ks_h5_layout ks_h5_layout_of(const ks_h5_dataset *dataset)
{
    enum { MOST_FILTERS = 2 };
    ks_h5_layout layout = {0};
    hid_t creation = ks_h5_temporary(H5Dget_create_plist(dataset->id));
    hsize_t size[2] = {0};
    if (H5Pget_layout(creation) != H5D_CHUNKED || H5Pget_chunk(creation, 2, size) <= 0)
        return layout;
    layout.chunk_items = size[0];
    int count = H5Pget_nfilters(creation);
    if (size[1] != dataset->lanes || count > MOST_FILTERS ||
        H5Tequal(ks_h5_temporary(H5Dget_type(dataset->id)), dataset->type) <= 0)
        return layout;
    H5Z_filter_t filters[MOST_FILTERS] = {H5Z_FILTER_NONE, H5Z_FILTER_NONE};
    for (int i = 0; i < count; i++)
        filters[i] = H5Pget_filter2(creation, (unsigned)i, NULL, NULL, NULL, 0, NULL, NULL);
    if (filters[0] == H5Z_FILTER_SHUFFLE && filters[1] == H5Z_FILTER_DEFLATE)
        layout.filter = KS_H5_SHUFFLED;
    else if (count == 1 && filters[0] == H5Z_FILTER_DEFLATE)
        layout.filter = KS_H5_DEFLATED;
    else if (count == 1 && filters[0] == H5Z_FILTER_FLETCHER32)
        layout.filter = KS_H5_SUMMED;
    return layout;
}

int64_t ks_h5_length_of(hid_t id, size_t lanes)
{
    hid_t space = ks_h5_temporary(H5Dget_space(id));
    hsize_t size[2] = {1, 0};
    int rank = H5Sget_simple_extent_ndims(space);
    bool fits = rank >= 0 && rank <= 2 && H5Sget_simple_extent_dims(space, size, NULL) >= 0 &&
                size[1] == lanes && (rank == 2) == (lanes > 0);
    return fits ? (int64_t)size[0] : -1;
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
