#include "job/tokens.h"

#include "job/text.h"

#include <ctype.h>
#include <string.h>

static size_t token_length(const char *at)
{
    if (*at == '"' || *at == '\'')
        return (size_t)(ks_skip_quoted(at) - at);
    size_t length = ks_word_length(at);
    while (isdigit((unsigned char)*at) && at[length] && strchr(".'", at[length]))
        length += 1 + ks_word_length(at + length + 1);
    if (length > 0)
        return length;
    bool doubled = at[1] == at[0] && strchr(":+-&|", at[0]);
    return doubled || (at[1] == '=' && strchr("+-*/%&|^=!", at[0])) ? 2 : 1;
}

static void add_margin(ks_arena *arena, ks_texts *list)
{
    for (int i = 0; i < KS_TOKEN_MARGIN; i++)
        ks_texts_add(arena, list, "");
}

ks_tokens ks_tokenize(ks_arena *arena, const char *text)
{
    ks_texts code = {0};
    ks_texts directives = {0};
    ks_texts *list = &code;
    add_margin(arena, &code);
    add_margin(arena, &directives);
    for (const char *at = text; *at || list != &code;) {
        if (list != &code && (!*at || *at == '\n')) {
            ks_texts_add(arena, list, "\n");
            list = &code;
        } else if (ks_skip_comment(at) != at) {
            at = ks_skip_comment(at);
        } else if (isspace((unsigned char)*at) || (at[0] == '\\' && at[1] == '\n')) {
            at += *at == '\\' ? 2 : 1;
        } else {
            list = *at == '#' ? &directives : list;
            size_t length = token_length(at);
            ks_texts_add(arena, list, ks_arena_copy(arena, at, length));
            at += length;
        }
    }
    add_margin(arena, &code);
    add_margin(arena, &directives);
    return (ks_tokens){code.items + KS_TOKEN_MARGIN, directives.items + KS_TOKEN_MARGIN};
}

bool ks_token_is(ks_token token, const char *text)
{
    return strcmp(*token, text) == 0;
}

bool ks_token_in(ks_token token, const char *words)
{
    size_t length = strlen(*token);
    for (const char *at = words; length > 0 && (at = strstr(at, *token)); at++)
        if ((at == words || at[-1] == ' ') && (!at[length] || at[length] == ' '))
            return true;
    return false;
}

ks_token ks_token_skip(ks_token token)
{
    int depth = 0;
    for (; **token; token++) {
        depth += ks_token_in(token, "( [ {") - ks_token_in(token, ") ] }");
        if (depth <= 0)
            return token + 1;
    }
    return token;
}

const char *ks_tokens_join(ks_arena *arena, ks_token first, ks_token end)
{
    ks_buf text = {0};
    for (; first < end; first++) {
        if (text.size > 0 && ks_is_word_char(text.data[text.size - 1]) && ks_is_word_char(**first))
            ks_buf_add_text(&text, " ");
        ks_buf_add_text(&text, *first);
    }
    const char *joined = ks_arena_strdup(arena, ks_buf_text(&text));
    ks_buf_free(&text);
    return joined;
}
