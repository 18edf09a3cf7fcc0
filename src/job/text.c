#include "job/text.h"

#include "base/file.h"

#include <ctype.h>
#include <iconv.h>
#include <string.h>
#include <strings.h>

static bool convert(ks_bytes bytes, const char *encoding, ks_buf *out)
{
    iconv_t converter = iconv_open("UTF-8", encoding);
    if (converter == (iconv_t)-1)
        return false;
    ks_buf_truncate(out, 0);
    size_t room = 3 * bytes.size;
    char *from = (char *)bytes.data;
    char *to = ks_buf_extend(out, room);
    bool ok = iconv(converter, &from, &bytes.size, &to, &room) != (size_t)-1;
    ks_buf_truncate(out, out->size - room);
    iconv_close(converter);
    return ok;
}

static bool starts_with(ks_bytes bytes, const char *mark)
{
    return bytes.size >= strlen(mark) && memcmp(bytes.data, mark, strlen(mark)) == 0;
}

static bool is_ascii(ks_bytes bytes)
{
    uint8_t bits = 0;
    for (size_t i = 0; i < bytes.size; i++)
        bits |= ((const uint8_t *)bytes.data)[i];
    return bits < 0x80;
}

static bool decode(ks_bytes bytes, ks_buf *utf8)
{
    if (is_ascii(bytes)) { /* the usual case, and iconv is slow on a large set of candidates */
        ks_buf_add(utf8, bytes.data, bytes.size);
        return true;
    }
    if (starts_with(bytes, "\xff\xfe") || starts_with(bytes, "\xfe\xff"))
        return convert(bytes, "UTF-16", utf8);
    return convert(bytes, "UTF-8", utf8) || convert(bytes, "CP1252", utf8);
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
    ks_buf utf8 = {0};
    char *text = NULL;
    if (decode(bytes, &utf8) && strlen(ks_buf_text(&utf8)) == utf8.size) {
        size_t mark = starts_with(ks_buf_bytes(&utf8), "\xef\xbb\xbf") ? 3 : 0;
        text = ks_arena_strdup(arena, ks_buf_text(&utf8) + mark);
        end_lines_with_lf(text);
    } else {
        ks_error_set(err, KS_BAD_INPUT,
                     "this is not a text file; if it is meant to be, save it as UTF-8");
    }
    ks_buf_free(&utf8);
    return text;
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

bool ks_is_word_char(char c)
{
    return isalnum((unsigned char)c) || c == '_';
}

size_t ks_word_length(const char *text)
{
    size_t length = 0;
    while (ks_is_word_char(text[length]))
        length++;
    return length;
}

bool ks_is_identifier(const char *text)
{
    return text[0] && !isdigit((unsigned char)text[0]) && !text[ks_word_length(text)];
}

const char *ks_find_word(const char *text, const char *word)
{
    size_t length = strlen(word);
    for (const char *at = text; length > 0 && (at = strstr(at, word)); at++)
        if ((at == text || !ks_is_word_char(at[-1])) && !ks_is_word_char(at[length]))
            return at;
    return NULL;
}

bool ks_has_suffix(const char *text, const char *suffix)
{
    size_t length = strlen(text);
    return length >= strlen(suffix) && strcasecmp(text + length - strlen(suffix), suffix) == 0;
}

const char *ks_skip_quoted(const char *text)
{
    const char *at = text + 1;
    while (*at && *at != '\n' && *at != text[0])
        at += at[0] == '\\' && at[1] ? 2 : 1;
    return *at == text[0] ? at + 1 : at;
}

void ks_texts_add(ks_arena *arena, ks_texts *texts, const char *text)
{
    if (texts->count == texts->capacity) {
        texts->capacity = 2 * texts->capacity + 8;
        const char **wider = ks_arena_alloc(arena, texts->capacity, sizeof *wider);
        for (size_t i = 0; i < texts->count; i++)
            wider[i] = texts->items[i];
        texts->items = wider;
    }
    texts->items[texts->count++] = text;
}
