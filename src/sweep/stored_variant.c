#include "sweep/stored_variant.h"

#include "compiler/pool.h"
#include "cxx/names.h"
#include "job_file/stored_job.h"
#include "language/languages.h"
#include "source/source.h"
#include "store/origin.h"
#include "sweep/source_copies.h"

#include <string.h>
#include <strings.h>

bool ks_stored_variant_open(ks_stored_variant *self, ks_results *results, size_t index,
                            ks_error *err)
{
    *self = (ks_stored_variant){.results = results, .index = index};
    ks_row *row = &self->row;
    if (!ks_results_row(results, index, KS_READ_LAUNCHES, row, err) ||
        !ks_row_toolchain_read(results, index, row, &self->arena, &self->toolchain, err) ||
        !(self->source = ks_row_text(results, index, KS_TEXT_SOURCE, &self->arena, err)))
        return false;
    self->device = row->device < 0 ? NULL : &ks_results_contents(results)->devices[row->device];
    return self->source[0] ||
           ks_fail(err, KS_FAILED, "row %zu has no source to compile; its status is %s", index,
                   ks_status_names[row->status]);
}

void ks_stored_variant_close(ks_stored_variant *self)
{
    ks_job_destroy(self->job);
    ks_arena_free(&self->arena);
}

static const ks_manifest *manifest_of(const ks_stored_variant *self)
{
    return &ks_results_contents(self->results)->manifest;
}

/* A file that a macro names is not among the stored headers, and nor is one of a candidate. */
static bool includes_unstored_files(const ks_stored_variant *self)
{
    const ks_manifest *manifest = manifest_of(self);
    ks_names names = {0};
    ks_names_scan(&names, self->source);
    for (size_t i = 0; i < manifest->header_count; i++)
        ks_names_scan(&names, manifest->headers[i].text);
    bool is_open = names.open && ks_language_named(manifest->language)->is_cxx;
    ks_names_free(&names);
    return is_open || self->row.candidate_key >= 0;
}

static const ks_digest *facet_of(const ks_facet *facets, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(facets[i].name, name) == 0)
            return &facets[i].digest;
    return NULL;
}

/* The job's text is the stored one, so only a file can have changed its arrays. */
static bool check_array_files(const ks_stored_variant *self, const char *facet,
                              const ks_argument *arguments, size_t count, ks_error *err)
{
    const ks_manifest *manifest = manifest_of(self);
    const ks_digest *then = facet_of(manifest->facets, manifest->facet_count, facet);
    const ks_digest *now = facet_of(self->job->facets, self->job->facet_count, facet);
    if (!then || !now || memcmp(then, now, sizeof *now) == 0)
        return true;
    size_t files = 0;
    ks_error_set(err, KS_BAD_INPUT, "an array file has changed since row %zu was run", self->index);
    for (size_t i = 0; i < count; i++)
        if (arguments[i].fill.kind == KS_FILL_FILE)
            ks_error_append(err, "%s %s", files++ ? " or" : "; put back", arguments[i].fill.path);
    return files == 0;
}

static bool make_variant(ks_stored_variant *self, const ks_stored_job *stored, ks_error *err)
{
    const ks_manifest *manifest = manifest_of(self);
    const ks_job *job = self->job;
    ks_value *slots = ks_arena_alloc(&self->arena, job->scope.count, sizeof *slots);
    ks_stored_job_bind(stored, job, slots);
    for (size_t p = 0; p < job->param_count; p++) {
        size_t i = 0;
        while (i < self->row.param_count &&
               strcmp(manifest->params[i].name, job->params[p].name) != 0)
            i++;
        if (i == self->row.param_count)
            return ks_fail(err, KS_BAD_INPUT, "the parameter '%s' is new since row %zu was run",
                           job->params[p].name, self->index);
        slots[p] = self->row.params[i];
    }
    const char *generated =
        ks_row_text(self->results, self->index, KS_TEXT_GENERATED, &self->arena, err);
    if (!generated)
        return false;
    self->variant = ks_source_variant_of(job, slots, generated, &self->arena);
    if (self->variant.fault)
        return ks_fail(err, job->candidates ? KS_BAD_INPUT : KS_FAILED, "%s", self->variant.fault);
    return self->variant.candidate_key == self->row.candidate_key ||
           ks_fail(err, KS_BAD_INPUT,
                   "the candidate of row %zu has changed since it was run; put it back, since its "
                   "launch is read from the candidates' file",
                   self->index);
}

/* Planning looks for words in them, such as those that read a texture. */
static void lend_texts(ks_stored_variant *self)
{
    ks_job *job = self->job;
    ks_file source = {.name = KS_PROGRAM_FILE, .text = self->source};
    job->kernel.sources = ks_arena_copy(&self->arena, &source, sizeof source);
    job->kernel.source_count = 1;
    job->headers = manifest_of(self)->headers;
    job->header_count = manifest_of(self)->header_count;
}

bool ks_stored_variant_make(ks_stored_variant *self, const char *job_folder,
                            const ks_device_info *device, ks_error *err)
{
    const ks_manifest *manifest = manifest_of(self);
    const ks_contents *contents = ks_results_contents(self->results);
    if (self->row.candidate_key >= 0 && self->row.run >= 0 &&
        strcmp(contents->runs[self->row.run].strategy, KS_SERVED_STRATEGY) == 0)
        return ks_fail(err, KS_BAD_INPUT,
                       "row %zu came through `ksweep serve`, and the file has its source but not "
                       "the rest of its line; run that line as a job's candidate",
                       self->index);
    const ks_device_info *counted = self->device ? self->device : device;
    ks_stored_job stored = {manifest->job_path, manifest->job_text, manifest->constants,
                            manifest->workloads[self->row.workload].constants,
                            manifest->constant_count};
    ks_job_options options = {.folder = job_folder,
                              .multiprocessors = counted ? counted->multiprocessors : 0,
                              .skips_sources = !includes_unstored_files(self),
                              .skips_arrays = !device};
    const ks_job *job = self->job = ks_job_reload(&stored, options, err);
    if (!job) {
        ks_error_append(err,
                        "\nRow %zu needs this from the folder of its job, which the results "
                        "file does not hold. If that folder is elsewhere, pass --job-folder DIR.",
                        self->index);
        return false;
    }
    if (options.skips_sources)
        lend_texts(self);
    return (!device ||
            (check_array_files(self, "arguments", job->arguments, job->argument_count, err) &&
             check_array_files(self, "symbols", job->symbols, job->symbol_count, err))) &&
           make_variant(self, &stored, err);
}

static ks_compiler_choice choice_of(const char *compiler, ks_compiler_choice otherwise)
{
    return strncasecmp(compiler, "nvcc ", strlen("nvcc ")) == 0     ? KS_COMPILER_NVCC
           : strncasecmp(compiler, "nvrtc ", strlen("nvrtc ")) == 0 ? KS_COMPILER_NVRTC
                                                                    : otherwise;
}

/* The variant says what to compile, and the file what from and how. */
static ks_program program_of(ks_stored_variant *self, const ks_rebuild *how)
{
    const ks_manifest *manifest = manifest_of(self);
    ks_arena *arena = &self->arena;
    ks_buf encoded = {0};
    ks_variant_program(&self->variant, &(ks_target){.arch = how->arch, .backend = how->backend},
                       &encoded);
    size_t size = encoded.size;
    ks_reader in = ks_read((ks_bytes){ks_buf_keep(&encoded, arena), size});
    ks_program program;
    ks_program_decode(&in, arena, &program);

    ks_texts options = {0};
    const ks_texts *tuned = &self->toolchain.tuned_options;
    for (size_t i = 0; i < manifest->option_count; i++)
        ks_texts_add(arena, &options, manifest->options[i]);
    if (how->debug_option)
        ks_texts_add(arena, &options, how->debug_option);
    for (size_t i = 0; i < tuned->count; i++)
        ks_texts_add(arena, &options, tuned->items[i]);
    program.options = options.items;
    program.option_count = options.count;
    program.tuned_option_count = tuned->count;
    program.libraries = manifest->libraries;
    program.library_count = manifest->library_count;
    program.source = self->source;
    program.headers = manifest->headers;
    program.header_count = manifest->header_count;
    program.compiler = choice_of(self->toolchain.compiler, program.compiler);
    program.arch = how->arch;
    program.wants_cubin = how->wants_cubin;
    program.wants_own_arch &= strcmp(how->arch, self->toolchain.arch) != 0;

    return program;
}

static bool compile(ks_stored_variant *self, const ks_program *program, ks_artifact *artifact,
                    ks_error *err)
{
    ks_pool *pool = ks_pool_create(1);
    ks_buf bytes = {0};
    ks_pool_introduce(pool, program->language, program->backend, &manifest_of(self)->timing);
    bool ok = ks_pool_identity(pool, &bytes, err);
    ks_pool_result result = {0};
    if (ok) {
        ks_buf_truncate(&bytes, 0);
        ks_program_encode(&bytes, program);
        ks_pool_submit(pool, 0, ks_buf_bytes(&bytes));
        ok = ks_pool_await(pool, &result, err);
    }
    if (ok) {
        ks_bytes kept = result.artifact;
        kept.data = ks_arena_copy(&self->arena, kept.data, kept.size);
        ok = ks_artifact_decode(kept, &self->arena, artifact) ||
             ks_fail(err, KS_FAILED, "the compiler's answer was damaged");
    }
    ks_buf_free(&bytes);
    ks_pool_destroy(pool);
    return ok;
}

static const char *unpacked(ks_text text, ks_arena *arena)
{
    ks_buf plain = {0};
    ks_text_unpack(text, &plain);
    return ks_buf_keep(&plain, arena);
}

static bool compare(ks_stored_variant *self, const ks_rebuild *how, const ks_artifact *artifact,
                    ks_error *err)
{
    ks_arena *arena = &self->arena;
    const char *then = self->toolchain.compiler;
    const char *now = unpacked(artifact->packed_compiler, arena);
    if (then[0] && now[0] && !ks_compiler_names_agree(then, now))
        ks_texts_add(arena, &self->warnings,
                     ks_arena_format(arena, "row %zu was compiled by %s, and this is %s",
                                     self->index, then, now));
    const char *ptx = ks_row_text(self->results, self->index, KS_TEXT_PTX, arena, err);
    if (ptx && ptx[0] && !how->debug_option && strcmp(how->arch, self->toolchain.arch) == 0 &&
        strcmp(ptx, unpacked(artifact->ptx, arena)) != 0)
        ks_texts_add(arena, &self->warnings,
                     ks_arena_format(arena,
                                     "the PTX differs from that of row %zu, so this may not "
                                     "be the code that was measured",
                                     self->index));
    return ptx != NULL;
}

bool ks_stored_variant_compile(ks_stored_variant *self, const ks_rebuild *how,
                               ks_artifact *artifact, ks_error *err)
{
    const ks_language *language = self->variant.text->kernel->language;
    if (how->debug_option && !language->is_cxx)
        return ks_fail(err, KS_BAD_INPUT, "row %zu is %s, which cannot be compiled with %s",
                       self->index, language->title, how->debug_option);
    ks_program program = program_of(self, how);
    if ((how->source_folder && !ks_copy_sources(&program, how->source_folder, &self->arena, err)) ||
        !compile(self, &program, artifact, err))
        return false;
    if (artifact->status != KS_STATUS_COMPILED)
        return ks_fail(err, KS_FAILED, "row %zu does not compile:\n%s", self->index, artifact->log);
    return compare(self, how, artifact, err);
}
