/* A solution's text is its Python file. Its compiler also gets the problem, after a mark. */
#include "language/torch.h"

#include "base/embedded.h"
#include "base/file.h"
#include "base/json_writer.h"
#include "language/cuda/nvcc.h"
#include "language/language.h"
#include "language/python.h"
#include "process/fork_server.h"
#include "process/scratch.h"
#include "variant/artifact.h"

#include <errno.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PACKAGE "ksweep_torch"
#define MARK "\x1e" /* before the settings, and before the problem's length */

/* The library of probe/, which packaging/cmake/Probe.cmake puts in this program. */
extern const char ks_probe_library[], ks_probe_library_end[];

static bool is_in_package(const ks_embedded_file *file)
{
    return strncmp(file->name, PACKAGE "/", strlen(PACKAGE "/")) == 0;
}

/* Writes the package to a folder, and gives the command that runs the `main` of one of its files.
 */
static const char *const *install(const char *scratch, const char *file_name, const char *first,
                                  const char *second, ks_arena *arena, ks_error *err)
{
    const char *folder = ks_arena_format(arena, "%s/" PACKAGE, scratch);
    ks_bytes probe = {ks_probe_library, (size_t)(ks_probe_library_end - ks_probe_library)};
    bool ok = ks_make_folders(folder, err) &&
              ks_file_write(ks_arena_format(arena, "%s/libprobe.so", folder), probe, err);
    for (const ks_embedded_file *file = ks_embedded_files; ok && file->name; file++)
        ok = !is_in_package(file) ||
             ks_file_write(ks_arena_format(arena, "%s/%s", scratch, file->name),
                           (ks_bytes){file->text, strlen(file->text)}, err);
    const char *script =
        ks_arena_format(arena,
                        "import os, sys; sys.path[0] = os.path.abspath(sys.argv[1]); from " PACKAGE
                        ".%s import main; main()",
                        file_name);
    const char *argv[] = {ks_python_program(), "-c", script, scratch, first, second, NULL};
    return ok ? ks_arena_copy(arena, argv, sizeof argv) : NULL;
}

static const char *const *serve(const char *scratch, const char *backend, ks_arena *arena,
                                ks_error *err)
{
    return install(scratch, "server", backend, NULL, arena, err);
}

static bool settle(const ks_source_template *text, const ks_value *slots, const ks_launch *launch,
                   ks_arena *arena, ks_settings *settings, ks_error *err)
{
    (void)launch, (void)err;
    const ks_job *job = text->job;
    const char *problem = text->kernel->sources[1].text;
    ks_buf json = {0};
    ks_emit_open(&json, NULL, '{');
    for (size_t i = 0; i < job->constant_count; i++)
        if (!strcmp(job->constants[i].name, "precision") || !strcmp(job->constants[i].name, "seed"))
            ks_emit_value(&json, job->constants[i].name, slots[job->param_count + i]);
    ks_emit_close(&json, '}');
    *settings = (ks_settings){.kernel = text->kernel->name,
                              .all = "",
                              .seen = ks_arena_format(arena, "%s" MARK "%s" MARK "%zu", problem,
                                                      json.data, strlen(problem))};
    ks_buf_free(&json);
    return true;
}

static void write_source(const ks_source_template *text, const char *settings, ks_buf *out)
{
    ks_buf_add_text(out, text->kernel->source_count ? text->kernel->sources[0].text : "");
    ks_buf_add_text(out, settings);
}

static void put_sources(ks_buf *out, const char *source)
{
    const char *length = strrchr(source, MARK[0]);
    const char *settings = memrchr(source, MARK[0], (size_t)(length - source));
    const char *problem = settings - strtoul(length + 1, NULL, 10);
    ks_put_bytes(out, (ks_bytes){settings + 1, (size_t)(length - settings - 1)});
    ks_put_bytes(out, (ks_bytes){problem, (size_t)(settings - problem)});
    ks_put_bytes(out, (ks_bytes){source, (size_t)(problem - source)});
}

ks_module_binary ks_module_binary_read(ks_bytes binary)
{
    ks_reader in = ks_read(binary);
    ks_module_binary parts = {.settings = ks_get_bytes(&in)};
    parts.problem = ks_get_bytes(&in);
    parts.solution = ks_get_bytes(&in);
    parts.built = ks_get_bytes(&in);
    return parts;
}

void ks_module_emit_tools(ks_buf *out, const char *arch)
{
    ks_arena arena = {0};
    const char *nvcc = ks_toolkit_program("nvcc", &arena);
    ks_emit_text(out, "arch", arch);
    ks_emit_text(out, "nvcc", nvcc ? nvcc : "");
    ks_emit_text(out, "ksweep", ks_arena_format(&arena, "/proc/%d/exe", (int)getpid()));
    ks_arena_free(&arena);
}

static void put_request(ks_buf *request, const char *arch, ks_bytes more)
{
    ks_buf json = {0};
    ks_emit_open(&json, NULL, '{');
    ks_module_emit_tools(&json, arch);
    ks_emit_close(&json, '}');
    ks_put_bytes(request, ks_buf_bytes(&json));
    ks_buf_add(request, more.data, more.size);
    ks_buf_free(&json);
}

void ks_module_run_alone(ks_bytes binary, const char *arch, const char *ready_line,
                         const char *failure_mark, ks_error *err)
{
    ks_arena arena = {0};
    ks_buf request = {0};
    put_request(&request, arch, binary);
    char *scratch = ks_scratch_make(err);
    const char *const *argv =
        scratch ? install(scratch, "alone", ready_line, failure_mark, &arena, err) : NULL;
    if (argv && ks_file_write(ks_arena_format(&arena, "%s/request", scratch),
                              ks_buf_bytes(&request), err)) {
        execvp(argv[0], (char *const *)argv);
        ks_error_set(err, KS_FAILED, "cannot start %s: %s", argv[0], strerror(errno));
    }
    free(scratch);
    ks_buf_free(&request);
    ks_arena_free(&arena);
}

static ks_child *ask(ks_module_tag tag, const char *arch, ks_bytes more, ks_error *err)
{
    ks_child *python = ks_fork(err);
    ks_buf request = {0};
    put_request(&request, arch, more);
    if (python)
        ks_child_send(python, tag, ks_buf_bytes(&request));
    ks_buf_free(&request);
    return python;
}

static void take_part(ks_reader *in, ks_buf *out)
{
    ks_bytes part = ks_get_bytes(in);
    ks_buf_truncate(out, 0);
    ks_buf_add(out, part.data, part.size);
}

static void add_package_digest(ks_buf *identity)
{
    ks_buf texts = {0};
    for (const ks_embedded_file *file = ks_embedded_files; file->name; file++)
        ks_put_text(&texts, is_in_package(file) ? file->text : "");
    ks_digest digest = ks_sha256(texts.data, texts.size);
    ks_buf_printf(identity, PACKAGE " %s\n", ks_digest_hex(&digest).text);
    ks_buf_free(&texts);
}

static bool identify(const char *scratch, ks_buf *identity, ks_error *err)
{
    (void)scratch;
    ks_child *python = ask(KS_MODULE_IDENTIFY, "", (ks_bytes){0}, err);
    ks_frame frame = {0};
    if (!python)
        return false;
    bool works =
        ks_child_receive(python, INFINITY, &frame) == KS_CHILD_FRAME && frame.tag == KS_MODULE_DONE;
    ks_reader in = ks_read(frame.body);
    ks_get_bytes(&in);
    ks_bytes text = ks_get_bytes(&in);
    ks_buf_add(identity, text.data, text.size);
    add_package_digest(identity);
    ks_error_set(err, KS_FAILED,
                 "cannot load PyTorch (%.*s); run 'pip install torch', or set KSWEEP_PYTHON to a "
                 "Python that has it",
                 (int)text.size, text.size ? (const char *)text.data : "");
    ks_child_stop(python, 0, NULL);
    return works;
}

/* Each reply replaces the last. What is built ahead only saves the GPU's time, so a process that
 * dies gives no verdict: the solution's real run does. */
static bool take_replies(ks_child *python, ks_buf *built, ks_build *build)
{
    ks_frame frame;
    while (ks_child_receive(python, INFINITY, &frame) == KS_CHILD_FRAME) {
        ks_reader in = ks_read(frame.body);
        ks_get_bytes(&in);
        if (frame.tag == KS_MODULE_FAILED) {
            take_part(&in, &build->log);
            build->transient = ks_get_bytes(&in).size > 0;
            return false;
        }
        if (frame.tag != KS_MODULE_DONE)
            continue;
        ks_bytes compiler = ks_get_bytes(&in);
        snprintf(build->compiler, sizeof build->compiler, "%.*s", (int)compiler.size,
                 (const char *)compiler.data);
        take_part(&in, built);
        take_part(&in, &build->ptx);
    }
    return true;
}

static bool compile(const ks_program *program, const char *scratch, ks_build *build)
{
    (void)scratch;
    ks_error err;
    put_sources(&build->binary, program->source);
    ks_child *python = ask(KS_MODULE_BUILD, program->arch, ks_buf_bytes(&build->binary), &err);
    if (!python) {
        ks_buf_add_text(&build->log, err.message);
        build->transient = true;
        return false;
    }
    ks_buf built = {0};
    ks_child_end end;
    bool compiled = take_replies(python, &built, build);
    ks_child_stop(python, 1, &end);
    build->transient |= end.signal == SIGKILL;
    ks_put_bytes(&build->binary, ks_buf_bytes(&built));
    ks_buf_add_text(&build->entry, program->kernel);
    snprintf(build->arch, sizeof build->arch, "%s", program->arch); /* whatever its PTX says */
    ks_buf_free(&built);
    return compiled;
}

const ks_language ks_torch_language = {
    .name = "torch",
    .number = 3,
    .suffix = ".py",
    .serve = serve,
    .settle = settle,
    .write = write_source,
    .identify = identify,
    .compile = compile,
    .title = "PyTorch",
    .fence = "python",
    .reading_note = "",
};
