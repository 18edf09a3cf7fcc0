/* Writes a small journal with every kind of record. usage: seed_journal ABSOLUTE_PATH */
#include "base/clock.h"
#include "base/file.h"
#include "fuzz.h"
#include "job_file/load.h"
#include "store/journal.h"
#include "store/store.h"
#include "store/text_part.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char job_text[] = "{source: k.cu, kernel: k, block: 1, grid: n, constants: {n: 2},"
                               " params: {x: [1, 2.5], T: [half]}, metrics: {m: n * x / time_ms}}";

/* The fuzzer will lack its part, so it comes last. */
static bool add_referring_row(ks_store *store, ks_row row, ks_error *err)
{
    ks_text_part *part = ks_text_part_create("out.h5", ks_store_journal_id(store), err);
    if (!part)
        return false;
    ks_arena arena = {0};
    ks_buf lines = {0};
    for (int i = 0; i < 200; i++)
        ks_buf_printf(&lines, "line %d\n", i * i);
    row.texts[KS_TEXT_PTX] = ks_text_part_put(part, ks_text_of(lines.data, &arena), &arena);
    row.device = -1;
    row.arch = 80;
    bool ok = true;
    for (uint64_t synced = 0; ok && synced < ks_text_part_mark(part); ks_sleep_s(0.01))
        ok = ks_text_part_poll(part, &synced, err);
    ok = ok && ks_store_append(store, &row, err);
    ks_text_part_destroy(part);
    ks_buf_free(&lines);
    ks_arena_free(&arena);
    return ok;
}

static bool add_records(ks_store *store, ks_error *err)
{
    const ks_device_info info = {.kind = "recorded", .name = "seed"};
    const ks_value params[2][2] = {{ks_int(1), ks_string("half")},
                                   {ks_float(2.5), ks_string("half")}};
    const double samples_ms[] = {1, 2};
    ks_buf text = {0};
    ks_text_pack(&text, job_text, strlen(job_text));
    ks_row row = ks_row_empty();
    row.status = KS_STATUS_OK;
    row.workload = 0;
    row.device = ks_store_add_device(store, &info);
    row.time_ms = 1.5;
    row.param_count = row.sample_count = 2;
    row.samples_ms = samples_ms;
    row.texts[KS_TEXT_SOURCE] = ks_buf_bytes(&text);
    bool ok = true;
    for (size_t i = 0; ok && i < 3; i++) {
        row.params = params[i % 2];
        row.is_new = i < 2;
        ok = ks_store_append(store, &row, err);
    }
    ok = ok && add_referring_row(store, row, err);
    ks_buf_free(&text);
    const ks_final final = {.device = row.device,
                            .params = params[0],
                            .winner = 1,
                            .tied = 1,
                            .rounds_ms = samples_ms,
                            .round_count = 2};
    const ks_rank_info rank = {.run = -1, .device = row.device, .host = ""};
    return ok && ks_store_set_finals(store, &final, 1, err) &&
           ks_store_add_rank(store, &rank, err) && ks_store_sync(store, err);
}

int main(int argc, char **argv)
{
    ks_fuzz_require(argc == 2, "a path");
    ks_fuzz_write("k.cu", "", 0);
    ks_fuzz_write("job.yaml", job_text, strlen(job_text));
    const ks_run_info run = {.ranks = 1};
    ks_arena arena = {0};
    ks_buf journal = {0};
    ks_error err;
    char *folder = ks_path_folder(argv[1]);
    ks_job *job = ks_job_load("job.yaml", NULL, &err);
    ks_manifest manifest = job ? ks_manifest_of_job(job, &arena) : (ks_manifest){0};
    ks_store *store = job ? ks_store_open("out.h5", KS_STORE_NEW, &manifest, &run, &err) : NULL;
    bool ok = store && add_records(store, &err) &&
              ks_file_read("out.h5" KS_JOURNAL_SUFFIX, SIZE_MAX, &journal, &err) &&
              ks_store_close(store, true, &err) && ks_make_folders(folder, &err) &&
              ks_file_write(argv[1], ks_buf_bytes(&journal), &err);
    if (!ok)
        fprintf(stderr, "%s\n", err.message);
    ks_job_destroy(job);
    ks_buf_free(&journal);
    ks_arena_free(&arena);
    free(folder);
    return ok ? 0 : 1;
}
