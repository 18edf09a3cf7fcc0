#include "language/ptx_facts.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *at;
    size_t length;
} word;

static bool is_word_char(char c)
{
    return isalnum((unsigned char)c) || c == '_' || c == '$' || c == '%';
}

/* The next name, number, .directive or mark. Its length is 0 at the end. */
static word next_word(const char **cursor)
{
    const char *at = *cursor;
    for (;;) {
        at += strspn(at, " \t\r\n");
        const char *closing = at[0] == '/' && at[1] == '*' ? strstr(at + 2, "*/") : NULL;
        if (closing)
            at = closing + 2;
        else if (at[0] == '/' && at[1] == '/')
            at += strcspn(at, "\n");
        else
            break;
    }
    size_t length = at[0] ? 1 : 0;
    if (at[0] == '"') {
        length += strcspn(at + 1, "\"\n");
        length += at[length] == '"';
    }
    while ((at[0] == '.' || is_word_char(at[0])) && is_word_char(at[length]))
        length++;
    *cursor = at + length;
    return (word){at, length};
}

static bool is(word w, const char *text)
{
    return w.length == strlen(text) && memcmp(w.at, text, w.length) == 0;
}

/* Whether w is the mangled form of a::b::name, or of name in some namespace. */
static bool mangles(word w, const char *name, ks_arena *arena)
{
    if (w.length < 2 || memcmp(w.at, "_Z", 2) != 0)
        return false;
    ks_buf parts = {0};
    for (const char *part = name; *part; part += strspn(part, ":")) {
        size_t length = strcspn(part, ":");
        if (length)
            ks_buf_printf(&parts, "%zu%.*s", length, (int)length, part);
        part += length;
    }
    const char *whole = ks_arena_copy(arena, w.at, w.length);
    const char *at = whole + 2 + strspn(whole + 2, "NL");
    /* What follows a name outside any namespace is its parameters' types. */
    bool is_nested = whole[2] == 'N';
    bool found = !is_nested && strncmp(at, ks_buf_text(&parts), parts.size) == 0;
    while (is_nested && !found && isdigit((unsigned char)*at)) {
        found = strncmp(at, ks_buf_text(&parts), parts.size) == 0 &&
                !isdigit((unsigned char)at[parts.size]);
        char *text = NULL;
        size_t length = strtoul(at, &text, 10);
        at = text + strnlen(text, length);
    }
    ks_buf_free(&parts);
    return found;
}

/* Reads a declaration such as `.align 4 .b8 name[36]`, up to the mark that ends it. */
static word read_declaration(const char **cursor, word *name, uint64_t *bytes)
{
    uint64_t bits = 0;
    uint64_t count = 1;
    bool in_brackets = false;
    *name = (word){"", 0};
    word w = next_word(cursor);
    for (; w.length && !strchr(",;=)", w.at[0]); w = next_word(cursor)) {
        bool is_type = w.length > 2 && w.at[0] == '.' && strchr("bfsuv", w.at[1]) &&
                       isdigit((unsigned char)w.at[2]);
        if (is_type && w.at[1] == 'v')
            count *= strtoull(w.at + 2, NULL, 10);
        else if (is_type)
            bits = strtoull(w.at + 2, NULL, 10);
        else if (isdigit((unsigned char)w.at[0]))
            count *= in_brackets ? strtoull(w.at, NULL, 0) : 1;
        else if (is_word_char(w.at[0]))
            *name = w;
        else if (is(w, "(")) /* .attribute(.managed) */
            *cursor += strcspn(*cursor, ")") + (strchr(*cursor, ')') != NULL);
        in_brackets = is(w, "[");
    }
    *bytes = bits / 8 * count;
    return w;
}

static word next_entry(const char **cursor)
{
    word w = next_word(cursor);
    while (w.length && !is(w, ".entry"))
        w = next_word(cursor);
    return next_word(cursor);
}

bool ks_ptx_find_entry(const char *ptx, const char *kernel, ks_buf *out)
{
    ks_arena arena = {0};
    word best = {"", 0};
    word last = best;
    size_t count = 0;
    for (word w; (w = next_entry(&ptx)).length; count++) {
        if (is(w, kernel) || (!best.length && mangles(w, kernel, &arena)))
            best = w;
        last = w;
    }
    best = !best.length && count == 1 ? last : best;
    ks_buf_add(out, best.at, best.length);
    ks_arena_free(&arena);
    return best.length > 0;
}

bool ks_ptx_read_params(const char *ptx, ks_arena *arena, ks_artifact *artifact)
{
    word w = next_entry(&ptx);
    while (w.length && !is(w, artifact->entry))
        w = next_entry(&ptx);
    if (!w.length)
        return false;
    ks_buf sizes = {0};
    for (w = next_word(&ptx); is(w, "(") || is(w, ",");) {
        word name;
        uint64_t bytes = 0;
        w = read_declaration(&ptx, &name, &bytes);
        if (name.length)
            ks_put_u32(&sizes, (uint32_t)bytes);
    }
    artifact->param_bytes = ks_arena_copy(arena, sizes.data, sizes.size);
    artifact->param_count = sizes.size / sizeof(uint32_t);
    ks_buf_free(&sizes);
    return true;
}

ks_symbol_place ks_ptx_find_symbol(const char *ptx, const char *name, ks_arena *arena)
{
    ks_symbol_place place = {"", 0};
    int depth = 0;
    for (word w; (w = next_word(&ptx)).length;) {
        depth += is(w, "{") + is(w, "(") - is(w, "}") - is(w, ")");
        if (depth != 0 || !(is(w, ".const") || is(w, ".global")))
            continue;
        word found;
        uint64_t bytes = 0;
        read_declaration(&ptx, &found, &bytes);
        if (is(found, name) || (!place.mangled[0] && mangles(found, name, arena)))
            place = (ks_symbol_place){ks_arena_copy(arena, found.at, found.length), bytes};
    }
    return place;
}

/* The number that stands before `unit` on the line, or fallback. */
static int64_t number_before(const char *line, const char *unit, int64_t fallback)
{
    const char *start = strstr(line, unit);
    if (!start)
        return fallback;
    while (start > line && isdigit((unsigned char)start[-1]))
        start--;
    return strtoll(start, NULL, 10);
}

void ks_ptx_read_report(const char *log, ks_arena *arena, ks_artifact *artifact)
{
    const char *heading = ks_arena_format(arena, "Function properties for %s", artifact->entry);
    ks_buf rest = {0};
    bool ours = false;
    char *lines = ks_arena_strdup(arena, log);
    for (char *line; (line = strsep(&lines, "\n"));) {
        const char *properties = strstr(line, "Function properties for ");
        ours = properties ? strcmp(properties, heading) == 0 : ours;
        if (strstr(line, " bytes stack frame")) {
            if (!ours)
                continue;
            artifact->local_bytes = number_before(line, " bytes stack frame", -1);
            artifact->spill_store_bytes = number_before(line, " bytes spill stores", -1);
            artifact->spill_load_bytes = number_before(line, " bytes spill loads", -1);
        } else if (strncmp(line, "ptxas info", strlen("ptxas info")) != 0) {
            ks_buf_printf(&rest, "%s\n", line);
        } else if (ours && strstr(line, " registers")) {
            artifact->registers = (int32_t)number_before(line, " registers", -1);
            artifact->static_shared_bytes = number_before(line, " bytes smem", 0);
        }
    }
    while (rest.size && isspace((unsigned char)rest.data[rest.size - 1]))
        ks_buf_truncate(&rest, rest.size - 1);
    artifact->log = ks_buf_keep(&rest, arena);
}
