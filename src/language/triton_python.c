#include "language/triton_python.h"

#include "language/python.h"

#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SCRIPT "triton/compile.py"

/* As in the script. */
enum {
    TAG_READY = 1,
    TAG_COMPILE,
    TAG_PTX,
    TAG_BINARY,
    TAG_ENTRY,
    TAG_COMPILED,
    TAG_FAILED,
    TAG_PARAM_SOURCES,
    TAG_COMPILER
};

enum { MAX_LOG_BYTES = 1 << 15 };

static struct {
    char *folder, *log_path;
    ks_child *python;
    ks_buf identity;
} triton;

/* Takes the end of the log, since ptxas reports last. */
static void add_log(ks_buf *out)
{
    FILE *log = fopen(triton.log_path, "rbe");
    if (!log)
        return;
    char text[MAX_LOG_BYTES];
    (void)fseek(log, -MAX_LOG_BYTES, SEEK_END); /* fails, and stays at the start, if it is short */
    ks_buf_add(out, text, fread(text, 1, sizeof text, log));
    fclose(log);
}

static void report_death(ks_build *build)
{
    ks_child_end end;
    ks_child_stop(triton.python, 1, &end);
    triton.python = NULL;
    ks_buf_printf(&build->log, "Triton's Python %s\n", end.text);
    build->transient = end.signal == SIGKILL;
}

/* Gathers one reply. */
static bool receive(ks_build *build)
{
    ks_frame frame;
    while (ks_child_receive(triton.python, INFINITY, &frame) == KS_CHILD_FRAME) {
        ks_reader in = ks_read(frame.body);
        switch (frame.tag) {
        case TAG_READY:
            ks_buf_truncate(&triton.identity, 0);
            ks_buf_add(&triton.identity, in.at, in.left);
            return true;
        case TAG_PTX:
            ks_buf_add(&build->ptx, in.at, in.left);
            break;
        case TAG_BINARY:
            ks_buf_add(&build->binary, in.at, in.left);
            break;
        case TAG_ENTRY:
            ks_buf_add(&build->entry, in.at, in.left);
            break;
        case TAG_PARAM_SOURCES:
            ks_buf_add(&build->param_sources, in.at, in.left);
            break;
        case TAG_COMPILER:
            snprintf(build->compiler, sizeof build->compiler, "%.*s", (int)in.left, in.at);
            break;
        case TAG_COMPILED:
            build->needs.threads = (int64_t)ks_get_u64(&in);
            build->needs.dynamic_shared_bytes = (int64_t)ks_get_u64(&in);
            build->needs.program_blocks = (int64_t)ks_get_u64(&in);
            build->needs.tensor_memory_columns = (int64_t)ks_get_u64(&in);
            return true;
        default:
            build->transient = ks_get_u8(&in);
            ks_buf_add(&build->log, in.at, in.left);
            return false;
        }
    }
    report_death(build);
    return false;
}

static bool start_python(ks_error *err)
{
    const char *python = ks_python_program();
    triton.python = ks_python_start(SCRIPT, triton.folder, err);
    ks_build reply = {0};
    bool ready = triton.python && receive(&reply);
    if (reply.log.size > 0)
        ks_error_set(err, KS_FAILED, "%s cannot load Triton: %s", python, reply.log.data);
    ks_build_free(&reply);
    if (ready)
        return true;
    ks_error_append(err,
                    "; run 'pip install triton', or set KSWEEP_PYTHON to a Python that has it");
    ks_child_stop(triton.python, 0, NULL);
    triton.python = NULL;
    return false;
}

static bool start(const char *scratch, ks_error *err)
{
    if (!triton.folder) {
        triton.folder = ks_format("%s/triton", scratch);
        triton.log_path = ks_format("%s/log", triton.folder);
    }
    return triton.python || start_python(err);
}

bool ks_triton_identify(const char *scratch, ks_buf *identity, ks_error *err)
{
    if (!start(scratch, err))
        return false;
    ks_buf_add_text(identity, ks_buf_text(&triton.identity));
    for (const ks_embedded_file *file = ks_embedded_files; file->name; file++) {
        if (!ks_python_imports_from(SCRIPT, file))
            continue;
        ks_digest digest = ks_sha256(file->text, strlen(file->text));
        ks_buf_printf(identity, "%s %s\n", file->name, ks_digest_hex(&digest).text);
    }
    return true;
}

/* The architecture, the source, then each module's name and text, with NULs between them. */
static void send_program(const ks_program *program)
{
    ks_buf request = {0};
    ks_buf_printf(&request, "%s%c%s", program->arch, '\0', program->source);
    for (size_t i = 0; i < program->header_count; i++) {
        const ks_file *file = &program->headers[i];
        if (ks_file_is_python(file))
            ks_buf_printf(&request, "%c%s%c%s", '\0', file->name, '\0', file->text);
    }
    ks_child_send(triton.python, TAG_COMPILE, ks_buf_bytes(&request));
    ks_buf_free(&request);
}

bool ks_triton_compile(const ks_program *program, const char *scratch, ks_build *build)
{
    ks_error err;
    if (!start(scratch, &err)) {
        ks_buf_printf(&build->log, "%s\n", err.message);
        build->transient = true;
        return false;
    }
    /* The reply names its ptxas too, but a Python that dies sends none. */
    const char *version = ks_buf_text(&triton.identity);
    version += strcspn(version, " ");
    snprintf(build->compiler, sizeof build->compiler, "triton%.*s", (int)strcspn(version, "\n"),
             version);
    if (ks_entry_count(program) > 1 || ks_program_has_function(program)) {
        ks_buf_add_text(&build->log, "a Triton variant has one kernel, and no host function");
        return false;
    }
    send_program(program);
    bool compiled = receive(build);
    add_log(&build->log);
    return compiled;
}
