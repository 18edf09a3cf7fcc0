#include "formats/export/python_shape.h"

#include "cxx/shape.h"
#include "cxx/tokens.h"

#include <ctype.h>
#include <stdlib.h>

#define SETTINGS "KSWEEP_VARIANT"

enum { MOST_LEVELS = 100 }; /* as in Python */

static const char fixed_words[] =
    "and as assert async await break class continue def del elif else except finally for from "
    "global if import in is lambda nonlocal not or pass raise return try while with yield None "
    "self abs bool enumerate float int len max min range sum super zip";

typedef struct {
    ks_buf *out;
    size_t indents[MOST_LEVELS];
    size_t level, depth; /* of blocks, and of brackets */
    bool ends_value;     /* the last token does */
    bool is_attribute;   /* the next name is one, and not of `self` */
    bool is_self;        /* the last name was */
} reader;

/* The end of the string that starts here, with any prefix; or NULL. */
static const char *skip_string(const char *at)
{
    at += strspn(at, "rbfuRBFU");
    if (*at != '"' && *at != '\'')
        return NULL;
    size_t quotes = at[1] == *at && at[2] == *at ? 3 : 1;
    const char *end = at + quotes;
    while (*end && strncmp(end, at, quotes) != 0 && (quotes == 3 || *end != '\n'))
        end += end[0] == '\\' && end[1] ? 2 : 1;
    return *end == *at ? end + quotes : end;
}

static void add_string(reader *r, const char *at, const char *end)
{
    at += strcspn(at, "\"'");
    at += strspn(at, *at == '"' ? "\"" : "'");
    while (end > at && (end[-1] == '"' || end[-1] == '\''))
        end--;
    char *text = ks_copy(at, end > at ? (size_t)(end - at) : 0);
    ks_buf_add_text(r->out, "\"");
    if (strchr(text, ';') && strchr(text, '('))
        ks_add_shape(r->out, text);
    ks_buf_add_text(r->out, "\"");
    free(text);
}

static const char *add_word(reader *r, const char *at)
{
    const char *end = ks_scan(at).end;
    char *word = ks_copy(at, (size_t)(end - at));
    bool is_number =
        !ks_is_name_char(*at) || isdigit((unsigned char)*at) || ks_word_among(word, "True False");
    bool is_fixed = ks_word_among(word, fixed_words);
    ks_buf_add_text(r->out, is_number ? "0" : is_fixed || r->is_attribute ? word : "_");
    r->is_self = strcmp(word, "self") == 0;
    r->ends_value = !is_fixed || r->is_attribute;
    free(word);
    return end;
}

static const char *add_token(reader *r, const char *at)
{
    const char *end = skip_string(at);
    if (end) {
        add_string(r, at, end);
        r->ends_value = true;
    } else if (ks_is_name_char(*at) || (*at == '.' && isdigit((unsigned char)at[1]))) {
        end = add_word(r, at);
    } else if (*at == '-' && !r->ends_value && isdigit((unsigned char)at[1])) {
        return at + 1;
    } else {
        r->ends_value = strchr(")]}", *at) != NULL;
        r->depth += strchr("([{", *at) != NULL;
        r->depth -= r->ends_value && r->depth > 0;
        /* A formatter adds a comma after the last item of a list that it breaks. */
        if (r->ends_value && r->out->size > 2 && r->out->data[r->out->size - 2] == ',')
            ks_buf_truncate(r->out, r->out->size - 2);
        ks_buf_add(r->out, at, 1);
        end = at + 1;
    }
    r->is_attribute = *at == '.' && end == at + 1 && !r->is_self;
    ks_buf_add_text(r->out, " ");
    return end;
}

static bool ends_line(const char *at)
{
    at += strspn(at, " \t\r\f");
    return !*at || *at == '\n' || *at == '#';
}

/* Gives the place of the line end that ends it. */
static const char *add_statement(reader *r, const char *at, size_t indent)
{
    while (r->level > 0 && indent < r->indents[r->level])
        r->level--;
    if (indent > r->indents[r->level] && r->level + 1 < MOST_LEVELS)
        r->indents[++r->level] = indent;
    ks_buf_printf(r->out, "\n%zu: ", r->level);
    r->ends_value = false;
    while (*at && (*at != '\n' || r->depth > 0)) {
        if (*at == '#')
            at = strchrnul(at, '\n');
        else if (*at == '\\')
            at += 1 + (at[1] == '\r') + (at[1 + (at[1] == '\r')] == '\n');
        else
            at = isspace((unsigned char)*at) ? at + 1 : add_token(r, at);
    }
    return at;
}

void ks_add_python_shape(ks_buf *out, const char *code)
{
    reader r = {.out = out};
    while (*code && strncmp(code, SETTINGS, strlen(SETTINGS)) != 0) {
        size_t indent = strspn(code, " \t");
        const char *at = code + indent;
        const char *after_string = skip_string(at);
        at = after_string && ends_line(after_string) ? after_string : at;
        code = ends_line(at) ? strchrnul(at, '\n') : add_statement(&r, at, indent);
        code += *code == '\n';
    }
}
