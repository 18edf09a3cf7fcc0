#include "store/text_part.h"

#include "base/file.h"
#include "store/appender.h"
#include "store/journal.h"
#include "store/parts_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* Up to this size a reference saves little. So the names of compilers and their options stay in the
 * journal, and a resume need not read the parts. */
enum { SHORT_BYTES = 160 };
enum { RECENT_TEXTS = 1 << 15 };

typedef struct {
    ks_key key;
    ks_text_place place; /* its size is 0 where there is none */
} recent_text;

struct ks_text_part {
    char *path;
    int fd;
    uint64_t id, end;
    ks_appender *appender;
    ks_buf deflated, reference;
    recent_text recent[RECENT_TEXTS]; /* each has one slot, which its key picks */
};

static bool write_batch(void *file, ks_buf *batch, uint64_t *end, ks_error *err)
{
    const ks_text_part *part = file;
    *end += batch->size;
    return (ks_write_all(part->fd, batch->data, batch->size) && fdatasync(part->fd) == 0) ||
           ks_cannot_write(part->path, err);
}

static bool check_journal(const char *output, uint64_t id, ks_error *err)
{
    char *path = ks_format("%s" KS_JOURNAL_SUFFIX, output);
    ks_journal *journal = NULL;
    bool ok = ks_journal_open(path, &journal, err);
    if (ok && (!journal || ks_journal_head_of(journal).id != id))
        ok = ks_fail(err, KS_FAILED,
                     "%s %s on this node, so it does not share the output's file system", path,
                     journal ? "is another run's" : "is not there");
    ks_journal_close(journal);
    free(path);
    return ok;
}

static bool make_file(ks_text_part *part, ks_error *err)
{
    char *folder = ks_path_folder(part->path);
    if (mkdir(folder, 0777) == 0 || errno == EEXIST)
        part->fd = open(part->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    bool ok = part->fd >= 0 || ks_cannot_write(part->path, err);
    ks_sync_folder_of(part->path);
    ks_sync_folder_of(folder);
    free(folder);
    return ok;
}

ks_text_part *ks_text_part_create(const char *output, uint64_t journal_id, ks_error *err)
{
    char *path = ks_follow_links(output);
    ks_text_part *part = ks_alloc(1, sizeof *part);
    part->fd = -1;
    part->id = ks_new_id();
    part->path = ks_part_path(path, journal_id, part->id);
    if (check_journal(path, journal_id, err) && make_file(part, err))
        part->appender = ks_appender_create(write_batch, part, err);
    free(path);
    if (part->appender)
        return part;
    ks_text_part_destroy(part);
    return NULL;
}

void ks_text_part_destroy(ks_text_part *part)
{
    if (!part)
        return;
    ks_appender_destroy(part->appender);
    if (part->fd >= 0)
        close(part->fd);
    ks_buf_free(&part->deflated);
    ks_buf_free(&part->reference);
    free(part->path);
    free(part);
}

static ks_text_place append(ks_text_part *part, ks_text text)
{
    if (!ks_text_is_deflated(text)) {
        ks_buf_truncate(&part->deflated, 0);
        ks_text_deflate(&part->deflated, text);
        text = ks_buf_bytes(&part->deflated);
    }
    ks_text_place place = {part->id, part->end, (uint32_t)text.size, ks_part_checksum(text)};
    ks_appender_add(part->appender, text, 0);
    part->end += text.size;
    return place;
}

ks_text ks_text_part_put(ks_text_part *part, ks_text text, ks_arena *arena)
{
    /* One that is damaged goes on to the store, which refuses it. */
    if (text.size <= SHORT_BYTES || !ks_text_is_well_formed(text))
        return text;
    ks_digest digest = ks_text_digest(text);
    ks_key key = ks_digest_key(&digest);
    recent_text *recent = &part->recent[key.low % RECENT_TEXTS];
    if (recent->place.size == 0 || !ks_key_equal(recent->key, key))
        *recent = (recent_text){key, append(part, text)};
    ks_buf *reference = &part->reference;
    ks_buf_truncate(reference, 0);
    ks_text_refer(reference, text, recent->place);
    return (ks_text){ks_arena_copy(arena, reference->data, reference->size), reference->size};
}

uint64_t ks_text_part_mark(ks_text_part *part)
{
    return part->end;
}

bool ks_text_part_poll(ks_text_part *part, uint64_t *synced, ks_error *err)
{
    ks_synced so_far;
    bool ok = ks_appender_poll(part->appender, &so_far, err);
    *synced = so_far.end;
    return ok;
}
