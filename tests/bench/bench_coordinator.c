/* The real coordinator, team leads and store, with a stand-in for the workers that answers at once.
 *
 *     [mpirun -n N] bench_coordinator FILE ROWS [SHARD SHARDS]
 *
 * Every rank but 0 leads a team of itself; but over 16 ranks form teams as in any sweep. Run it
 * again to resume FILE, with more ROWS if you like; SIGUSR1 stops it. Every variant is a program of
 * its own, with 5 KB of source and 5 KB of PTX. Workers deflate texts, so that is not timed: the
 * stand-in sends ready ones under hashes of their own. Its times are made up, and FILE marks them
 * as recorded on a "stand-in". */
#include "backend/backends.h"
#include "backend/limits.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/random.h"
#include "runner/report.h"
#include "sweep/coordinator.h"
#include "sweep/messages.h"
#include "sweep/sweep.h"
#include "sweep/team_lead.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

enum { TEXT_BYTES = 5120, BINARY_BYTES = 8192, SAMPLES = 7, COMPILERS = 256 };

typedef struct {
    ks_world *world;
    ks_buf text, entry;
    uint64_t texts, measured;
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
    artifact.transient = true; /* so that the cache holds only the bookmark */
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
    self->measured++;
}

static void answer(stand_in *self, const ks_message *order)
{
    ks_buf reply = {0};
    if (order->tag == KS_MESSAGE_STOP)
        ks_world_send(self->world, 0, KS_MESSAGE_STOPPED, &reply);
    if (order->tag > KS_MESSAGE_MEASURE)
        return;
    ks_buf_add(&reply, order->body.data, sizeof(uint64_t)); /* the ticket */
    (order->tag == KS_MESSAGE_COMPILE ? compile : measure)(self, &reply);
    ks_world_send(self->world, order->rank,
                  order->tag == KS_MESSAGE_COMPILE ? KS_MESSAGE_COMPILED : KS_MESSAGE_MEASURED,
                  &reply);
}

static const char *write_job(const char *output, ks_arena *arena, ks_error *err)
{
    char *folder = ks_path_folder(output);
    const char *kernel = ks_arena_format(arena, "%s/bench.cu", folder);
    free(folder);
    const char *job = ks_arena_format(arena, "%s.yaml", output);
    ks_buf source = {0};
    ks_buf_add_text(&source,
                    "__global__ void k(float *y, float *x, int n) { y[a + b] = x[c + d + e]; }\n");
    write_lines(&source, &(ks_rng){1});
    const char *text = ks_arena_format(
        arena,
        "source: %s\nkernel: k\nconstants: {n: 4096}\nproblem_size: [n]\nblock: [32 * (1 + b)]\n"
        "params: {a: range(10000), b: range(10), c: range(10), d: range(10), e: "
        "range(10)}\narguments:\n"
        "  - {name: y, type: float, size: n, access: out, expect: 1}\n"
        "  - {name: x, type: float, size: n, fill: random}\n  - {name: n, type: int32, value: n}\n"
        "metrics: {GB/s: 8 * n / (time_ms * 1e6)}\n",
        ks_path_name(kernel));
    bool written = ks_file_write(kernel, ks_buf_bytes(&source), err) &&
                   ks_file_write(job, (ks_bytes){text, strlen(text)}, err);
    ks_buf_free(&source);
    return written ? job : NULL;
}

/* The search, up to the latest row that was synced. */
static struct {
    uint64_t rows;
    double start_s, start_cpu_s, wall_s, cpu_s;
} search;
static volatile sig_atomic_t caught;

static void note_signal(int number)
{
    caught = number;
}

static void note_progress(void *context, const ks_progress *progress)
{
    (void)context;
    if (search.start_s == 0) {
        search.start_s = ks_now_s();
        search.start_cpu_s = ks_thread_cpu_s();
    }
    if (progress->done - progress->earlier == search.rows)
        return;
    search.rows = progress->done - progress->earlier;
    search.wall_s = ks_now_s() - search.start_s;
    search.cpu_s = ks_thread_cpu_s() - search.start_cpu_s;
}

static void print_warning(void *context, ks_tone tone, const char *text)
{
    (void)context;
    if (tone == KS_WARNING)
        fprintf(stderr, "%s\n", text);
}

static const ks_observer observer = {NULL, note_progress, print_warning};

static long peak_mib(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss / 1024;
}

static void follow(const ks_cluster *cluster, stand_in *workers)
{
    enum { MESSAGES_A_TURN = 4096 };
    ks_world *world = cluster->world;
    ks_team_lead *lead = ks_team_lead_create(cluster);
    double beat_s = 0;
    double cpu_s = 0;
    for (ks_message message = {0}; message.tag != KS_MESSAGE_EXIT;) {
        uint64_t before = workers->measured;
        for (int i = 0; i < MESSAGES_A_TURN && message.tag != KS_MESSAGE_EXIT &&
                        ks_world_receive(world, &message);
             i++) {
            answer(workers, &message);
            if (message.tag >= KS_FIRST_ANSWER || message.tag == KS_MESSAGE_STOP)
                ks_team_lead_receive(lead, &message);
        }
        cpu_s = workers->measured > before ? ks_thread_cpu_s() : cpu_s;
        if (ks_now_s() > beat_s) {
            ks_world_send(world, 0, KS_MESSAGE_ALIVE, &(ks_buf){0});
            beat_s = ks_now_s() + 1;
        }
        if (!ks_team_lead_step(lead))
            ks_sleep_s(ks_world_patience_s(world));
    }
    ks_team_lead_destroy(lead);
    if (ks_world_rank(world) == 1 && workers->measured > 0)
        printf("a lead, with its stand-in: %.1f us of CPU a row; peak %ld MiB\n",
               1e6 * cpu_s / (double)workers->measured, peak_mib());
}

static bool lead(const ks_cluster *cluster, ks_sweep_job *job, stand_in *workers, ks_error *err)
{
    ks_world *world = cluster->world;
    ks_coordinator *coordinator = ks_coordinator_create(cluster, &job, 1, &observer);
    while (!ks_coordinator_is_over(coordinator)) {
        if (caught) {
            ks_buf body = {0};
            ks_put_u8(&body, (uint8_t)caught);
            ks_world_send(world, 0, KS_MESSAGE_SIGNALLED, &body);
            caught = 0;
        }
        for (ks_message message; ks_world_receive(world, &message);)
            if (message.tag >= KS_FIRST_ANSWER)
                ks_coordinator_receive(coordinator, &message);
            else
                answer(workers, &message);
        double rest_s = ks_coordinator_step(coordinator);
        ks_sleep_s(KS_MIN(rest_s, ks_world_patience_s(world)));
    }
    ks_coordinator_finish(coordinator, &(bool){false}, err);
    *err = job->verdict;
    return err->code == KS_OK || err->code == KS_STOPPED;
}

static bool sweep(const ks_cluster *cluster, char **words, stand_in *workers, ks_arena *arena,
                  ks_error *err)
{
    double start_s = ks_now_s();
    const char *path = write_job(words[0], arena, err);
    ks_prepared_job *prepared =
        path ? ks_prepared_job_open(path, &(ks_job_options){0}, &observer, err) : NULL;
    if (!prepared)
        return false;
    ks_sweep_job job = {
        prepared, .options = {.output = words[0],
                              .command = "bench_coordinator",
                              .search = {"exhaustive", strtoull(words[1], NULL, 10), .where = ""},
                              .cache_folder = ks_arena_format(arena, "%s.cache", words[0]),
                              .cache_limit_bytes = 1 << 30,
                              .shard_index = words[2] ? (uint32_t)strtoul(words[2], NULL, 10) : 0,
                              .shard_count = words[2] ? (uint32_t)strtoul(words[3], NULL, 10) : 0,
                              .silence_s = 30,
                              .team_size = cluster->size <= KS_TEAM_SIZE}};
    bool ok = lead(cluster, &job, workers, err);
    if (ok && search.rows > 0)
        printf("%.0f rows a second while searching, and %.2f us of rank 0's loop for each\n",
               (double)search.rows / search.wall_s, 1e6 * search.cpu_s / (double)search.rows);
    if (ok && search.rows > 0)
        printf("closing the file took %.2f s\n", ks_now_s() - search.start_s - search.wall_s);
    if (ok)
        printf("%llu new rows in %.2f s, %s; rank 0's peak %ld MiB\n",
               (unsigned long long)job.tally.rows, ks_now_s() - start_s,
               job.tally.is_gathered ? "the file closed" : "left in the journal", peak_mib());
    ks_prepared_job_close(prepared);
    return ok;
}

static ks_cluster cluster_of(ks_world *world, ks_arena *arena)
{
    size_t size = (size_t)ks_world_size(world);
    ks_member *members = ks_arena_alloc(arena, size, sizeof *members);
    for (ks_member *member = members; member < members + size; member++) {
        *member = (ks_member){.compilers = COMPILERS,
                              .has_device = true,
                              .device = ks_limits_of_arch(90),
                              .arch = "sm_90"};
        snprintf(member->device.kind, sizeof member->device.kind, "recorded");
        snprintf(member->device.name, sizeof member->device.name, "stand-in");
    }
    return (ks_cluster){.world = world,
                        .backend = ks_backends[0],
                        .members = members,
                        .size = size,
                        .compilers = ""};
}

int main(int argc, char **argv)
{
    ks_error err = {.message = "usage: bench_coordinator FILE ROWS [SHARD SHARDS]"};
    ks_world *world = argc == 3 || argc == 5 ? ks_world_join(&err) : NULL;
    if (!world) {
        fprintf(stderr, "%s\n", err.message);
        return EXIT_FAILURE;
    }
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = note_signal, .sa_flags = SA_RESTART},
              NULL);
    ks_arena arena = {0};
    ks_cluster cluster = cluster_of(world, &arena);
    stand_in workers = {.world = world,
                        .texts = (uint64_t)(ks_unix_s() * 1e6) ^ ks_mix(ks_world_rank(world))};
    ks_buf plain = {0};
    write_lines(&plain, &workers.rng);
    ks_text_pack(&workers.text, plain.data, plain.size);
    ks_text_pack(&workers.entry, "k", 1);
    workers.rng.state = workers.texts;
    bool ok = true;
    if (ks_world_rank(world) == 0) {
        ok = sweep(&cluster, argv + 1, &workers, &arena, &err);
        ks_sweep_dismiss(world, (ks_dismissal){0});
    } else {
        follow(&cluster, &workers);
    }
    if (!ok)
        fprintf(stderr, "bench_coordinator: %s\n", err.message);
    ks_world_leave(world, false, 0);
    ks_buf_free(&plain);
    ks_buf_free(&workers.text);
    ks_buf_free(&workers.entry);
    ks_arena_free(&arena);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
