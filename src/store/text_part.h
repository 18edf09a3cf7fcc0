/* A file in OUTPUT.parts to which one rank writes texts, so that the rows which it sends to the
 * store need only refer to them. It is removed with the journal. Writing and syncing happen in the
 * background: only creating and destroying wait for the disk, short of a bounded backlog. */
#ifndef KS_STORE_TEXT_PART_H
#define KS_STORE_TEXT_PART_H

#include "variant/text.h"

typedef struct ks_text_part ks_text_part;

/* Fails unless this node sees OUTPUT.journal, with the id that ks_store_journal_id gave. */
ks_text_part *ks_text_part_create(const char *output, uint64_t journal_id, ks_error *err);
void ks_text_part_destroy(ks_text_part *part); /* accepts NULL; drops what is not synced */

/* Gives a reference, in the arena. A very short text, or a reference, comes back as it is, still
 * borrowed. A text that equals a recent one is not written again. */
ks_text ks_text_part_put(ks_text_part *part, ks_text text, ks_arena *arena);

/* A rising number. All that was put so far is safe, and rows that refer to it may go to the store,
 * once ks_text_part_poll gives this or more. */
uint64_t ks_text_part_mark(ks_text_part *part);

/* Never waits. Fails once any write has failed. */
bool ks_text_part_poll(ks_text_part *part, uint64_t *synced, ks_error *err);

#endif
