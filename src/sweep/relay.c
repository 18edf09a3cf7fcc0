#include "sweep/relay.h"

#include "base/clock.h"
#include "store/text_part.h"

#include <stdlib.h>
#include <string.h>

static const double BATCH_S = 0.025; /* so that rank 0 gets few messages */

struct ks_relay {
    ks_text_part *part;
    ks_buf filling, syncing, taken;
    uint64_t mark; /* of the texts of those that are syncing */
    double next_batch_s;
    ks_arena scratch;
};

ks_relay *ks_relay_create(const char *output, uint64_t journal_id, ks_error *err)
{
    ks_text_part *part = ks_text_part_create(output, journal_id, err);
    return part ? ks_copy(&(ks_relay){.part = part}, sizeof(ks_relay)) : NULL;
}

void ks_relay_destroy(ks_relay *self)
{
    if (!self)
        return;
    ks_text_part_destroy(self->part);
    ks_buf_free(&self->filling);
    ks_buf_free(&self->syncing);
    ks_buf_free(&self->taken);
    ks_arena_free(&self->scratch);
    free(self);
}

void ks_relay_add(ks_relay *self, const ks_relayed *relayed)
{
    ks_buf *out = &self->filling;
    ks_put_u32(out, relayed->ticket);
    ks_put_u8(out, relayed->has_row);
    if (!relayed->has_row)
        return;
    ks_arena_reset(&self->scratch);
    ks_row row = relayed->row;
    for (size_t kind = 0; kind < KS_TEXT_COUNT; kind++)
        row.texts[kind] = ks_text_part_put(self->part, row.texts[kind], &self->scratch);
    ks_put_u32(out, (uint32_t)relayed->rank);
    ks_put_u8(out, (uint8_t)relayed->origin);
    ks_put_text(out, relayed->reason);
    ks_row_encode(out, &row);
}

ks_relayed ks_relayed_decode(ks_reader *in, ks_arena *arena)
{
    ks_relayed relayed = {.ticket = ks_get_u32(in)};
    relayed.has_row = ks_get_u8(in);
    if (!relayed.has_row)
        return relayed;
    relayed.rank = (int)ks_get_u32(in);
    relayed.origin = (ks_program_origin)ks_get_u8(in);
    relayed.reason = ks_get_text(in);
    ks_row_decode(in, arena, &relayed.row);
    return relayed;
}

static void swap(ks_buf *a, ks_buf *b)
{
    ks_buf spare = *a;
    *a = *b;
    *b = spare;
}

bool ks_relay_take(ks_relay *self, ks_bytes *rows, ks_error *err)
{
    uint64_t synced = 0;
    if (!ks_text_part_poll(self->part, &synced, err))
        return false;
    ks_buf_truncate(&self->taken, 0);
    if (synced >= self->mark)
        swap(&self->taken, &self->syncing);
    if (self->syncing.size == 0 && self->filling.size > 0 && ks_now_s() >= self->next_batch_s) {
        swap(&self->syncing, &self->filling);
        self->mark = ks_text_part_mark(self->part);
        self->next_batch_s = ks_now_s() + BATCH_S;
    }
    *rows = ks_buf_bytes(&self->taken);
    return true;
}
