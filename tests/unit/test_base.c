#include "base/file.h"
#include "base/map.h"
#include "base/random.h"
#include "base/stats.h"
#include "base/suggest.h"
#include "base/value.h"
#include "unit.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static void sha256_gives_the_published_digest(void)
{
    ks_digest digest = ks_sha256("abc", 3);
    ks_hex hex = ks_digest_hex(&digest);
    CU_ASSERT_STRING_EQUAL(hex.text,
                           "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
}

static void a_map_agrees_with_an_array(void)
{
    enum { KEYS = 300 };
    uint64_t model[KEYS];
    memset(model, 0xff, sizeof model);
    ks_map map = {0};
    ks_rng rng = {1};
    size_t count = 0;
    size_t mistakes = 0;
    for (uint64_t step = 0; step < 100000; step++) {
        size_t k = ks_rng_below(&rng, KEYS);
        ks_key key = {k % 3, k / 3 << 8}; /* they crowd together, and one is all zeros */
        mistakes += ks_map_get(&map, key) != model[k];
        count -= model[k] != KS_ABSENT;
        if (ks_rng_below(&rng, 2)) {
            mistakes += ks_map_put(&map, key, step) != model[k];
            model[k] = step;
            count++;
        } else {
            ks_map_remove(&map, key);
            model[k] = KS_ABSENT;
        }
        mistakes += map.count != count;
    }
    CU_ASSERT_EQUAL(mistakes, 0);
    ks_map_free(&map);
}

static void an_arena_gives_aligned_zeros_also_after_a_reset(void)
{
    ks_arena arena = {0};
    ks_rng rng = {2};
    size_t mistakes = 0;
    for (size_t step = 0; step < 2000; step++) {
        size_t size = 1 + ks_rng_below(&rng, step % 100 ? 300 : 200000);
        char *bytes = ks_arena_alloc(&arena, size, 1);
        mistakes +=
            (uintptr_t)bytes % 16 != 0 || bytes[0] || memcmp(bytes, bytes + 1, size - 1) != 0;
        memset(bytes, 1, size);
        if (step % 170 == 0)
            ks_arena_reset(&arena);
    }
    CU_ASSERT_EQUAL(mistakes, 0);
    ks_arena_free(&arena);
}

static void values_survive_encoding_and_every_cut_is_noticed(void)
{
    ks_value inner[] = {ks_bool(true), ks_string("unsigned int")};
    ks_value items[] = {ks_int(INT64_MIN), ks_float(-0.0), ks_list(inner, 2), ks_string("")};
    ks_value whole = ks_list(items, KS_COUNT(items));
    ks_buf bytes = {0};
    ks_arena arena = {0};
    ks_put_value(&bytes, whole);
    for (size_t size = 0; size <= bytes.size; size++) {
        ks_reader in = ks_read((ks_bytes){bytes.data, size});
        ks_value read = ks_get_value(&in, &arena);
        CU_ASSERT(size < bytes.size ? in.failed : !in.failed && ks_value_same(read, whole));
    }
    CU_ASSERT(!ks_value_same(ks_int(1), ks_bool(true)) && !ks_value_same(ks_int(0), ks_float(0)));
    ks_arena_free(&arena);
    ks_buf_free(&bytes);
}

static void doubles_print_as_pythons_repr(void)
{
    static const char *const texts[] = {"0.1",
                                        "1.0",
                                        "1e-07",
                                        "0.0001",
                                        "1e-05",
                                        "1e+16",
                                        "1000000000000000.0",
                                        "-0.0",
                                        "5e-324",
                                        "-inf",
                                        "nan",
                                        "123.5",
                                        "1e+23",
                                        "1.7976931348623157e+308",
                                        "0.30000000000000004"};
    ks_buf out = {0};
    for (size_t i = 0; i < KS_COUNT(texts); i++) {
        ks_buf_truncate(&out, 0);
        ks_double_print(&out, strtod(texts[i], NULL));
        CU_ASSERT_STRING_EQUAL(out.data, texts[i]);
    }
    ks_buf_free(&out);
}

static void statistics_of_a_shuffled_range(void)
{
    /* The ranks of a median's 95% interval, from the binomial distribution in Python. */
    static const struct {
        size_t count, low;
    } cases[] = {{1, 1}, {5, 1}, {6, 1}, {8, 1}, {9, 2}, {20, 6}, {100, 40}, {2000, 956}};
    for (size_t c = 0; c < KS_COUNT(cases); c++) {
        double samples[2000];
        double n = (double)cases[c].count;
        for (size_t i = 0; i < cases[c].count; i++)
            samples[i] = (double)(i * 7 % cases[c].count + 1);
        ks_stats stats = ks_stats_of(samples, cases[c].count);
        CU_ASSERT(stats.min == 1 && stats.max == n);
        CU_ASSERT(stats.median == (n + 1) / 2 && stats.mean == (n + 1) / 2);
        CU_ASSERT_DOUBLE_EQUAL(stats.std, sqrt((n * n - 1) / 12), 1e-9);
        CU_ASSERT_EQUAL(stats.median_low, (double)cases[c].low);
        CU_ASSERT_EQUAL(stats.median_high, n + 1 - (double)cases[c].low);
    }
    CU_ASSERT(isnan(ks_stats_of(NULL, 0).median));
}

static void random_numbers_are_splitmix64_and_unbiased(void)
{
    ks_rng rng = {0};
    CU_ASSERT_EQUAL(ks_rng_next(&rng), 0xe220a8397b1dcdafU);
    /* Taking a remainder would put half of the draws in the first third. */
    int low = 0;
    for (int i = 0; i < 30000; i++)
        low += ks_rng_below(&rng, UINT64_C(3) << 62) < UINT64_C(1) << 62;
    CU_ASSERT(abs(low - 10000) < 400);
}

static void slips_get_the_nearest_name_or_the_list(void)
{
    static const char *const known[] = {"block", NULL, "problem_size"};
    CU_ASSERT_PTR_EQUAL(ks_nearest_name("Blokc", known, 3), known[0]);
    CU_ASSERT_PTR_EQUAL(ks_nearest_name("problemsize", known, 3), known[2]);
    ks_error err;
    ks_error_set(&err, KS_BAD_INPUT, "unknown");
    ks_error_suggest(&err, "grid", known, 3);
    ks_error_prefix(&err, "job:%d", 3);
    CU_ASSERT_STRING_EQUAL(err.message, "job:3: unknown; known names: block, problem_size");
}

static void long_errors_are_cut_not_overrun(void)
{
    ks_error err;
    ks_error_set(&err, KS_FAILED, "%3000s", "");
    ks_error_append(&err, "more");
    ks_error_prefix(&err, "where");
    CU_ASSERT_EQUAL(strlen(err.message), sizeof err.message - 1);
    CU_ASSERT_NSTRING_EQUAL(err.message, "where: ", 7);
}

static void files_are_read_whole_or_refused(void)
{
    const char *path = ks_test_file("tree/deep/file", "12345");
    ks_buf text = {0};
    ks_error err;
    CU_ASSERT(ks_file_read(path, 5, &text, &err) && strcmp(text.data, "12345") == 0);
    CU_ASSERT(!ks_file_read(path, 4, &text, &err) && err.code == KS_BAD_INPUT);
    CU_ASSERT(!ks_file_read(ks_test_path("tree"), 100, &text, &err));
    CU_ASSERT(!ks_make_folders(ks_test_path("tree/deep/file/below"), &err));
    ks_remove_tree(ks_test_path("tree"));
    CU_ASSERT(!ks_file_exists(path));
    ks_buf_free(&text);
}

const ks_test ks_tests[] = {
    KS_TEST(sha256_gives_the_published_digest),
    KS_TEST(a_map_agrees_with_an_array),
    KS_TEST(an_arena_gives_aligned_zeros_also_after_a_reset),
    KS_TEST(values_survive_encoding_and_every_cut_is_noticed),
    KS_TEST(doubles_print_as_pythons_repr),
    KS_TEST(statistics_of_a_shuffled_range),
    KS_TEST(random_numbers_are_splitmix64_and_unbiased),
    KS_TEST(slips_get_the_nearest_name_or_the_list),
    KS_TEST(long_errors_are_cut_not_overrun),
    KS_TEST(files_are_read_whole_or_refused),
    {0},
};
