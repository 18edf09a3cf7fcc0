#include "compiler/child.h"

#include "backend/backends.h"
#include "base/clock.h"
#include "base/file.h"
#include "compiler/describe.h"
#include "compiler/generator.h"
#include "language/cuda/nvcc.h"
#include "language/cuda/nvrtc_build.h"
#include "language/languages.h"
#include "process/census.h"
#include "process/fork_server.h"
#include "process/parent.h"
#include "process/room.h"

#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

enum { NICENESS = 10, REMOVAL_TRIES = 8, HEAP_STEP_BYTES = 32 << 20 };
static const double WATCH_PERIOD_S = 0.05;

typedef struct {
    const char *scratch;
    double memory_limit_mb;
} service;

/* A compile cannot be interrupted, so a thread watches over it. */
static void *watch(void *context)
{
    const service *self = context;
    while (!ks_parent_gone(WATCH_PERIOD_S))
        if (ks_census_tree_mb(getpid(), KS_ALL_PAGES) +
                ks_census_tree_mb(ks_forked_pid(), KS_ALL_PAGES) >
            self->memory_limit_mb)
            _exit(KS_COMPILER_OUT_OF_MEMORY);
    /* The rest of our process group, a C++ compiler or Python, must first stop writing there. */
    signal(SIGHUP, SIG_IGN);
    kill(0, SIGHUP);
    for (int tries = 0; tries < REMOVAL_TRIES && access(self->scratch, F_OK) == 0; tries++)
        ks_remove_tree(self->scratch);
    kill(0, SIGKILL);
    return NULL;
}

static bool identify_nvcc(const char *reason, ks_buf *identity, ks_error *err)
{
    const ks_nvcc *nvcc = ks_nvcc_find(err);
    if (nvcc)
        ks_buf_printf(identity, "\nnvcc %s\nwith %s", nvcc->version, nvcc->host_compiler);
    else
        ks_error_prefix(err, "nvcc is needed, because %s", reason);
    return nvcc != NULL;
}

/* NVRTC comes first whatever the language: it compiles references and checks. */
static void introduce(const service *self, ks_reader *in, ks_buf *out)
{
    char *toolchain = ks_strdup(ks_get_text(in));
    char *reason_for_nvcc = toolchain;
    const ks_language *language = ks_language_named(strsep(&reason_for_nvcc, "\n"));
    const ks_backend *backend = ks_backend_named(ks_get_text(in));
    ks_buf identity = {0};
    ks_error err;
    bool works = ks_nvrtc_identify(&identity, &err);
    works = works && (!reason_for_nvcc || identify_nvcc(reason_for_nvcc, &identity, &err));
    free(toolchain);
    if (works && backend->identify) {
        ks_buf_add_text(&identity, "\n");
        works = backend->identify(&identity, &err);
    }
    if (works && language->identify) {
        ks_buf_add_text(&identity, "\n");
        works = language->identify(self->scratch, &identity, &err);
    }
    ks_put_u8(out, works);
    ks_put_text(out, works ? identity.data : err.message);
    ks_buf_free(&identity);
}

static bool build_for_backend(const service *self, const ks_backend *backend, ks_program program,
                              ks_arena *arena, ks_artifact *artifact, ks_buf *binary)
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
    bool built = backend->build(&program, self->scratch, binary, &log);
    if (!built) {
        artifact->log = ks_arena_copy(arena, log.data, KS_MIN(log.size, KS_MAX_LOG_BYTES));
        artifact->transient = true; /* unlike NVRTC, it also fails when a disk is full */
    }
    ks_buf_free(&log);
    return built;
}

/* The artifact borrows from raw. */
static ks_artifact compile(const service *self, ks_program program, ks_build *raw, ks_arena *arena)
{
    const ks_language *language = ks_language_named(program.language);
    const ks_backend *backend = ks_backend_named(program.backend);
    program.skips_link = backend->build != NULL;
    bool built = (!backend->accepts || language->serve || backend->accepts(language, &raw->log)) &&
                 language->compile(&program, self->scratch, raw);

    ks_artifact artifact;
    built = ks_artifact_describe(&program, raw, built, arena, &artifact);
    program.compiler = raw->choice;
    built = built && (!backend->build || language->serve ||
                      build_for_backend(self, backend, program, arena, &artifact, &raw->binary));
    if (built) {
        artifact.status = KS_STATUS_COMPILED;
        artifact.binary = ks_buf_bytes(&raw->binary);
    }
    return artifact;
}

/* Returns the tag of its answer. */
static uint32_t build(const service *self, ks_reader *in, ks_buf *out)
{
    double start_s = ks_now_s();
    ks_arena arena = {0};
    ks_program program;
    ks_program_decode(in, &arena, &program);
    ks_build raw = {0};
    ks_artifact artifact = ks_is_generation(&program) ? ks_generate(&program, self->scratch, &arena)
                                                      : compile(self, program, &raw, &arena);
    artifact.compile_ms = (ks_now_s() - start_s) * 1e3;
    bool is_crowded = artifact.status != KS_STATUS_COMPILED && ks_may_lack_room(artifact.log);
    artifact.transient |= is_crowded;
    ks_artifact_encode(out, &artifact);
    ks_build_free(&raw);
    ks_arena_free(&arena);
    return is_crowded ? KS_COMPILER_CROWDED : KS_COMPILER_BUILD;
}

int ks_compiler_main(int argc, char **argv)
{
    if (argc != 2 || !ks_parent_attach() || getpgrp() != getpid())
        return KS_BAD_INPUT;
    service self = {.scratch = argv[0], .memory_limit_mb = strtod(argv[1], NULL)};
    pthread_t watcher;
    int cause = pthread_create(&watcher, NULL, watch, &self);
    if (cause != 0) {
        fprintf(stderr, "cannot start a thread: %s\n", strerror(cause));
        _exit(KS_FAILED);
    }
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
            frame.tag = build(&self, &in, &reply);
        }
        ks_parent_send(frame.tag, ks_buf_bytes(&reply));
    }
    pthread_join(watcher, NULL); /* it ends the process */
    return KS_OK;
}
