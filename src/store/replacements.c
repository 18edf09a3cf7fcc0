#include "store/replacements.h"

#include <stdlib.h>
#include <string.h>

enum { WORD_BITS = 32, FETCHED_AHEAD = 8 };

ks_row_identity ks_identity_of(ks_key point, int32_t model, ks_row_arch arch)
{
    return (ks_row_identity){
        {(uint32_t)point.low, (uint32_t)point.high, (uint32_t)(point.high >> WORD_BITS)},
        model,
        ks_arch_code(arch)};
}

ks_key ks_identity_key(const ks_row_identity *row)
{
    return (ks_key){(uint64_t)row->point[2] << WORD_BITS | row->point[1],
                    (uint64_t)row->point[0] << WORD_BITS | (uint32_t)row->model};
}

void ks_replacements_add(ks_replacements *self, ks_row_identity row)
{
    self->rows = ks_grow(self->rows, &self->capacity, self->count + 1, sizeof row);
    self->rows[self->count++] = row;
}

static bool replaces(const ks_row_identity *newer, const ks_row_identity *older)
{
    return older->model >= 0 ? newer->model == older->model
                             : older->arch == 0 || newer->arch == older->arch;
}

static size_t home_of(const ks_replacements *self, const ks_row_identity *row)
{
    return row->point[0] * self->slot_count >> WORD_BITS;
}

/* Returns the slot of a row just like it, or else a free one. */
static uint32_t *probe(const ks_replacements *self, const ks_row_identity *row, bool *is_replaced)
{
    size_t at = home_of(self, row);
    for (; self->slots[at]; at = at + 1 < self->slot_count ? at + 1 : 0) {
        const ks_row_identity *newer = &self->rows[self->slots[at] - 1];
        if (memcmp(newer->point, row->point, sizeof row->point) != 0 || !replaces(newer, row))
            continue;
        *is_replaced = true;
        if (newer->model == row->model && newer->arch == row->arch)
            break;
    }
    return &self->slots[at];
}

/* From the newest back, so that the table holds just the rows that came later. */
void ks_replacements_settle(ks_replacements *self, char *replaced)
{
    self->slot_count = self->count + self->count / 2 + 1;
    self->slots = ks_alloc(self->slot_count, sizeof *self->slots);
    for (size_t i = self->count; i-- > 0;) {
        if (i >= FETCHED_AHEAD)
            __builtin_prefetch(&self->slots[home_of(self, &self->rows[i - FETCHED_AHEAD])]);
        bool is_replaced = false;
        *probe(self, &self->rows[i], &is_replaced) = (uint32_t)i + 1;
        replaced[i] = (char)is_replaced;
    }
}

bool ks_replacements_hit(const ks_replacements *self, const ks_row_identity *older)
{
    bool is_replaced = false;
    probe(self, older, &is_replaced);
    return is_replaced;
}

void ks_replacements_free(ks_replacements *self)
{
    free(self->rows);
    free(self->slots);
    *self = (ks_replacements){0};
}
