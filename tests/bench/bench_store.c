/* The store alone: appending, resuming and summing up. Its rows are synthetic.
 *
 *     bench_store FILE ROWS [TEXT_BYTES]
 *
 * Workers deflate texts, so that is not timed: a pool of texts is packed first, and each row takes
 * two of them under hashes of its own, which makes them distinct to the store. FILE is left behind.
 */
#include "base/clock.h"
#include "base/random.h"
#include "cli/overview_text.h"
#include "store/store.h"

#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>

enum { POOL = 256, PARAMS = 8, SAMPLES = 7, POLL_ROWS = 64 };

static const ks_param params[PARAMS] = {
    {"a", true, ""}, {"b", true, ""}, {"c", true, ""}, {"d", true, ""},
    {"e", true, ""}, {"f", true, ""}, {"g", true, ""}, {"T", true, ""},
};
static const ks_manifest manifest = {
    .name = "synthetic",
    .kernel = "synthetic",
    .params = params,
    .param_count = PARAMS,
    .workloads = &(ks_workload){.name = "default"},
    .workload_count = 1,
    .metrics = &(ks_metric){"GFLOP/s", "2e3 / time_ms", ""},
    .metric_count = 1,
    .objectives = &(ks_objective){"GFLOP/s", true, ""},
    .objective_count = 1,
};

static ks_error err;

static void need(bool ok)
{
    if (!ok) {
        fprintf(stderr, "bench_store: %s\n", err.message);
        exit(EXIT_FAILURE);
    }
}

/* Lines like PTX's, which deflate about as well. */
static void pack_text(ks_buf *out, size_t bytes, ks_rng *rng)
{
    ks_buf text = {0};
    for (int line = 0; text.size < bytes; line++)
        ks_buf_printf(&text, "\tfma.rn.f32 \t%%f%d, %%f%d, %%f%d, %%f%d;\n", line + 40,
                      (int)ks_rng_below(rng, 16), (int)ks_rng_below(rng, 32), line + 24);
    ks_text_pack(out, text.data, bytes);
    ks_buf_free(&text);
}

static void append_row(ks_store *store, uint64_t index, ks_buf *pool, ks_rng *rng)
{
    ks_value values[PARAMS];
    for (size_t p = 0; p < PARAMS - 1; p++)
        values[p] = ks_int((int64_t)(index >> (4 * p) & 15));
    values[PARAMS - 1] = ks_string(index % 2 ? "float" : "half");
    double samples_ms[SAMPLES];
    for (size_t s = 0; s < SAMPLES; s++)
        samples_ms[s] = 1 + 9 * ks_rng_unit(rng);
    ks_row row = ks_row_empty();
    row.workload = row.device = row.rank = 0;
    row.proposal = (int64_t)index;
    row.time_ms = samples_ms[0], row.time_min_ms = samples_ms[1], row.time_mean_ms = samples_ms[2];
    row.time_std_ms = samples_ms[3], row.compile_ms = samples_ms[4], row.run_ms = samples_ms[5];
    row.timestamp_s = row.elapsed_s = ks_unix_s();
    row.registers = (int32_t)ks_rng_below(rng, 255);
    row.dynamic_shared_bytes = 0;
    for (size_t axis = 0; axis < 3; axis++) {
        row.block[axis] = axis < 2 ? 1 + values[axis].i : 1;
        row.grid[axis] = axis < 2 ? 4096 / row.block[axis] : 1;
    }
    row.params = values, row.param_count = PARAMS;
    row.samples_ms = samples_ms, row.sample_count = SAMPLES;
    for (uint64_t kind = KS_TEXT_SOURCE; kind <= KS_TEXT_PTX; kind++) {
        ks_buf *text = &pool[(2 * index + kind) % POOL];
        if (text->size > 0)
            memcpy(text->data, &(uint64_t){2 * index + kind}, sizeof index);
        row.texts[kind] = ks_buf_bytes(text);
    }
    need(ks_store_append(store, &row, &err));
}

static void report(const char *what, double start_s, uint64_t rows)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    double took_s = ks_now_s() - start_s;
    printf("%-28s %7.2f s %9.0f rows/s   peak %4ld MiB\n", what, took_s, (double)rows / took_s,
           usage.ru_maxrss / 1024);
}

static bool read_old_rows(void *context, ks_results *previous, ks_error *why)
{
    (void)context;
    bool ok = true;
    for (size_t i = 0; ok && previous && i < ks_results_contents(previous)->row_count; i++)
        ok = ks_results_row(previous, i, 0, &(ks_row){0}, why);
    return ok;
}

static ks_store *open_store(const char *path, ks_store_mode mode)
{
    ks_store *store =
        ks_store_open_if(path, mode, &manifest, &(ks_run_info){0}, read_old_rows, NULL, &err);
    need(store != NULL);
    ks_store_add_device(store, &(ks_device_info){.kind = "recorded", .name = "synthetic"});
    return store;
}

static void sweep(const char *path, uint64_t rows, ks_buf *pool, ks_rng *rng)
{
    double start_s = ks_now_s();
    ks_store *store = open_store(path, KS_STORE_OVERWRITE);
    for (uint64_t i = 0; i < rows; i++) {
        append_row(store, i, pool, rng);
        if (i % POLL_ROWS == 0)
            need(ks_store_poll(store, NULL, &err));
    }
    need(ks_store_sync(store, &err));
    report("append and sync", start_s, rows);
    need(ks_store_close(store, true, &err));
    report("the same, and close", start_s, rows);
}

static void resume(const char *path, uint64_t rows, ks_buf *pool, ks_rng *rng)
{
    double start_s = ks_now_s();
    ks_store *store = open_store(path, KS_STORE_RESUME);
    report("resume and read each row", start_s, rows);
    append_row(store, rows, pool, rng);
    need(ks_store_close(store, true, &err));
    report("the same, add one, close", start_s, rows);
}

int main(int argc, char **argv)
{
    if (argc < 3) {
        fputs("usage: bench_store FILE ROWS [TEXT_BYTES]\n", stderr);
        return EXIT_FAILURE;
    }
    uint64_t rows = strtoull(argv[2], NULL, 10);
    size_t text_bytes = argc > 3 ? strtoull(argv[3], NULL, 10) : 10240;
    static ks_buf pool[POOL];
    ks_rng rng = {1};
    for (size_t i = 0; i < POOL; i++)
        pack_text(&pool[i], text_bytes / 2, &rng);
    sweep(argv[1], rows, pool, &rng);
    resume(argv[1], rows, pool, &rng);

    double start_s = ks_now_s();
    FILE *nowhere = fopen("/dev/null", "we");
    need(nowhere && ks_print_summary(nowhere, argv[1], &err));
    fclose(nowhere);
    report("summary", start_s, rows);
    struct stat status;
    need(stat(argv[1], &status) == 0);
    printf("%s rows with %zu bytes of text each: %.0f MB\n", argv[2], text_bytes,
           (double)status.st_size / 1e6);
    return EXIT_SUCCESS;
}
