/* The store under kills, damage and a full disk. Row i is always the same, so any can be checked.
 */
#include "unit.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/random.h"
#include "store/journal.h"
#include "store/store.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { REFUSED = -1, WRONG = -2 };

static const ks_param params[] = {{"i", true, ""}, {"name", true, ""}};
static const ks_manifest manifest = {
    .name = "test",
    .kernel = "k",
    .params = params,
    .param_count = 2,
    .workloads = &(ks_workload){.name = "default"},
    .workload_count = 1,
    .metrics = &(ks_metric){"1/t", "1 / time_ms", ""},
    .metric_count = 1,
    .objectives = &(ks_objective){"time_ms", false, ""},
    .objective_count = 1,
};

static ks_error err;

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>

/* HDF5 leaks its caches when a file is damaged or cannot be closed, as these tests arrange. */
const char *__lsan_default_suppressions(void) /* NOLINT(bugprone-reserved-identifier) */
{
    return "leak:libhdf5";
}
#endif

static const char *journal_of(const char *name)
{
    char journal[64];
    snprintf(journal, sizeof journal, "%s.journal", name);
    return ks_test_path(journal);
}

static void make_text(ks_buf *out, size_t i)
{
    ks_rng rng = {i};
    for (size_t words = i % 97 == 50 ? 9000 : 20; words > 0; words--)
        ks_buf_printf(out, "%u ", (unsigned)ks_rng_next(&rng));
}

static size_t rows_at_opening;

static bool count_old_rows(void *context, ks_results *previous, ks_error *unused)
{
    (void)context, (void)unused;
    rows_at_opening = previous ? ks_results_contents(previous)->row_count : 0;
    return true;
}

static ks_store *open_store(const char *name, ks_store_mode mode)
{
    ks_store *store = ks_store_open_if(ks_test_path(name), mode, &manifest, &(ks_run_info){0},
                                       count_old_rows, NULL, &err);
    if (store)
        ks_store_add_device(store, &(ks_device_info){.kind = "cuda", .name = "A"});
    return store;
}

static bool append(ks_store *store, size_t i)
{
    ks_buf plain = {0};
    ks_buf packed = {0};
    make_text(&plain, i);
    ks_text_pack(&packed, plain.data, plain.size);
    ks_row row = ks_row_empty();
    row.workload = row.device = 0;
    row.time_ms = (double)i + 1;
    row.params = (ks_value[]){ks_int((int64_t)i), ks_string(i % 2 ? "odd" : "even")};
    row.param_count = 2;
    row.samples_ms = &row.time_ms, row.sample_count = 1;
    row.texts[KS_TEXT_PTX] = ks_buf_bytes(&packed);
    bool ok = ks_store_append(store, &row, &err);
    ks_buf_free(&plain);
    ks_buf_free(&packed);
    return ok;
}

static long check_row(ks_results *results, size_t i)
{
    ks_row row;
    ks_buf found = {0};
    ks_buf wanted = {0};
    make_text(&wanted, i);
    long verdict = REFUSED;
    if (ks_results_row(results, i, KS_READ_SAMPLES, &row, &err) &&
        ks_results_text(results, i, KS_TEXT_PTX, &found, &err))
        verdict = row.params[0].i == (int64_t)i &&
                          strcmp(row.params[1].s, i % 2 ? "odd" : "even") == 0 &&
                          row.time_ms == (double)i + 1 && row.metrics[0] == 1 / row.time_ms &&
                          row.sample_count == 1 && row.samples_ms[0] == row.time_ms &&
                          strcmp(ks_buf_text(&found), ks_buf_text(&wanted)) == 0
                      ? 0
                      : WRONG;
    ks_buf_free(&found);
    ks_buf_free(&wanted);
    return verdict;
}

/* How many rows it has, which must be 0, 1, 2...; or REFUSED or WRONG. */
static long count_rows(const char *name)
{
    ks_results *results = ks_results_open(ks_test_path(name), &err);
    long count = results ? (long)ks_results_contents(results)->row_count : REFUSED;
    for (long i = 0; i < count; i++) {
        long verdict = check_row(results, (size_t)i);
        count = verdict < 0 ? verdict : count;
    }
    ks_results_close(results);
    return count;
}

/* Resumes, and adds so many rows. The store is still open. */
static ks_store *extend(const char *name, size_t more)
{
    ks_store *store = open_store(name, KS_STORE_RESUME);
    size_t start = rows_at_opening;
    for (size_t i = start; store && i < start + more && append(store, i); i++)
        continue;
    return store;
}

static bool extend_and_close(const char *name, size_t more)
{
    ks_store *store = extend(name, more);
    return store && ks_store_close(store, true, &err);
}

static ks_buf contents_of(const char *path)
{
    ks_buf bytes = {0};
    CU_ASSERT(ks_file_read(path, SIZE_MAX, &bytes, &err));
    return bytes;
}

static void put_file(const char *path, const char *bytes, size_t size)
{
    unlink(path);
    CU_ASSERT(ks_file_write(path, (ks_bytes){bytes, size}, &err));
}

static bool is_unchanged(const char *path, const ks_buf *before)
{
    ks_buf now = contents_of(path);
    bool same =
        now.size == before->size && memcmp(ks_buf_text(&now), ks_buf_text(before), now.size) == 0;
    ks_buf_free(&now);
    return same;
}

/* The journal as a kill would leave it. The run then ends well. */
static ks_buf journal_after(const char *name, size_t more)
{
    ks_store *store = extend(name, more);
    CU_ASSERT(store && ks_store_sync(store, &err));
    ks_buf journal = contents_of(journal_of(name));
    CU_ASSERT(store && ks_store_close(store, true, &err));
    return journal;
}

static void finished_run_leaves_only_its_file(void)
{
    CU_ASSERT(extend_and_close("new/folder/a.h5", 300));
    CU_ASSERT(extend_and_close("new/folder/a.h5", 300));
    CU_ASSERT_EQUAL(count_rows("new/folder/a.h5"), 600);
    CU_ASSERT(unlink(ks_test_path("new/folder/a.h5")) == 0 &&
              rmdir(ks_test_path("new/folder")) == 0);
}

static void run_without_rows_leaves_nothing(void)
{
    CU_ASSERT(ks_store_close(open_store("none/a.h5", KS_STORE_NEW), false, &err));
    CU_ASSERT_EQUAL(rmdir(ks_test_path("none")), 0);
    CU_ASSERT(extend_and_close("empty.h5", 0));
    CU_ASSERT_EQUAL(count_rows("empty.h5"), 0);
}

/* Runs short sweeps one after another, so that a kill can find it in any state. */
static _Noreturn void write_until_killed(const char *name, volatile long *counted)
{
    for (;;) {
        ks_store *store = open_store(name, KS_STORE_RESUME);
        if (!store)
            _Exit(EXIT_FAILURE);
        size_t start = rows_at_opening;
        for (size_t i = 0; i < 12; i++) {
            uint64_t synced = 0;
            if (!append(store, start + i) || (i % 4 == 0 && !ks_store_sync(store, &err)) ||
                !ks_store_poll(store, &synced, &err))
                _Exit(EXIT_FAILURE);
            *counted = (long)(start + synced);
        }
        if (!ks_store_close(store, false, &err))
            _Exit(EXIT_FAILURE);
    }
}

static pid_t start_writer(const char *name, volatile long *counted)
{
    pid_t child = fork();
    if (child == 0)
        write_until_killed(name, counted);
    return child;
}

static void kill_writer(pid_t child)
{
    int status = 0;
    CU_ASSERT_FATAL(child > 0);
    kill(child, SIGKILL);
    waitpid(child, &status, 0);
    CU_ASSERT(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
}

static volatile long *shared_counter(void)
{
    return mmap(NULL, sizeof(long), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
}

static void kill_loses_no_counted_row(void)
{
    volatile long *counted = shared_counter();
    ks_rng rng = {7};
    /* Kills fall within about two sweeps, however fast the machine is. */
    double start_s = ks_now_s();
    CU_ASSERT(extend_and_close("killed.h5", 1));
    double sweep_s = ks_now_s() - start_s;
    for (int round = 0; round < 30; round++) {
        long before = *counted;
        pid_t child = start_writer("killed.h5", counted);
        for (double end_s = ks_now_s() + 60; round % 2 && *counted <= before && ks_now_s() < end_s;)
            ks_sleep_s(0.001);
        ks_sleep_s(2 * sweep_s * ks_rng_unit(&rng));
        kill_writer(child);
        CU_ASSERT(count_rows("killed.h5") >= *counted);
    }
    long before = count_rows("killed.h5");
    CU_ASSERT(before >= 15 && extend_and_close("killed.h5", 5));
    CU_ASSERT_EQUAL(count_rows("killed.h5"), before + 5);
    CU_ASSERT_FALSE(ks_file_exists(ks_test_path("killed.h5.building")));
}

static void readers_see_a_whole_while_it_is_written(void)
{
    volatile long *counted = shared_counter();
    CU_ASSERT(extend_and_close("raced.h5", 1));
    pid_t child = start_writer("raced.h5", counted);
    long last = 0;
    for (double end_s = ks_now_s() + 120; last >= 0 && last < 150 && ks_now_s() < end_s;) {
        long least = KS_MAX(last, *counted);
        last = count_rows("raced.h5");
        CU_ASSERT(last >= least);
    }
    kill_writer(child);
    CU_ASSERT(last >= 150);
}

static void file_appears_during_a_run(void)
{
    ks_store *store = extend("live.h5", 10);
    for (double end_s = ks_now_s() + 120;
         !ks_file_exists(ks_test_path("live.h5")) && ks_now_s() < end_s; ks_sleep_s(0.02))
        CU_ASSERT_FATAL(ks_store_poll(store, NULL, &err));
    CU_ASSERT(append(store, 10) && ks_store_sync(store, &err));
    CU_ASSERT_EQUAL(count_rows("live.h5"), 11);
    CU_ASSERT_EQUAL(link(ks_test_path("live.h5"), ks_test_path("alone.h5")), 0);
    CU_ASSERT_EQUAL(count_rows("alone.h5"), 10);
    CU_ASSERT(ks_store_close(store, true, &err));
    CU_ASSERT_EQUAL(count_rows("live.h5"), 11);
}

static void journal_left_after_the_rename_adds_nothing(void)
{
    ks_store *store = extend("late.h5", 20);
    CU_ASSERT_EQUAL(link(journal_of("late.h5"), ks_test_path("kept")), 0);
    CU_ASSERT(ks_store_close(store, true, &err));
    CU_ASSERT_EQUAL(rename(ks_test_path("kept"), journal_of("late.h5")), 0);
    ks_results *results = ks_results_open(ks_test_path("late.h5"), &err);
    CU_ASSERT(results && ks_results_contents(results)->complete);
    ks_results_close(results);
    CU_ASSERT_EQUAL(count_rows("late.h5"), 20);
    CU_ASSERT(extend_and_close("late.h5", 1));
    CU_ASSERT_EQUAL(count_rows("late.h5"), 21);
}

static void journal_cut_anywhere_keeps_the_rows_before(void)
{
    ks_buf journal = journal_after("whole.h5", 8);
    long last = REFUSED;
    for (size_t size = 0; size <= journal.size; size += size + 40 < journal.size ? 7 : 1) {
        put_file(journal_of("cut.h5"), journal.data, size);
        long count = count_rows("cut.h5");
        CU_ASSERT(count == last || count == last + 1);
        last = count;
        if (size % 497 == 7) {
            CU_ASSERT(extend_and_close("cut.h5", 2));
            CU_ASSERT_EQUAL(count_rows("cut.h5"), KS_MAX(count, 0) + 2);
            unlink(ks_test_path("cut.h5"));
        }
    }
    CU_ASSERT_EQUAL(last, 8);
    ks_buf_free(&journal);
}

static void damage_to_synced_rows_is_refused_and_left(void)
{
    enum { LAST_MARK_BYTES = 29 };
    ks_buf journal = journal_after("sound.h5", 8);
    for (size_t at = 0; at < journal.size; at += at < 64 || at + 64 > journal.size ? 1 : 11) {
        journal.data[at] ^= 0x41;
        put_file(journal_of("rot.h5"), journal.data, journal.size);
        CU_ASSERT_EQUAL(count_rows("rot.h5"), at < journal.size - LAST_MARK_BYTES ? REFUSED : 8);
        if (at % 47 == 0 && at > 32 && at < journal.size - LAST_MARK_BYTES) {
            CU_ASSERT(!open_store("rot.h5", KS_STORE_RESUME) && strstr(err.message, "damaged"));
            CU_ASSERT(is_unchanged(journal_of("rot.h5"), &journal));
        }
        journal.data[at] ^= 0x41;
    }
    ks_buf_free(&journal);
}

/* A power cut can leave a hole before good records, but never before a mark. */
static void hole_in_an_unsynced_tail_is_dropped(void)
{
    ks_buf journal = journal_after("cut-off.h5", 8);
    uint64_t id = 0;
    memcpy(&id, journal.data + 12, sizeof id);
    memset(ks_buf_extend(&journal, 4096), 0, 4096);
    size_t start = ks_record_begin(&journal, KS_RECORD_ROW);
    ks_put_u64(&journal, id);
    ks_record_end(&journal, start, id);
    put_file(journal_of("hole.h5"), journal.data, journal.size);
    CU_ASSERT_EQUAL(count_rows("hole.h5"), 8);
    ks_journal_put_mark(&journal, id, (ks_mark){0});
    put_file(journal_of("hole.h5"), journal.data, journal.size);
    CU_ASSERT_EQUAL(count_rows("hole.h5"), REFUSED);
    ks_buf_free(&journal);
}

static void damaged_file_never_gives_a_wrong_row(void)
{
    CU_ASSERT(extend_and_close("good.h5", 60));
    ks_buf file = contents_of(ks_test_path("good.h5"));
    ks_rng rng = {3};
    size_t refused = 0;
    /* A third of them strike the first heap of strings, where HDF5 has no checksum. */
    size_t heap = (size_t)((char *)memmem(ks_buf_text(&file), file.size, "GCOL", 4) - file.data);
    for (int round = 0; round < 300; round++) {
        size_t at = round % 3 ? ks_rng_below(&rng, file.size) : heap + 8 + (size_t)round / 3;
        file.data[at] ^= 0x41;
        put_file(ks_test_path("bad.h5"), file.data, round % 10 ? file.size : at);
        long count = count_rows("bad.h5");
        CU_ASSERT(count == 60 || (count == REFUSED && strstr(err.message, "bad.h5")));
        refused += count == REFUSED;
        file.data[at] ^= 0x41;
    }
    CU_ASSERT(refused > 100);
    ks_buf_free(&file);
}

static void full_disk_is_an_error_that_keeps_the_rows(void)
{
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    /* The journal does not fit under the low limits, and the file under none. */
    for (rlim_t limit = 500; limit < 150000; limit += limit / 3) {
        unlink(ks_test_path("full.h5"));
        CU_ASSERT(extend_and_close("full.h5", 55));
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){limit, usual.rlim_max});
        bool ok = extend_and_close("full.h5", 20);
        setrlimit(RLIMIT_FSIZE, &usual);
        CU_ASSERT(!ok && err.code == KS_FAILED && strstr(err.message, "File too large"));
        CU_ASSERT_FALSE(ks_file_exists(ks_test_path("full.h5.building")));
        long kept = count_rows("full.h5");
        CU_ASSERT(kept >= (limit > 20000 ? 75 : 55));
        CU_ASSERT(extend_and_close("full.h5", 1));
        CU_ASSERT_EQUAL(count_rows("full.h5"), kept + 1);
    }
}

static void second_writer_is_refused_by_any_name(void)
{
    CU_ASSERT_EQUAL(symlink("held.h5", ks_test_path("link.h5")), 0);
    ks_store *first = extend("held.h5", 5);
    CU_ASSERT(!open_store("held.h5", KS_STORE_OVERWRITE) && strstr(err.message, "in use"));
    CU_ASSERT(!open_store("link.h5", KS_STORE_RESUME) && err.code == KS_BAD_INPUT);
    CU_ASSERT(ks_store_close(first, true, &err));
    CU_ASSERT(extend_and_close("link.h5", 1));
    CU_ASSERT_EQUAL(count_rows("held.h5"), 6);
}

static void journal_of_another_file_is_refused(void)
{
    ks_buf journal = journal_after("one.h5", 3);
    CU_ASSERT(extend_and_close("other.h5", 5));
    put_file(journal_of("other.h5"), journal.data, journal.size);
    CU_ASSERT(!open_store("other.h5", KS_STORE_RESUME) && strstr(err.message, "another file"));
    CU_ASSERT(is_unchanged(journal_of("other.h5"), &journal));
    ks_store *store = open_store("other.h5", KS_STORE_OVERWRITE);
    CU_ASSERT(store && append(store, 0) && ks_store_close(store, true, &err));
    CU_ASSERT_EQUAL(count_rows("other.h5"), 1);
    CU_ASSERT(!open_store("other.h5", KS_STORE_NEW) && strstr(err.message, "already exists"));
    ks_buf_free(&journal);
}

static void removal_during_a_run_is_not_passed_over(void)
{
    CU_ASSERT(extend_and_close("gone.h5", 3));
    ks_store *store = extend("gone.h5", 1);
    unlink(journal_of("gone.h5"));
    CU_ASSERT(!ks_store_close(store, true, &err) && strstr(err.message, "journal was removed"));
    CU_ASSERT_EQUAL(count_rows("gone.h5"), 3);
    store = extend("gone.h5", 1);
    unlink(ks_test_path("gone.h5"));
    CU_ASSERT(!ks_store_close(store, true, &err) && strstr(err.message, "h5 was removed"));
}

static void another_job_may_follow_one_without_rows(void)
{
    ks_manifest other = manifest;
    other.kernel = "other";
    CU_ASSERT(ks_store_close(
        ks_store_open(ks_test_path("idle.h5"), KS_STORE_NEW, &other, NULL, &err), true, &err));
    CU_ASSERT(extend_and_close("idle.h5", 1));
    CU_ASSERT_PTR_NULL(ks_store_open(ks_test_path("idle.h5"), KS_STORE_RESUME, &other, NULL, &err));
    other.params = (ks_param[]){params[0], params[0]};
    CU_ASSERT_PTR_NULL(ks_store_open(ks_test_path("twice.h5"), KS_STORE_NEW, &other, NULL, &err));
}

const ks_test ks_tests[] = {
    KS_TEST(finished_run_leaves_only_its_file),
    KS_TEST(run_without_rows_leaves_nothing),
    KS_TEST(kill_loses_no_counted_row),
    KS_TEST(readers_see_a_whole_while_it_is_written),
    KS_TEST(file_appears_during_a_run),
    KS_TEST(journal_left_after_the_rename_adds_nothing),
    KS_TEST(journal_cut_anywhere_keeps_the_rows_before),
    KS_TEST(damage_to_synced_rows_is_refused_and_left),
    KS_TEST(hole_in_an_unsynced_tail_is_dropped),
    KS_TEST(damaged_file_never_gives_a_wrong_row),
    KS_TEST(full_disk_is_an_error_that_keeps_the_rows),
    KS_TEST(second_writer_is_refused_by_any_name),
    KS_TEST(journal_of_another_file_is_refused),
    KS_TEST(removal_during_a_run_is_not_passed_over),
    KS_TEST(another_job_may_follow_one_without_rows),
    {0},
};
