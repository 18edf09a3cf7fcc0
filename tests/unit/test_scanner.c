#include "cxx/cursor.h"
#include "unit.h"

#include <stdio.h>

/* `expected` has each token after the first letter of its kind, with a | between each two. */
static void expect(const char *text, const char *expected)
{
    static const char letters[] = {[KS_TOKEN_NAME] = 'w',
                                   [KS_TOKEN_NUMBER] = 'n',
                                   [KS_TOKEN_QUOTED] = 'q',
                                   [KS_TOKEN_MARK] = 'm'};
    ks_arena arena = {0};
    ks_buf found = {0};
    ks_tokens tokens = ks_tokens_of(text, &arena);
    for (size_t i = 0; i < tokens.count; i++)
        ks_buf_printf(&found, "%s%c:%s", i ? "|" : "", letters[tokens.items[i].kind],
                      tokens.items[i].text);
    if (strcmp(ks_buf_text(&found), expected) != 0) {
        fprintf(stderr, "%s gives %s\n", text, ks_buf_text(&found));
        CU_FAIL();
    }
    ks_buf_free(&found);
    ks_arena_free(&arena);
}

static void comments_hide_what_they_hold(void)
{
    expect("", "");
    expect("a/* \" */b // ' c\nd", "w:a|w:b|w:d");
    expect("a //\nb /*/ c */ d /* e", "w:a|w:b|w:d");
    expect("\"//\" '/*' a", "q:\"//\"|q:'/*'|w:a");
}

static void a_splice_joins_lines_unless_a_blank_follows_it(void)
{
    expect("ti\\\nle 1\\\n0 a \\\n b", "w:tile|n:10|w:a|w:b");
    expect("// a \\\n b \\\n\nc", "w:c");
    expect("// a \\ \nb", "w:b");
    expect("\"a\\\nb\" c", "q:\"a\\\nb\"|w:c");
}

static void numbers_keep_their_separators_and_exponents(void)
{
    expect("1'000'000-x '1'", "n:1'000'000|m:-|w:x|q:'1'");
    expect(".5e-3f+0x1p+4 a.b", "n:.5e-3f|m:+|n:0x1p+4|w:a|m:.|w:b");
}

static void literals_end_where_the_compiler_ends_them(void)
{
    expect("\"a\\\"\\\\\" u8\"b\" L'\\'' u8", "q:\"a\\\"\\\\\"|q:u8\"b\"|q:L'\\''|w:u8");
    expect("R\"x(\n)\" // )x\" LR\"()\" a", "q:R\"x(\n)\" // )x\"|q:LR\"()\"|w:a");
    expect("BAR\"(\" a", "w:BAR|q:\"(\"|w:a");
    expect("isn't /* a\nb", "w:isn|q:'t /* a|w:b");
    expect("R\"(a\nb \"\\", "q:R\"(a|w:b|q:\"\\");
}

static void marks_are_as_long_as_they_can_be(void)
{
    expect("a>>=b<<<c->*d+++e", "w:a|m:>>=|w:b|m:<<<|w:c|m:->*|w:d|m:++|m:+|w:e");
    expect("###%:%:%:....", "m:##|m:#|m:%:%:|m:%:|m:...|m:.");
}

static void bytes_need_not_be_utf8(void)
{
    expect("caf\xe9 /* \x83\x65\x81 */ \"\xff\" // \x81\n$", "w:caf\xe9|q:\"\xff\"|w:$");
}

static void only_a_real_line_end_starts_a_line(void)
{
    CU_ASSERT(ks_scan(" // a\n #").starts_line);
    CU_ASSERT(!ks_scan(" \\\n #").starts_line);
    CU_ASSERT(!ks_scan(" /*\n*/ #").starts_line);
}

static size_t name_length(const char *text)
{
    ks_token operand = ks_scan(text);
    return ks_header_name_length(&operand);
}

static void header_names_know_no_escapes_or_comments(void)
{
    CU_ASSERT(name_length(" /**/ <a//b'.h> c") == 7);
    CU_ASSERT(name_length("\"a\\\" b\"") == 2);
    CU_ASSERT(name_length("<a\n>") == 0 && name_length("\"a") == 0 && name_length("NAME") == 0);
}

static void printing_keeps_tokens_apart(void)
{
    ks_arena arena = {0};
    ks_tokens tokens = ks_tokens_of("- - / / * L \"a\" 1e + x ( )", &arena);
    for (size_t i = 0; i < tokens.count; i++)
        tokens.items[i].spaces = 0;
    CU_ASSERT_STRING_EQUAL(ks_tokens_line(tokens, &arena), "- -/ / *L \"a\"1e +x()");
    ks_arena_free(&arena);
}

static void cursors_part_code_from_directives(void)
{
    ks_arena arena = {0};
    ks_cursors all = ks_cursors_of("f(a<b<c>>, [;])\n#if x \\\n y\n;\n#endif", &arena);
    CU_ASSERT(all.code_count == 15 && all.code[-1].kind == KS_TOKEN_END);
    CU_ASSERT(ks_at(all.code + 7, ">") && ks_at(all.code + 8, ">"));
    CU_ASSERT(ks_cursor_find(all.code, ", ;") == all.code + 14);
    CU_ASSERT(ks_cursor_find(all.code, "?") == all.code + 15);
    CU_ASSERT(ks_cursor_find(all.directives, "\n") == all.directives + 4);
    CU_ASSERT(ks_at(all.directives + 7, "\n") && ks_at(all.directives + 8, ""));
    ks_arena_free(&arena);
}

const ks_test ks_tests[] = {
    KS_TEST(comments_hide_what_they_hold),
    KS_TEST(a_splice_joins_lines_unless_a_blank_follows_it),
    KS_TEST(numbers_keep_their_separators_and_exponents),
    KS_TEST(literals_end_where_the_compiler_ends_them),
    KS_TEST(marks_are_as_long_as_they_can_be),
    KS_TEST(bytes_need_not_be_utf8),
    KS_TEST(only_a_real_line_end_starts_a_line),
    KS_TEST(header_names_know_no_escapes_or_comments),
    KS_TEST(printing_keeps_tokens_apart),
    KS_TEST(cursors_part_code_from_directives),
    {0},
};
