/* Text for a terminal. What came from a job, a log or a file passes through here, so that it can
 * never act as a control sequence. */
#ifndef KS_CLI_DISPLAY_H
#define KS_CLI_DISPLAY_H

#include "base/value.h"

#include <stdio.h>

/* Control characters and bytes that are not UTF-8 become \xNN. */
const char *ks_harmless(ks_arena *arena, const char *text);
const char *ks_harmless_lines(ks_arena *arena, const char *text); /* leaves line breaks and tabs */
const char *ks_valid_utf8(ks_arena *arena, const char *text);     /* leaves control characters */

/* Prints "ksweep: ", lead and the text's lines on standard error, harmless and in one write. */
void ks_print_message(const char *lead, const char *text);

/* Prints one line, harmless. */
void ks_say(FILE *out, const char *format, ...) KS_PRINTF(2);

const char *ks_brief(ks_arena *arena, double number);        /* to four digits or so; "-" for NaN */
const char *ks_brief_value(ks_arena *arena, ks_value value); /* spelt, unless it is a float */
const char *ks_spelt(ks_arena *arena, ks_value value);

typedef struct {
    const char **cells; /* harmless, line by line */
    size_t lines, columns;
} ks_grid;

/* Prints aligned columns. A grid that is too wide for a terminal may be turned on its side. */
void ks_grid_print(FILE *out, ks_grid grid, bool may_turn, ks_arena *arena);

#endif
