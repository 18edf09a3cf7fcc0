#include "compiler/service.h"

#include "base/clock.h"
#include "base/file.h"
#include "compiler/cuda_build.h"
#include "compiler/host_build.h"
#include "compiler/ptx.h"
#include "compiler/triton.h"
#include "process/parent.h"

#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

enum { NICENESS = 10, REMOVAL_TRIES = 8, MAX_LOG_BYTES = 1 << 16, HEAP_STEP_BYTES = 32 << 20 };
static const double WATCH_PERIOD_S = 0.05;

typedef struct {
    const char *scratch;
    double memory_limit_mb;
    ks_triton *triton;
} service;

static double resident_mb(void)
{
    ks_buf text = {0};
    ks_error ignored;
    const char *second =
        ks_file_read("/proc/self/statm", 4096, &text, &ignored) ? strchr(text.data, ' ') : NULL;
    double pages = second ? strtod(second, NULL) : 0;
    ks_buf_free(&text);
    return pages * (double)sysconf(_SC_PAGESIZE) / (1 << 20);
}

/* A compile cannot be interrupted, so a thread watches over it. */
static void *watch(void *context)
{
    const service *self = context;
    while (!ks_parent_gone(WATCH_PERIOD_S))
        if (resident_mb() > self->memory_limit_mb)
            _exit(KS_COMPILER_OUT_OF_MEMORY);
    /* The rest of our process group, a C++ compiler or Python, must first stop writing there. */
    signal(SIGHUP, SIG_IGN);
    kill(0, SIGHUP);
    for (int tries = 0; tries < REMOVAL_TRIES && access(self->scratch, F_OK) == 0; tries++)
        ks_remove_tree(self->scratch);
    kill(0, SIGKILL);
    return NULL;
}

static bool start_triton(service *self, ks_buf *identity, ks_error *err)
{
    if (!self->triton)
        self->triton = ks_triton_start(self->scratch, identity, err);
    return self->triton != NULL;
}

static void introduce(service *self, ks_reader *in, ks_buf *out)
{
    ks_language language = (ks_language)ks_get_u8(in);
    bool for_host = ks_get_u8(in);
    ks_buf identity = {0};
    ks_error err;
    bool works = ks_cuda_compiler(&identity, &err);
    if (works && for_host) {
        ks_buf_add_text(&identity, "\n");
        works = ks_host_compiler(&identity, &err);
    }
    if (works && language == KS_LANGUAGE_TRITON) {
        ks_buf_add_text(&identity, "\n");
        works = start_triton(self, &identity, &err);
    }
    ks_put_u8(out, works);
    ks_put_text(out, works ? identity.data : err.message);
    ks_buf_free(&identity);
}

static bool build_triton(service *self, const ks_program *program, ks_build *build)
{
    ks_buf identity = {0};
    ks_error err;
    bool started = start_triton(self, &identity, &err);
    ks_buf_free(&identity);
    if (started)
        return ks_triton_compile(self->triton, program, build);
    build->transient = true;
    ks_buf_add_text(&build->log, err.message);
    return false;
}

/* The driver assembles PTX as it loads it. */
static bool build_ptx(const ks_program *program, ks_build *build)
{
    if (!ks_ptx_find_entry(program->source, program->kernel, &build->entry)) {
        ks_buf_printf(&build->log, "the PTX has no entry '%s'", program->kernel);
        return false;
    }
    ks_buf_add_text(&build->ptx, program->source);
    ks_buf_add(&build->binary, program->source, strlen(program->source) + 1);
    return true;
}

static bool build_for_gpu(service *self, const ks_program *program, ks_build *build)
{
    switch (program->language) {
    case KS_LANGUAGE_PTX:
        return build_ptx(program, build);
    case KS_LANGUAGE_TRITON:
        return build_triton(self, program, build);
    default:
        return ks_cuda_build(program, self->scratch, build);
    }
}

static bool read_interface(const ks_program *program, const char *ptx, ks_arena *arena,
                           ks_artifact *artifact)
{
    ks_symbol_place *places = ks_arena_alloc(arena, program->symbol_count, sizeof *places);
    for (size_t i = 0; i < program->symbol_count; i++)
        places[i] = ks_ptx_find_symbol(ptx, program->symbols[i], arena);
    artifact->symbols = places;
    artifact->symbol_count = program->symbol_count;
    if (ks_ptx_read_params(ptx, arena, artifact))
        return true;
    artifact->log = ks_arena_format(arena, "'%s' is not a __global__ function", program->kernel);
    return false;
}

static bool build_for_host(const service *self, ks_program program, ks_arena *arena,
                           ks_artifact *artifact, ks_buf *binary)
{
    const char **present = ks_arena_alloc(arena, program.symbol_count, sizeof *present);
    size_t count = 0;
    for (size_t i = 0; i < program.symbol_count; i++)
        if (artifact->symbols[i].mangled[0])
            present[count++] = program.symbols[i];
    program.symbols = present;
    program.symbol_count = count;
    ks_buf log = {0};
    ks_buf_truncate(binary, 0);
    bool built = ks_host_build(&program, self->scratch, binary, &log);
    if (!built) {
        artifact->log = ks_arena_copy(arena, log.data, KS_MIN(log.size, MAX_LOG_BYTES));
        artifact->transient = true; /* unlike NVRTC, it also fails when a disk is full */
    }
    ks_buf_free(&log);
    return built;
}

static void build(service *self, ks_reader *in, ks_buf *out)
{
    double start_s = ks_now_s();
    ks_arena arena = {0};
    ks_program program;
    ks_program_decode(in, &arena, &program);
    ks_build raw = {0};
    bool built = build_for_gpu(self, &program, &raw);

    ks_artifact artifact = ks_artifact_bare(KS_STATUS_COMPILE_ERROR, "");
    artifact.entry = ks_buf_text(&raw.entry);
    artifact.needs = raw.needs;
    artifact.transient = raw.transient;
    ks_ptx_read_report(ks_buf_text(&raw.log), &arena, &artifact);
    artifact.log = ks_arena_copy(&arena, artifact.log, strnlen(artifact.log, MAX_LOG_BYTES));
    built = built && read_interface(&program, ks_buf_text(&raw.ptx), &arena, &artifact);
    built = built &&
            (!program.for_host || build_for_host(self, program, &arena, &artifact, &raw.binary));

    ks_buf ptx = {0};
    ks_buf entry = {0};
    ks_text_pack(&ptx, raw.ptx.data, raw.ptx.size);
    ks_text_pack(&entry, raw.entry.data, raw.entry.size);
    artifact.ptx = ks_buf_bytes(&ptx);
    artifact.packed_entry = ks_buf_bytes(&entry);
    if (built) {
        artifact.status = KS_STATUS_COMPILED;
        artifact.binary = ks_buf_bytes(&raw.binary);
    }
    artifact.compile_ms = (ks_now_s() - start_s) * 1e3;
    ks_artifact_encode(out, &artifact);
    ks_buf_free(&ptx);
    ks_buf_free(&entry);
    ks_build_free(&raw);
    ks_arena_free(&arena);
}

int ks_compiler_main(int argc, char **argv)
{
    if (argc != 2 || !ks_parent_attach() || getpgrp() != getpid())
        return KS_BAD_INPUT;
    service self = {.scratch = argv[0], .memory_limit_mb = strtod(argv[1], NULL)};
    pthread_t watcher;
    if (pthread_create(&watcher, NULL, watch, &self) != 0)
        return KS_FAILED;
    int niceness = KS_MIN(getpriority(PRIO_PROCESS, 0) + NICENESS, 19);
    /* NVRTC frees its whole heap after each program. Keep it, and spare the page faults. */
    mallopt(M_TOP_PAD, HEAP_STEP_BYTES);
    mallopt(M_MMAP_THRESHOLD, HEAP_STEP_BYTES);
    mallopt(M_TRIM_THRESHOLD, 8 * HEAP_STEP_BYTES);

    ks_buf storage = {0};
    ks_buf reply = {0};
    for (ks_frame frame; ks_parent_receive(&storage, &frame);) {
        ks_reader in = ks_read(frame.body);
        ks_buf_truncate(&reply, 0);
        if (frame.tag == KS_COMPILER_INTRODUCE) {
            introduce(&self, &in, &reply);
        } else {
            /* The runner and the rank must never wait for a core behind a compile. */
            setpriority(PRIO_PROCESS, 0, niceness);
            build(&self, &in, &reply);
        }
        ks_parent_send(frame.tag, ks_buf_bytes(&reply));
    }
    pthread_join(watcher, NULL); /* it ends the process */
    return KS_OK;
}
