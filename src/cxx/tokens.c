#include "cxx/tokens.h"

ks_token ks_token_with_text(ks_token scanned, ks_arena *arena)
{
    char *text = ks_arena_copy(arena, scanned.at, (size_t)(scanned.end - scanned.at));
    if (scanned.kind == KS_TOKEN_NAME || scanned.kind == KS_TOKEN_NUMBER)
        for (char *splice = text; (splice = strchr(splice, '\\'));)
            memmove(splice, splice + 2, strlen(splice + 2) + 1);
    scanned.text = text;
    return scanned;
}

int ks_token_nesting(const ks_token *token)
{
    char c = token->text[0];
    return (c == '(' || c == '[' || c == '{') - (c == ')' || c == ']' || c == '}');
}

bool ks_word_among(const char *word, const char *words)
{
    size_t length = strlen(word);
    for (const char *at = words; length > 0 && (at = strstr(at, word)); at++)
        if ((at == words || at[-1] == ' ') && (!at[length] || at[length] == ' '))
            return true;
    return false;
}

ks_tokens ks_tokens_of(const char *text, ks_arena *arena)
{
    ks_tokens tokens = {0};
    ks_token token = ks_scan(text);
    for (token.starts_line = true; token.kind != KS_TOKEN_END; ks_scan_next(&token))
        ks_tokens_add(&tokens, ks_token_with_text(token, arena), arena);
    return tokens;
}

void ks_tokens_add(ks_tokens *tokens, ks_token token, ks_arena *arena)
{
    if (tokens->count >= tokens->capacity) {
        tokens->capacity = 2 * tokens->count + 4;
        ks_token *items = ks_arena_alloc(arena, tokens->capacity, sizeof *items);
        if (tokens->count > 0)
            memcpy(items, tokens->items, tokens->count * sizeof *items);
        tokens->items = items;
    }
    tokens->items[tokens->count++] = token;
}

ks_tokens ks_tokens_slice(ks_tokens tokens, size_t from, size_t to)
{
    to = KS_MIN(to, tokens.count);
    return from < to ? (ks_tokens){tokens.items + from, to - from, 0} : (ks_tokens){0};
}

/* Adds a token straight after one of `before` bytes, with a space only if the two would fuse. */
static void add_adjacent(ks_buf *out, size_t before, const char *text)
{
    size_t joint = out->size;
    ks_buf_add_text(out, text);
    if (ks_scan(out->data + joint - before).end <= out->data + joint)
        return;
    ks_buf_truncate(out, joint);
    ks_buf_printf(out, " %s", text);
}

static void print(ks_buf *out, ks_tokens tokens, bool one_line)
{
    for (size_t i = 0; i < tokens.count; i++) {
        const ks_token *token = &tokens.items[i];
        if (i == 0) {
            ks_buf_add_text(out, token->text);
            continue;
        }
        bool alone = token->kind == KS_TOKEN_DIRECTIVE || token[-1].kind == KS_TOKEN_DIRECTIVE;
        if (!one_line && (alone || token->breaks))
            ks_buf_printf(out, "%s%*s%s", token->breaks > 1 ? "\n\n" : "\n", token->spaces, "",
                          token->text);
        else if (token->spaces || token->breaks)
            ks_buf_printf(out, " %s", token->text);
        else
            add_adjacent(out, strlen(token[-1].text), token->text);
    }
}

void ks_tokens_print(ks_buf *out, ks_tokens tokens)
{
    print(out, tokens, false);
    ks_buf_add_text(out, "\n");
}

const char *ks_tokens_line(ks_tokens tokens, ks_arena *arena)
{
    ks_buf text = {0};
    print(&text, tokens, true);
    return ks_buf_keep(&text, arena);
}

bool ks_tokens_among(ks_tokens tokens, size_t at, const char *words)
{
    return at < tokens.count && ks_word_among(tokens.items[at].text, words);
}
