#include "formats/source/lexemes.h"

#include <ctype.h>

static bool in_name(char c)
{
    return isalnum((unsigned char)c) || c == '_' || c == '$' || (unsigned char)c >= 0x80;
}

static bool has_word(const char *words, const char *word, size_t length)
{
    for (const char *at = words; *at; at += *at == ' ') {
        size_t size = strcspn(at, " ");
        if (size == length && memcmp(at, word, length) == 0)
            return true;
        at += size;
    }
    return false;
}

/* These three take the token's start and give its end. */
static const char *scan_number(const char *at)
{
    for (at++;; at++) {
        bool sign = (*at == '+' || *at == '-') && strchr("eEpP", at[-1]);
        if (!in_name(*at) && *at != '.' && !sign && !(*at == '\'' && in_name(at[1])))
            return at;
    }
}

/* A quote that is not closed, as in the prose of a dead branch, stands alone. */
static const char *scan_quoted(const char *start)
{
    const char *at = start + 1;
    for (; *at && *at != *start && *at != '\n'; at++)
        at += *at == '\\' && at[1];
    return *at == *start ? at + 1 : start + 1;
}

static const char *scan_raw_string(const char *start)
{
    const char *delimiter = start + 1;
    size_t length = strcspn(delimiter, "(");
    for (const char *at = delimiter + length; (at = strchr(at, ')')); at++)
        if (strncmp(at + 1, delimiter, length) == 0 && at[length + 1] == '"')
            return at + length + 2;
    return start + 1;
}

static const char *scan(const char *start, ks_lexeme_kind *kind)
{
    const char *at = start;
    *kind = KS_LEXEME_NUMBER;
    if (isdigit((unsigned char)at[*at == '.']))
        return scan_number(at);
    while (in_name(*at))
        at++;
    size_t length = (size_t)(at - start);
    *kind = KS_LEXEME_QUOTED;
    if (*at == '"' && has_word("R LR uR UR u8R", start, length))
        return scan_raw_string(at);
    if ((*at == '"' || *at == '\'') && (length == 0 || has_word("L u U u8", start, length)))
        return scan_quoted(at);
    *kind = length > 0 ? KS_LEXEME_NAME : KS_LEXEME_MARK;
    if (length > 0 || !strchr("<>=&|+-*/%^:.#", at[1]) || !at[1])
        return at + (length == 0);
    if (at[2] && has_word("<<< >>> <<= >>= ... ->* <=>", at, 3))
        return at + 3;
    /* The starts of comments are listed so that printing never makes one. */
    const char *pairs = "<< >> <= >= == != && || ++ -- += -= *= /= %= &= |= ^= -> :: ## .* // /*";
    return at + (has_word(pairs, at, 2) ? 2 : 1);
}

/* Skips blanks and comments, and notes their layout in the token that follows. */
static const char *skip_blanks(const char *at, ks_lexeme *next)
{
    bool line_has_comment = false;
    for (;; at++) {
        if (*at == '\n' || (*at == '\\' && at[1] == '\n')) {
            next->starts_line = next->starts_line || *at == '\n';
            at += *at == '\\';
            if (next->breaks == 0 || (next->breaks == 1 && !line_has_comment))
                next->breaks++;
            next->spaces = 0;
            line_has_comment = false;
        } else if (*at == '/' && at[1] == '/') {
            while (at[1] && (at[1] != '\n' || *at == '\\'))
                at++;
            line_has_comment = true;
        } else if (*at == '/' && at[1] == '*') {
            const char *end = strstr(at + 2, "*/");
            at = end ? end + 1 : strchr(at, '\0') - 1;
            next->spaces = KS_MAX(next->spaces, 1);
            line_has_comment = true;
        } else if (isspace((unsigned char)*at)) {
            next->spaces = KS_MIN(next->spaces + (*at == '\t' ? 4 : 1), 200);
        } else {
            return at;
        }
    }
}

ks_lexemes ks_lexemes_of(const char *text, ks_arena *arena)
{
    ks_lexemes tokens = {0};
    for (ks_lexeme token = {.starts_line = true}; *(text = skip_blanks(text, &token));) {
        const char *end = scan(text, &token.kind);
        token.text = ks_arena_copy(arena, text, (size_t)(end - text));
        ks_lexemes_add(&tokens, token, arena);
        token = (ks_lexeme){0};
        text = end;
    }
    return tokens;
}

void ks_lexemes_add(ks_lexemes *tokens, ks_lexeme token, ks_arena *arena)
{
    if (tokens->count >= tokens->capacity) {
        tokens->capacity = 2 * tokens->count + 4;
        ks_lexeme *items = ks_arena_alloc(arena, tokens->capacity, sizeof *items);
        if (tokens->count > 0)
            memcpy(items, tokens->items, tokens->count * sizeof *items);
        tokens->items = items;
    }
    tokens->items[tokens->count++] = token;
}

ks_lexemes ks_lexemes_slice(ks_lexemes tokens, size_t from, size_t to)
{
    to = KS_MIN(to, tokens.count);
    return from < to ? (ks_lexemes){tokens.items + from, to - from, 0} : (ks_lexemes){0};
}

/* Adds a token straight after one of `before` bytes, with a space only if the two would fuse. */
static void add_adjacent(ks_buf *out, size_t before, const char *text)
{
    size_t joint = out->size;
    ks_buf_add_text(out, text);
    ks_lexeme_kind kind;
    if (scan(out->data + joint - before, &kind) <= out->data + joint)
        return;
    ks_buf_truncate(out, joint);
    ks_buf_printf(out, " %s", text);
}

static void print(ks_buf *out, ks_lexemes tokens, bool one_line)
{
    for (size_t i = 0; i < tokens.count; i++) {
        const ks_lexeme *token = &tokens.items[i];
        if (i == 0) {
            ks_buf_add_text(out, token->text);
            continue;
        }
        bool alone = token->kind == KS_LEXEME_DIRECTIVE || token[-1].kind == KS_LEXEME_DIRECTIVE;
        if (!one_line && (alone || token->breaks))
            ks_buf_printf(out, "%s%*s%s", token->breaks > 1 ? "\n\n" : "\n", token->spaces, "",
                          token->text);
        else if (token->spaces || token->breaks)
            ks_buf_printf(out, " %s", token->text);
        else
            add_adjacent(out, strlen(token[-1].text), token->text);
    }
}

void ks_lexemes_print(ks_buf *out, ks_lexemes tokens)
{
    print(out, tokens, false);
    ks_buf_add_text(out, "\n");
}

const char *ks_lexemes_line(ks_lexemes tokens, ks_arena *arena)
{
    ks_buf text = {0};
    print(&text, tokens, true);
    const char *line = ks_arena_strdup(arena, ks_buf_text(&text));
    ks_buf_free(&text);
    return line;
}

bool ks_lexeme_among(ks_lexemes tokens, size_t at, const char *words)
{
    return at < tokens.count &&
           has_word(words, tokens.items[at].text, strlen(tokens.items[at].text));
}
