#include "cxx/names.h"
#include "unit.h"

#include <stdio.h>

static bool sees_tile(const char *text)
{
    const char *folder = ks_test_path("library");
    ks_names own = {0};
    ks_names library = {0};
    ks_names_scan(&own, text);
    ks_names_follow(&own, &folder, 1, &library);
    bool sees = ks_names_can_see(&own, &library, "tile_2");
    ks_names_free(&own);
    ks_names_free(&library);
    return sees;
}

static void expect(bool seen, const char *const *texts, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (sees_tile(texts[i]) != seen) {
            fprintf(stderr, "wrong about: %s\n", texts[i]);
            CU_FAIL();
        }
}

static void every_way_to_reach_a_name_is_seen(void)
{
    static const char *const texts[] = {
        "a=tile_2;",
        "ti\\\nle_2",
        "ti\\ \r\nle_2",
        "// \\ \ntile_2",
        "\"//\" tile_2",
        "'\"' \"//\" tile_2",
        "'1' + \"'//\" tile_2",
        "1'0 \"'/*\" tile_2 \"*/\"",
        "R\"(\n/*)\" tile_2 /**/",
        "_Pragma(\"unroll tile_2\")",
        "#define J(a, b) a ## b\nJ(tile_, 2)",
        "#define J(a) tile_ %:%: a\nJ(__LINE__)",
        "#define J(a) tile_ ?\?=?\?= a",
        "#include HEADER",
        "# /**/ include HEADER",
    };
    expect(true, texts, KS_COUNT(texts));
}

static void comments_and_longer_words_are_not(void)
{
    static const char *const texts[] = {
        "",
        "// tile_2",
        "// \\\ntile_2",
        "/* tile_2",
        "'0' // tile_2",
        "tile_22 my_tile_2 tile_ 2",
        "#define J(a, b) a ## b\nJ(tile, 2)",
        "#include <absent.h>\n",
    };
    expect(false, texts, KS_COUNT(texts));
}

static void library_headers_are_followed(void)
{
    ks_test_file("library/outer.h", "#include \"sub/middle.h\"");
    ks_test_file("library/sub/middle.h", "#include <outer.h>\n#include \"inner.h\"");
    ks_test_file("library/sub/inner.h", "int tile_2;");
    CU_ASSERT(sees_tile("#include <outer.h>"));
    CU_ASSERT(!sees_tile("// #include <outer.h>"));
}

static void a_librarys_pasting_counts_only_where_it_is_called(void)
{
    ks_test_file("library/paste.h", "#define ALIAS JOIN\n#define JOIN(a, b) RAW(a, b)\n"
                                    "#define RAW(a, b) a##b\n#define ADD(a, b) a + b\n"
                                    "#define __global__ RAW(__, global__)\n");
    CU_ASSERT(sees_tile("#include <paste.h>\nALIAS(tile_, 2)"));
    CU_ASSERT(!sees_tile("#include <paste.h>\n__global__ ADD(tile_, 2)"));
}

static uint64_t checksum_with(const char *header)
{
    const char *folder = ks_test_path("library");
    ks_test_file("library/updated.h", header);
    ks_names own = {0};
    ks_names library = {0};
    ks_names_scan(&own, "#include <updated.h>");
    ks_names_follow(&own, &folder, 1, &library);
    uint64_t checksum = library.checksum;
    ks_names_free(&own);
    ks_names_free(&library);
    return checksum;
}

static void an_updated_library_has_another_checksum(void)
{
    uint64_t before = checksum_with("a + b");
    CU_ASSERT(checksum_with("a + b") == before && checksum_with("a - b") != before);
}

const ks_test ks_tests[] = {
    KS_TEST(every_way_to_reach_a_name_is_seen),
    KS_TEST(comments_and_longer_words_are_not),
    KS_TEST(library_headers_are_followed),
    KS_TEST(a_librarys_pasting_counts_only_where_it_is_called),
    KS_TEST(an_updated_library_has_another_checksum),
    {0},
};
