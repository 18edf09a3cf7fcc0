/* Text for a terminal. What came from a job, a log or a file passes through here, so that it can
 * never act as a control sequence. */
#ifndef KS_CLI_DISPLAY_H
#define KS_CLI_DISPLAY_H

#include "base/value.h"

#include <stdio.h>

/* Control characters and bytes that are not UTF-8 become \xNN. */
void ks_add_harmless(ks_buf *out, const char *text);
void ks_add_valid_utf8(ks_buf *out, const char *text); /* leaves control characters */

void ks_add_harmless_lines(ks_buf *out, const char *text); /* leaves line breaks and tabs */

/* Prints "ksweep: ", lead and the text's lines on standard error, harmless and in one write. */
void ks_print_message(const char *lead, const char *text);

/* Prints one line, harmless. */
void ks_say(FILE *out, const char *format, ...) KS_PRINTF(2);

const char *ks_brief(ks_arena *arena, double number); /* to four digits or so; "-" for NaN */
const char *ks_spelt(ks_arena *arena, ks_value value);

/* Cells in aligned columns, added line by line. Starts as {.columns = N}. */
typedef struct {
    size_t columns;
    const char **cells;
    size_t count, capacity;
    ks_arena arena;
} ks_grid;

void ks_grid_add(ks_grid *grid, const char *cell);

/* Prints and frees it. One that is too wide for a terminal may be turned on its side. */
void ks_grid_print(FILE *out, ks_grid *grid, bool may_turn);

#endif
