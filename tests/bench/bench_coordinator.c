/* The real coordinator and store, with a stand-in for the workers that answers at once.
 *
 *     bench_coordinator FILE ROWS
 *
 * Run it again to resume FILE. Every variant is a program of its own, with 5 KB of source and 5 KB
 * of PTX. Workers deflate texts, so that is not timed: the stand-in sends ready ones under hashes
 * of their own. Its times are made up, and FILE marks them as recorded on a "stand-in". */
#include "backend/backends.h"
#include "backend/limits.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/random.h"
#include "runner/report.h"
#include "sweep/coordinator.h"
#include "sweep/messages.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

enum { TEXT_BYTES = 5120, BINARY_BYTES = 8192, SAMPLES = 7, COMPILERS = 1024 };

typedef struct {
    ks_world *world;
    ks_buf text, entry;
    uint64_t texts;
    ks_rng rng;
} stand_in;

static void write_lines(ks_buf *text, ks_rng *rng)
{
    for (int line = 0; text->size < TEXT_BYTES; line++)
        ks_buf_printf(text, "// fma.rn.f32 %%f%d, %%f%d, %%f%d, %%f%d;\n", line + 40,
                      (int)ks_rng_below(rng, 16), (int)ks_rng_below(rng, 32), line + 24);
}

static ks_text distinct_text(stand_in *self)
{
    self->texts = ks_mix(self->texts + 1);
    memcpy(self->text.data, &self->texts,
           sizeof self->texts); /* a packed text starts with its hash */
    return ks_buf_bytes(&self->text);
}

static void compile(stand_in *self, ks_buf *reply)
{
    static const char binary[BINARY_BYTES];
    ks_artifact artifact = ks_artifact_bare(KS_STATUS_COMPILED, "");
    artifact.compile_ms = 100 + 900 * ks_rng_unit(&self->rng);
    artifact.entry = "k";
    artifact.packed_entry = ks_buf_bytes(&self->entry);
    artifact.ptx = distinct_text(self);
    artifact.binary = (ks_bytes){binary, sizeof binary};
    artifact.entries = &(ks_compiled_entry){
        .mangled = "k", .param_bytes = (const uint32_t[]){8, 8, 4}, .param_count = 3};
    artifact.entry_count = 1;
    ks_buf encoded = {0};
    ks_artifact_encode(&encoded, &artifact);
    ks_put_f64(reply, 0);
    ks_put_bytes(reply, ks_buf_bytes(&encoded));
    ks_buf_free(&encoded);
}

static void measure(stand_in *self, ks_buf *reply)
{
    double samples_ms[SAMPLES];
    for (size_t i = 0; i < SAMPLES; i++)
        samples_ms[i] = 1 + 9 * ks_rng_unit(&self->rng);
    ks_report report = ks_report_of(KS_OUTCOME_ROW, KS_STATUS_OK, "");
    report.row.samples_ms = samples_ms;
    report.row.sample_count = SAMPLES;
    report.row.time_ms = samples_ms[0];
    report.row.run_ms = 0.01;
    report.row.texts[KS_TEXT_SOURCE] = distinct_text(self);
    ks_report_encode(reply, &report);
}

static void answer(stand_in *self, const ks_message *order)
{
    ks_buf reply = {0};
    ks_buf_add(&reply, order->body.data,
               KS_MIN(order->body.size, sizeof(uint64_t))); /* the ticket */
    if (order->tag == KS_MESSAGE_COMPILE)
        compile(self, &reply);
    else if (order->tag == KS_MESSAGE_MEASURE)
        measure(self, &reply);
    ks_world_send(self->world, 0,
                  order->tag == KS_MESSAGE_COMPILE   ? KS_MESSAGE_COMPILED
                  : order->tag == KS_MESSAGE_MEASURE ? KS_MESSAGE_MEASURED
                                                     : KS_MESSAGE_STOPPED,
                  &reply);
}

static const char *write_job(const char *output, unsigned long long rows, ks_arena *arena,
                             ks_error *err)
{
    const char *kernel = ks_arena_format(arena, "%s.cu", output);
    const char *job = ks_arena_format(arena, "%s.yaml", output);
    ks_buf source = {0};
    ks_buf_add_text(&source,
                    "__global__ void k(float *y, float *x, int n) { y[a + b] = x[c + d + e]; }\n");
    write_lines(&source, &(ks_rng){1});
    const char *text = ks_arena_format(
        arena,
        "source: %s\nkernel: k\nconstants: {n: 4096}\nproblem_size: [n]\nblock: [32 * (1 + b)]\n"
        "params: {a: range(%llu), b: range(10), c: range(10), d: range(10), e: "
        "range(10)}\narguments:\n"
        "  - {name: y, type: float, size: n, access: out, expect: 1}\n"
        "  - {name: x, type: float, size: n, fill: random}\n  - {name: n, type: int32, value: n}\n"
        "metrics: {GB/s: 8 * n / (time_ms * 1e6)}\n",
        ks_path_name(kernel), KS_MAX(rows / 10000, 1));
    bool written = ks_file_write(kernel, ks_buf_bytes(&source), err) &&
                   ks_file_write(job, (ks_bytes){text, strlen(text)}, err);
    ks_buf_free(&source);
    return written ? job : NULL;
}

static void ignore_progress(void *context, const ks_progress *progress)
{
    (void)context, (void)progress;
}

static void print_warning(void *context, ks_tone tone, const char *text)
{
    (void)context;
    if (tone == KS_WARNING)
        fprintf(stderr, "%s\n", text);
}

static const ks_observer observer = {NULL, ignore_progress, print_warning};

static bool sweep(ks_prepared_job *prepared, const char *output, stand_in *workers, ks_tally *tally,
                  ks_error *err)
{
    ks_member member = {.compilers = COMPILERS,
                        .has_device = true,
                        .device = ks_limits_of_arch(90),
                        .arch = "sm_90"};
    snprintf(member.device.kind, sizeof member.device.kind, "recorded");
    snprintf(member.device.name, sizeof member.device.name, "stand-in");
    ks_cluster cluster = {.world = workers->world,
                          .backend = ks_backends[0],
                          .members = &member,
                          .size = 1,
                          .compilers = ""};
    ks_sweep_options options = {.output = output,
                                .command = "bench_coordinator",
                                .search = prepared->job->search,
                                .silence_s = 30};
    ks_coordinator *coordinator = ks_coordinator_create(&cluster, prepared, &options, &observer);
    while (!ks_coordinator_is_over(coordinator)) {
        for (ks_message message; ks_world_receive(workers->world, &message);)
            if (message.tag >= KS_FIRST_TO_COORDINATOR)
                ks_coordinator_receive(coordinator, &message);
            else
                answer(workers, &message);
        ks_coordinator_step(coordinator);
    }
    return ks_coordinator_finish(coordinator, tally, err);
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        fputs("usage: bench_coordinator FILE ROWS\n", stderr);
        return EXIT_FAILURE;
    }
    double start_s = ks_now_s();
    ks_error err;
    ks_arena arena = {0};
    ks_tally tally = {0};
    stand_in workers = {.world = ks_world_join(&err), .texts = (uint64_t)(ks_unix_s() * 1e6)};
    ks_buf plain = {0};
    write_lines(&plain, &workers.rng);
    ks_text_pack(&workers.text, plain.data, plain.size);
    ks_text_pack(&workers.entry, "k", 1);
    const char *job =
        workers.world ? write_job(argv[1], strtoull(argv[2], NULL, 10), &arena, &err) : NULL;
    ks_prepared_job *prepared =
        job ? ks_prepared_job_open(job, &(ks_job_options){0}, &observer, &err) : NULL;
    bool ok = prepared && sweep(prepared, argv[1], &workers, &tally, &err);
    double took_s = ks_now_s() - start_s;
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    if (ok)
        printf("%llu new rows in %.2f s, the file closed: %.0f a second; peak %ld MiB\n",
               (unsigned long long)tally.rows, took_s, (double)tally.rows / took_s,
               usage.ru_maxrss / 1024);
    else
        fprintf(stderr, "bench_coordinator: %s\n", err.message);
    ks_prepared_job_close(prepared);
    ks_world_leave(workers.world, false, 0);
    ks_buf_free(&plain);
    ks_buf_free(&workers.text);
    ks_buf_free(&workers.entry);
    ks_arena_free(&arena);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
