#include "base/json_writer.h"
#include "base/random.h"
#include "unit.h"

#include <jansson.h>
#include <string.h>

/* Jansson, which refuses all that is not UTF-8, is the judge. */
static void any_bytes_give_valid_json_and_valid_text_is_kept(void)
{
    static const char bytes[] =
        "a\"\\\n\x01\x7f\x80\x85\x8f\x90\xa0\xa8\xbf\xc0\xc2\xe0\xe2\xed\xf0"
        "\xf4\xf5\xff";
    ks_rng rng = {1};
    ks_buf out = {0};
    size_t faults = 0;
    for (int trial = 0; trial < 100000; trial++) {
        char text[6] = {0};
        for (size_t i = ks_rng_below(&rng, sizeof text); i-- > 0;)
            text[i] = bytes[ks_rng_below(&rng, sizeof bytes - 1)];
        ks_buf_truncate(&out, 0);
        ks_emit_text(&out, NULL, text);
        json_t *read = json_loads(out.data, JSON_DECODE_ANY, NULL);
        json_t *valid = json_string(text);
        faults += !read || (valid ? !json_equal(read, valid)
                                  : !strstr(json_string_value(read), "\xef\xbf\xbd"));
        json_decref(read);
        json_decref(valid);
    }
    CU_ASSERT_EQUAL(faults, 0);
    ks_buf_free(&out);
}

const ks_test ks_tests[] = {KS_TEST(any_bytes_give_valid_json_and_valid_text_is_kept), {0}};
