#include "language/cuda/overrides.h"

#include "cxx/tokens.h"
#include "language/cuda/plain_code.h"

#include <stdlib.h>

typedef struct {
    const char *at, *end;
    bool is_undef;
} span;

static bool may_define(const char *text, const char *name)
{
    for (const char *at = text; (at = strstr(at, "define")); at++) {
        ks_token next = ks_scan(at + strlen("define"));
        if (ks_token_spells(&next, name))
            return true;
    }
    return false;
}

static bool is_jobs_macro(const ks_job *job, const ks_token *token)
{
    size_t length = (size_t)(token->end - token->at);
    bool is = false;
    for (size_t i = 0; !is && i < job->param_count; i++)
        is = job->params[i].define && ks_token_spells(token, job->params[i].name);
    for (size_t i = 0; !is && i < job->define_count; i++)
        is = ks_token_spells(token, job->defines[i].name);
    for (size_t i = 0; !is && i < job->option_count; i++) {
        const char *option = job->options[i];
        is = strncmp(option, "-D", 2) == 0 && strcspn(option + 2, "=") == length &&
             strncmp(option + 2, token->at, length) == 0;
    }
    return is;
}

/* Gives the end of the directive that has this token, and says whether it tests the name. */
static const char *read_directive(ks_token t, const char *name, bool *tests)
{
    const char *end = t.end;
    *tests = false;
    while (ks_scan_next(&t) && !t.starts_line) {
        *tests = *tests || ks_token_spells(&t, name) || ks_token_spells(&t, "kernel_tuner");
        end = t.end;
    }
    return end;
}

/* Lists each #undef of the name, and each #define that would override the job's. */
static void list_spans(const ks_job *job, const char *text, const char *name, ks_buf *spans)
{
    size_t depth = 0;
    size_t tested_at = 0, dead_at = 0; /* the depths of such #ifs that we are in, or 0 */
    for (ks_token t = {.end = text}; ks_scan_next(&t);) {
        if (!ks_token_spells(&t, "#"))
            continue;
        ks_token word = ks_scan(t.end);
        ks_token operand = ks_scan(word.end);
        bool tests = false;
        span line = {t.at, read_directive(t, name, &tests), ks_token_spells(&word, "undef")};
        bool opens = strncmp(word.at, "if", 2) == 0, turns = strncmp(word.at, "el", 2) == 0;
        bool closes = depth > 0 && ks_token_spells(&word, "endif");
        depth += opens;
        dead_at = (turns || closes) && dead_at == depth ? 0 : dead_at;
        tested_at = closes && tested_at == depth ? 0 : tested_at;
        tested_at = (opens || turns) && tests && !tested_at ? depth : tested_at;
        if (!dead_at && ks_token_spells(&word, "ifndef") && is_jobs_macro(job, &operand))
            dead_at = depth;
        depth -= closes;
        bool defines = ks_token_spells(&word, "define") && *operand.end != '(';
        if (ks_token_spells(&operand, name) && !dead_at &&
            (line.is_undef || (defines && !tested_at)))
            ks_buf_add(spans, &line, sizeof line);
        t.end = line.end;
    }
}

const char *ks_without_define(const ks_job *job, const char *text, const char *name,
                              ks_arena *arena)
{
    if (!may_define(text, name))
        return text;
    ks_buf list = {0};
    list_spans(job, text, name, &list);
    const span *spans = (const span *)list.data;
    size_t count = list.size / sizeof *spans;
    while (count > 0 && spans[count - 1].is_undef) /* one that no #define follows is meant */
        count--;
    ks_buf out = {0};
    const char *rest = text;
    for (size_t i = 0; i < count; rest = spans[i++].end) {
        ks_buf_add(&out, rest, (size_t)(spans[i].at - rest));
        ks_buf_printf(&out, "/* %s is set by the job */", name);
        for (const char *c = spans[i].at; c < spans[i].end; c++)
            ks_buf_add_text(&out, *c == '\n' ? "\n" : "");
    }
    ks_buf_free(&list);
    ks_buf_add_text(&out, rest);
    const char *result = count ? ks_arena_strdup(arena, out.data) : text;
    ks_buf_free(&out);
    return result;
}

typedef struct {
    const char *name;
    bool is_number;
} wanted;

static bool finds_declaration(void *context, const ks_plain_item *item)
{
    const wanted *w = context;
    if (item->header || item->follows_gap || !ks_token_spells(&item->token, w->name))
        return false;
    char *before = ks_copy(item->previous.at, (size_t)(item->previous.end - item->previous.at));
    ks_token after = ks_scan(item->token.end);
    bool is_typed = ks_word_among(before, "int unsigned long short uint size_t int32_t uint32_t "
                                          "int64_t uint64_t bool float double auto typename class "
                                          "namespace");
    bool declares =
        w->is_number ? is_typed || ks_word_among(before, ". -> ::") || ks_token_spells(&after, "=")
                     : is_typed && *after.at && strchr(",>=", *after.at);
    free(before);
    return declares;
}

bool ks_declares(const ks_job *job, const ks_kernel *kernel, const char *name, bool is_number)
{
    return ks_plain_code_find(job, kernel, finds_declaration, &(wanted){name, is_number});
}
