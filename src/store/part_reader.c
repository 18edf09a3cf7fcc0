#include "store/part_reader.h"

#include "base/file.h"
#include "base/map.h"
#include "store/journal.h"
#include "store/parts_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_PARTS = 1024, MOST_DESCRIPTORS = 256, WINDOW_BYTES = 1 << 17 };

/* A text that is used again lies behind the window, and is read by itself. This many in a row mean
 * that the reader has gone back. */
enum { MOST_STRAYS = 32 };

typedef struct {
    uint64_t id;
    char *path; /* NULL in a slot that is free */
    int fd;     /* or -1 */
    uint64_t window_start;
    ks_buf window;
    size_t strays;
} part;

struct ks_part_reader {
    const char *path;
    uint64_t journal_id;
    ks_map slots; /* by a part's id */
    size_t taken, descriptors;
    part parts[MOST_PARTS]; /* the oldest makes way */
};

ks_part_reader *ks_part_reader_create(const char *path, uint64_t journal_id)
{
    ks_part_reader *reader = ks_alloc(1, sizeof *reader);
    reader->path = path;
    reader->journal_id = journal_id;
    return reader;
}

static void close_descriptor(ks_part_reader *reader, part *own)
{
    if (own->fd < 0)
        return;
    close(own->fd);
    own->fd = -1;
    reader->descriptors--;
}

static void vacate(ks_part_reader *reader, part *own)
{
    if (!own->path)
        return;
    close_descriptor(reader, own);
    ks_map_remove(&reader->slots, (ks_key){0, own->id});
    ks_buf_free(&own->window);
    free(own->path);
}

void ks_part_reader_destroy(ks_part_reader *reader)
{
    if (!reader)
        return;
    for (size_t i = 0; i < MOST_PARTS; i++)
        vacate(reader, &reader->parts[i]);
    ks_map_free(&reader->slots);
    free(reader);
}

static part *find_part(ks_part_reader *reader, uint64_t id)
{
    part *own = ks_map_get_pointer(&reader->slots, (ks_key){0, id});
    if (!own) {
        own = &reader->parts[reader->taken++ % MOST_PARTS];
        vacate(reader, own);
        *own = (part){id, ks_part_path(reader->path, reader->journal_id, id), .fd = -1};
        ks_map_put_pointer(&reader->slots, (ks_key){0, id}, own);
    }
    return own;
}

static bool damaged(const part *own, ks_text_place place, const char *how, ks_error *err)
{
    return ks_fail(err, KS_BAD_INPUT,
                   "%s, which has texts of the journal's rows, is %s at byte %" PRIu64, own->path,
                   how, place.offset);
}

/* Adds the text to out, and up to `ahead` bytes after it. */
static bool read_text(ks_part_reader *reader, part *own, ks_text_place place, size_t ahead,
                      ks_buf *out, ks_error *err)
{
    if (own->fd < 0) {
        own->fd = open(own->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
        reader->descriptors += own->fd >= 0;
    }
    off_t end = own->fd < 0 ? -1 : lseek(own->fd, 0, SEEK_END);
    uint64_t left = (uint64_t)end - KS_MIN(place.offset, (uint64_t)end);
    size_t size = KS_MIN(left, place.size + ahead);
    bool ok = true;
    if (end >= 0 && left < place.size)
        ok = damaged(own, place, "cut short", err);
    else if (end < 0 || !ks_read_at(own->fd, ks_buf_extend(out, size), size, place.offset))
        ok = ks_fail(err, KS_BAD_INPUT, "cannot read %s, which has texts of the journal's rows: %s",
                     own->path, strerror(errno ? errno : EIO));
    if (reader->descriptors > MOST_DESCRIPTORS)
        close_descriptor(reader, own);
    return ok;
}

static bool fetch(ks_part_reader *reader, part *own, ks_text_place place, ks_buf *out,
                  ks_error *err)
{
    ks_buf *window = &own->window;
    bool is_behind = place.offset < own->window_start;
    if (place.size > WINDOW_BYTES || (is_behind && own->strays++ < MOST_STRAYS))
        return read_text(reader, own, place, 0, out, err);
    own->strays = 0;
    uint64_t at = place.offset - own->window_start;
    if (is_behind || at > window->size || place.size > window->size - at) {
        /* The window grows with use, so that a single text costs a single small read. */
        size_t ahead = is_behind ? 0 : KS_MIN(4 * window->size, WINDOW_BYTES - place.size);
        ks_buf_truncate(window, 0);
        own->window_start = place.offset;
        at = 0;
        if (!read_text(reader, own, place, ahead, window, err)) {
            ks_buf_truncate(window, 0);
            return false;
        }
    }
    ks_buf_add(out, window->data + at, place.size);
    return true;
}

bool ks_part_reader_get(ks_part_reader *reader, ks_text_place place, ks_buf *out, ks_error *err)
{
    part *own = find_part(reader, place.part);
    size_t start = out->size;
    if (place.size == 0 || place.size > KS_MAX_RECORD_BYTES)
        return damaged(own, place, "damaged", err);
    if (!fetch(reader, own, place, out, err))
        return false;
    ks_text text = {out->data + start, place.size};
    return (ks_part_checksum(text) == place.checksum && ks_text_is_deflated(text) &&
            ks_text_is_well_formed(text)) ||
           damaged(own, place, "damaged", err);
}
