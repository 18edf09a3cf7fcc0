/* An input is a job, then a kernel, a header and a set of candidates, with a form feed after each.
 */
#include "fuzz.h"
#include "job_file/candidates.h"
#include "job_file/load.h"
#include "job_file/starter/job_text.h"
#include "job_file/words.h"

#include <string.h>

/* Keeps the reader to the files written here, so that a run can be repeated. */
static bool may_leave_folder(const uint8_t *data, size_t size)
{
    for (size_t i = 0; i + 1 < size; i++) {
        bool starts_path = data[i] == '/' && !strchr(" /*\n", data[i + 1]) &&
                           (i == 0 || !ks_is_word_char((char)data[i - 1]));
        if (starts_path || (data[i] == '.' && data[i + 1] == '.'))
            return true;
    }
    return false;
}

static void use_job(const ks_job *job, ks_arena *arena)
{
    ks_error err;
    ks_value *slots = ks_arena_alloc(arena, job->scope.count, sizeof *slots);
    ks_job_bind(job, job->workload_count - 1,
                ks_arena_alloc(arena, job->param_count + 1, sizeof(uint32_t)), slots);
    for (size_t i = 0; i < job->argument_count; i++) {
        int64_t count = 0;
        if (!ks_rule_integer(job->arguments[i].size, slots, arena, &count, &err))
            ks_fuzz_require_refusal(&err);
    }
    if (!job->candidates || job->generator)
        return;
    size_t unread = 0;
    for (size_t i = 0; i < job->workloads[0].values[0].count; i++) {
        ks_candidate candidate;
        unread += !ks_candidate_read(job, i, arena, &candidate, &err);
    }
    ks_fuzz_require(unread <= ks_unusable_candidates(job), "a usable candidate to read again");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const files[] = {"job", "k.cu", "k.h", "set.jsonl"};
    if (may_leave_folder(data, size))
        return 0;
    for (size_t i = 0, start = 0; i < KS_COUNT(files); i++) {
        const uint8_t *feed = start < size ? memchr(data + start, '\f', size - start) : NULL;
        size_t end = feed ? (size_t)(feed - data) : size;
        ks_fuzz_write(files[i], data + start, end - start);
        start = KS_MIN(end + 1, size);
    }
    ks_arena arena = {0};
    ks_error err;
    ks_job *job = ks_job_load("job", NULL, &err);
    if (job)
        use_job(job, &arena);
    else
        ks_fuzz_require_refusal(&err);
    ks_job_destroy(job);

    ks_buf starter = {0};
    ks_outline_paths paths = {.sources = (const char *[]){"k.cu"}, .source_count = 1};
    ks_outline *outline = ks_outline_read(&arena, &paths, NULL, false, &err);
    if (outline) {
        ks_outline_finish(outline, &arena);
        ks_outline_write_job(outline, &paths, &starter);
    }
    ks_buf_free(&starter);
    ks_arena_free(&arena);
    return 0;
}
