/* Lines to and from another program, over two descriptors that may be shared with others, and so
 * stay in blocking mode. Only ks_lines_flush waits. */
#ifndef KS_PROCESS_LINES_H
#define KS_PROCESS_LINES_H

#include "base/buffer.h"

typedef struct ks_lines ks_lines;

ks_lines *ks_lines_create(int input, int output, size_t most_bytes);
void ks_lines_destroy(ks_lines *lines); /* accepts NULL; closes nothing */

typedef enum {
    KS_LINES_QUIET,
    KS_LINES_LINE,
    KS_LINES_TOO_LONG, /* a line of over most_bytes, which is passed over */
    KS_LINES_END,
} ks_lines_news;

/* The line has no line feed, and is good until the next call. */
ks_lines_news ks_lines_read(ks_lines *lines, ks_bytes *line);
size_t ks_lines_number(const ks_lines *lines); /* of that line, from 1 */

void ks_lines_write(ks_lines *lines, ks_bytes text);
size_t ks_lines_unsent_bytes(const ks_lines *lines);

/* Sends what the reader has room for, or waits until it has taken all or has taken nothing for
 * patience_s. False once the reader is gone. */
bool ks_lines_flush(ks_lines *lines, double patience_s);

#endif
