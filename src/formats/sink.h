/* Where an export goes. A file appears under its name only when it is whole, and is gzipped if the
 * name ends in .gz. Standard output, a pipe or a terminal is written as it comes. */
#ifndef KS_FORMATS_SINK_H
#define KS_FORMATS_SINK_H

#include "base/buffer.h"

typedef struct ks_sink ks_sink;

/* NULL and "-" are standard output. Refuses to replace a results file or a journal. */
ks_sink *ks_sink_open(const char *path, ks_error *err);
void ks_sink_close(ks_sink *sink); /* drops a file that was not committed; accepts NULL */

bool ks_sink_write(ks_sink *sink, ks_bytes bytes, ks_error *err);
bool ks_sink_finish(ks_sink *sink, ks_error *err); /* puts all on the disk */
bool ks_sink_commit(ks_sink *sink, ks_error *err); /* then gives it its name */

bool ks_sink_same_place(const ks_sink *a, const ks_sink *b);

#endif
