#include "variant/names.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/random.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

enum { MAX_HEADER_BYTES = 64 << 20 };

typedef struct {
    ks_key macro, word;
} use;

static const ks_key PASTE = {0, 0}; /* stands for ##: no word has the length 0 */

/* NVRTC's built-in macros bring these in: __shared__ is __attribute__((shared)). */
static const char *const built_in_words[] = {
    "aligned",      "always_inline", "constant", "device", "global",        "grid_constant",
    "host",         "managed",       "noinline", "shared", "launch_bounds", "maxnreg",
    "cluster_dims", "NDEBUG",        "inline",   "NULL",   "assert",        "device_builtin"};

static bool is_word_char(char c)
{
    return isalnum((unsigned char)c) || c == '_' || c == '$' || (unsigned char)c >= 0x80;
}

/* A cheap hash will do: two words that clash only make a name count as seen. */
static ks_key word_key(const char *word, size_t length)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < length; i++)
        hash = ks_mix(hash + (unsigned char)word[i] + 1);
    return (ks_key){hash, length};
}

static bool has_part(const ks_names *names, const char *word, size_t length)
{
    return ks_map_get(&names->words, word_key(word, length)) != KS_ABSENT;
}

bool ks_names_has(const ks_names *names, const char *word)
{
    return has_part(names, word, strlen(word));
}

static char *join_continued_lines(const char *text)
{
    char *joined = ks_strdup(text);
    char *to = joined;
    for (; *text; text++) {
        size_t gap = *text == '\\' ? 1 + strspn(text + 1, " \t\r") : 0;
        if (gap && text[gap] == '\n')
            text += gap;
        else
            *to++ = *text;
    }
    *to = '\0';
    return joined;
}

static void note_include(ks_names *names, const char *after)
{
    after += strspn(after, " \t");
    if (*after != '<' && *after != '"') {
        names->open = true;
        return;
    }
    ks_buf_add(&names->includes, after + 1, strcspn(after + 1, ">\"\n"));
    ks_put_u8(&names->includes, 0);
}

static const char *skip_comment(const char *at)
{
    if (at[1] == '/')
        return at + strcspn(at, "\n");
    const char *end = strstr(at + 2, "*/");
    return end ? end + 2 : at + strlen(at);
}

typedef struct {
    ks_names *names;
    const char *at;
    char quote;
    bool after_hash;
    bool past_raw_string; /* which may span lines, so what looks like a comment is scanned too */
    enum { OUTSIDE, BEFORE_NAME, IN_BODY } definition;
    ks_key macro;
} scanner;

static void note_use(scanner *s, ks_key word)
{
    if (s->definition == IN_BODY)
        ks_buf_add(&s->names->uses, &(use){s->macro, word}, sizeof(use));
}

static void take_word(scanner *s)
{
    const char *word = s->at;
    size_t length = 0;
    while (is_word_char(word[length]))
        length++;
    ks_key key = word_key(word, length);
    ks_map_put(&s->names->words, key, 1);
    note_use(s, key);
    if (s->definition == BEFORE_NAME) {
        /* The likes of __global__ paste only more such names, which always count as seen. */
        bool is_attribute =
            length > 4 && word[0] == '_' && strncmp(word + length - 2, "__", 2) == 0;
        s->definition = is_attribute ? OUTSIDE : IN_BODY;
        s->macro = key;
    } else if (s->after_hash && strncmp(word, "include", strlen("include")) == 0) {
        note_include(s->names, word + length);
    } else if (s->after_hash && s->definition == OUTSIDE &&
               strncmp(word, "define", strlen("define")) == 0) {
        s->definition = BEFORE_NAME;
    }
    s->after_hash = false;
    s->past_raw_string |= !s->quote && word[length - 1] == 'R' && word[length] == '"';
    /* A quote within a number separates digits, and opens no literal. */
    s->at += length + (!s->quote && isdigit((unsigned char)*word) && word[length] == '\'');
}

static void take_mark(scanner *s)
{
    char mark = *s->at;
    bool is_digraph = mark == '%' && s->at[1] == ':';
    bool is_hash = mark == '#' || is_digraph;
    if (is_hash && s->after_hash) {
        s->names->pastes = true;
        note_use(s, PASTE);
    }
    s->after_hash = is_hash || (s->after_hash && (mark == ' ' || mark == '\t'));
    if (mark == '\n')
        s->definition = OUTSIDE;
    if (mark == '\n' || mark == s->quote)
        s->quote = 0;
    else if (!s->quote && (mark == '"' || mark == '\''))
        s->quote = mark;
    s->at += is_digraph ? 2 : 1;
}

void ks_names_scan(ks_names *names, const char *text)
{
    names->checksum += ks_mix(crc32_z(0, (const Bytef *)text, strlen(text)));
    /* Before C++17 these trigraphs are a hash and a backslash. */
    names->open = names->open || strstr(text, "?\?=") || strstr(text, "?\?/");
    char *joined = join_continued_lines(text);
    for (scanner s = {.names = names, .at = joined}; *s.at;) {
        bool opens_comment = s.at[0] == '/' && (s.at[1] == '/' || s.at[1] == '*');
        if (is_word_char(*s.at))
            take_word(&s);
        else if (opens_comment && !s.quote && !s.past_raw_string)
            s.at = skip_comment(s.at);
        else if (s.quote && s.at[0] == '\\' && s.at[1])
            s.at += 2;
        else
            take_mark(&s);
    }
    free(joined);
}

void ks_names_free(ks_names *names)
{
    ks_map_free(&names->words);
    ks_buf_free(&names->includes);
    ks_buf_free(&names->uses);
}

typedef struct {
    const char *const *folders;
    size_t folder_count;
    ks_map seen;
    ks_names *library;
} include_walk;

static void follow_list(include_walk *walk, ks_bytes includes, const char *beside);

static void follow_file(include_walk *walk, const char *folder, const char *name)
{
    char *joined = ks_path_join(folder, name);
    char *path = ks_file_exists(joined) ? realpath(joined, NULL) : NULL;
    free(joined);
    if (path && ks_map_put(&walk->seen, ks_key_of(path, strlen(path)), 1) == KS_ABSENT) {
        ks_buf text = {0};
        ks_error ignored;
        if (!ks_file_read(path, MAX_HEADER_BYTES, &text, &ignored))
            walk->library->open = true;
        ks_names_scan(walk->library, ks_buf_text(&text));
        ks_buf_free(&text);
        ks_buf includes = walk->library->includes;
        walk->library->includes = (ks_buf){0};
        char *beside = ks_path_folder(path);
        follow_list(walk, ks_buf_bytes(&includes), beside);
        free(beside);
        ks_buf_free(&includes);
    }
    free(path);
}

static void follow_list(include_walk *walk, ks_bytes includes, const char *beside)
{
    const char *end = (const char *)includes.data + includes.size;
    for (const char *name = includes.data; name < end; name += strlen(name) + 1) {
        if (beside)
            follow_file(walk, beside, name);
        for (size_t i = 0; i < walk->folder_count; i++)
            follow_file(walk, walk->folders[i], name);
    }
}

/* Whether `own` mentions a macro of the library that pastes, itself or through others. */
static bool reaches_paste(const ks_names *own, const ks_names *library)
{
    const use *uses = (const use *)library->uses.data;
    ks_map pasting = {0};
    ks_map_put(&pasting, PASTE, 1);
    bool reaches = false;
    for (size_t known = 0; !reaches && known < pasting.count;) {
        known = pasting.count;
        for (size_t i = 0; i < library->uses.size / sizeof *uses; i++) {
            if (ks_map_get(&pasting, uses[i].word) == KS_ABSENT)
                continue;
            ks_map_put(&pasting, uses[i].macro, 1);
            reaches = reaches || ks_map_get(&own->words, uses[i].macro) != KS_ABSENT;
        }
    }
    ks_map_free(&pasting);
    return reaches;
}

void ks_names_follow(const ks_names *own, const char *const *folders, size_t folder_count,
                     ks_names *library)
{
    include_walk walk = {.folders = folders, .folder_count = folder_count, .library = library};
    follow_list(&walk, ks_buf_bytes(&own->includes), NULL);
    ks_map_free(&walk.seen);
    library->pastes = reaches_paste(own, library);
}

/* Whether name can be joined from words and numbers, at least one of them the text's own. */
static bool can_paste(const ks_names *own, const ks_names *library, const char *name)
{
    enum { UNREACHED, BY_LIBRARY, BY_OWN };
    size_t length = strlen(name);
    uint8_t *reached = ks_alloc(length + 1, 1);
    reached[0] = BY_LIBRARY;
    for (size_t from = 0; from < length; from++) {
        for (size_t to = from + 1; reached[from] && to <= length; to++) {
            bool is_number = strspn(name + from, "0123456789") >= to - from;
            if (is_number || has_part(own, name + from, to - from))
                reached[to] = BY_OWN;
            else if (has_part(library, name + from, to - from))
                reached[to] = KS_MAX(reached[to], reached[from]);
        }
    }
    bool can = reached[length] == BY_OWN;
    free(reached);
    return can;
}

bool ks_names_can_see(const ks_names *own, const ks_names *library, const char *name)
{
    if (own->open || library->open || name[0] == '_')
        return true;
    for (size_t i = 0; i < KS_COUNT(built_in_words); i++)
        if (strcmp(name, built_in_words[i]) == 0)
            return true;
    if (ks_names_has(own, name) || ks_names_has(library, name))
        return true;
    return (own->pastes || library->pastes) && can_paste(own, library, name);
}
