#include "base/file.h"
#include "cli/command.h"
#include "job_file/kernel_outline.h"
#include "job_file/words.h"
#include "language/cuda/nvrtc_build.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_TRIALS = 16 };

/* A trial ends in an error of our own, so that only NVRTC's front end runs. With made-up values
 * the optimizer can unroll for many minutes. */
#define LAST_WORD "ksweep_trial_ends"

/* Compiles the kernel with a stand-in value for each knob, and every switch at `setting`. */
static void compile_trial(const ks_outline *outline, const char *setting, ks_build *build)
{
    ks_buf source = {0};
    ks_buf kernel = {0};
    ks_buf_add_text(&source, "#define kernel_tuner 1\n");
    ks_buf_add_text(&kernel, outline->kernel);
    for (size_t i = 0; i < outline->knob_count; i++) {
        const ks_knob *knob = &outline->knobs[i];
        const char *value = knob->fallback                 ? knob->fallback
                            : knob->kind == KS_KNOB_TYPE   ? "float"
                            : knob->kind == KS_KNOB_SWITCH ? setting
                                                           : "4";
        if (knob->in_template)
            ks_buf_printf(&kernel, "%s%s", i ? ", " : "<", value);
        else if (knob->kind != KS_KNOB_FLAG)
            ks_buf_printf(&source, "#define %s %s\n", knob->name, value);
    }
    ks_buf_add_text(&kernel, strchr(kernel.data, '<') ? ">" : "");
    for (const char *axis = "xyz"; *axis; axis++)
        ks_buf_printf(&source, "#define grid_size_%c 1\n", *axis);
    for (size_t i = 0; i < outline->source_count; i++)
        ks_buf_printf(&source, "#line 1 \"%s\"\n%s\n\n", outline->sources[i].name,
                      outline->sources[i].text);
    ks_buf_add_text(&source, "static_assert(false, \"" LAST_WORD "\");\n");
    ks_program program = {.source = source.data,
                          .kernel = kernel.data,
                          .headers = outline->headers,
                          .header_count = outline->header_count,
                          .arch = "compute_90"};
    ks_nvrtc_build(&program, NULL, build);
    ks_buf_free(&source);
    ks_buf_free(&kernel);
}

/* NVRTC tells which names are undefined only in its log. */
static bool add_undefined(ks_arena *arena, ks_outline *outline, const char *log)
{
    static const char opening[] = "error: identifier \"";
    static const char closing[] = "\" is undefined";
    bool added = false;
    while ((log = strstr(log, opening))) {
        log += strlen(opening);
        size_t length = ks_word_length(log);
        if (strncmp(log + length, closing, strlen(closing)) == 0)
            added |= ks_outline_add_undefined(outline, ks_arena_copy(arena, log, length));
    }
    return added;
}

/* One error can hide others, so this compiles until no new name turns up. */
static void find_open_macros(ks_arena *arena, ks_outline *outline)
{
    const char *failure = "";
    for (int on = 0; on < 2; on++) {
        bool again = true;
        for (int trial = 0; again && trial < MOST_TRIALS; trial++) {
            ks_build build = {0};
            compile_trial(outline, on ? "1" : "0", &build);
            const char *log = ks_buf_text(&build.log);
            size_t reason = strcspn(log, "\n");
            again = add_undefined(arena, outline, log);
            if (!again && !*failure && !memmem(log, reason, LAST_WORD, strlen(LAST_WORD)))
                failure = ks_arena_copy(arena, log, reason);
            ks_build_free(&build);
        }
    }
    if (*failure)
        ks_warn("a trial compile failed, so the job may be incomplete: %s\n%s", failure,
                strstr(failure, "cannot open source file")
                    ? "Give your header's folder with -I. A header for host code belongs under "
                      "#ifndef __CUDACC_RTC__."
                    : "If the kernel needs another source before it, name both, in order.");
}

/* The path of `target` as seen from `folder`; both are absolute and resolved. */
static const char *relative_path(ks_arena *arena, const char *folder, const char *target)
{
    const char *from = ks_arena_format(arena, "%s/", strcmp(folder, "/") == 0 ? "" : folder);
    const char *to = ks_arena_format(arena, "%s/", strcmp(target, "/") == 0 ? "" : target);
    size_t shared = 0;
    for (size_t i = 0; from[i] && from[i] == to[i]; i++)
        shared = from[i] == '/' ? i + 1 : shared;
    const char *path = to + shared;
    for (const char *at = from + shared; *at; at++)
        if (*at == '/')
            path = ks_arena_format(arena, "../%s", path);
    return *path ? ks_arena_copy(arena, path, strlen(path) - 1) : ".";
}

static const char *real_folder(ks_arena *arena, const char *folder, ks_error *err)
{
    char real[PATH_MAX];
    if (realpath(ks_arena_format(arena, "%s/", folder), real))
        return ks_arena_copy(arena, real, strlen(real));
    ks_error_set(err, KS_BAD_INPUT, "cannot use the folder %s: %s", folder, strerror(errno));
    return NULL;
}

static const char *folder_of(ks_arena *arena, const char *path)
{
    char *folder = ks_path_folder(path);
    const char *copy = ks_arena_copy(arena, folder, strlen(folder));
    free(folder);
    return copy;
}

/* A source keeps its own name, even if it is a link: its headers are looked for beside it. */
static bool compose(ks_arena *arena, const ks_outline *outline, ks_outline_paths paths,
                    const char *output, ks_buf *job, ks_error *err)
{
    const char *home = folder_of(arena, output);
    if (!ks_make_folders(home, err) || !(home = real_folder(arena, home, err)))
        return false;
    const char **sources = ks_arena_alloc(arena, paths.source_count, sizeof *sources);
    for (size_t i = 0; i < paths.source_count; i++) {
        const char *folder = real_folder(arena, folder_of(arena, paths.sources[i]), err);
        if (!folder)
            return false;
        char *file = ks_path_join(folder, ks_path_name(paths.sources[i]));
        sources[i] = relative_path(arena, home, file);
        free(file);
    }
    const char **folders = ks_arena_alloc(arena, paths.include_dir_count, sizeof *folders);
    for (size_t i = 0; i < paths.include_dir_count; i++)
        folders[i] = relative_path(arena, home, paths.include_dirs[i]);
    paths.sources = sources;
    paths.include_dirs = folders;
    ks_outline_write_job(outline, &paths, job);
    return true;
}

static bool read_include_dirs(const ks_args *args, ks_outline_paths *paths, ks_error *err)
{
    const char *const *given = ks_args_all(args, "include-dir", &paths->include_dir_count);
    const char **folders = ks_arena_alloc(args->arena, paths->include_dir_count, sizeof *folders);
    paths->include_dirs = folders;
    for (size_t i = 0; i < paths->include_dir_count; i++)
        if (!(folders[i] = real_folder(args->arena, given[i], err)))
            return false;
    return true;
}

static bool write_new_file(const char *path, const char *text, ks_error *err)
{
    FILE *file = fopen(path, "wxe");
    if (!file && errno == EEXIST)
        return ks_fail(err, KS_BAD_INPUT,
                       "%s is already there; remove it, or name another file with -o", path);
    bool written = file && fputs(text, file) >= 0;
    if (file && fclose(file) != 0)
        written = false;
    if (written) {
        fprintf(stderr, "Wrote %s. Put right the lines marked CHECK, then try: ksweep check %s\n",
                path, path);
        return true;
    }
    ks_error_set(err, KS_FAILED, "cannot write %s: %s", path, strerror(errno));
    if (file)
        unlink(path);
    return false;
}

static bool run(const ks_args *args, ks_error *err)
{
    ks_arena *arena = args->arena;
    ks_outline_paths paths = {.sources = args->operands.items,
                              .source_count = args->operands.count};
    if (!read_include_dirs(args, &paths, err))
        return false;
    const char *source = paths.sources[paths.source_count - 1];
    const char *dot = strrchr(ks_path_name(source), '.');
    int stem = (int)(dot ? (size_t)(dot - source) : strlen(source));
    const char *output =
        ks_args_text(args, "output", ks_arena_format(arena, "%.*s.yaml", stem, source));
    if (ks_has_suffix(output, ".json"))
        return ks_fail(err, KS_BAD_INPUT, "the job is commented YAML; end its name with .yaml");
    ks_outline *outline = ks_outline_read(arena, &paths, ks_args_text(args, "kernel", NULL), err);
    if (!outline)
        return false;
    find_open_macros(arena, outline);
    ks_buf job = {0};
    bool ok = compose(arena, outline, paths, output, &job, err);
    if (ok && strcmp(output, "-") == 0)
        fputs(job.data, stdout);
    else if (ok)
        ok = write_new_file(output, job.data, err);
    ks_buf_free(&job);
    return ok;
}

static const ks_option options[] = {
    {"output", 'o', "FILE", "where to write the job; - is standard output (default: KERNEL.yaml)"},
    {"kernel", 0, "NAME", "the kernel to tune, if the source has several"},
    {"include-dir", 'I', "DIR", "a folder to search for headers; may be repeated"},
    {0},
};

const ks_command ks_init_command = {
    .name = "init",
    .operands = "KERNEL.cu...",
    .summary = "write a starting job from a kernel's signature",
    .options = options,
    .notes =
        "Template parameters, and macros that the source leaves undefined, become parameters.\n"
        "Several sources are joined in order, and the last names the job.\n"
        "Sizes are guesses, marked CHECK. No file is ever overwritten.",
    .run = run,
};
