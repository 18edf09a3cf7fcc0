#include "job_file/standard_headers.h"

#include "base/embedded.h"
#include "cxx/names.h"
#include "language/implied_headers.h"
#include "language/language.h"

#include <string.h>

#define INCLUDE "#include <"
#define OPTIONAL "__KS_"

static bool has_header(const ks_buf *files, const char *name)
{
    const ks_file *items = (const ks_file *)files->data;
    for (size_t i = 0; i < files->size / sizeof *items; i++)
        if (strcmp(items[i].name, name) == 0)
            return true;
    return false;
}

static void add_included(ks_job_reader *r, const char *text, ks_buf *files)
{
    while ((text = strstr(text, INCLUDE))) {
        text += strlen(INCLUDE);
        ks_file file = {.name = ks_arena_copy(r->arena, text, strcspn(text, ">")),
                        .standard = true};
        file.text = ks_embedded(ks_arena_format(r->scratch, "std/%s", file.name));
        if (!file.text || has_header(files, file.name))
            continue;
        ks_buf_add(files, &file, sizeof file);
        add_included(r, file.text, files);
    }
}

static void take_kernel(ks_job_reader *r, const ks_kernel *kernel, ks_buf *files, ks_names *names)
{
    if (!kernel->language->is_cxx)
        return;
    ks_buf lines = {0};
    ks_implied_includes(r->job, kernel, &lines);
    add_included(r, ks_buf_text(&lines), files);
    ks_buf_free(&lines);
    for (size_t i = 0; i < kernel->source_count; i++)
        ks_names_scan(names, kernel->sources[i].text);
}

static bool is_wanted(ks_job_reader *r, const ks_names *names, const char *line, size_t length)
{
    const char *end = memrchr(line, ')', length);
    if (strncmp(line, OPTIONAL, strlen(OPTIONAL)) != 0 || !end)
        return true;
    const char *start = end;
    while (ks_is_word_char(start[-1]))
        start--;
    const char *name = ks_arena_copy(r->scratch, start, (size_t)(end - start));
    /* The job's own text holds the values of its macros. */
    return !ks_is_job_macro(r->job, name) &&
           (r->job->open_folder_count > 0 || ks_names_can_see(names, &(ks_names){0}, name) ||
            ks_find_word(r->job->text, name));
}

static const char *trimmed(ks_job_reader *r, const ks_names *names, const char *text)
{
    ks_buf kept = {0};
    for (size_t length = 0; *text; text += length) {
        length = (size_t)(strchrnul(text, '\n') - text);
        length += text[length] == '\n';
        if (is_wanted(r, names, text, length))
            ks_buf_add(&kept, text, length);
    }
    return ks_buf_keep(&kept, r->arena);
}

void ks_fit_standard_headers(ks_job_reader *r)
{
    ks_job *job = r->job;
    ks_buf files = {0};
    ks_names names = {0};
    ks_buf_add(&files, job->headers, job->header_count * sizeof *job->headers);
    take_kernel(r, &job->kernel, &files, &names);
    if (job->reference)
        take_kernel(r, &job->reference->kernel, &files, &names);
    size_t count = files.size / sizeof(ks_file);
    ks_file *headers = (ks_file *)ks_buf_keep(&files, r->arena);
    for (size_t i = 0; i < count; i++)
        if (!headers[i].standard)
            ks_names_scan(&names, headers[i].text);
    for (size_t i = 0; i < count; i++)
        if (headers[i].standard)
            headers[i].text = trimmed(r, &names, headers[i].text);
    job->headers = headers;
    job->header_count = count;
    ks_names_free(&names);
}
