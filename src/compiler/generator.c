#include "compiler/generator.h"

#include "base/file.h"
#include "language/python.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SCRIPT "generator/generate.py"
#define NO_LANGUAGE "generator"

enum { TAG_ASK = 1, TAG_DONE, TAG_DONE_FROM_FILES, TAG_FAILED }; /* as in the script */
enum { KEPT_PYTHONS = 4, MAX_LOG_BYTES = 1 << 15, MAX_HOST_BYTES = 256 };
enum { OPTION_FOLDER, OPTION_LOAD_S, OPTION_COUNT };

/* Of the compile's deadline. If that passed instead, each variant would wait for it in turn. */
static const double LOADING_SHARE = 0.9;

typedef struct {
    ks_key files;
    ks_child *child;
} python;

ks_program ks_generation_program(const ks_job *job, const char *request, ks_arena *arena)
{
    ks_file *modules = ks_arena_alloc(arena, job->header_count, sizeof *modules);
    size_t count = 0;
    for (size_t i = 0; i < job->header_count; i++)
        if (ks_file_is_python(&job->headers[i]))
            modules[count++] = job->headers[i];
    const char *options[OPTION_COUNT] = {
        job->generator->folder,
        ks_arena_format(arena, "%g", job->timing.compile_timeout_s * LOADING_SHARE)};
    return (ks_program){.language = NO_LANGUAGE,
                        .source = request,
                        .kernel = job->generator->file,
                        .options = ks_arena_copy(arena, options, sizeof options),
                        .option_count = OPTION_COUNT,
                        .headers = modules,
                        .header_count = count,
                        .arch = "",
                        .backend = ""};
}

bool ks_is_generation(const ks_program *program)
{
    return strcmp(program->language, NO_LANGUAGE) == 0;
}

/* Several jobs may take turns. */
static python *python_for(ks_bytes files)
{
    static python kept[KEPT_PYTHONS];
    static size_t started;
    ks_key key = ks_key_of(files.data, files.size);
    for (python *p = kept; p < kept + KEPT_PYTHONS; p++)
        if (ks_key_equal(p->files, key))
            return p;
    python *oldest = &kept[started++ % KEPT_PYTHONS];
    ks_child_stop(oldest->child, 0, NULL);
    *oldest = (python){.files = key};
    return oldest;
}

/* Gives the reply's tag, and adds its text or the reason that there is none. */
static uint32_t ask(python *p, ks_bytes question, double wait_s, ks_buf *text)
{
    ks_frame frame;
    ks_child_send(p->child, TAG_ASK, question);
    ks_child_news news = ks_child_receive(p->child, wait_s, &frame);
    if (news == KS_CHILD_FRAME) {
        ks_buf_add(text, frame.body.data, frame.body.size);
        return frame.tag;
    }
    ks_child_end end;
    ks_child_stop(p->child, news == KS_CHILD_GONE, &end);
    p->child = NULL;
    if (news == KS_CHILD_GONE)
        ks_buf_printf(text, "its Python %s", end.text);
    else
        ks_buf_printf(text, "it took over %g s; raise timing.compile_timeout", wait_s);
    return TAG_FAILED;
}

static bool load(python *p, ks_bytes files, double wait_s, const char *scratch, ks_buf *why)
{
    ks_error err;
    char *folder = ks_path_join(scratch, "generator");
    p->child = ks_python_start(SCRIPT, folder, &err);
    free(folder);
    if (!p->child)
        ks_buf_add_text(why, err.message);
    else if (ask(p, files, wait_s, why) == TAG_DONE)
        return true;
    ks_child_stop(p->child, 0, NULL);
    p->child = NULL;
    return false;
}

/* Its folder and name, then each module's name and text, with NULs between them. */
static void put_files(const ks_program *program, ks_buf *out)
{
    ks_buf_printf(out, "%s%c%s", program->options[OPTION_FOLDER], '\0', program->kernel);
    for (size_t i = 0; i < program->header_count; i++)
        ks_buf_printf(out, "%c%s%c%s", '\0', program->headers[i].name, '\0',
                      program->headers[i].text);
}

static ks_artifact failure(ks_status status, const char *what, ks_buf *why, ks_arena *arena)
{
    ks_artifact artifact = ks_artifact_bare(
        status, ks_arena_format(arena, "%s: %.*s", what, MAX_LOG_BYTES, ks_buf_text(why)));
    artifact.transient = true;
    return artifact;
}

static ks_artifact call(python *p, const char *request, ks_buf *text, ks_arena *arena)
{
    uint32_t tag = ask(p, (ks_bytes){request, strlen(request)}, INFINITY, text);
    ks_buf printed = {0};
    if (p->child)
        ks_child_take_output(p->child, MAX_LOG_BYTES, &printed);
    if (tag == TAG_FAILED && printed.size)
        ks_buf_printf(text, "\nIt printed:\n%s", printed.data);
    ks_buf_free(&printed);
    if (tag == TAG_FAILED)
        return failure(KS_STATUS_COMPILE_ERROR, "the generator failed", text, arena);
    ks_artifact artifact = ks_artifact_bare(KS_STATUS_COMPILED, "");
    artifact.binary = ks_text_of(ks_buf_text(text), arena);
    artifact.transient = tag == TAG_DONE_FROM_FILES;
    return artifact;
}

ks_artifact ks_generate(const ks_program *program, const char *scratch, ks_arena *arena)
{
    ks_buf files = {0};
    ks_buf text = {0};
    put_files(program, &files);
    python *p = python_for(ks_buf_bytes(&files));
    ks_artifact artifact;
    if (p->child || load(p, ks_buf_bytes(&files), strtod(program->options[OPTION_LOAD_S], NULL),
                         scratch, &text)) {
        artifact = call(p, program->source, &text, arena);
    } else {
        char host[MAX_HOST_BYTES] = "";
        gethostname(host, sizeof host - 1);
        artifact = failure(KS_GENERATOR_UNLOADED,
                           ks_arena_format(arena, "%s on %s cannot load %s", ks_python_program(),
                                           host, program->kernel),
                           &text, arena);
    }
    ks_buf_free(&files);
    ks_buf_free(&text);
    return artifact;
}
