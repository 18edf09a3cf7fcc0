#include "formats/export/markdown.h"

#include "base/json_writer.h"
#include "base/utf8.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

enum { REPLACEMENT = 0xfffd };

/* Gives the character's size. */
static size_t decode(const char *at, uint32_t *code)
{
    size_t size = ks_utf8_decode(at, code);
    *code = size ? *code : REPLACEMENT;
    return KS_MAX(size, 1);
}

/* Those that end a line, or turn the text after them round. */
static bool is_control(uint32_t code)
{
    return code < ' ' || (code >= 0x7f && code <= 0x9f) || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069);
}

/* Hubs also make links of bare addresses, formulas of $x$ and pictures of :name:. */
static bool is_markup(const char *text, const char *at)
{
    bool follows_word = at > text && isalnum((unsigned char)at[-1]);
    if (*at == '_')
        return !follows_word || !isalnum((unsigned char)at[1]);
    if (*at == ':')
        return at[1] && at[1] != ' ';
    if (*at == '.')
        return at - text >= 3 && strncasecmp(at - 3, "www", 3) == 0;
    return strchr("\\`*[]<>|&~$@{}", *at) != NULL;
}

void ks_add_markdown_text(ks_buf *out, const char *text)
{
    for (const char *at = text; *at;) {
        uint32_t code = 0;
        size_t size = decode(at, &code);
        if (is_control(code)) {
            ks_buf_add_text(out, " ");
            at += size;
        } else {
            ks_buf_add_text(out, is_markup(text, at) ? "\\" : "");
            ks_utf8_copy(out, &at);
        }
    }
}

void ks_add_yaml_string(ks_buf *out, const char *text)
{
    ks_buf_add_text(out, "\"");
    while (*text) {
        uint32_t code = 0;
        text += decode(text, &code);
        /* A reader that knows no front matter takes it for Markdown. */
        bool is_plain = code >= ' ' && code <= '~' && !strchr("\"\\<[`", (int)code);
        if (is_plain)
            ks_buf_printf(out, "%c", (char)code);
        else
            ks_buf_printf(out, code > 0xffff ? "\\U%08x" : "\\u%04x", code);
    }
    ks_buf_add_text(out, "\"");
}
