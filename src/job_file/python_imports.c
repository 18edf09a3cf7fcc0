#include "job_file/python_imports.h"

#include "base/buffer.h"

#include <string.h>

/* Tokens are words, strings with their quotes, single marks, and the end of a statement's line. */
typedef struct {
    const char *at, *end; /* of the token, which is empty at the end of the text */
    const char *line;     /* where its statement's line starts */
    size_t depth;         /* of brackets */
    ks_arena *arena;
    ks_imports found;
} scanner;

static bool is_name_char(char c)
{
    return ks_is_word_char(c) || (c & 0x80);
}

static const char *skip_string(const char *at)
{
    const char quotes[] = {*at, *at, *at, '\0'};
    size_t width = strncmp(at, quotes, 3) == 0 ? 3 : 1;
    for (at += width; *at && (width == 3 || *at != '\n'); at += *at == '\\' && at[1] ? 2 : 1)
        if (strncmp(at, quotes, width) == 0)
            return at + width;
    return at;
}

static const char *skip_blanks(const char *at, bool is_in_brackets)
{
    for (;;) {
        at += strspn(at, is_in_brackets ? " \t\f\n" : " \t\f");
        if (*at == '#')
            at = strchrnul(at, '\n');
        else if (at[0] == '\\' && at[1] == '\n')
            at += 2;
        else
            return at;
    }
}

static void advance(scanner *s)
{
    if (s->at < s->end && *s->at == '\n')
        s->line = s->end;
    const char *at = s->at = skip_blanks(s->end, s->depth > 0);
    s->end = *at == '"' || *at == '\'' ? skip_string(at) : at + (*at != '\0');
    while (is_name_char(*at) && is_name_char(*s->end))
        s->end++;
    if (*at && strchr("([{", *at))
        s->depth++;
    else if (*at && strchr(")]}", *at) && s->depth > 0)
        s->depth--;
}

/* Moves past the token if it is this one. */
static bool take(scanner *s, const char *token)
{
    size_t length = (size_t)(s->end - s->at);
    if (length != strlen(token) || strncmp(s->at, token, length) != 0)
        return false;
    advance(s);
    return true;
}

/* "" if the token is no name. */
static const char *take_name(scanner *s)
{
    scanner next = *s;
    if (!is_name_char(*s->at) || take(&next, "import"))
        return "";
    const char *name = ks_arena_copy(s->arena, s->at, (size_t)(s->end - s->at));
    advance(s);
    return name;
}

static const char *take_path(scanner *s)
{
    ks_buf path = {0};
    ks_buf_add_text(&path, take_name(s));
    for (const char *name; path.size > 0 && take(s, ".") && *(name = take_name(s));)
        ks_buf_printf(&path, "/%s", name);
    return ks_buf_keep(&path, s->arena);
}

/* Reads the inside of the token, if it is a string. */
static scanner inside(const scanner *s)
{
    bool is_string = (*s->at == '"' || *s->at == '\'') && s->end - s->at > 2;
    const char *text =
        ks_arena_copy(s->arena, s->at + is_string, is_string ? (size_t)(s->end - s->at) - 2 : 0);
    scanner inner = {text, text, text, .arena = s->arena};
    advance(&inner);
    return inner;
}

static void add(scanner *s, ks_import import)
{
    ks_imports *found = &s->found;
    if (import.level == 0 && !import.path[0])
        return;
    found->items =
        ks_arena_grow(s->arena, found->items, &found->capacity, found->count + 1, sizeof import);
    found->items[found->count++] = import;
}

static bool has_next_item(scanner *s)
{
    if (take(s, "as"))
        take_name(s);
    return take(s, ",");
}

static void read_import(scanner *s)
{
    do
        add(s, (ks_import){.path = take_path(s)});
    while (has_next_item(s));
}

static void read_from(scanner *s)
{
    ks_import import = {0};
    while (take(s, "."))
        import.level++;
    import.path = take_path(s);
    if (!take(s, "import")) /* yield from, or raise from */
        return;
    take(s, "(");
    do {
        const char *name = take(s, "*") ? "*" : take_name(s);
        if (name[0])
            ks_texts_add(s->arena, &import.names, name);
    } while (has_next_item(s));
    add(s, import);
}

static void read_call(scanner *s)
{
    if (!take(s, "("))
        return;
    scanner inner = inside(s);
    add(s, (ks_import){.path = take_path(&inner)});
}

static void read_exported(scanner *s)
{
    for (; *s->at && *s->at != '\n'; advance(s)) {
        scanner inner = inside(s);
        const char *name = take_name(&inner);
        if (name[0])
            ks_texts_add(s->arena, &s->found.exported, name);
    }
}

static void skip_main_block(scanner *s)
{
    size_t indent = strspn(s->line, " \t");
    const char *first = s->line;
    if (!take(s, "__name__") || !take(s, "=") || !take(s, "=") ||
        !(take(s, "\"__main__\"") || take(s, "'__main__'")) || !take(s, ":"))
        return;
    while (*s->at && (s->line == first || *s->at == '\n' || strspn(s->line, " \t") > indent))
        advance(s);
}

ks_imports ks_python_imports(const char *text, ks_arena *arena)
{
    scanner s = {text, text, text, .arena = arena};
    for (advance(&s); *s.at;) {
        if (take(&s, "import"))
            read_import(&s);
        else if (take(&s, "from"))
            read_from(&s);
        else if (take(&s, "import_module") || take(&s, "__import__"))
            read_call(&s);
        else if (take(&s, "__all__"))
            read_exported(&s);
        else if (take(&s, "if"))
            skip_main_block(&s);
        else
            advance(&s);
    }
    return s.found;
}
