#include "formats/export/ptx_entry.h"

#include <stdlib.h>
#include <string.h>

/* How to number what a module counts across all its functions. */
typedef struct {
    long function;   /* the entry's place */
    long first_call; /* as the module numbers it; -1 until one is met */
} numbering;

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static const char *next_line(const char *line)
{
    line += strcspn(line, "\n");
    return line + (*line == '\n');
}

/* What follows the word, if the line is a directive that has it; else NULL. */
static const char *after_directive(const char *line, const char *word)
{
    const char *found = *line == '.' ? memmem(line, strcspn(line, "\n"), word, strlen(word)) : NULL;
    return found ? found + strlen(word) + strspn(found + strlen(word), " \t") : NULL;
}

static void add_renumbered(ks_buf *out, const char *line, numbering *numbers)
{
    static const char *const counted[] = {"// callseq ", "$L__BB", "__local_depot"};
    const char *end = next_line(line);
    for (const char *at = line; (at += strcspn(at, "/$_\n")) < end; at++) {
        size_t kind = 0;
        while (kind < KS_COUNT(counted) && !starts_with(at, counted[kind]))
            kind++;
        if (kind == KS_COUNT(counted))
            continue;
        const char *digits = at + strlen(counted[kind]);
        char *rest = NULL;
        long number = strtol(digits, &rest, 10);
        if (kind == 0 && numbers->first_call < 0)
            numbers->first_call = number;
        ks_buf_printf(out, "%.*s%ld", (int)(digits - line), line,
                      kind == 0 ? number - numbers->first_call : numbers->function);
        line = KS_MIN(rest, end);
        at = line - 1;
    }
    ks_buf_add(out, line, (size_t)(end - line));
}

/* Whether the line closes a function. Inline assembly may have braces at the start of a line too,
 * so they are counted. */
static bool closes_function(const char *line, int *depth)
{
    int before = *depth;
    for (; *line && *line != '\n' && !starts_with(line, "//"); line++)
        *depth += (*line == '{') - (*line == '}');
    return before > 0 && *depth == 0;
}

/* Gives the place of the entry's name, or NULL, and counts the device functions before it. */
static const char *find_entry(const char *ptx, const char *entry, long *functions)
{
    bool in_function = false;
    bool past_instance = false;
    int depth = 0;
    for (const char *line = ptx; *line; line = next_line(line)) {
        const char *name = after_directive(line, ".entry");
        if (name && starts_with(name, entry) && strchr("( \t\n", name[strlen(entry)]))
            return name;
        /* What follows a template's instance was made for it, and would follow ours too. */
        past_instance = past_instance || (name && starts_with(line, ".weak"));
        in_function = !name && !past_instance && (in_function || after_directive(line, ".func"));
        if (closes_function(line, &depth)) {
            *functions += in_function;
            in_function = false;
        }
    }
    return NULL;
}

static bool copy_entry(const char *name, long function, ks_buf *out)
{
    /* An instance of a template is .weak, which matters only to a linker. */
    ks_buf_add_text(out, ".visible .entry ");
    numbering numbers = {function, -1};
    int depth = 0;
    for (const char *line = name; *line; line = next_line(line)) {
        const char *words = line + strspn(line, " \t");
        if (!starts_with(words, ".loc\t") && !starts_with(words, ".loc "))
            add_renumbered(out, line, &numbers);
        if (closes_function(line, &depth))
            return true;
    }
    return false;
}

bool ks_ptx_entry_text(const char *ptx, const char *entry, ks_buf *out)
{
    long functions = 0;
    const char *name = find_entry(ptx, entry, &functions);
    return name && copy_entry(name, functions, out);
}

bool ks_ptx_same_entry(const char *ptx, const char *other_ptx, const char *entry)
{
    long functions = 0;
    const char *one = find_entry(ptx, entry, &functions);
    const char *other = find_entry(other_ptx, entry, &functions);
    ks_buf texts[2] = {0};
    bool same = one && other && copy_entry(one, 0, &texts[0]) && copy_entry(other, 0, &texts[1]) &&
                strcmp(texts[0].data, texts[1].data) == 0;
    ks_buf_free(&texts[0]);
    ks_buf_free(&texts[1]);
    return same;
}

const char *ks_ptx_target(const char *ptx, ks_arena *arena)
{
    const char *at = strstr(ptx, ".target sm_");
    at = at ? at + strlen(".target sm_") : "";
    return ks_arena_copy(arena, at, strcspn(at, ", \t\n"));
}
