#include "job_file/text_file.h"

#include "base/file.h"

#include <iconv.h>
#include <jansson.h>
#include <string.h>
#include <yaml.h>

/* Gives UTF-8, or no data if the bytes are not of that encoding. */
static ks_bytes convert(ks_arena *arena, ks_bytes bytes, const char *encoding)
{
    iconv_t converter = iconv_open("UTF-8", encoding);
    if (converter == (iconv_t)-1)
        return (ks_bytes){0};
    size_t room = 3 * bytes.size;
    char *utf8 = ks_arena_alloc(arena, room + 1, 1);
    char *from = (char *)bytes.data;
    char *to = utf8;
    bool ok = iconv(converter, &from, &bytes.size, &to, &room) != (size_t)-1;
    iconv_close(converter);
    return ok ? (ks_bytes){utf8, (size_t)(to - utf8)} : (ks_bytes){0};
}

static bool is_utf16(ks_bytes bytes)
{
    enum { BOM_BYTES = 2 };
    yaml_parser_t parser;
    yaml_token_t start;
    if (bytes.size < BOM_BYTES || !yaml_parser_initialize(&parser))
        return false;
    yaml_parser_set_input_string(&parser, bytes.data, BOM_BYTES);
    bool found =
        yaml_parser_scan(&parser, &start) && start.data.stream_start.encoding != YAML_UTF8_ENCODING;
    yaml_parser_delete(&parser);
    return found;
}

static void end_lines_with_lf(char *text)
{
    char *to = strchrnul(text, '\r');
    for (const char *from = to; *from; from++) {
        if (*from != '\r')
            *to++ = *from;
        else if (from[1] != '\n')
            *to++ = '\n';
    }
    *to = '\0';
}

char *ks_text_clean(ks_arena *arena, ks_bytes bytes, ks_error *err)
{
    static const char bom[] = "\xef\xbb\xbf";
    bool ok = !is_utf16(bytes) || (bytes = convert(arena, bytes, "UTF-16")).data;
    char *text = ks_arena_copy(arena, bytes.data, bytes.size);
    if (!ok || strlen(text) != bytes.size) {
        ks_error_set(err, KS_BAD_INPUT,
                     "this is not a text file; if it is meant to be, save it as UTF-8");
        return NULL;
    }
    end_lines_with_lf(text);
    return strncmp(text, bom, strlen(bom)) == 0 ? text + strlen(bom) : text;
}

char *ks_text_read(ks_arena *arena, const char *path, size_t max_bytes, ks_error *err)
{
    ks_buf bytes = {0};
    char *text = NULL;
    if (ks_file_read(path, max_bytes, &bytes, err)) {
        text = ks_text_clean(arena, ks_buf_bytes(&bytes), err);
        if (!text)
            ks_error_prefix(err, "%s", path);
    }
    ks_buf_free(&bytes);
    return text;
}

const char *ks_text_as_utf8(ks_arena *arena, const char *text)
{
    json_t *valid = json_string(text); /* Jansson takes nothing but UTF-8 */
    const char *converted =
        valid || !text ? NULL : convert(arena, (ks_bytes){text, strlen(text)}, "CP1252").data;
    json_decref(valid);
    return converted ? converted : text;
}
