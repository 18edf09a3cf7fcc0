#include "job_file/candidates.h"
#include "job_file/load.h"
#include "unit.h"

#include <string.h>

#define FIRST "{\"id\": 1, \"source\": \"one\"}\n"
#define SECOND "{\"id\": 2, \"source\": \"two\"}\n"

static ks_job *load_set(void)
{
    ks_error err;
    ks_test_file("set.jsonl", FIRST SECOND);
    return ks_job_load(
        ks_test_file("job.yaml", "{candidates: set.jsonl, kernel: k, block: 1, grid: 1}"), NULL,
        &err);
}

/* Whether the second candidate can still be read once the file holds `text`. */
static bool survives(const char *text, ks_error *err)
{
    ks_job *job = load_set();
    ks_arena arena = {0};
    ks_candidate candidate;
    ks_test_file("set.jsonl", text);
    bool ok = job && ks_candidate_read(job, 1, &arena, &candidate, err) &&
              strcmp(candidate.kernel.sources[0].text, "two") == 0;
    ks_arena_free(&arena);
    ks_job_destroy(job);
    return ok;
}

static void appending_during_a_sweep_does_no_harm(void)
{
    ks_error err;
    CU_ASSERT(survives(FIRST SECOND "{\"id\": 3, \"sour", &err));
}

static void changed_candidate_is_never_run_under_its_old_id(void)
{
    static const char *const changes[] = {SECOND FIRST, FIRST};
    for (size_t i = 0; i < KS_COUNT(changes); i++) {
        ks_error err = {0};
        CU_ASSERT_FALSE(survives(changes[i], &err));
        CU_ASSERT_PTR_NOT_NULL(strstr(err.message, "has changed"));
    }
}

const ks_test ks_tests[] = {
    KS_TEST(appending_during_a_sweep_does_no_harm),
    KS_TEST(changed_candidate_is_never_run_under_its_old_id),
    {0},
};
