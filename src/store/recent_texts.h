/* The indexes of the last few hundred thousand texts, by digest, in memory that does not grow. With
 * up to some ten thousand it forgets none. */
#ifndef KS_STORE_RECENT_TEXTS_H
#define KS_STORE_RECENT_TEXTS_H

#include "base/hash.h"

typedef struct ks_recent_texts ks_recent_texts;

ks_recent_texts *ks_recent_texts_create(void); /* free() it */

/* The index of a text with that key; or else `fresh`, which it has from now on. */
uint64_t ks_recent_texts_meet(ks_recent_texts *texts, ks_key key, uint64_t fresh);

void ks_recent_texts_prefetch(const ks_recent_texts *texts, ks_key key); /* that is met soon */

#endif
