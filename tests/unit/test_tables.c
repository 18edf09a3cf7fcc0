/* What every row of the tables of languages and back ends must provide. */
#include "backend/backends.h"
#include "language/languages.h"
#include "store/tables.h"
#include "unit.h"

#include <string.h>

static bool is_field_of_runs(const char *name)
{
    for (const ks_field *field = ks_tables[KS_TABLE_RUNS].fields; field->name; field++)
        if (strcmp(field->name, name) == 0)
            return field->type == KS_FIELD_TEXT;
    return false;
}

static void each_language_is_whole_and_found_by_its_name_and_suffix(void)
{
    for (size_t i = 0; ks_languages[i]; i++) {
        const ks_language *l = ks_languages[i];
        CU_ASSERT(ks_language_named(l->name) == l &&
                  (l == ks_module_language() || ks_language_of_file(l->suffix) == l));
        CU_ASSERT(l->settle && l->write && l->compile && l->title && l->fence && l->reading_note);
        CU_ASSERT(!l->version_field || (l->version_prefix && is_field_of_runs(l->version_field)));
        for (size_t k = 0; k < i; k++)
            CU_ASSERT(ks_languages[k]->number != l->number);
    }
    CU_ASSERT(ks_language_of_file("K.PTX") == ks_language_named("ptx"));
    CU_ASSERT(ks_language_of_file("a.py/kernel") == ks_language_named("cuda"));
}

static void released_languages_keep_the_numbers_that_stored_digests_hold(void)
{
    static const char *const released[] = {"cuda", "ptx", "triton"};
    for (size_t i = 0; i < KS_COUNT(released); i++)
        CU_ASSERT_EQUAL(ks_language_named(released[i])->number, i);
}

static void each_back_end_is_whole_and_offered_on_the_command_line(void)
{
    ks_buf names = {0};
    for (size_t i = 0; ks_backends[i]; i++) {
        const ks_backend *b = ks_backends[i];
        ks_buf_printf(&names, "%s%s", i ? "|" : "", b->name);
        CU_ASSERT(ks_backend_named(b->name) == b && ks_time_labels_of(b->name) == &b->labels);
        CU_ASSERT(b->labels.times && b->labels.name_prefix && (i == 0 || b->fallback_warning));
        CU_ASSERT(!b->labels.is_emulated || (b->labels.caveat && b->labels.caution));
        CU_ASSERT(!b->checks_program == !b->load_checks && !b->identify == !b->build);
    }
    CU_ASSERT_STRING_EQUAL(ks_buf_text(&names), KS_BACKEND_NAMES);
    CU_ASSERT(ks_time_labels_of("recorded")->caveat && ks_time_labels_of("a later kind")->caveat);
    ks_buf_free(&names);
}

const ks_test ks_tests[] = {
    KS_TEST(each_language_is_whole_and_found_by_its_name_and_suffix),
    KS_TEST(released_languages_keep_the_numbers_that_stored_digests_hold),
    KS_TEST(each_back_end_is_whole_and_offered_on_the_command_line),
    {0},
};
