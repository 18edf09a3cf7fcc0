#include "formats/export/recompiler.h"

#include "cluster/cores.h"
#include "compiler/pool.h"
#include "formats/export/ptx_entry.h"
#include "formats/export/sass.h"
#include "variant/artifact.h"

#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

enum { POLL_MS = 50 };

struct ks_recheck {
    STAILQ_ENTRY(ks_recheck) link;
    ks_recheck_verdict verdict;
    ks_program original;
    const ks_timing *limits;
    const char *entry, *instance;
    const char *rewritten; /* NULL where the original is what is exported */
    ks_key expected;

    bool compiles_original; /* it is at that second step */
    ks_key found;
    bool uses_definitions;
    ks_bytes cubin;
    ks_disassembly *disassembly;
    ks_arena arena;
};

struct ks_recompiler {
    const char *nvdisasm; /* NULL unless it makes SASS */
    ks_pool *pool;
    ks_recheck **running; /* one place for each core; its number is the pool's ticket */
    struct pollfd *fds;
    size_t cores;
    STAILQ_HEAD(, ks_recheck) waiting;
    ks_arena arena;
};

ks_recompiler *ks_recompiler_create(bool makes_sass, ks_error *err)
{
    ks_recompiler *self = ks_alloc(1, sizeof *self);
    STAILQ_INIT(&self->waiting);
    if (!makes_sass || (self->nvdisasm = ks_nvdisasm_find(&self->arena, err)))
        return self;
    ks_recompiler_destroy(self);
    return NULL;
}

void ks_recompiler_destroy(ks_recompiler *self)
{
    if (!self)
        return;
    ks_pool_destroy(self->pool);
    ks_arena_free(&self->arena);
    free(self);
}

ks_recheck *ks_recheck_create(ks_export_row *item, const ks_row_kernels *kernels,
                              const ks_row_kernel *kernel)
{
    ks_recheck *check = ks_alloc(1, sizeof *check);
    ks_arena *arena = &check->arena;
    check->original = ks_program_of_variant(item->manifest, &kernels->variant, arena);
    check->original.source = ks_arena_strdup(arena, kernels->variant.source);
    check->limits = &item->manifest->timing;
    check->entry = ks_arena_strdup(arena, kernel->entry);
    if (kernel->source.instance)
        check->instance = ks_arena_strdup(arena, kernel->source.instance);
    if (kernels->language->is_cxx)
        check->rewritten = ks_arena_strdup(arena, kernel->source.code);
    check->expected = ks_ptx_entry_key(&kernels->module, kernel->entry, &item->arena);
    return check;
}

void ks_recheck_destroy(ks_recheck *check)
{
    if (!check)
        return;
    ks_disassembly_destroy(check->disassembly);
    ks_arena_free(&check->arena);
    free(check);
}

size_t ks_recheck_bytes(const ks_recheck *check)
{
    return check->arena.bytes;
}

bool ks_recheck_is_by_nvcc(const ks_recheck *check)
{
    return check->original.compiler == KS_COMPILER_NVCC;
}

ks_recheck_verdict ks_verdict_of(const ks_recheck *check)
{
    return check->verdict;
}

void ks_recompiler_start(ks_recompiler *self, ks_recheck *check)
{
    if (!check->verdict.is_started)
        STAILQ_INSERT_TAIL(&self->waiting, check, link);
    check->verdict.is_started = true;
}

/* It takes the cores and the memory that a sweep's only rank would. */
static bool start_pool(ks_recompiler *self, const ks_recheck *first, ks_error *err)
{
    ks_place place = ks_place_of_this_rank();
    ks_rank_share share;
    ks_cores_divide(&place, 1, &share);
    self->cores = share.compilers;
    self->running = ks_arena_alloc(&self->arena, self->cores, sizeof *self->running);
    self->fds = ks_arena_alloc(&self->arena, self->cores + 1, sizeof *self->fds);
    self->pool = ks_pool_create(self->cores);
    ks_pool_limit_memory(self->pool, share.memory_mb);
    ks_pool_introduce(self->pool, first->original.language, first->original.backend, first->limits);
    ks_buf identity = {0};
    bool ok = ks_pool_identity(self->pool, &identity, err);
    ks_buf_free(&identity);
    return ok;
}

static void submit(ks_recompiler *self, size_t place)
{
    const ks_recheck *check = self->running[place];
    ks_arena arena = {0};
    ks_program program = check->original;
    if (!check->rewritten) {
        program.kernel = check->entry;
    } else if (check->compiles_original) {
        program.kernel = check->instance;
    } else {
        program.source = check->rewritten;
        program.header_count = 0;
        program.wants_cubin = self->nvdisasm != NULL;
    }
    program = check->rewritten ? ks_program_to_recompile(program, &arena) : program;
    ks_buf encoded = {0};
    ks_program_encode(&encoded, &program);
    ks_pool_submit(self->pool, place, ks_buf_bytes(&encoded));
    ks_buf_free(&encoded);
    ks_arena_free(&arena);
}

static void finish(ks_recompiler *self, size_t place, const char *refusal)
{
    self->running[place]->verdict.is_done = true;
    self->running[place]->verdict.refusal = refusal;
    self->running[place] = NULL;
}

static bool accept(ks_recompiler *self, size_t place, ks_error *err)
{
    ks_recheck *check = self->running[place];
    if (self->nvdisasm)
        return (check->disassembly = ks_disassembly_start(self->nvdisasm, check->cubin, err));
    finish(self, place, NULL);
    return true;
}

static const char *why_it_failed(const ks_recheck *check, const ks_artifact *artifact)
{
    if (artifact->status == KS_STATUS_COMPILE_TIMEOUT)
        return "compiling its source again took longer than its job's timing.compile_timeout";
    if (!check->rewritten)
        return "its source does not compile here";
    return ks_recheck_is_by_nvcc(check)
               ? "its source does not compile alone, or nvcc is not installed"
               : "its source does not compile alone";
}

static bool judge(ks_recompiler *self, size_t place, const ks_artifact *artifact, ks_arena *arena,
                  ks_error *err)
{
    ks_recheck *check = self->running[place];
    ks_buf text = {0};
    ks_text_unpack(artifact->ptx, &text);
    ks_ptx_module module = ks_ptx_module_of(ks_buf_keep(&text, arena), arena);
    ks_key found = ks_ptx_entry_key(&module, check->entry, arena);
    if (check->compiles_original) {
        if (ks_key_equal(found, check->found))
            return accept(self, place, err);
        finish(self, place, "alone, its source compiles to other PTX");
        return true;
    }
    ks_ptx_entry entry = ks_ptx_entry_of(&module, check->entry, arena);
    if (artifact->status != KS_STATUS_COMPILED || !entry.text) {
        finish(self, place, why_it_failed(check, artifact));
        return true;
    }
    ks_bytes binary = self->nvdisasm ? artifact->binary : (ks_bytes){"", 0};
    check->cubin = (ks_bytes){ks_arena_copy(&check->arena, binary.data, binary.size), binary.size};
    check->uses_definitions = entry.uses_definitions;
    if (ks_key_equal(found, check->expected)) {
        check->verdict.code = ks_arena_strdup(&check->arena, entry.text);
        return accept(self, place, err);
    }
    /* The row may be from another version of the compiler: then this one must agree with itself. */
    check->found = found;
    check->compiles_original = true;
    if (check->rewritten)
        submit(self, place);
    return check->rewritten || accept(self, place, err);
}

static bool take_artifacts(ks_recompiler *self, ks_error *err)
{
    ks_pool_result result;
    ks_pool_news news = KS_POOL_QUIET;
    bool ok = true;
    while (ok && (news = ks_pool_next(self->pool, &result, err)) == KS_POOL_RESULT) {
        ks_arena arena = {0};
        ks_artifact artifact;
        ok = (ks_artifact_decode(result.artifact, &arena, &artifact) ||
              ks_fail(err, KS_FAILED, "a compiler's answer was damaged")) &&
             judge(self, result.ticket, &artifact, &arena, err);
        ks_arena_free(&arena);
    }
    return ok && news != KS_POOL_FAILED;
}

static bool take_sass(ks_recompiler *self, size_t place, ks_error *err)
{
    ks_recheck *check = self->running[place];
    ks_buf text = {0};
    bool ok =
        ks_disassembly_take(check->disassembly, check->entry, check->uses_definitions, &text, err);
    ks_disassembly_destroy(check->disassembly);
    check->disassembly = NULL;
    finish(self, place, text.size ? NULL : "its cubin lacks the kernel");
    check->verdict.code = ks_buf_keep(&text, &check->arena);
    return ok;
}

static void wait_for_news(ks_recompiler *self)
{
    size_t count = ks_pool_pollfds(self->pool, self->fds);
    bool is_busy = false;
    for (size_t place = 0; place < self->cores; place++) {
        const ks_recheck *check = self->running[place];
        is_busy |= check != NULL;
        if (check && check->disassembly)
            self->fds[count++] = ks_disassembly_pollfd(check->disassembly);
    }
    if (is_busy)
        poll(self->fds, count, POLL_MS);
}

bool ks_recompiler_advance(ks_recompiler *self, bool waits, ks_error *err)
{
    if (!self->pool && STAILQ_EMPTY(&self->waiting))
        return true;
    if (!self->pool && !start_pool(self, STAILQ_FIRST(&self->waiting), err))
        return false;
    if (waits)
        wait_for_news(self);
    bool ok = take_artifacts(self, err);
    for (size_t place = 0; ok && place < self->cores; place++) {
        ks_recheck *check = self->running[place];
        if (check && check->disassembly && ks_disassembly_has_ended(check->disassembly))
            ok = take_sass(self, place, err);
        if (self->running[place] || STAILQ_EMPTY(&self->waiting))
            continue;
        self->running[place] = STAILQ_FIRST(&self->waiting);
        STAILQ_REMOVE_HEAD(&self->waiting, link);
        submit(self, place);
    }
    return ok;
}
