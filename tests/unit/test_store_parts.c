/* Rows whose texts are in parts, and the ways in which a store closes. */
#include "unit.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/random.h"
#include "store/parts_folder.h"
#include "store/store.h"
#include "store/text_part.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static const ks_manifest manifest = {
    .name = "parts",
    .kernel = "k",
    .params = &(ks_param){"i", true, ""},
    .param_count = 1,
    .workloads = &(ks_workload){.name = "only"},
    .workload_count = 1,
    .objectives = &(ks_objective){"time_ms", false, ""},
    .objective_count = 1,
};

static ks_error err;
static ks_arena arena;

static const char *beside(const char *name, const char *suffix)
{
    return ks_arena_format(&arena, "%s%s", ks_test_path(name), suffix);
}

static bool exists(const char *name, const char *suffix)
{
    return access(beside(name, suffix), F_OK) == 0;
}

static ks_store *open_store(const char *name, ks_store_mode mode)
{
    return ks_store_open(ks_test_path(name), mode, &manifest, &(ks_run_info){0}, &err);
}

static ks_text_part *new_part(const char *name, ks_store *store)
{
    return ks_text_part_create(ks_test_path(name), ks_store_journal_id(store), &err);
}

/* Every third row has the first one's text, and a few have one that is larger than any window. */
static const char *text_of_row(size_t i)
{
    ks_rng rng = {i % 3 ? i : 0};
    ks_buf text = {0};
    for (size_t words = i % 999 == 500 ? 40000 : 100; words > 0; words--)
        ks_buf_printf(&text, "%u ", (unsigned)ks_rng_next(&rng));
    return ks_buf_keep(&text, &arena);
}

static void await_part(ks_text_part *part)
{
    for (uint64_t synced = 0; synced < ks_text_part_mark(part); ks_sleep_s(0.001))
        CU_ASSERT_FATAL(ks_text_part_poll(part, &synced, &err));
}

/* The rows take turns among the parts. Returns the last one's reference. */
static ks_text add_rows(const char *name, ks_store *store, size_t first, size_t count,
                        size_t part_count)
{
    ks_text_part **parts = (ks_text_part **)ks_arena_alloc(&arena, part_count, sizeof *parts);
    for (size_t i = 0; i < part_count; i++)
        CU_ASSERT_FATAL((parts[i] = new_part(name, store)) != NULL);
    ks_row row = ks_row_empty();
    for (size_t i = first; i < first + count; i++) {
        ks_text_part *part = parts[i % part_count];
        row.workload = 0;
        row.params = &(ks_value){KS_INT, .i = (int64_t)i};
        row.param_count = 1;
        row.texts[KS_TEXT_PTX] = ks_text_part_put(part, ks_text_of(text_of_row(i), &arena), &arena);
        row.texts[KS_TEXT_ENTRY] = ks_text_part_put(part, ks_text_of("k", &arena), &arena);
        CU_ASSERT(ks_text_is_reference(row.texts[KS_TEXT_PTX]));
        CU_ASSERT(!ks_text_is_reference(row.texts[KS_TEXT_ENTRY]));
        CU_ASSERT(ks_store_append(store, &row, &err));
    }
    for (size_t i = 0; i < part_count; i++) {
        await_part(parts[i]);
        ks_text_part_destroy(parts[i]);
    }
    return row.texts[KS_TEXT_PTX];
}

/* Reads forwards, whole rows at a time; and then backwards, a text at a time. */
static bool has_rows(const char *name, size_t count)
{
    ks_results *results = ks_results_open(ks_test_path(name), &err);
    bool ok = results && ks_results_contents(results)->row_count == count;
    for (size_t step = 0; ok && step < 2 * count; step++) {
        size_t i = step < count ? step : 2 * count - 1 - step;
        ks_row row;
        ks_buf found = {0};
        ok = step < count ? ks_results_row(results, i, KS_READ_ALL, &row, &err) &&
                                ks_text_unpack(row.texts[KS_TEXT_PTX], &found)
                          : ks_results_text(results, i, KS_TEXT_PTX, &found, &err);
        ok = ok && strcmp(ks_buf_text(&found), text_of_row(i)) == 0;
        ks_buf_free(&found);
    }
    ks_results_close(results);
    return ok;
}

static void stop_at_once(ks_store *store)
{
    bool is_gathered = true;
    ks_store_limit_close(store, 0);
    ks_store_begin_close(store, false);
    CU_ASSERT(ks_store_end_close(store, &is_gathered, &err) && !is_gathered);
}

static void texts_are_gathered_and_their_parts_go(void)
{
    ks_store *store = open_store("a.h5", KS_STORE_NEW);
    add_rows("a.h5", store, 0, 1500, 3);
    CU_ASSERT(ks_store_sync(store, &err) && has_rows("a.h5", 1500));
    ks_store_limit_close(store, 600);
    ks_store_begin_close(store, true);
    while (!ks_store_is_closed(store))
        ks_sleep_s(0.001);
    bool is_gathered = false;
    CU_ASSERT(ks_store_end_close(store, &is_gathered, &err) && is_gathered);
    CU_ASSERT(!exists("a.h5", ".journal") && !exists("a.h5", ".parts"));
    CU_ASSERT(has_rows("a.h5", 1500));
}

static void more_parts_than_descriptors_outlast_stops(void)
{
    enum { RUNS = 11, PARTS = 100, ROWS = 2 * PARTS };
    for (size_t run = 0; run < RUNS; run++) {
        ks_store *store = open_store("many.h5", KS_STORE_RESUME);
        add_rows("many.h5", store, run * ROWS, ROWS, PARTS);
        stop_at_once(store);
    }
    struct rlimit usual;
    getrlimit(RLIMIT_NOFILE, &usual);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){300, usual.rlim_max});
    CU_ASSERT(!exists("many.h5", "") && has_rows("many.h5", (size_t)RUNS * ROWS));
    CU_ASSERT(ks_store_close(open_store("many.h5", KS_STORE_RESUME), false, &err));
    CU_ASSERT(!exists("many.h5", ".parts") && has_rows("many.h5", (size_t)RUNS * ROWS));
    setrlimit(RLIMIT_NOFILE, &usual);
}

static void recent_text_is_written_once(void)
{
    ks_store *store = open_store("once.h5", KS_STORE_NEW);
    ks_text_part *part = new_part("once.h5", store);
    ks_text text = ks_text_of(text_of_row(1), &arena);
    ks_text_part_put(part, text, &arena);
    ks_text again = ks_text_part_put(part, text, &arena);
    await_part(part);
    CU_ASSERT_EQUAL(ks_parts_bytes(ks_test_path("once.h5")), text.size);
    CU_ASSERT_EQUAL(ks_text_length(again), strlen(text_of_row(1)));
    ks_text_part_destroy(part);
    CU_ASSERT(ks_store_close(store, false, &err));
}

static void part_needs_the_journal_of_its_run(void)
{
    CU_ASSERT(!ks_text_part_create(ks_test_path("far.h5"), 1, &err));
    CU_ASSERT(strstr(err.message, "far.h5.journal is not there on this node") != NULL);
    ks_store *store = open_store("far.h5", KS_STORE_NEW);
    CU_ASSERT(!ks_text_part_create(ks_test_path("far.h5"), 1, &err));
    CU_ASSERT(strstr(err.message, "another run's") && !exists("far.h5", ".parts"));
    CU_ASSERT(ks_store_close(store, false, &err));
}

static void expect_refusal(const char *name, const char *words)
{
    CU_ASSERT(!has_rows(name, 20) && err.code == KS_BAD_INPUT && strstr(err.message, words));
    ks_store *store = open_store(name, KS_STORE_RESUME);
    CU_ASSERT(!(store && ks_store_close(store, true, &err)) && strstr(err.message, words));
    CU_ASSERT(!exists(name, "") && exists(name, ".journal"));
}

static void lost_part_is_an_error_that_loses_nothing_more(void)
{
    ks_store *store = open_store("lost.h5", KS_STORE_NEW);
    ks_text_place last = ks_text_place_of(add_rows("lost.h5", store, 0, 20, 2));
    char *path = ks_part_path(ks_test_path("lost.h5"), ks_store_journal_id(store), last.part);
    stop_at_once(store);
    ks_buf bytes = {0};
    CU_ASSERT(ks_file_read(path, SIZE_MAX, &bytes, &err) && unlink(path) == 0);
    expect_refusal("lost.h5", "No such file");
    CU_ASSERT(ks_file_write(path, (ks_bytes){bytes.data, bytes.size - 1}, &err));
    expect_refusal("lost.h5", "cut short");
    bytes.data[last.offset + 99] ^= 1;
    CU_ASSERT(ks_file_write(path, ks_buf_bytes(&bytes), &err));
    expect_refusal("lost.h5", "damaged");
    bytes.data[last.offset + 99] ^= 1;
    CU_ASSERT(ks_file_write(path, ks_buf_bytes(&bytes), &err));
    CU_ASSERT(ks_store_close(open_store("lost.h5", KS_STORE_RESUME), true, &err));
    CU_ASSERT(has_rows("lost.h5", 20));
    ks_buf_free(&bytes);
    free(path);
}

static void overwriting_clears_only_parts_and_a_late_writer_does_no_harm(void)
{
    ks_store *store = open_store("again.h5", KS_STORE_NEW);
    ks_text_part *late = new_part("again.h5", store);
    add_rows("again.h5", store, 0, 20, 2);
    stop_at_once(store);
    CU_ASSERT(ks_file_write(beside("again.h5", ".parts/notes"), (ks_bytes){"mine", 4}, &err));
    store = open_store("again.h5", KS_STORE_OVERWRITE);
    ks_text_part_put(late, ks_text_of(text_of_row(7), &arena), &arena);
    await_part(late);
    CU_ASSERT_EQUAL(ks_parts_bytes(ks_test_path("again.h5")), 0);
    add_rows("again.h5", store, 0, 10, 1);
    CU_ASSERT(ks_store_close(store, true, &err) && has_rows("again.h5", 10));
    CU_ASSERT(exists("again.h5", ".parts/notes"));
    ks_text_part_destroy(late);
}

static bool resume_writes(const ks_manifest *given, bool complete)
{
    const char *path = ks_test_path("idle.h5");
    utimensat(AT_FDCWD, path, (struct timespec[]){{1, 0}, {1, 0}}, 0);
    ks_store *store = ks_store_open(path, KS_STORE_RESUME, given, &(ks_run_info){0}, &err);
    int32_t device = ks_store_add_device(store, &(ks_device_info){.kind = "cuda", .name = "A"});
    CU_ASSERT(ks_store_add_rank(store, &(ks_rank_info){.run = -1, .device = device}, &err));
    CU_ASSERT(ks_store_close(store, complete, &err) && !exists("idle.h5", ".journal"));
    struct stat status;
    return stat(ks_test_path("idle.h5"), &status) != 0 || status.st_mtime != 1;
}

static void resume_with_nothing_to_do_writes_nothing(void)
{
    ks_store *store = open_store("idle.h5", KS_STORE_NEW);
    add_rows("idle.h5", store, 0, 5, 1);
    CU_ASSERT(ks_store_close(store, false, &err));
    CU_ASSERT(!resume_writes(&manifest, false));
    CU_ASSERT(resume_writes(&manifest, true));
    CU_ASSERT(!resume_writes(&manifest, true));
    ks_manifest changed = manifest;
    changed.objectives = &(ks_objective){"time_ms", true, ""};
    CU_ASSERT(resume_writes(&changed, true));
    CU_ASSERT(!resume_writes(&changed, true));
}

const ks_test ks_tests[] = {
    KS_TEST(texts_are_gathered_and_their_parts_go),
    KS_TEST(more_parts_than_descriptors_outlast_stops),
    KS_TEST(recent_text_is_written_once),
    KS_TEST(part_needs_the_journal_of_its_run),
    KS_TEST(lost_part_is_an_error_that_loses_nothing_more),
    KS_TEST(overwriting_clears_only_parts_and_a_late_writer_does_no_harm),
    KS_TEST(resume_with_nothing_to_do_writes_nothing),
    {0},
};
