#include "base/json_writer.h"

#include "base/utf8.h"

#include <math.h>
#include <string.h>

void ks_utf8_copy(ks_buf *out, const char **text)
{
    uint32_t code = 0;
    size_t size = ks_utf8_decode(*text, &code);
    ks_buf_add(out, size ? *text : "\xef\xbf\xbd", size ? size : 3);
    *text += size ? size : 1;
}

static size_t plain_run(const char *text)
{
    size_t size = 0;
    while ((signed char)text[size] >= ' ' && text[size] != '"' && text[size] != '\\')
        size++;
    return size;
}

static void add_string(ks_buf *out, const char *text)
{
    static const char special[] = "\"\\\n\t\r";
    ks_buf_add(out, "\"", 1);
    while (*text) {
        size_t run = plain_run(text);
        const char *escaped = run ? NULL : strchr(special, *text);
        uint32_t code = 0;
        size_t size = ks_utf8_decode(text, &code);
        if (run > 0) {
            ks_buf_add(out, text, run);
            text += run;
        } else if (escaped) {
            ks_buf_add(out, (char[]){'\\', "\"\\ntr"[escaped - special]}, 2);
            text++;
        } else if (size > 0 && (code < ' ' || code == 0x85 || code == 0x2028 || code == 0x2029)) {
            /* Some readers of JSON Lines take the last three for line ends. */
            ks_buf_printf(out, "\\u%04x", code);
            text += size;
        } else {
            ks_utf8_copy(out, &text);
        }
    }
    ks_buf_add(out, "\"", 1);
}

static void start(ks_buf *out, const char *key)
{
    if (out->size > 0 && !strchr("{[\n", out->data[out->size - 1]))
        ks_buf_add(out, ", ", 2);
    if (key) {
        add_string(out, key);
        ks_buf_add(out, ": ", 2);
    }
}

void ks_emit_open(ks_buf *out, const char *key, char bracket)
{
    start(out, key);
    ks_buf_add(out, &bracket, 1);
}

void ks_emit_close(ks_buf *out, char bracket)
{
    ks_buf_add(out, &bracket, 1);
}

void ks_emit_text(ks_buf *out, const char *key, const char *text)
{
    ks_emit_value(out, key, ks_string(text));
}

void ks_emit_number(ks_buf *out, const char *key, double number)
{
    ks_emit_value(out, key, ks_float(number));
}

void ks_emit_value(ks_buf *out, const char *key, ks_value value)
{
    start(out, key);
    if (value.kind == KS_STRING) {
        add_string(out, value.s);
    } else if (value.kind == KS_FLOAT && !isfinite(value.f)) {
        ks_buf_add_text(out, "null");
    } else if (value.kind == KS_LIST) {
        ks_buf_add(out, "[", 1);
        for (size_t i = 0; i < value.count; i++)
            ks_emit_value(out, NULL, value.items[i]);
        ks_emit_close(out, ']');
    } else {
        ks_value_print(out, value);
    }
}

void ks_emit_members(ks_buf *out, ks_named_values members)
{
    for (size_t i = 0; i < members.count; i++)
        ks_emit_value(out, members.items[i].name, members.items[i].value);
}

void ks_emit_object(ks_buf *out, const char *key, ks_named_values members)
{
    ks_emit_open(out, key, '{');
    ks_emit_members(out, members);
    ks_emit_close(out, '}');
}
