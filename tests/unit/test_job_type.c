#include "job/element_type.h"
#include "runner/answer_facts.h"
#include "unit.h"

#include <math.h>
#include <string.h>

static void names_give_their_scalar_and_lanes(void)
{
    static const struct {
        const char *name;
        ks_type type;
    } cases[] = {
        {"float32", {KS_TYPE_FLOAT, 1}},      {" unsigned   int ", {KS_TYPE_UINT32, 1}},
        {"int8", {KS_TYPE_INT8, 1}},          {"int4", {KS_TYPE_INT32, 4}},
        {"float16", {KS_TYPE_HALF, 1}},       {"__half2", {KS_TYPE_HALF, 2}},
        {"uchar3", {KS_TYPE_UINT8, 3}},       {"__nv_bfloat162", {KS_TYPE_BFLOAT16, 2}},
        {"std::size_t", {KS_TYPE_UINT64, 1}}, {"double4_32a", {KS_TYPE_DOUBLE, 4}},
        {"complex64", {KS_TYPE_FLOAT, 2}},
    };
    static const char *const strangers[] = {"",      "float5",     "int322",
                                            "bool2", "int,signed", "float *"};
    ks_type type;
    ks_error err;
    for (size_t i = 0; i < KS_COUNT(cases); i++) {
        CU_ASSERT_FATAL(ks_type_parse(cases[i].name, &type, &err));
        CU_ASSERT(type.scalar == cases[i].type.scalar && type.lanes == cases[i].type.lanes);
    }
    for (size_t i = 0; i < KS_COUNT(strangers); i++)
        CU_ASSERT_FALSE(ks_type_parse(strangers[i], &type, &err));
}

static uint16_t narrowed(ks_scalar scalar, double number)
{
    uint16_t bits = 0;
    CU_ASSERT(ks_scalar_store(scalar, &bits, 0, ks_float(number)));
    return bits;
}

static double widened(ks_scalar scalar, uint16_t bits)
{
    return ks_scalar_load(scalar, &bits, 0).f;
}

static void short_floats_round_to_nearest_even(void)
{
    for (ks_scalar scalar = KS_TYPE_HALF; scalar <= KS_TYPE_BFLOAT16; scalar++) {
        size_t wrong = 0;
        for (uint16_t bits = 0; isfinite(widened(scalar, bits + 1)); bits++) {
            double middle = (widened(scalar, bits) + widened(scalar, bits + 1)) / 2;
            wrong += narrowed(scalar, -widened(scalar, bits)) != (bits | 0x8000);
            wrong += narrowed(scalar, middle) != bits + bits % 2;
            wrong += narrowed(scalar, nextafter(middle, 0)) != bits;
            wrong += narrowed(scalar, nextafter(middle, INFINITY)) != bits + 1;
        }
        CU_ASSERT_EQUAL(wrong, 0);
        CU_ASSERT(isnan(widened(scalar, narrowed(scalar, NAN))));
        CU_ASSERT(isinf(widened(scalar, narrowed(scalar, 1e300))));
    }
    CU_ASSERT_EQUAL(narrowed(KS_TYPE_HALF, 65519), 0x7bff);
    CU_ASSERT_EQUAL(narrowed(KS_TYPE_HALF, 65520), 0x7c00);
}

/* The figures are those of the OCP's specification of 8-bit floats. */
static void eight_bit_floats_saturate_and_read_back_alike_in_the_checks(void)
{
    CU_ASSERT(widened(KS_TYPE_FP8_E4M3, 0x7e) == 448 && widened(KS_TYPE_FP8_E4M3, 0x01) == 0x1p-9);
    CU_ASSERT(widened(KS_TYPE_FP8_E5M2, 0x7b) == 57344 &&
              widened(KS_TYPE_FP8_E5M2, 0x01) == 0x1p-16);
    CU_ASSERT(isnan(widened(KS_TYPE_FP8_E4M3, 0x7f)) && isinf(widened(KS_TYPE_FP8_E5M2, 0x7c)));
    CU_ASSERT(narrowed(KS_TYPE_FP8_E4M3, 1e9) == 0x7e && narrowed(KS_TYPE_FP8_E5M2, -1e9) == 0xfb);
    CU_ASSERT(narrowed(KS_TYPE_FP8_E4M3, 1.0625) == 0x38 &&
              narrowed(KS_TYPE_FP8_E4M3, 1.1875) == 0x3a);
    size_t wrong = 0;
    for (ks_scalar scalar = KS_TYPE_FP8_E4M3; scalar <= KS_TYPE_FP8_E5M2; scalar++) {
        for (uint16_t bits = 0; bits <= UINT8_MAX; bits++) {
            double number = widened(scalar, bits);
            double checked = ks_check_number(ks_element_of(scalar), bits);
            wrong += isnan(number) ? !isnan(checked)
                                   : checked != number || narrowed(scalar, number) != bits;
        }
    }
    CU_ASSERT_EQUAL(wrong, 0);
}

static void bfloat16_is_the_top_of_a_float(void)
{
    size_t wrong = 0;
    for (uint32_t bits = 0; bits <= 0x7f80; bits++) {
        uint32_t wide = bits << 16;
        float expected = 0;
        memcpy(&expected, &wide, sizeof expected);
        wrong += widened(KS_TYPE_BFLOAT16, (uint16_t)bits) != expected;
    }
    CU_ASSERT_EQUAL(wrong, 0);
}

static void integers_keep_to_their_range(void)
{
    uint64_t cell = 0;
    CU_ASSERT(ks_scalar_store(KS_TYPE_INT8, &cell, 1, ks_float(-128.9)));
    CU_ASSERT_EQUAL(cell, 0x8000);
    CU_ASSERT_EQUAL(ks_scalar_load(KS_TYPE_INT8, &cell, 1).i, -128);
    CU_ASSERT_FALSE(ks_scalar_store(KS_TYPE_INT8, &cell, 0, ks_int(128)));
    CU_ASSERT_FALSE(ks_scalar_store(KS_TYPE_UINT64, &cell, 0, ks_int(-1)));
    CU_ASSERT_FALSE(ks_scalar_store(KS_TYPE_INT64, &cell, 0, ks_float(0x1p63)));
    CU_ASSERT_FALSE(ks_scalar_store(KS_TYPE_INT32, &cell, 0, ks_float(NAN)));
    CU_ASSERT_FALSE(ks_scalar_store(KS_TYPE_FLOAT, &cell, 0, ks_string("1")));
    CU_ASSERT(ks_scalar_store(KS_TYPE_UINT64, &cell, 0, ks_float(0x1p63)));
    CU_ASSERT_EQUAL(ks_scalar_load(KS_TYPE_UINT64, &cell, 0).f, 0x1p63);
}

const ks_test ks_tests[] = {
    KS_TEST(names_give_their_scalar_and_lanes),
    KS_TEST(short_floats_round_to_nearest_even),
    KS_TEST(bfloat16_is_the_top_of_a_float),
    KS_TEST(eight_bit_floats_saturate_and_read_back_alike_in_the_checks),
    KS_TEST(integers_keep_to_their_range),
    {0},
};
