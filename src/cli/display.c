#include "cli/display.h"

#include "base/utf8.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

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

static void add_escaped(ks_buf *out, const char *text, bool (*is_unsafe)(uint32_t))
{
    for (const unsigned char *at = (const unsigned char *)text; *at;) {
        uint32_t code = 0;
        size_t length = ks_utf8_decode((const char *)at, &code);
        if (length == 0 || (is_unsafe && is_unsafe(code))) {
            ks_buf_printf(out, "\\x%02x", *at++);
        } else {
            ks_buf_add(out, at, length);
            at += length;
        }
    }
}

void ks_add_harmless(ks_buf *out, const char *text)
{
    add_escaped(out, text, is_control);
}

void ks_add_valid_utf8(ks_buf *out, const char *text)
{
    add_escaped(out, text, NULL);
}

void ks_add_harmless_lines(ks_buf *out, const char *text)
{
    add_escaped(out, text, is_control_but_layout);
}

void ks_print_message(const char *lead, const char *text)
{
    ks_buf lines = {0};
    ks_buf_printf(&lines, "ksweep: %s", lead);
    ks_add_harmless_lines(&lines, text);
    ks_buf_add_text(&lines, "\n");
    fputs(ks_buf_text(&lines), stderr);
    ks_buf_free(&lines);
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
    ks_buf line = {0};
    ks_add_harmless(&line, text);
    fprintf(out, "%s\n", ks_buf_text(&line));
    ks_buf_free(&line);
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
    const char *copy = ks_arena_strdup(arena, ks_buf_text(&text));
    ks_buf_free(&text);
    return copy;
}

void ks_grid_add(ks_grid *grid, const char *cell)
{
    ks_buf text = {0};
    ks_add_harmless(&text, cell);
    grid->cells = (const char **)ks_grow((void *)grid->cells, &grid->capacity, grid->count + 1,
                                         sizeof *grid->cells);
    grid->cells[grid->count++] = ks_arena_strdup(&grid->arena, ks_buf_text(&text));
    ks_buf_free(&text);
}

static size_t width_of(const char *text)
{
    size_t width = 0;
    for (; *text; text++)
        width += (*text & 0xc0) != 0x80;
    return width;
}

typedef struct {
    size_t lines, columns, line_step, column_step;
    size_t *widths, width;
} arrangement;

static arrangement arrange(ks_grid *grid, bool turned)
{
    size_t lines = grid->count / grid->columns;
    arrangement way = {lines, grid->columns, grid->columns, 1, NULL, 0};
    if (turned)
        way = (arrangement){grid->columns, lines, 1, grid->columns, NULL, 0};
    way.widths = ks_arena_alloc(&grid->arena, way.columns, sizeof *way.widths);
    for (size_t c = 0; c < way.columns; c++) {
        for (size_t line = 0; line < way.lines; line++) {
            size_t width = width_of(grid->cells[line * way.line_step + c * way.column_step]);
            way.widths[c] = KS_MAX(way.widths[c], width);
        }
        way.width += GAP + way.widths[c];
    }
    return way;
}

void ks_grid_print(FILE *out, ks_grid *grid, bool may_turn)
{
    arrangement way = arrange(grid, false);
    bool turned = may_turn && way.width > WIDEST_LINE && way.lines < way.columns;
    if (turned)
        way = arrange(grid, true);
    for (size_t line = 0; line < way.lines; line++) {
        for (size_t c = 0; c < way.columns; c++) {
            const char *cell = grid->cells[line * way.line_step + c * way.column_step];
            int padding = (int)(way.widths[c] - width_of(cell));
            bool left = turned && c == 0;
            fprintf(out, "%*s%s%*s", GAP + (left ? 0 : padding), "", cell, left ? padding : 0, "");
        }
        fputc('\n', out);
    }
    free((void *)grid->cells);
    ks_arena_free(&grid->arena);
    *grid = (ks_grid){0};
}
