#include "expr/lexer.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_NUMBER = 400 };

static const char *const keywords[] = {"and", "or", "not", "in", "if", "else", "for"};
static const char *const pairs[] = {"**", "//", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||"};

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool is_name_char(char c)
{
    return is_digit(c) || c == '_' || ((c | ' ') >= 'a' && (c | ' ') <= 'z') ||
           (unsigned char)c >= 0x80;
}

static const char *skip_name(const char *at)
{
    while (is_name_char(*at))
        at++;
    return at;
}

bool ks_lexer_at(const ks_lexer *lexer, const char *symbol)
{
    size_t length = (size_t)(lexer->end - lexer->start);
    return lexer->kind == KS_TOKEN_SYMBOL && strncmp(lexer->start, symbol, length) == 0 &&
           symbol[length] == '\0';
}

/* A name with no letter in it, such as 2 or -, would take over numbers and operators. */
static bool is_odd(const char *name)
{
    if (!is_digit(name[0]) && !*skip_name(name))
        return false;
    for (; *name; name++)
        if (is_name_char(*name) && !is_digit(*name))
            return true;
    return false;
}

static bool read_odd_name(ks_lexer *lexer)
{
    for (size_t i = 0; i < lexer->scope.count; i++) {
        const char *name = lexer->scope.names[i];
        if (!name || name[0] != lexer->start[0] || !is_odd(name))
            continue;
        size_t length = strlen(name);
        if (strncmp(lexer->start, name, length) != 0 || lexer->start + length <= lexer->end)
            continue;
        if (is_name_char(name[length - 1]) && is_name_char(lexer->start[length]))
            continue;
        lexer->kind = KS_TOKEN_NAME;
        lexer->end = lexer->start + length;
        lexer->value = ks_string(name);
    }
    return lexer->end > lexer->start;
}

static void read_word(ks_lexer *lexer)
{
    lexer->end = skip_name(lexer->start);
    lexer->kind = KS_TOKEN_SYMBOL;
    for (size_t i = 0; i < KS_COUNT(keywords); i++)
        if (ks_lexer_at(lexer, keywords[i]))
            return;
    while (lexer->end[0] == '.' && is_name_char(lexer->end[1]))
        lexer->end = skip_name(lexer->end + 1);
    lexer->kind = KS_TOKEN_NAME;
    lexer->value =
        ks_string(ks_arena_copy(lexer->arena, lexer->start, (size_t)(lexer->end - lexer->start)));
}

static int base_of(const char *number)
{
    if (number[0] != '0')
        return 10;
    int letter = number[1] | ' ';
    return letter == 'x' ? 16 : letter == 'o' ? 8 : letter == 'b' ? 2 : 10;
}

static bool read_number(ks_lexer *lexer)
{
    int base = base_of(lexer->start);
    const char *at = lexer->start + (base == 10 ? 0 : 2);
    char digits[LONGEST_NUMBER + 1] = "";
    for (size_t used = 0; used < LONGEST_NUMBER; at++) {
        bool exponent_sign = base == 10 && (*at == '+' || *at == '-') && (at[-1] | ' ') == 'e';
        if (!is_name_char(*at) && *at != '.' && !exponent_sign)
            break;
        if (*at != '_' || !is_name_char(at[1]))
            digits[used++] = *at;
    }
    lexer->kind = KS_TOKEN_LITERAL;
    lexer->end = at;
    int length = (int)(at - lexer->start);
    char *rest = NULL;
    errno = 0;
    bool real = base == 10 && strpbrk(digits, ".eE");
    lexer->value = real ? ks_float(strtod(digits, &rest)) : ks_int(strtoll(digits, &rest, base));
    bool c_octal = !real && base == 10 && digits[0] == '0' && lexer->value.i != 0;
    if (*rest || rest == digits || c_octal)
        return ks_fail(lexer->err, KS_BAD_INPUT, "'%.*s' is not a number in Python's spelling",
                       length, lexer->start);
    if (!real && errno == ERANGE)
        return ks_fail(lexer->err, KS_BAD_INPUT, "%.*s is past the limit of 64-bit integers",
                       length, lexer->start);
    return true;
}

static bool read_string(ks_lexer *lexer)
{
    static const char escaped[] = "\\'\"ntr";
    static const char meant[] = "\\'\"\n\t\r";
    const char *close = lexer->start + 1;
    for (; *close != *lexer->start; close += *close == '\\' && close[1] ? 2 : 1)
        if (!*close)
            return ks_fail(lexer->err, KS_BAD_INPUT, "a string lacks its closing quote");
    char *text = ks_arena_alloc(lexer->arena, (size_t)(close - lexer->start), 1);
    lexer->kind = KS_TOKEN_LITERAL;
    lexer->end = close + 1;
    lexer->value = ks_string(text);
    for (const char *at = lexer->start + 1; at < close; at++) {
        const char *known = *at == '\\' ? strchr(escaped, *++at) : at;
        if (!known)
            return ks_fail(lexer->err, KS_BAD_INPUT,
                           "'\\%c' is not supported in a string; write a backslash as '\\\\'", *at);
        *text++ = *(known == at ? at : &meant[known - escaped]);
    }
    return true;
}

bool ks_lexer_next(ks_lexer *lexer)
{
    const char *at = lexer->end + strspn(lexer->end, " \t\r\n");
    lexer->start = lexer->end = at;
    lexer->kind = KS_TOKEN_END;
    if (!*at || read_odd_name(lexer))
        return true;
    if (is_digit(at[0]) || (at[0] == '.' && is_digit(at[1])))
        return read_number(lexer);
    if (*at == '"' || *at == '\'')
        return read_string(lexer);
    if (is_name_char(*at)) {
        read_word(lexer);
        return true;
    }
    lexer->kind = KS_TOKEN_SYMBOL;
    lexer->end = at + 1;
    for (size_t i = 0; i < KS_COUNT(pairs); i++)
        if (strncmp(at, pairs[i], 2) == 0)
            lexer->end = at + 2;
    return true;
}
