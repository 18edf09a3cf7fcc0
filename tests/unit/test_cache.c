#include "base/file.h"
#include "base/memory.h"
#include "compiler/cache.h"
#include "unit.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>

enum { ROOMY = 1 << 30, LARGE = 20000 };

static ks_cache *open_cache(const char *folder, uint64_t family, uint64_t limit_bytes)
{
    ks_error err;
    ks_cache *cache = ks_cache_open(ks_test_path(folder), (ks_key){family, 0}, limit_bytes, &err);
    CU_ASSERT_PTR_NOT_NULL(cache);
    return cache;
}

/* Record k is `size` bytes of the value k. */
static void put(ks_cache *cache, uint8_t k, size_t size)
{
    ks_error err;
    char *bytes = memset(ks_alloc(size, 1), k, size);
    CU_ASSERT(ks_cache_put(cache, (ks_key){k, k}, (ks_bytes){bytes, size}, &err));
    free(bytes);
}

static bool hits(ks_cache *cache, uint8_t k, size_t size)
{
    ks_buf found = {0};
    bool hit = ks_cache_get(cache, (ks_key){k, k}, &found);
    CU_ASSERT_EQUAL(found.size, hit ? size : 0);
    CU_ASSERT(found.size == 0 || (found.data[0] == (char)k &&
                                  memcmp(found.data, found.data + 1, found.size - 1) == 0));
    ks_buf_free(&found);
    return hit;
}

static void writers_at_once_are_all_found_by_their_family(void)
{
    ks_cache *both[] = {open_cache("two", 1, ROOMY), open_cache("two", 1, ROOMY)};
    for (uint8_t k = 0; k < 20; k++) {
        put(both[k % 2], k, 10);
        CU_ASSERT(hits(both[k % 2], k, 10));
    }
    ks_cache *later = open_cache("two", 1, ROOMY); /* before they close, as after a kill */
    ks_cache *stranger = open_cache("two", 2, ROOMY);
    for (uint8_t k = 0; k < 20; k++)
        CU_ASSERT(hits(later, k, 10) && !hits(stranger, k, 10));
    CU_ASSERT(!ks_cache_close(both[0]) && !ks_cache_close(both[1]));
    CU_ASSERT(!ks_cache_close(later) && !ks_cache_close(stranger));
}

static int hits_of_three(void)
{
    ks_cache *cache = open_cache("harmed", 1, ROOMY);
    int count = hits(cache, 1, 5) + hits(cache, 2, 5) + hits(cache, 3, 5);
    ks_cache_close(cache);
    return count;
}

static void any_flipped_byte_or_cut_is_only_a_miss(void)
{
    ks_cache *cache = open_cache("harmed", 1, ROOMY);
    for (uint8_t k = 1; k <= 3; k++)
        put(cache, k, 5);
    ks_cache_close(cache);
    glob_t files;
    CU_ASSERT(glob(ks_test_path("harmed/*"), 0, NULL, &files) == 0 && files.gl_pathc == 2);
    for (size_t f = 0; f < files.gl_pathc; f++) {
        const char *path = files.gl_pathv[f];
        ks_buf sound = {0};
        ks_error err;
        CU_ASSERT(ks_file_read(path, ROOMY, &sound, &err));
        for (size_t at = 0; at < sound.size; at++) {
            sound.data[at] ^= 1;
            CU_ASSERT(ks_file_write(path, ks_buf_bytes(&sound), &err) && hits_of_three() == 2);
            sound.data[at] ^= 1;
            CU_ASSERT(ks_file_write(path, (ks_bytes){sound.data, at}, &err) &&
                      hits_of_three() == (int)(3 * at / sound.size));
        }
        CU_ASSERT(ks_file_write(path, ks_buf_bytes(&sound), &err) && hits_of_three() == 3);
        ks_buf_free(&sound);
    }
    globfree(&files);
}

static bool family_hits(uint8_t family)
{
    ks_cache *cache = open_cache("small", family, ROOMY);
    bool hit = hits(cache, family, LARGE);
    ks_cache_close(cache);
    return hit;
}

static void what_was_used_longest_ago_makes_way_and_other_files_stay(void)
{
    const char *other = ks_test_file("small/notes.kspack", "not ours");
    for (uint8_t family = 1; family <= 4; family++) {
        if (family == 4)
            CU_ASSERT(family_hits(1));
        ks_cache *cache = open_cache("small", family, 3 * LARGE + LARGE / 2);
        put(cache, family, LARGE);
        CU_ASSERT(!ks_cache_close(cache));
        char pattern[] = "small/*0?-*";
        *strchr(pattern, '?') = (char)('0' + family);
        glob_t files;
        CU_ASSERT_EQUAL(glob(ks_test_path(pattern), 0, NULL, &files), 0);
        for (size_t f = 0; f < files.gl_pathc; f++)
            utimes(files.gl_pathv[f], (struct timeval[]){{family, 0}, {family, 0}});
        globfree(&files);
    }
    CU_ASSERT(family_hits(1) && !family_hits(2) && family_hits(3) && family_hits(4));
    CU_ASSERT(ks_file_exists(other));
}

const ks_test ks_tests[] = {
    KS_TEST(writers_at_once_are_all_found_by_their_family),
    KS_TEST(any_flipped_byte_or_cut_is_only_a_miss),
    KS_TEST(what_was_used_longest_ago_makes_way_and_other_files_stay),
    {0},
};
