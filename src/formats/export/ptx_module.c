#include "formats/export/ptx_module.h"

#include "cxx/scanner.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static const char *next_line(const char *at)
{
    at = strchrnul(at, '\n');
    return at + (*at == '\n');
}

/* The end of the comment, string, word or mark that starts here. */
static const char *skip(const char *at)
{
    if (at[0] == '/' && at[1] == '/')
        return strchrnul(at, '\n');
    const char *closing = at[0] == '/' && at[1] == '*' ? strstr(at + 2, "*/") : NULL;
    if (closing)
        return closing + 2;
    if (*at == '"')
        return ks_skip_quoted(at);
    bool is_word = *at == '.' || *at == '%' || ks_is_name_char(*at);
    for (at++; is_word && ks_is_name_char(*at);)
        at++;
    return at;
}

static bool starts_name(const char *at)
{
    return ks_is_name_char(*at) && !isdigit((unsigned char)*at);
}

bool ks_ptx_next_name(ks_ptx_span *name, const char *end)
{
    const char *at = name->end;
    while (at < end && !starts_name(at))
        at = skip(at);
    *name = (ks_ptx_span){at, at < end ? skip(at) : at};
    return at < end;
}

static bool is_word(const char *at, const char *word)
{
    return starts_with(at, word) && !ks_is_name_char(at[strlen(word)]);
}

/* Reads up to the semicolon or the brace that ends it. Inline assembly may have braces at the start
 * of a line too, so they are counted. */
static ks_ptx_item read_item(const char *line)
{
    ks_ptx_item item = {.lines.at = line};
    bool is_section = is_word(line + strspn(line, " \t"), ".section");
    bool in_pragma = false;
    const char *at = line;
    for (int depth = 0; *at; at = skip(at)) {
        bool in_head = depth == 0;
        depth += (*at == '{' || *at == '(') - (*at == '}' || *at == ')');
        if (in_head && *at == '.') {
            item.is_entry |= is_word(at, ".entry");
            item.is_function |= item.is_entry || is_word(at, ".func");
            item.is_extern |= is_word(at, ".extern");
            in_pragma |= item.is_function && is_word(at, ".pragma");
        } else if (in_head && !item.name.at && !is_section && starts_name(at)) {
            item.name = (ks_ptx_span){at, skip(at)};
        }
        item.has_body = depth == 0 && *at == '}' && (item.is_function || is_section);
        if (item.has_body || (depth == 0 && *at == ';' && !in_pragma))
            break;
        in_pragma &= *at != ';';
    }
    item.lines.end = next_line(at);
    return item;
}

static bool starts_item(const char *line)
{
    static const char *const whole_lines[] = {".version", ".target", ".address_size", ".file",
                                              ".loc"};
    line += strspn(line, " \t");
    for (size_t i = 0; i < KS_COUNT(whole_lines); i++)
        if (is_word(line, whole_lines[i]))
            return false;
    return *line == '.';
}

static int compare_names(ks_ptx_span a, ks_ptx_span b)
{
    ptrdiff_t longer = (a.end - a.at) - (b.end - b.at);
    return longer ? (longer > 0) - (longer < 0) : memcmp(a.at, b.at, (size_t)(a.end - a.at));
}

static int compare_items(const void *left, const void *right)
{
    const ks_ptx_item *a = *(const ks_ptx_item *const *)left;
    const ks_ptx_item *b = *(const ks_ptx_item *const *)right;
    int order = compare_names(a->name, b->name);
    return order ? order : (a > b) - (a < b);
}

ks_ptx_module ks_ptx_module_of(const char *ptx, ks_arena *arena)
{
    ks_ptx_item *items = NULL;
    size_t count = 0, capacity = 0;
    for (const char *line = ptx; *line;) {
        ks_ptx_item item =
            starts_item(line) ? read_item(line) : (ks_ptx_item){.lines.end = next_line(line)};
        line = item.lines.end;
        if (!item.name.at)
            continue;
        items = ks_arena_grow(arena, items, &capacity, count + 1, sizeof item);
        items[count++] = item;
    }
    const ks_ptx_item **by_name = ks_arena_alloc(arena, count, sizeof *by_name);
    for (size_t i = 0; i < count; i++)
        by_name[i] = &items[i];
    qsort(by_name, count, sizeof *by_name, compare_items);
    return (ks_ptx_module){items, by_name, count};
}

const ks_ptx_item *const *ks_ptx_items_named(const ks_ptx_module *module, ks_ptx_span name,
                                             size_t *count)
{
    size_t first = 0;
    for (size_t end = module->count; first < end;) {
        size_t middle = first + (end - first) / 2;
        if (compare_names(module->by_name[middle]->name, name) < 0)
            first = middle + 1;
        else
            end = middle;
    }
    *count = 0;
    while (first + *count < module->count &&
           compare_names(module->by_name[first + *count]->name, name) == 0)
        ++*count;
    return module->by_name + first;
}

const ks_ptx_item *ks_ptx_kernel_named(const ks_ptx_module *module, const char *name)
{
    size_t count = 0;
    const ks_ptx_item *const *named =
        ks_ptx_items_named(module, (ks_ptx_span){name, name + strlen(name)}, &count);
    for (size_t i = 0; i < count; i++)
        if (named[i]->is_entry && named[i]->has_body)
            return named[i];
    return NULL;
}
