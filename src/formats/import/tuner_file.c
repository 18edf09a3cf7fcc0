#include "formats/import/tuner_file.h"

#include "base/memory.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#define MAX_TEXT_BYTES ((size_t)4 << 30)
#define BLANKS " \t\r\n"

typedef struct ks_span {
    const char *start, *end;
} span;

static bool read_inflated(const char *path, ks_buf *out, ks_error *err)
{
    gzFile in = gzopen(path, "rbe");
    if (!in)
        return ks_fail(err, KS_BAD_INPUT, "cannot read %s: %s", path, strerror(errno));
    char block[1 << 16];
    int got = 0;
    while (out->size <= MAX_TEXT_BYTES && (got = gzread(in, block, sizeof block)) > 0)
        ks_buf_add(out, block, (size_t)got);
    int cause = errno;
    int code = Z_OK;
    gzerror(in, &code);
    gzclose(in);
    if (out->size > MAX_TEXT_BYTES)
        return ks_fail(err, KS_BAD_INPUT, "%s holds more than the limit of 4 GiB of text", path);
    if (code != Z_OK)
        return ks_fail(err, KS_BAD_INPUT, "cannot read %s: %s", path,
                       code == Z_ERRNO ? strerror(cause)
                                       : "its compressed data is damaged or cut short");
    return true;
}

/* Just past the string whose quote is at `at`, or NULL if the text ends first. */
static const char *skip_string(const char *at)
{
    for (at++; *at != '"'; at++) {
        at += *at == '\\';
        if (!*at)
            return NULL;
    }
    return at + 1;
}

static const char *skip_value(const char *at)
{
    size_t depth = 0;
    do {
        at += strcspn(at, depth ? "\"{}[]" : "\"{}[],");
        if (!*at)
            return NULL;
        if (*at == '"')
            at = skip_string(at);
        else if (*at == '{' || *at == '[')
            depth++, at++;
        else if (depth > 0)
            depth--, at++;
    } while (at && depth > 0);
    return at;
}

/* Where the number at `at` ends. It is too long if it is whole and beyond 64 bits with a sign. */
static const char *skip_number(const char *at, bool *is_too_long)
{
    size_t length = strspn(at, "0123456789+-.eE");
    char *end = NULL;
    errno = 0;
    if (length >= strlen("9223372036854775808"))
        (void)strtoll(at, &end, 10);
    *is_too_long = errno == ERANGE && end == at + length;
    return at + length;
}

/* Copies a span, with null for the numbers that Python writes and JSON lacks, and with quotes
 * around the integers that Jansson would refuse, such as KTT's unsigned ones. */
static void copy_as_json(span text, ks_buf *out)
{
    static const char *const words[] = {"NaN", "Infinity", "-Infinity"};
    const char *copied = text.start;
    for (const char *at = text.start, *next = NULL; at && at < text.end; at = next) {
        bool is_word = false;
        bool is_too_long = false;
        next = *at == '"' ? skip_string(at) : at + 1;
        if (*at == '-' || isdigit((unsigned char)*at))
            next = skip_number(at, &is_too_long);
        for (size_t i = 0; i < KS_COUNT(words) && !is_word; i++) {
            is_word = *at == words[i][0] && strncmp(at, words[i], strlen(words[i])) == 0;
            next = is_word ? at + strlen(words[i]) : next;
        }
        if (!is_word && !is_too_long)
            continue;
        ks_buf_add(out, copied, (size_t)(at - copied));
        if (is_word)
            ks_buf_add_text(out, "null");
        else
            ks_buf_printf(out, "\"%.*s\"", (int)(next - at), at);
        copied = next;
    }
    ks_buf_add(out, copied, (size_t)(text.end - copied));
}

static size_t line_of(const ks_tuner_file *file, const char *place)
{
    size_t line = 1;
    for (const char *at = ks_buf_text(&file->text); at < place; at++)
        line += *at == '\n';
    return line;
}

/* On failure, *ran_out says whether all was well until the text ended. */
static json_t *parse(const ks_tuner_file *file, span text, bool *ran_out, ks_error *err)
{
    ks_buf copy = {0};
    copy_as_json(text, &copy);
    json_error_t fault;
    json_t *value = json_loadb(ks_buf_text(&copy), copy.size, JSON_DECODE_ANY, &fault);
    if (!value)
        ks_error_set(err, KS_BAD_INPUT, "%s:%zu: not valid JSON: %s", file->path,
                     line_of(file, text.start) + (size_t)KS_MAX(fault.line, 1) - 1, fault.text);
    /* An end inside a character of several bytes is reported at the character's start. */
    if (ran_out)
        *ran_out = !value && (size_t)fault.position + 4 >= copy.size;
    ks_buf_free(&copy);
    return value;
}

static char peek(ks_tuner_file *file, const char *ignored)
{
    file->at += strspn(file->at, ignored);
    return *file->at;
}

static bool expected(const ks_tuner_file *file, const char *what, ks_error *err)
{
    return ks_fail(err, KS_BAD_INPUT, "%s:%zu: not valid JSON: expected %s", file->path,
                   line_of(file, file->at), what);
}

/* Takes the next value. If the file ends first, it is marked as torn and value->end is NULL. */
static bool take_value(ks_tuner_file *file, span *value, ks_error *err)
{
    peek(file, BLANKS);
    *value = (span){file->at, skip_value(file->at)};
    file->at = value->end ? value->end : strchr(file->at, '\0');
    if (value->end)
        return true;
    /* A stray quote or bracket also runs to the end, and must not pass for an interruption. */
    bool ran_out = false;
    json_t *whole = parse(file, (span){value->start, file->at}, &ran_out, err);
    json_decref(whole);
    file->torn = true;
    return whole || ran_out;
}

static bool take_key(ks_tuner_file *file, span *key, ks_error *err)
{
    if (*file->at != '"')
        return expected(file, "a key in double quotes", err);
    if (!take_value(file, key, err))
        return false;
    if (peek(file, BLANKS) == ':')
        file->at++;
    else if (*file->at)
        return expected(file, "':'", err);
    return true;
}

static bool outline_entries(ks_tuner_file *file, ks_error *err)
{
    char opener = peek(file, BLANKS);
    if (opener != '{' && opener != '[')
        return !opener || expected(file, "an object or an array of entries", err);
    file->at++;
    while (peek(file, BLANKS ",") && *file->at != (opener == '{' ? '}' : ']')) {
        span entry;
        if (opener == '{' && !take_key(file, &entry, err))
            return false;
        if (peek(file, BLANKS) && *file->at != '{')
            return expected(file, "an entry, which is an object", err);
        if (!take_value(file, &entry, err))
            return false;
        if (!entry.end)
            break;
        size_t count = file->entry_count++;
        file->entries = ks_grow(file->entries, &file->entry_capacity, count + 1, sizeof entry);
        file->entries[count] = entry;
    }
    file->at += *file->at != '\0';
    return true;
}

static bool outline_member(ks_tuner_file *file, const char *key, const char *const *collections,
                           size_t count, ks_error *err)
{
    for (size_t i = 0; i < count && file->kind < 0; i++) {
        if (strcmp(key, collections[i]) == 0) {
            file->kind = (int)i;
            return outline_entries(file, err);
        }
    }
    span text;
    if (!take_value(file, &text, err))
        return false;
    if (!text.end)
        return true;
    json_t *value = parse(file, text, NULL, err);
    return value && json_object_set_new(file->keys, key, value) == 0;
}

static bool outline(ks_tuner_file *file, const char *const *collections, size_t count,
                    ks_error *err)
{
    file->is_markup = peek(file, BLANKS) == '<';
    if (*file->at != '{')
        return true;
    file->at++;
    while (peek(file, BLANKS ",") && *file->at != '}') {
        span text;
        if (!take_key(file, &text, err))
            return false;
        if (!text.end)
            break;
        json_t *key = parse(file, text, NULL, err);
        bool ok = key && outline_member(file, json_string_value(key), collections, count, err);
        json_decref(key);
        if (!ok)
            return false;
    }
    file->interrupted = !*file->at;
    file->at += *file->at != '\0';
    return !peek(file, BLANKS) || expected(file, "the end of the file", err);
}

static bool read_text(ks_tuner_file *file, ks_error *err)
{
    if (!read_inflated(file->path, &file->text, err))
        return false;
    /* A machine that went down may leave zeros where the last writes should be. */
    size_t size = file->text.size;
    while (size > 0 && file->text.data[size - 1] == '\0')
        size--;
    file->at = ks_buf_text(&file->text);
    if (strlen(file->at) != size)
        return ks_fail(err, KS_BAD_INPUT,
                       "%s is not JSON in UTF-8: it is binary, or UTF-16 (save it as UTF-8)",
                       file->path);
    if (strncmp(file->at, "\xef\xbb\xbf", 3) == 0)
        file->at += 3;
    return true;
}

bool ks_tuner_file_open(ks_tuner_file *file, const char *path, const char *const *collections,
                        size_t count, ks_error *err)
{
    *file = (ks_tuner_file){.keys = json_object(), .kind = -1, .path = path};
    return read_text(file, err) && outline(file, collections, count, err);
}

void ks_tuner_file_close(ks_tuner_file *file)
{
    json_decref(file->keys);
    ks_buf_free(&file->text);
    free(file->entries);
}

json_t *ks_tuner_file_entry(const ks_tuner_file *file, size_t index, ks_error *err)
{
    return parse(file, file->entries[index], NULL, err);
}

void ks_tuner_file_blame(const ks_tuner_file *file, size_t index, ks_error *err)
{
    ks_error_prefix(err, "%s:%zu: entry %zu", file->path, line_of(file, file->entries[index].start),
                    index + 1);
}
