/* Works out which rows the later rows of a journal replace, by the rule of ks_row_key, in 26 bytes
 * for each row of the journal. */
#ifndef KS_STORE_REPLACEMENTS_H
#define KS_STORE_REPLACEMENTS_H

#include "store/contents.h"

typedef struct {
    uint32_t point[3]; /* enough of its ks_point_key */
    int32_t model;
    uint32_t arch; /* 0 if it is not known */
} ks_row_identity;

ks_row_identity ks_identity_of(ks_key point, int32_t model, ks_row_arch arch);
ks_key ks_identity_key(const ks_row_identity *row); /* of its point and model alone */

enum { KS_MAX_JOURNAL_ROWS = INT32_MAX };

/* Starts as {0}. */
typedef struct {
    ks_row_identity *rows; /* the journal's */
    size_t count, capacity;
    uint32_t *slots; /* indexes of rows plus 1, by their points */
    size_t slot_count;
} ks_replacements;

void ks_replacements_add(ks_replacements *self, ks_row_identity row);

/* Call it once, after the last was added. Sets a flag for each row that a later one replaces. */
void ks_replacements_settle(ks_replacements *self, char *replaced);

/* Whether any of them replaces a row from before the journal. */
bool ks_replacements_hit(const ks_replacements *self, const ks_row_identity *older);

void ks_replacements_free(ks_replacements *self);

#endif
