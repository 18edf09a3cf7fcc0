#include "cxx/edits.h"

ks_edits ks_edits_over(ks_cursors tokens, ks_arena *arena)
{
    return (ks_edits){tokens.code, tokens.code + tokens.code_count,
                      ks_arena_alloc(arena, tokens.code_count + 1, sizeof(ks_edit)), arena};
}

ks_edit *ks_edit_of(const ks_edits *edits, ks_cursor t)
{
    return &edits->items[t - edits->first];
}

void ks_edits_erase(ks_edits *edits, ks_cursor from, ks_cursor end)
{
    for (; from < end; from++)
        *ks_edit_of(edits, from) = (ks_edit){.output = ""};
}

void ks_edits_append(ks_edits *edits, ks_cursor t, const char *text)
{
    ks_edit *e = ks_edit_of(edits, t);
    e->after = ks_arena_format(edits->arena, "%s%s", e->after ? e->after : "", text);
}

static void add_edited(ks_buf *out, ks_cursor t, const ks_edit *e)
{
    ks_buf_add_text(out, e->before ? e->before : "");
    ks_buf_add_text(out, e->output ? e->output : t->text);
    ks_buf_add_text(out, e->after ? e->after : "");
}

const char *ks_edits_line(const ks_edits *edits, ks_cursor from, ks_cursor end)
{
    ks_buf line = {0};
    for (ks_cursor t = from; t < end; t++) {
        ks_buf_add_text(&line, t[-1].end < t->at ? " " : "");
        add_edited(&line, t, ks_edit_of(edits, t));
    }
    ks_buf_add_text(&line, " ");
    return ks_buf_keep(&line, edits->arena);
}

void ks_edits_apply(const ks_edits *edits, const char *text, ks_buf *out)
{
    for (ks_cursor t = edits->first; t < edits->end; t++) {
        const ks_edit *e = ks_edit_of(edits, t);
        if (!e->output && !e->before && !e->after)
            continue;
        ks_buf_add(out, text, (size_t)(t->at - text));
        add_edited(out, t, e);
        text = t->end;
    }
    ks_buf_add_text(out, text);
}
