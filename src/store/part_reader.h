/* Fetches the texts that a journal's rows refer to. Reading them in order is fast, however the rows
 * of many parts are mixed. Its memory and descriptors are bounded. */
#ifndef KS_STORE_PART_READER_H
#define KS_STORE_PART_READER_H

#include "variant/text.h"

typedef struct ks_part_reader ks_part_reader;

/* Borrows the path of FILE. */
ks_part_reader *ks_part_reader_create(const char *path, uint64_t journal_id);
void ks_part_reader_destroy(ks_part_reader *reader); /* accepts NULL */

/* Adds the text to out, deflated. A part that is missing or damaged is KS_BAD_INPUT. */
bool ks_part_reader_get(ks_part_reader *reader, ks_text_place place, ks_buf *out, ks_error *err);

#endif
