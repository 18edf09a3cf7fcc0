#include "cli/display.h"

#include "base/utf8.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>

enum { WIDEST_LINE = 120, GAP = 2 };

/* With the marks that reverse the direction of writing. */
static bool is_control(uint32_t code)
{
    return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x202a && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069);
}

static bool is_control_but_layout(uint32_t code)
{
    return is_control(code) && code != '\n' && code != '\t';
}

static const char *escape(ks_arena *arena, const char *text, bool (*is_unsafe)(uint32_t))
{
    ks_buf out = {0};
    for (const unsigned char *at = (const unsigned char *)text; *at;) {
        uint32_t code = 0;
        size_t length = ks_utf8_decode((const char *)at, &code);
        if (length == 0 || (is_unsafe && is_unsafe(code))) {
            ks_buf_printf(&out, "\\x%02x", *at++);
        } else {
            ks_buf_add(&out, at, length);
            at += length;
        }
    }
    return ks_buf_keep(&out, arena);
}

const char *ks_harmless(ks_arena *arena, const char *text)
{
    return escape(arena, text, is_control);
}

const char *ks_harmless_lines(ks_arena *arena, const char *text)
{
    return escape(arena, text, is_control_but_layout);
}

const char *ks_valid_utf8(ks_arena *arena, const char *text)
{
    return escape(arena, text, NULL);
}

void ks_print_message(const char *lead, const char *text)
{
    ks_arena arena = {0};
    fputs(ks_arena_format(&arena, "ksweep: %s%s\n", lead, ks_harmless_lines(&arena, text)), stderr);
    ks_arena_free(&arena);
}

void ks_say(FILE *out, const char *format, ...)
{
    char *text = NULL;
    va_list args;
    va_start(args, format);
    int length = vasprintf(&text, format, args);
    va_end(args);
    if (length < 0)
        return;
    ks_arena arena = {0};
    fprintf(out, "%s\n", ks_harmless(&arena, text));
    ks_arena_free(&arena);
    free(text);
}

const char *ks_brief(ks_arena *arena, double number)
{
    if (isnan(number))
        return "-";
    bool whole = fabs(number) < 1e12 && (fabs(number) >= 999.95 || number == floor(number));
    return ks_arena_format(arena, whole ? "%.0f" : "%#.4g", number);
}

const char *ks_spelt(ks_arena *arena, ks_value value)
{
    ks_buf text = {0};
    ks_value_print(&text, value);
    return ks_buf_keep(&text, arena);
}

const char *ks_brief_value(ks_arena *arena, ks_value value)
{
    return value.kind == KS_FLOAT ? ks_brief(arena, value.f) : ks_spelt(arena, value);
}

static size_t width_of(const char *text)
{
    size_t width = 0;
    for (; *text; text++)
        width += (*text & 0xc0) != 0x80;
    return width;
}

static size_t column_width(ks_grid grid, size_t column)
{
    size_t widest = 0;
    for (size_t line = 0; line < grid.lines; line++)
        widest = KS_MAX(widest, width_of(grid.cells[line * grid.columns + column]));
    return widest;
}

static ks_grid turn(ks_grid grid, ks_arena *arena)
{
    const char **cells = ks_arena_alloc(arena, grid.lines * grid.columns, sizeof *cells);
    for (size_t line = 0; line < grid.lines; line++)
        for (size_t c = 0; c < grid.columns; c++)
            cells[c * grid.lines + line] = grid.cells[line * grid.columns + c];
    return (ks_grid){cells, .lines = grid.columns, .columns = grid.lines};
}

void ks_grid_print(FILE *out, ks_grid grid, bool may_turn, ks_arena *arena)
{
    size_t line_width = 0;
    for (size_t c = 0; may_turn && c < grid.columns; c++)
        line_width += GAP + column_width(grid, c);
    bool turned = line_width > WIDEST_LINE && grid.lines < grid.columns;
    if (turned)
        grid = turn(grid, arena);
    size_t *widths = ks_arena_alloc(arena, grid.columns, sizeof *widths);
    for (size_t c = 0; c < grid.columns; c++)
        widths[c] = column_width(grid, c);
    for (size_t line = 0; line < grid.lines; line++) {
        for (size_t c = 0; c < grid.columns; c++) {
            const char *cell = grid.cells[line * grid.columns + c];
            int padding = (int)(widths[c] - width_of(cell));
            bool left = turned && c == 0;
            fprintf(out, "%*s%s%*s", GAP + (left ? 0 : padding), "", cell, left ? padding : 0, "");
        }
        fputc('\n', out);
    }
}
