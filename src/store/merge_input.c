#include "store/merge_input.h"

#include "store/journal.h"

static ks_key state_of(const ks_results *results)
{
    const ks_results_file *file = ks_results_file_of(results);
    const ks_journal_extent *journal = ks_results_journal(results);
    const ks_contents *contents = ks_results_contents(results);
    const uint64_t numbers[] = {file->journal_id,
                                file->journal_bytes,
                                journal->has_news ? journal->end : 0,
                                contents->row_count,
                                contents->device_count,
                                contents->run_count,
                                contents->manifest.param_count,
                                contents->manifest.workload_count,
                                contents->manifest.metric_count};
    return ks_key_of(numbers, sizeof numbers);
}

bool ks_merge_input_open(ks_merge_input *input, ks_error *err)
{
    if (input->rows.results)
        return true;
    input->rows.results = ks_results_open(input->path, err);
    if (!input->rows.results)
        return false;
    ks_key state = state_of(input->rows.results);
    if (ks_key_equal(input->state, (ks_key){0}))
        input->state = state;
    return ks_key_equal(input->state, state) ||
           ks_fail(err, KS_FAILED, "%s changed during the merge; merge again", input->path);
}

void ks_merge_input_rest(ks_merge_input *input)
{
    if (!input->stays_open)
        ks_merge_input_close(input);
}

void ks_merge_input_close(ks_merge_input *input)
{
    ks_results_close(input->rows.results);
    input->rows.results = NULL;
}
