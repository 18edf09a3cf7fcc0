#include "store/journal.h"

#include "base/file.h"
#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

static const char magic[8] = {'k', 's', 'w', 'e', 'e', 'p', 'J', '\n'};

enum { CRC_BYTES = 4, FRAME_BYTES = 9, MARK_BYTES = FRAME_BYTES + 20, WINDOW_BYTES = 1 << 17 };

struct ks_journal {
    int fd;
    char *path;
    ks_journal_head head;
    uint64_t size, window_start;
    ks_buf window;
};

/* The id goes in, so that what another journal left on the disk never passes for a record. */
static uint32_t checksum(uint64_t id, const char *bytes, size_t size)
{
    return (uint32_t)crc32((uint32_t)id, (const Bytef *)bytes, (uInt)size);
}

void ks_journal_put_head(ks_buf *out, ks_journal_head head)
{
    size_t start = out->size;
    ks_buf_add(out, magic, sizeof magic);
    ks_put_u32(out, KS_FORMAT_VERSION);
    ks_put_u64(out, head.id);
    ks_put_u64(out, head.base_id);
    ks_put_u32(out, checksum(0, out->data + start, out->size - start));
}

size_t ks_record_begin(ks_buf *out, ks_record_type type)
{
    ks_buf_extend(out, FRAME_BYTES)[FRAME_BYTES - 1] = (char)type;
    return out->size - FRAME_BYTES;
}

void ks_record_frame(ks_buf *out, size_t start)
{
    uint32_t size = (uint32_t)(out->size - start - FRAME_BYTES);
    memcpy(out->data + start + CRC_BYTES, &size, sizeof size);
}

void ks_records_seal(ks_buf *out, size_t start, uint64_t id)
{
    for (uint32_t size = 0; start < out->size; start += FRAME_BYTES + size) {
        char *record = out->data + start;
        memcpy(&size, record + CRC_BYTES, sizeof size);
        uint32_t crc = checksum(id, record + CRC_BYTES, FRAME_BYTES - CRC_BYTES + size);
        memcpy(record, &crc, sizeof crc);
    }
}

void ks_record_end(ks_buf *out, size_t start, uint64_t id)
{
    ks_record_frame(out, start);
    ks_records_seal(out, start, id);
}

void ks_journal_put_mark(ks_buf *out, uint64_t id, ks_mark mark)
{
    size_t start = ks_record_begin(out, KS_RECORD_MARK);
    ks_put_u64(out, id);
    ks_put_f64(out, mark.time_s);
    ks_put_u32(out, (uint32_t)mark.run);
    ks_record_end(out, start, id);
}

ks_mark ks_journal_get_mark(ks_reader *in)
{
    ks_get_u64(in);
    ks_mark mark = {.time_s = ks_get_f64(in)};
    mark.run = (int32_t)ks_get_u32(in);
    return mark;
}

static bool cannot_read(const char *path, ks_error *err)
{
    return ks_fail(err, KS_BAD_INPUT, "cannot read %s: %s", path,
                   errno ? strerror(errno) : "it was cut short meanwhile");
}

/* Leaves the id 0 where the writer died before its head was whole. */
static bool read_head(ks_journal *journal, ks_error *err)
{
    static const char zeros[KS_JOURNAL_HEAD_BYTES];
    char bytes[KS_JOURNAL_HEAD_BYTES] = {0};
    uint64_t size = ks_journal_measure(journal, UINT64_MAX);
    if (!ks_read_at(journal->fd, bytes, KS_MIN(size, sizeof bytes), 0))
        return cannot_read(journal->path, err);
    if (size <= sizeof bytes && memcmp(bytes, zeros, sizeof bytes) == 0)
        return true;
    if (memcmp(bytes, magic, KS_MIN(size, sizeof magic)) != 0)
        return ks_fail(err, KS_BAD_INPUT,
                       "%s is not a ksweep journal, or is damaged at its start; move it away",
                       journal->path);
    if (size < sizeof bytes)
        return true;
    ks_reader in = ks_read((ks_bytes){bytes + sizeof magic, sizeof bytes - sizeof magic});
    uint32_t version = ks_get_u32(&in);
    journal->head.id = ks_get_u64(&in);
    journal->head.base_id = ks_get_u64(&in);
    if (version > KS_FORMAT_VERSION)
        return ks_fail(err, KS_BAD_INPUT,
                       "%s has format version %" PRIu32 ", and this ksweep knows only %d; use a "
                       "newer ksweep",
                       journal->path, version, KS_FORMAT_VERSION);
    return ks_get_u32(&in) == checksum(0, bytes, sizeof bytes - CRC_BYTES) ||
           ks_fail(err, KS_BAD_INPUT, "%s is damaged at its start; move it away", journal->path);
}

bool ks_journal_open(const char *path, ks_journal **journal, ks_error *err)
{
    *journal = NULL;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return errno == ENOENT || errno == ENOTDIR || errno == ENAMETOOLONG ||
               cannot_read(path, err);
    ks_journal *opened = ks_alloc(1, sizeof *opened);
    *opened = (ks_journal){.fd = fd, .path = ks_strdup(path)};
    bool ok = read_head(opened, err);
    if (ok && opened->head.id != 0)
        *journal = opened;
    else
        ks_journal_close(opened);
    return ok;
}

void ks_journal_close(ks_journal *journal)
{
    if (!journal)
        return;
    close(journal->fd);
    ks_buf_free(&journal->window);
    free(journal->path);
    free(journal);
}

ks_journal_head ks_journal_head_of(const ks_journal *journal)
{
    return journal->head;
}

uint64_t ks_journal_measure(ks_journal *journal, uint64_t limit)
{
    struct stat status;
    journal->size = fstat(journal->fd, &status) == 0 ? KS_MIN((uint64_t)status.st_size, limit) : 0;
    return journal->size;
}

/* Bytes that lie before the end. NULL, with errno, if they cannot be read. */
static const char *view(ks_journal *journal, uint64_t offset, size_t size)
{
    ks_buf *window = &journal->window;
    if (offset < journal->window_start || offset + size > journal->window_start + window->size) {
        size_t wanted = KS_MIN(KS_MAX(size, (size_t)WINDOW_BYTES), journal->size - offset);
        ks_buf_truncate(window, 0);
        journal->window_start = offset;
        if (!ks_read_at(journal->fd, ks_buf_extend(window, wanted), wanted, offset)) {
            ks_buf_truncate(window, 0);
            return NULL;
        }
    }
    return window->data + (offset - journal->window_start);
}

/* Leaves the type 0 unless a whole record is there. */
static bool read_record(ks_journal *journal, uint64_t offset, bool check, ks_record *record,
                        ks_error *err)
{
    *record = (ks_record){.end = offset};
    if (offset + FRAME_BYTES > journal->size)
        return true;
    const char *bytes = view(journal, offset, FRAME_BYTES);
    if (!bytes)
        return cannot_read(journal->path, err);
    ks_reader in = ks_read((ks_bytes){bytes, FRAME_BYTES});
    uint32_t crc = ks_get_u32(&in);
    size_t size = ks_get_u32(&in);
    ks_record_type type = ks_get_u8(&in);
    if (size > KS_MAX_RECORD_BYTES || offset + FRAME_BYTES + size > journal->size)
        return true;
    bytes = view(journal, offset, FRAME_BYTES + size);
    if (!bytes)
        return cannot_read(journal->path, err);
    if (type != 0 && (!check || crc == checksum(journal->head.id, bytes + CRC_BYTES,
                                                FRAME_BYTES - CRC_BYTES + size)))
        *record = (ks_record){type, {bytes + FRAME_BYTES, size}, offset + FRAME_BYTES + size};
    return true;
}

/* After a power cut the unsynced tail may have holes, with good records behind them. Only a mark
 * proves that what precedes it had been whole. */
static bool check_tail(ks_journal *journal, uint64_t bad, ks_error *err)
{
    const uint64_t id = journal->head.id;
    for (uint64_t at = bad + FRAME_BYTES + 1; at + MARK_BYTES - FRAME_BYTES <= journal->size;) {
        size_t size = KS_MIN((uint64_t)WINDOW_BYTES, journal->size - at);
        const char *bytes = view(journal, at, size);
        if (!bytes)
            return cannot_read(journal->path, err);
        const char *found = memmem(bytes, size, &id, sizeof id);
        if (!found) {
            at += size - sizeof id + 1;
            continue;
        }
        at += (uint64_t)(found - bytes);
        ks_record record;
        if (!read_record(journal, at++ - FRAME_BYTES, true, &record, err))
            return false;
        if (record.type == KS_RECORD_MARK)
            return ks_journal_damaged(journal, bad, err);
    }
    return true;
}

bool ks_journal_next(ks_journal *journal, uint64_t offset, ks_record *record, ks_error *err)
{
    return read_record(journal, offset, true, record, err) &&
           (record->type != 0 || check_tail(journal, offset, err));
}

bool ks_journal_again(ks_journal *journal, uint64_t offset, ks_record *record, ks_error *err)
{
    return read_record(journal, offset, false, record, err) &&
           (record->type != 0 || ks_journal_damaged(journal, offset, err));
}

bool ks_journal_damaged(const ks_journal *journal, uint64_t offset, ks_error *err)
{
    return ks_fail(
        err, KS_BAD_INPUT,
        "%s is damaged at byte %" PRIu64 " of %" PRIu64 ", and was left as it is. To "
        "go on with the rows before the damage, keep a copy and run: truncate -s %" PRIu64 " '%s'",
        journal->path, offset, journal->size, offset, journal->path);
}
