#include "cxx/span.h"

enum { LONGEST_TEMPLATE_LIST = 1000 };

ks_span ks_span_of(const char *text, ks_arena *arena)
{
    ks_cursors tokens = ks_cursors_of(text, arena);
    return (ks_span){tokens.code, tokens.code + tokens.code_count};
}

/* The > that closes the < at `open`, or NULL. */
static ks_cursor closing_angle(ks_cursor open)
{
    int depth = 0;
    for (ks_cursor t = open; t->kind && t < open + LONGEST_TEMPLATE_LIST; t = ks_cursor_step(t)) {
        if (ks_at_any(t, "; ) ] { } <<<"))
            break;
        if ((depth += ks_at(t, "<") - ks_at(t, ">")) == 0)
            return t;
    }
    return NULL;
}

ks_span ks_span_inside(ks_cursor bracket)
{
    ks_cursor end = ks_at(bracket, "<") ? closing_angle(bracket) : ks_cursor_step(bracket) - 1;
    return (ks_span){bracket + 1, end && end > bracket ? end : bracket + 1};
}

ks_cursor ks_cursor_skip(ks_cursor t)
{
    ks_cursor end = ks_at(t, "<") && t[-1].kind == KS_TOKEN_NAME ? closing_angle(t) : NULL;
    return end ? end + 1 : ks_cursor_step(t);
}

ks_cursor ks_span_find(ks_span span, const char *words)
{
    for (ks_cursor t = span.first; t < span.end && t->kind;) {
        if (ks_at_any(t, words))
            return t;
        ks_cursor next = ks_cursor_skip(t);
        t = next > span.end ? t + 1 : next;
    }
    return span.end;
}

ks_span_list ks_span_split(ks_span span)
{
    ks_span_list list = {0};
    while (span.first < span.end && list.count < KS_MOST_ITEMS) {
        ks_cursor comma = ks_span_find(span, ",");
        list.items[list.count++] = (ks_span){span.first, comma};
        span.first = comma + 1;
    }
    return list;
}

bool ks_span_has(ks_span span, const char *words)
{
    for (ks_cursor t = span.first; t < span.end; t++)
        if (ks_at_any(t, words))
            return true;
    return false;
}

bool ks_span_is_name(ks_span span)
{
    return span.first && span.end == span.first + 1 && span.first->kind == KS_TOKEN_NAME;
}

const char *ks_span_text(ks_span span, const char *words, const char *calls, ks_arena *arena)
{
    ks_buf text = {0};
    for (ks_cursor t = span.first; t < span.end; t++) {
        if (ks_at_any(t, calls)) {
            t = ks_cursor_step(t + 1) - 1;
        } else if (!ks_at_any(t, words)) {
            bool words_meet = text.size > 0 && ks_is_name_char(text.data[text.size - 1]) &&
                              ks_is_name_char(*t->text);
            ks_buf_printf(&text, "%s%s", words_meet ? " " : "", t->text);
        }
    }
    return ks_buf_keep(&text, arena);
}
