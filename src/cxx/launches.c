#include "cxx/launches.h"

#define KEYWORDS "return else do"

/* The token that opens the group, or the list of template arguments, that t closes. */
static ks_cursor find_opening(const ks_edits *edits, ks_cursor t)
{
    bool is_list = ks_at(t, ">");
    for (int depth = 0, angles = 0; t > edits->first; t--) {
        depth -= ks_token_nesting(t);
        if (is_list && depth == 0)
            angles += ks_at(t, ">") - ks_at(t, "<");
        if (depth <= 0 && angles == 0)
            break;
    }
    return t;
}

static bool is_operand(ks_cursor t)
{
    return ks_at_any(t, "> ]") || (t->kind == KS_TOKEN_NAME && !ks_at_any(t, KEYWORDS));
}

/* The start of an expression such as a::k<2>, table[i] or (*pointer), whose last token is t. */
static ks_cursor find_callee(const ks_edits *edits, ks_cursor t)
{
    while (t > edits->first) {
        if (ks_at_any(t, "> ] )")) {
            t = find_opening(edits, t);
            if (ks_at(t, "(") && !is_operand(t - 1))
                break;
            t--;
            continue;
        }
        t -= ks_at(t - 1, "template");
        if (!ks_at_any(t - 1, ":: . -> ##"))
            break;
        if (ks_at(t - 1, "::") && !is_operand(t - 2))
            return t - 1;
        t -= 2;
    }
    return t;
}

ks_cursor ks_after_chevrons(ks_cursor t)
{
    if (ks_at(t - 1, "operator"))
        return NULL;
    return ks_at(t, "<<<") ? t + 1 : ks_at(t, "<<") && ks_at(t + 1, "<") ? t + 2 : NULL;
}

void ks_rewrite_launch(ks_edits *edits, ks_cursor chevrons, const char *configure, const char *then)
{
    ks_cursor first = ks_after_chevrons(chevrons), t = first;
    while (!(ks_at(t, ">") && ks_at(t + 1, ">") && ks_at(t + 2, ">") && ks_at(t + 3, "("))) {
        if (!t->kind || ks_at_any(t, "; \n"))
            return;
        t = ks_cursor_step(t);
    }
    ks_edit *callee = ks_edit_of(edits, find_callee(edits, chevrons - 1));
    callee->before = ks_arena_format(edits->arena, "(%s(%s)%s ", configure,
                                     ks_edits_line(edits, first, t), then);
    ks_edits_erase(edits, chevrons, t + 3);
    ks_edits_append(edits, ks_cursor_step(t + 3) - 1, ")");
}
