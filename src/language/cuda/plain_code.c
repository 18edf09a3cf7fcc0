#include "language/cuda/plain_code.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const ks_job *job;
    bool *visited; /* for each header */
    bool (*finds)(void *context, const ks_plain_item *item);
    void *context;
} walk;

void ks_skip_directive(ks_token *token)
{
    while (ks_scan_next(token) && !token->starts_line)
        continue;
}

/* The first token, past an include guard if the text opens with one. */
static ks_token first_token(const char *text)
{
    ks_token t[6] = {ks_scan(text)};
    for (size_t i = 1; i < KS_COUNT(t); i++)
        t[i] = ks_scan(t[i - 1].end);
    size_t length = (size_t)(t[2].end - t[2].at);
    bool is_guard = ks_token_spells(&t[0], "#") && ks_token_spells(&t[1], "ifndef") &&
                    ks_token_spells(&t[3], "#") && ks_token_spells(&t[4], "define") &&
                    (size_t)(t[5].end - t[5].at) == length && memcmp(t[2].at, t[5].at, length) == 0;
    ks_token first = t[is_guard ? 3 : 0];
    first.starts_line = true;
    return first;
}

static bool find_in(walk *w, const ks_file *file);

static bool find_in_header(walk *w, const char *file, ks_token operand)
{
    size_t length = ks_header_name_length(&operand);
    char *name = ks_copy(operand.at + 1, length);
    size_t i = 0;
    while (i < w->job->header_count && strcmp(w->job->headers[i].name, name) != 0)
        i++;
    bool found = false;
    if (i == w->job->header_count) {
        found = length > 0 && w->finds(w->context, &(ks_plain_item){.file = file, .header = name});
    } else if (!w->visited[i] && !w->job->headers[i].standard) {
        w->visited[i] = true;
        found = find_in(w, &w->job->headers[i]);
    }
    free(name);
    return found;
}

static bool find_in(walk *w, const ks_file *file)
{
    ks_plain_item item = {.file = file->name, .previous = ks_scan("")};
    int depth = 0;
    for (ks_token t = first_token(file->text); t.kind != KS_TOKEN_END;) {
        if (t.starts_line && ks_token_spells(&t, "#")) {
            ks_token word = ks_scan(t.end);
            if (depth == 0 && ks_token_spells(&word, "include") &&
                find_in_header(w, file->name, ks_scan(word.end)))
                return true;
            /* An #else at the top belongs to the include guard. */
            if (strncmp(word.at, "if", 2) == 0 || (depth == 0 && strncmp(word.at, "el", 2) == 0))
                depth++;
            else if (depth > 0 && ks_token_spells(&word, "endif"))
                depth--;
            ks_skip_directive(&t);
            continue;
        }
        if (depth == 0) {
            item.token = t;
            if (w->finds(w->context, &item))
                return true;
            item.previous = t;
        }
        item.follows_gap = depth > 0;
        ks_scan_next(&t);
    }
    return false;
}

bool ks_plain_code_find(const ks_job *job, const ks_kernel *kernel,
                        bool (*finds)(void *context, const ks_plain_item *item), void *context)
{
    walk w = {job, ks_alloc(job->header_count + 1, sizeof(bool)), finds, context};
    bool found = false;
    for (size_t i = 0; !found && i < kernel->source_count; i++)
        found = find_in(&w, &kernel->sources[i]);
    free(w.visited);
    return found;
}
