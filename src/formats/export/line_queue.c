#include "formats/export/line_queue.h"

#include "base/json_writer.h"

#include <stdlib.h>
#include <sys/queue.h>

/* Enough to keep the other cores busy behind one slow compile. */
enum { MOST_LINES = 512, MOST_BYTES = 32 << 20 };

typedef struct held_line {
    STAILQ_ENTRY(held_line) link;
    ks_buf text;
    ks_line_terms terms;
    char *fallback;
    size_t bytes;
    ks_key key;
    bool has_key;
    bool is_spare; /* an earlier line has its key, so it is needed only if that one is refused */
} held_line;

enum { KEY_HELD, KEY_WRITTEN };

struct ks_line_queue {
    STAILQ_HEAD(, held_line) lines;
    size_t count, bytes;
    ks_recompiler *recompiler;
    bool checks_all, has_mismatch;
    size_t numbers[2]; /* of lines in this file: NVRTC's, and nvcc's */
    ks_map keys;
    ks_buf out;
};

ks_line_queue *ks_line_queue_create(bool checks_all, bool makes_sass, ks_error *err)
{
    ks_recompiler *recompiler = ks_recompiler_create(makes_sass, err);
    if (!recompiler)
        return NULL;
    ks_line_queue *self = ks_alloc(1, sizeof *self);
    STAILQ_INIT(&self->lines);
    self->recompiler = recompiler;
    self->checks_all = checks_all || makes_sass;
    return self;
}

static void drop_oldest(ks_line_queue *self)
{
    held_line *line = STAILQ_FIRST(&self->lines);
    STAILQ_REMOVE_HEAD(&self->lines, link);
    self->count--;
    self->bytes -= line->bytes;
    ks_recheck_destroy(line->terms.check);
    ks_buf_free(&line->text);
    free(line->fallback);
    free(line);
}

void ks_line_queue_destroy(ks_line_queue *self)
{
    if (!self)
        return;
    ks_recompiler_destroy(self->recompiler);
    while (self->count > 0)
        drop_oldest(self);
    ks_map_free(&self->keys);
    ks_buf_free(&self->out);
    free(self);
}

bool ks_line_queue_has_written(const ks_line_queue *self, ks_key key)
{
    return ks_map_get(&self->keys, key) == KEY_WRITTEN;
}

void ks_line_queue_add(ks_line_queue *self, ks_bytes text, const ks_line_terms *terms,
                       const ks_key *key)
{
    held_line *line = ks_alloc(1, sizeof *line);
    ks_buf_add(&line->text, text.data, text.size);
    line->terms = *terms;
    line->fallback = terms->fallback ? ks_strdup(terms->fallback) : NULL;
    line->bytes =
        text.size * (terms->fallback ? 2 : 1) + (terms->check ? ks_recheck_bytes(terms->check) : 0);
    line->has_key = key != NULL;
    if (key) {
        line->key = *key;
        line->is_spare = ks_map_get(&self->keys, *key) != KS_ABSENT;
        if (!line->is_spare)
            ks_map_put(&self->keys, *key, KEY_HELD);
    }
    STAILQ_INSERT_TAIL(&self->lines, line, link);
    self->count++;
    self->bytes += line->bytes;
    if (!terms->check || line->is_spare)
        return;
    size_t number = ++self->numbers[ks_recheck_is_by_nvcc(terms->check)];
    if (self->checks_all || self->has_mismatch || terms->is_doubtful ||
        (number & (number - 1)) == 0)
        ks_recompiler_start(self->recompiler, terms->check);
}

static void note_mismatch(ks_line_queue *self)
{
    if (self->has_mismatch)
        return;
    self->has_mismatch = true;
    for (held_line *line = STAILQ_FIRST(&self->lines); line; line = STAILQ_NEXT(line, link))
        if (line->terms.check && !line->is_spare)
            ks_recompiler_start(self->recompiler, line->terms.check);
}

static void write_text(ks_buf *out, const held_line *line, ks_recheck_verdict verdict)
{
    const ks_line_terms *terms = &line->terms;
    if (verdict.refusal) {
        ks_buf_add_text(out, line->fallback);
    } else if (terms->input_size > 0 && verdict.code) {
        size_t end = terms->input_at + terms->input_size;
        ks_buf_add(out, line->text.data, terms->input_at);
        ks_emit_text(out, "input", verdict.code);
        ks_buf_add(out, line->text.data + end, line->text.size - end);
    } else {
        ks_buf_add(out, ks_buf_text(&line->text), line->text.size);
    }
}

/* The oldest line's fate, if that is known. */
static ks_line settle(ks_line_queue *self)
{
    const held_line *line = STAILQ_FIRST(&self->lines);
    if (line->is_spare && ks_line_queue_has_written(self, line->key))
        return (ks_line){.kind = KS_LINE_REPEATED};
    ks_recheck *check = line->terms.check;
    if (check && line->is_spare)
        ks_recompiler_start(self->recompiler, check);
    ks_recheck_verdict verdict = check ? ks_verdict_of(check) : (ks_recheck_verdict){0};
    if (verdict.is_started && !verdict.is_done)
        return (ks_line){.kind = KS_LINE_NONE};
    if (verdict.refusal)
        note_mismatch(self);
    if (verdict.refusal && !line->fallback)
        return (ks_line){.kind = KS_LINE_REFUSED, .refusal = verdict.refusal};
    if (line->has_key)
        ks_map_put(&self->keys, line->key, KEY_WRITTEN);
    ks_buf_truncate(&self->out, 0);
    write_text(&self->out, line, verdict);
    return (ks_line){.kind = KS_LINE_READY,
                     .text = ks_buf_bytes(&self->out),
                     .was_checked = verdict.is_done && !verdict.refusal};
}

bool ks_line_queue_next(ks_line_queue *self, bool ends_file, ks_line *line, ks_error *err)
{
    *line = (ks_line){.kind = KS_LINE_NONE};
    bool waits = ends_file || self->count >= MOST_LINES || self->bytes >= MOST_BYTES;
    while (self->count > 0 && (*line = settle(self)).kind == KS_LINE_NONE) {
        if (!ks_recompiler_advance(self->recompiler, waits, err))
            return false;
        if (!waits)
            return true;
    }
    if (self->count > 0) {
        drop_oldest(self);
    } else if (ends_file) {
        self->has_mismatch = false;
        self->numbers[0] = self->numbers[1] = 0;
    }
    return true;
}
