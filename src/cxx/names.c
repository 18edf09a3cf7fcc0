#include "cxx/names.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/random.h"
#include "cxx/tokens.h"

#include <stdlib.h>
#include <string.h>
#include <zlib.h>

enum { MAX_HEADER_BYTES = 64 << 20 };

typedef struct {
    ks_key macro, word;
} use;

static const ks_key PASTE = {0, 0}; /* stands for ##: no word has the length 0 */

/* NVRTC's built-in macros bring these in: __shared__ is __attribute__((shared)). */
static const char built_in_words[] =
    "aligned always_inline constant device global grid_constant host managed noinline shared "
    "launch_bounds maxnreg cluster_dims NDEBUG inline NULL assert device_builtin";

/* A cheap hash will do: two words that clash only make a name count as seen. */
static ks_key word_key(const char *word, size_t length)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < length; i++)
        hash = (hash ^ (unsigned char)word[i]) * 0x100000001b3;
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

/* A splice can fall inside any token, and g++ allows blanks after its backslash. */
static char *join_continued_lines(const char *text, bool *met_blanks)
{
    char *joined = ks_alloc(strlen(text) + 1, 1);
    for (char *to = joined; *text;) {
        size_t gap = *text == '\\' ? 1 + strspn(text + 1, " \t\r") : 0;
        bool is_splice = gap && text[gap] == '\n';
        const char *end = is_splice ? text + gap + 1 : strchrnul(text + 1, '\\');
        if (!is_splice)
            to = mempcpy(to, text, (size_t)(end - text));
        *met_blanks = *met_blanks || (is_splice && gap > 1);
        text = end;
    }
    return joined;
}

static void note_use(ks_names *names, const ks_key *macro, ks_key word)
{
    if (macro)
        ks_buf_add(&names->uses, &(use){*macro, word}, sizeof(use));
}

static void note_word(ks_names *names, const ks_key *macro, const char *word, const char *end)
{
    ks_key key = word_key(word, (size_t)(end - word));
    ks_map_put(&names->words, key, 1);
    note_use(names, macro, key);
}

/* The words in a literal count, since _Pragma turns one into code. */
static void note_literal(ks_names *names, const ks_key *macro, const ks_token *token)
{
    for (const char *at = token->at; at < token->end; at += *at == '\\' ? 2 : 1) {
        const char *word = at;
        while (at < token->end && ks_is_name_char(*at))
            at++;
        if (at > word)
            note_word(names, macro, word, at);
    }
}

static void note_include(ks_names *names, ks_token operand)
{
    size_t length = ks_header_name_length(&operand);
    names->open = names->open || (*operand.at != '"' && *operand.at != '<');
    if (length > 0) {
        ks_buf_add(&names->includes, operand.at + 1, length);
        ks_put_u8(&names->includes, 0);
    }
}

/* Takes in the directive after a #. Gives the name of the macro that it defines, or no token. */
static ks_token note_directive(ks_names *names, const ks_token *hash)
{
    ks_token word = ks_scan(hash->end);
    ks_token name = ks_scan(word.end);
    if (ks_token_spells(&word, "include") || ks_token_spells(&word, "include_next"))
        note_include(names, name);
    /* The likes of __global__ paste only more such names, which always count as seen. */
    bool is_attribute =
        name.end - name.at > 4 && name.at[0] == '_' && strncmp(name.end - 2, "__", 2) == 0;
    return ks_token_spells(&word, "define") && !is_attribute ? name : (ks_token){0};
}

static void scan_tokens(ks_names *names, const char *text)
{
    ks_key key = {0};
    const char *body = NULL; /* in a #define, where the macro's name ends */
    for (ks_token t = {.end = text}; ks_scan_next(&t);) {
        body = t.starts_line ? NULL : body;
        const ks_key *macro = body && t.at >= body ? &key : NULL;
        if (t.kind == KS_TOKEN_NAME) {
            note_word(names, macro, t.at, t.end);
        } else if (t.kind != KS_TOKEN_MARK) {
            note_literal(names, macro, &t);
        } else if (t.at[0] != '#' && (t.at[0] != '%' || t.at[1] != ':')) {
            continue;
        } else if (ks_token_spells(&t, "##") || ks_token_spells(&t, "%:%:")) {
            names->pastes = true;
            note_use(names, macro, PASTE);
        } else if (!body) {
            ks_token name = note_directive(names, &t);
            key = word_key(name.at, (size_t)(name.end - name.at));
            body = name.end;
        }
    }
}

void ks_names_scan(ks_names *names, const char *text)
{
    names->checksum += ks_mix(crc32_z(0, (const Bytef *)text, strlen(text)));
    /* Before C++17 these trigraphs are a hash and a backslash. */
    names->open = names->open || strstr(text, "?\?=") || strstr(text, "?\?/");
    bool met_blanks = false;
    char *joined = join_continued_lines(text, &met_blanks);
    scan_tokens(names, joined);
    free(joined);
    if (met_blanks) /* NVRTC does not join such lines */
        scan_tokens(names, text);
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
    if (own->open || library->open || name[0] == '_' || ks_word_among(name, built_in_words))
        return true;
    if (ks_names_has(own, name) || ks_names_has(library, name))
        return true;
    return (own->pastes || library->pastes) && can_paste(own, library, name);
}
