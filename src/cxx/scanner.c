#include "cxx/scanner.h"

#include "base/memory.h"

#include <ctype.h>
#include <string.h>

enum { MOST_SPACES = 200, LONGEST_DELIMITER = 16 };

/* As in NVRTC, no blank may follow the backslash. */
static bool is_splice(const char *at)
{
    return at[0] == '\\' && at[1] == '\n';
}

/* Notes the layout of what it skips in the token that follows. */
static const char *skip_blanks(const char *at, ks_token *next)
{
    size_t spaces = 0, breaks = 0;
    bool starts_line = false, line_has_comment = false;
    for (; (unsigned char)*at <= ' ' || *at == '/' || *at == '\\'; at++) {
        if (*at == ' ' || *at == '\t' || *at == '\r' || *at == '\f' || *at == '\v') {
            spaces += *at == '\t' ? 4 : 1;
        } else if (*at == '\n' || is_splice(at)) {
            starts_line = starts_line || *at == '\n';
            at += *at == '\\';
            breaks += breaks == 0 || (breaks == 1 && !line_has_comment);
            spaces = 0;
            line_has_comment = false;
        } else if (*at == '/' && at[1] == '/') {
            do
                at = strchrnul(at + 2, '\n') - 1;
            while (is_splice(at));
            line_has_comment = true;
        } else if (*at == '/' && at[1] == '*') {
            const char *end = strstr(at + 2, "*/");
            at = end ? end + 1 : strchr(at, '\0') - 1;
            spaces = KS_MAX(spaces, 1);
            line_has_comment = true;
        } else {
            break;
        }
    }
    next->spaces = (uint8_t)KS_MIN(spaces, MOST_SPACES);
    next->breaks = (uint8_t)breaks;
    next->starts_line = starts_line;
    return at;
}

static inline const char *end_of_name(const char *at)
{
    for (;; at += 2) {
        while (ks_is_name_char(*at))
            at++;
        if (!is_splice(at) || !ks_is_name_char(at[2]))
            return at;
    }
}

static const char *end_of_number(const char *at)
{
    for (;; at++) {
        at = end_of_name(at);
        bool is_sign = (*at == '+' || *at == '-') && strchr("eEpP", at[-1]);
        bool is_separator = *at == '\'' && ks_is_name_char(at[1]);
        if (*at != '.' && !is_sign && !is_separator)
            return at;
    }
}

const char *ks_skip_quoted(const char *quote)
{
    const char *at = quote + 1;
    while (*at && *at != *quote && *at != '\n')
        at += at[0] == '\\' && at[1] ? 2 : 1;
    return at + (*at == *quote);
}

static const char *end_of_raw_string(const char *quote)
{
    const char *delimiter = quote + 1;
    size_t length = strcspn(delimiter, "(\n");
    if (length > LONGEST_DELIMITER || delimiter[length] != '(')
        return ks_skip_quoted(quote);
    for (const char *at = delimiter + length; (at = strchr(at, ')')); at++)
        if (strncmp(at + 1, delimiter, length) == 0 && at[length + 1] == '"')
            return at + length + 2;
    return ks_skip_quoted(quote);
}

static const char *end_of_mark(const char *at)
{
    /* Longest first. %: is another spelling of #. */
    static const char marks[][5] = {"%:%:", "<<<", ">>>", "<<=", ">>=", "...", "->*", "<=>",
                                    "<<",   ">>",  "<=",  ">=",  "==",  "!=",  "&&",  "||",
                                    "++",   "--",  "+=",  "-=",  "*=",  "/=",  "%=",  "&=",
                                    "|=",   "^=",  "->",  "::",  "##",  ".*",  "%:"};
    if (at[1] != at[0] && at[1] != '=' && at[1] != '>' && at[1] != '*' && at[1] != ':')
        return at + 1;
    for (size_t i = 0; i < KS_COUNT(marks); i++)
        if (at[0] == marks[i][0] && strncmp(at, marks[i], strlen(marks[i])) == 0)
            return at + strlen(marks[i]);
    return at + 1;
}

/* Past the prefix that a literal may have for its encoding. */
static const char *skip_encoding(const char *at)
{
    return at[0] == 'u' && at[1] == '8' ? at + 2 : at + (*at == 'u' || *at == 'U' || *at == 'L');
}

bool ks_scan_next(ks_token *token)
{
    const char *at = token->at = skip_blanks(token->end, token);
    const char *after = end_of_name(at);
    if (isdigit((unsigned char)at[*at == '.'])) {
        token->kind = KS_TOKEN_NUMBER;
        token->end = end_of_number(at);
    } else if ((*after == '"' || *after == '\'') && after == skip_encoding(at)) {
        token->kind = KS_TOKEN_QUOTED;
        token->end = ks_skip_quoted(after);
    } else if (*after == '"' && after == skip_encoding(at) + 1 && after[-1] == 'R') {
        token->kind = KS_TOKEN_QUOTED;
        token->end = end_of_raw_string(after);
    } else if (after > at) {
        token->kind = KS_TOKEN_NAME;
        token->end = after;
    } else {
        token->kind = *at ? KS_TOKEN_MARK : KS_TOKEN_END;
        token->end = *at ? end_of_mark(at) : at;
    }
    return *at;
}

ks_token ks_scan(const char *text)
{
    ks_token token = {.end = text};
    ks_scan_next(&token);
    return token;
}

bool ks_token_spells(const ks_token *token, const char *text)
{
    size_t size = (size_t)(token->end - token->at);
    return token->at[0] == text[0] && strncmp(token->at, text, size) == 0 && !text[size];
}

size_t ks_header_name_length(const ks_token *token)
{
    const char *at = token->at;
    if (*at != '"' && *at != '<')
        return 0;
    size_t length = strcspn(at + 1, *at == '"' ? "\"\n" : ">\n");
    return at[length + 1] && at[length + 1] != '\n' ? length : 0;
}
