#include "job/array_file.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_AXES = 64, MAX_HEADER_BYTES = 1 << 16 };

/* Where the scalars lie in a file, and in what order. */
typedef struct {
    ks_scalar scalar;
    size_t parts; /* scalars in an element: 2 for a complex number */
    bool big_endian, fortran_order;
    size_t shape[MAX_AXES], axis_count;
    size_t offset, count;
} layout;

static const struct {
    const char *code;
    ks_scalar scalar;
    size_t parts;
} dtypes[] = {
    {"b1", KS_TYPE_BOOL, 1},     {"i1", KS_TYPE_INT8, 1},
    {"u1", KS_TYPE_UINT8, 1},    {"i2", KS_TYPE_INT16, 1},
    {"u2", KS_TYPE_UINT16, 1},   {"i4", KS_TYPE_INT32, 1},
    {"u4", KS_TYPE_UINT32, 1},   {"i8", KS_TYPE_INT64, 1},
    {"u8", KS_TYPE_UINT64, 1},   {"f2", KS_TYPE_HALF, 1},
    {"f4", KS_TYPE_FLOAT, 1},    {"f8", KS_TYPE_DOUBLE, 1},
    {"c8", KS_TYPE_FLOAT, 2},    {"c16", KS_TYPE_DOUBLE, 2},
    {"V2", KS_TYPE_BFLOAT16, 1}, /* how NumPy saves the bfloat16 of ml_dtypes */
};

static bool damaged(ks_error *err)
{
    return ks_fail(err, KS_BAD_INPUT, "the .npy header is damaged; write it again with numpy.save");
}

/* The start of a key's value in the header, which is a Python dict; "" when there is none. */
static const char *find_value(const char *header, const char *key)
{
    const char *at = strstr(header, key);
    return at ? at + strlen(key) + strspn(at + strlen(key), "'\": ") : "";
}

static bool read_dtype(const char *text, layout *file, ks_error *err)
{
    size_t length = strcspn(text, "'\"");
    size_t marks = length > 0 && strchr("<>|=", text[0]);
    file->big_endian = text[0] == '>';
    for (size_t i = 0; i < KS_COUNT(dtypes); i++) {
        if (strlen(dtypes[i].code) == length - marks &&
            strncmp(text + marks, dtypes[i].code, length - marks) == 0) {
            file->scalar = dtypes[i].scalar;
            file->parts = dtypes[i].parts;
            return true;
        }
    }
    if (length == 0)
        return damaged(err);
    return ks_fail(err, KS_BAD_INPUT,
                   "its dtype, %.*s, is not a plain number; convert the array with astype or view",
                   text[0] == '[' ? 8 : (int)KS_MIN(length, 32),
                   text[0] == '[' ? "a record" : text);
}

static bool read_shape(const char *text, layout *file, ks_error *err)
{
    if (*text++ != '(')
        return damaged(err);
    file->count = file->parts;
    for (text += strspn(text, " "); *text != ')'; text += strspn(text, "L, ")) {
        if (!isdigit((unsigned char)*text) || file->axis_count == MAX_AXES)
            return damaged(err);
        char *end = NULL;
        size_t extent = strtoull(text, &end, 10);
        if (__builtin_mul_overflow(file->count, extent, &file->count))
            return damaged(err);
        file->shape[file->axis_count++] = extent;
        text = end;
    }
    return true;
}

static bool read_npy_layout(ks_bytes bytes, layout *file, ks_error *err)
{
    const uint8_t *start = bytes.data;
    if (bytes.size >= 4 && memcmp(start, "PK\3\4", 4) == 0)
        return ks_fail(err, KS_BAD_INPUT, "this is a .npz archive; save one array with numpy.save");
    if (bytes.size < 12 || memcmp(start, "\x93NUMPY", 6) != 0)
        return ks_fail(err, KS_BAD_INPUT, "this is not a .npy file; write it with numpy.save");
    if (start[6] < 1 || start[6] > 3)
        return ks_fail(err, KS_BAD_INPUT, ".npy version %d is not known", start[6]);
    size_t width = start[6] == 1 ? 2 : 4;
    uint32_t length = 0;
    memcpy(&length, start + 8, width);
    file->offset = 8 + width + length;
    if (length > MAX_HEADER_BYTES || file->offset > bytes.size)
        return damaged(err);
    char *header = ks_copy(start + 8 + width, length);
    const char *order = find_value(header, "fortran_order");
    file->fortran_order = strncmp(order, "True", 4) == 0;
    bool ok = (file->fortran_order || strncmp(order, "False", 5) == 0 || damaged(err)) &&
              read_dtype(find_value(header, "descr"), file, err) &&
              read_shape(find_value(header, "shape"), file, err);
    free(header);
    return ok;
}

static bool read_layout(ks_bytes bytes, const ks_scalar *raw, layout *file, ks_error *err)
{
    if (raw)
        *file = (layout){.scalar = *raw, .parts = 1, .count = bytes.size / ks_scalar_bytes(*raw)};
    else if (!read_npy_layout(bytes, file, err))
        return false;
    size_t width = ks_scalar_bytes(file->scalar);
    size_t held = bytes.size - file->offset;
    if (held / width == file->count && held % width == 0)
        return true;
    if (raw)
        return ks_fail(err, KS_BAD_INPUT, "%zu bytes are not a whole number of %s values", held,
                       ks_scalar_name(*raw));
    return ks_fail(err, KS_BAD_INPUT,
                   "the header promises %zu %s values, but %zu bytes follow it; write it again",
                   file->count, ks_scalar_name(file->scalar), held);
}

static void copy_from_fortran_order(const layout *file, const char *from, char *to)
{
    size_t width = file->parts * ks_scalar_bytes(file->scalar);
    size_t strides[MAX_AXES];
    size_t index[MAX_AXES] = {0};
    for (size_t axis = 0; axis < file->axis_count; axis++)
        strides[axis] = axis ? strides[axis - 1] * file->shape[axis - 1] : width;
    size_t offset = 0;
    for (size_t i = 0; i < file->count / file->parts; i++) {
        memcpy(to + i * width, from + offset, width);
        for (size_t axis = file->axis_count; axis-- > 0;) {
            offset += strides[axis];
            if (++index[axis] < file->shape[axis])
                break;
            offset -= strides[axis] * index[axis];
            index[axis] = 0;
        }
    }
}

static void *copy_items(const layout *file, ks_bytes bytes)
{
    size_t width = ks_scalar_bytes(file->scalar);
    const char *from = (const char *)bytes.data + file->offset;
    char *items = ks_alloc(file->count, width);
    if (file->fortran_order)
        copy_from_fortran_order(file, from, items);
    else
        memcpy(items, from, file->count * width);
    for (size_t i = 0; file->big_endian && i < file->count; i++) {
        for (char *low = items + i * width, *high = low + width - 1; low < high; low++, high--) {
            char byte = *low;
            *low = *high;
            *high = byte;
        }
    }
    return items;
}

static bool map_file(const char *path, ks_bytes *bytes, ks_error *err)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat status;
    const char *cause = NULL;
    *bytes = (ks_bytes){"", 0};
    if (fd < 0 || fstat(fd, &status) != 0) {
        cause = strerror(errno);
    } else if (!S_ISREG(status.st_mode)) {
        cause = "not a regular file";
    } else if (status.st_size > 0) {
        bytes->size = (size_t)status.st_size;
        bytes->data = mmap(NULL, bytes->size, PROT_READ, MAP_PRIVATE, fd, 0);
        cause = bytes->data == MAP_FAILED ? strerror(errno) : NULL;
    }
    if (fd >= 0)
        close(fd);
    return !cause || ks_fail(err, KS_BAD_INPUT, "cannot read %s: %s", path, cause);
}

static bool load(const char *path, const ks_scalar *raw, bool with_items, ks_array *array,
                 ks_error *err)
{
    *array = (ks_array){0};
    ks_bytes bytes;
    if (!map_file(path, &bytes, err))
        return false;
    layout file = {0};
    bool ok = read_layout(bytes, raw, &file, err);
    if (ok)
        *array = (ks_array){file.scalar, file.count, with_items ? copy_items(&file, bytes) : NULL,
                            ks_sha256(bytes.data, bytes.size)};
    else
        ks_error_prefix(err, "%s", path);
    if (bytes.size > 0)
        munmap((void *)bytes.data, bytes.size);
    return ok;
}

bool ks_array_read(const char *path, const ks_scalar *raw, ks_array *array, ks_error *err)
{
    return load(path, raw, true, array, err);
}

bool ks_array_describe(const char *path, const ks_scalar *raw, ks_array *array, ks_error *err)
{
    return load(path, raw, false, array, err);
}
