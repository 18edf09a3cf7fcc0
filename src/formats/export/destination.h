/* Where an export goes. A file appears under its name only when it is whole, and is gzipped if the
 * name ends in .gz. Standard output, a pipe or a terminal is written as it comes. */
#ifndef KS_FORMATS_EXPORT_DESTINATION_H
#define KS_FORMATS_EXPORT_DESTINATION_H

#include "base/buffer.h"

typedef struct ks_destination ks_destination;

/* NULL and "-" are standard output. Refuses to replace a results file or a journal. */
ks_destination *ks_destination_open(const char *path, ks_error *err);
void ks_destination_close(
    ks_destination *output); /* drops a file that was not committed; accepts NULL */

bool ks_destination_write(ks_destination *output, ks_bytes bytes, ks_error *err);
bool ks_destination_finish(ks_destination *output, ks_error *err); /* puts all on the disk */
bool ks_destination_commit(ks_destination *output, ks_error *err); /* then gives it its name */

bool ks_destination_same_place(const ks_destination *a, const ks_destination *b);

#endif
