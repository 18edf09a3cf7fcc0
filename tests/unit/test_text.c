#include "unit.h"

#include "base/random.h"
#include "variant/row.h"

#include <math.h>
#include <string.h>

static void texts_of_any_length_come_back(void)
{
    static const size_t lengths[] = {1, 100, 65535, 65536, 65537, 131072, 200001};
    ks_rng rng = {1};
    for (size_t i = 0; i < 2 * KS_COUNT(lengths); i++) {
        ks_buf plain = {0};
        ks_buf packed = {0};
        ks_buf back = {0};
        while (plain.size < lengths[i / 2]) /* with NULs, and every other one incompressible */
            ks_put_u8(&plain, (uint8_t)ks_rng_below(&rng, i % 2 ? 256 : 3));
        ks_text_pack(&packed, plain.data, plain.size);
        CU_ASSERT(ks_text_unpack(ks_buf_bytes(&packed), &back));
        CU_ASSERT(back.size == plain.size &&
                  memcmp(ks_buf_text(&back), ks_buf_text(&plain), plain.size) == 0);
        ks_buf_free(&plain);
        ks_buf_free(&packed);
        ks_buf_free(&back);
    }
}

static void digest_is_the_plain_texts_sha256(void)
{
    ks_buf packed = {0};
    ks_text_pack(&packed, "", 0);
    CU_ASSERT_EQUAL(packed.size, 0);
    ks_text_pack(&packed, "abc", 3);
    ks_digest digest = ks_text_digest(ks_buf_bytes(&packed));
    ks_hex hex = ks_digest_hex(&digest);
    CU_ASSERT_STRING_EQUAL(hex.text,
                           "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
    ks_buf_free(&packed);
}

static void damaged_text_never_unpacks_as_another(void)
{
    const char *plain = "ld.global.f32 %f1, [%rd4]; ld.global.f32 %f2, [%rd5];";
    ks_buf packed = {0};
    ks_text_pack(&packed, plain, strlen(plain));
    for (size_t at = 1; at < packed.size; at++) {
        ks_buf back = {0};
        CU_ASSERT_FALSE(ks_text_unpack((ks_text){packed.data, at}, &back));
        packed.data[at] ^= 0x10;
        if (ks_text_unpack(ks_buf_bytes(&packed), &back))
            CU_ASSERT_STRING_EQUAL(ks_buf_text(&back), plain);
        packed.data[at] ^= 0x10;
        ks_buf_free(&back);
    }
    ks_buf_free(&packed);
}

/* A field that is missing from the table would be lost between ranks, without a word. */
static void columns_cover_the_row(void)
{
    size_t end = 0;
    for (size_t i = 0; i < KS_COLUMN_COUNT; i++) {
        size_t alignment = ks_column_bytes(&ks_columns[i]) / ks_columns[i].lanes;
        CU_ASSERT_EQUAL(ks_columns[i].offset, (end + alignment - 1) / alignment * alignment);
        end = ks_columns[i].offset + ks_column_bytes(&ks_columns[i]);
    }
    CU_ASSERT_EQUAL((end + sizeof(void *) - 1) / sizeof(void *) * sizeof(void *),
                    offsetof(ks_row, params));
}

static void row_decodes_whole_or_fails(void)
{
    ks_row row = ks_row_empty();
    row.status = KS_STATUS_TIMEOUT, row.grid[2] = 7, row.candidate_key = 9;
    row.params = (ks_value[]){ks_string("half"), ks_float(0.1)}, row.param_count = 2;
    row.samples_ms = (double[]){1.5, 2.5}, row.sample_count = 2;
    ks_buf bytes = {0};
    ks_arena arena = {0};
    ks_row_encode(&bytes, &row);
    ks_row back = {0};
    for (size_t size = 0; size <= bytes.size; size++) {
        ks_reader in = ks_read((ks_bytes){bytes.data, size});
        ks_row_decode(&in, &arena, &back);
        CU_ASSERT_EQUAL(in.failed, size < bytes.size);
    }
    CU_ASSERT(back.status == KS_STATUS_TIMEOUT && back.grid[2] == 7 && back.candidate_key == 9);
    CU_ASSERT(isnan(back.time_ms) && back.registers == -1 && !back.verified && !back.metrics);
    CU_ASSERT(back.param_count == 2 && ks_value_same(back.params[1], ks_float(0.1)));
    CU_ASSERT(back.sample_count == 2 && back.samples_ms[1] == 2.5);
    ks_arena_free(&arena);
    ks_buf_free(&bytes);
}

const ks_test ks_tests[] = {
    KS_TEST(texts_of_any_length_come_back),
    KS_TEST(digest_is_the_plain_texts_sha256),
    KS_TEST(damaged_text_never_unpacks_as_another),
    KS_TEST(columns_cover_the_row),
    KS_TEST(row_decodes_whole_or_fails),
    {0},
};
