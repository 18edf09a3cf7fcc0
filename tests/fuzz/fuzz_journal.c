/* An input is a journal. It is read as it is, and again with its checksums put right, since they
 * would otherwise keep the fuzzer from what is inside the records. */
#include "fuzz.h"
#include "store/journal.h"
#include "store/model_archs.h"

static void reseal(const uint8_t *data, size_t size, ks_buf *out)
{
    const ks_journal_head head = {.id = 1};
    ks_journal_put_head(out, head);
    ks_reader in = ks_read((ks_bytes){data, size});
    char old_head[KS_JOURNAL_HEAD_BYTES];
    ks_get_raw(&in, old_head, sizeof old_head);
    while (in.left > 0 && !in.failed) {
        ks_get_u32(&in);
        size_t length = ks_get_u32(&in);
        size_t start = ks_record_begin(out, (ks_record_type)ks_get_u8(&in));
        length = KS_MIN(length, in.left);
        ks_get_raw(&in, ks_buf_extend(out, length), length);
        ks_record_end(out, start, head.id);
    }
}

static bool read_everything(ks_results *results, ks_error *err)
{
    const ks_winner *winners = NULL;
    size_t count = 0;
    ks_buf text = {0};
    bool ok = ks_results_winners(results, &winners, &count, err) && ks_find_archs(results, err);
    for (size_t i = 0; ok && i < ks_results_contents(results)->row_count; i++) {
        ks_row row;
        ok = ks_results_row(results, i, KS_READ_ALL, &row, err);
        for (int kind = 0; ok && kind < KS_TEXT_COUNT; kind++)
            ok = ks_results_text(results, i, (ks_text_kind)kind, &text, err);
    }
    ks_buf_free(&text);
    return ok && ks_results_check_parts(results, err);
}

static void read_journal(const void *data, size_t size)
{
    ks_error err;
    ks_fuzz_write("out.h5" KS_JOURNAL_SUFFIX, data, size);
    ks_results *results = ks_results_open("out.h5", &err);
    if (!results || !read_everything(results, &err))
        ks_fuzz_require_refusal(&err);
    ks_results_close(results);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    ks_buf sealed = {0};
    read_journal(data, size);
    reseal(data, size, &sealed);
    read_journal(sealed.data, sealed.size);
    ks_buf_free(&sealed);
    return 0;
}
