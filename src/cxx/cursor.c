#include "cxx/cursor.h"

enum { MARGIN = 8 };

ks_cursor ks_cursor_over(ks_tokens tokens, ks_arena *arena)
{
    size_t count = MARGIN + tokens.count + MARGIN;
    ks_token *copy = ks_arena_alloc(arena, count, sizeof *copy);
    for (size_t i = 0; i < count; i++) {
        bool inside = i >= MARGIN && i < MARGIN + tokens.count;
        copy[i] = inside ? tokens.items[i - MARGIN] : (ks_token){.text = ""};
    }
    return copy + MARGIN;
}

ks_cursors ks_cursors_of(const char *text, ks_arena *arena)
{
    ks_tokens code = {0};
    ks_tokens directives = {0};
    ks_tokens *list = &code;
    for (ks_token token = ks_scan(text);; ks_scan_next(&token)) {
        if (list == &directives && (token.starts_line || token.kind == KS_TOKEN_END)) {
            ks_tokens_add(list, (ks_token){.text = "\n", .kind = KS_TOKEN_MARK}, arena);
            list = &code;
        }
        if (token.kind == KS_TOKEN_END)
            break;
        if (*token.at == '#')
            list = &directives;
        if (token.at[0] == '>' && token.at[1] == '>')
            token.end = token.at + 1;
        ks_tokens_add(list, ks_token_with_text(token, arena), arena);
    }
    return (ks_cursors){ks_cursor_over(code, arena), ks_cursor_over(directives, arena), code.count};
}

bool ks_at(ks_cursor t, const char *text)
{
    return t->text[0] == text[0] && strcmp(t->text, text) == 0;
}

bool ks_at_any(ks_cursor t, const char *words)
{
    return ks_word_among(t->text, words);
}

ks_cursor ks_cursor_step(ks_cursor t)
{
    for (int depth = 0; t->kind != KS_TOKEN_END;)
        if ((depth += ks_token_nesting(t++)) <= 0)
            break;
    return t;
}

ks_cursor ks_cursor_find(ks_cursor t, const char *words)
{
    while (t->kind != KS_TOKEN_END && !ks_at_any(t, words))
        t = ks_cursor_step(t);
    return t;
}
