#include "base/file.h"
#include "cli/command.h"
#include "cli/display.h"
#include "cli/init_trials.h"
#include "job_file/starter/job_text.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *advice_for(const char *failure)
{
    if (strstr(failure, "cannot open source file") || strstr(failure, "No such file"))
        return "Give your header's folder with -I.";
    if (strstr(failure, "texture is not a template") ||
        strstr(failure, "surface is not a template"))
        return "CUDA 12 dropped texture and surface references. Pass the kernel a "
               "cudaTextureObject_t or a cudaSurfaceObject_t instead.";
    return "If the kernel needs another source before it, name both, in order.";
}

static void offer(const char *what, const ks_texts *names, const char *advice)
{
    enum { MOST_SHOWN = 8 };
    ks_buf list = {0};
    for (size_t i = 0; i < KS_MIN(names->count, MOST_SHOWN); i++)
        ks_buf_printf(&list, "%s%s", i ? ", " : "", names->items[i]);
    if (names->count > 0)
        ks_say(stderr, "%s %s%s; %s", what, list.data, names->count > MOST_SHOWN ? " and more" : "",
               advice);
    ks_buf_free(&list);
}

static void offer_others(const ks_outline *outline)
{
    if (outline->is_function || outline->other_kernels.count > 0)
        ks_say(stderr, "The job tunes the %s %s.",
               outline->is_function ? "host function" : "kernel", outline->name);
    if (!outline->is_function)
        offer("The source also has", &outline->other_kernels, "--kernel NAME takes one of those.");
    offer("The kernel is launched by", &outline->launchers,
          "--function NAME tunes a launcher, with the source's own grid.");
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

/* A kernel whose types are deduced where it is launched, as CuTe's are, has no name that a job
 * could give. Gives the outline of its launcher, if that compiles. */
static ks_outline *try_launcher(ks_arena *arena, const ks_outline_paths *paths,
                                const ks_outline *kernel)
{
    ks_error ignored;
    ks_outline *launcher =
        kernel->launchers.count > 0
            ? ks_outline_read(arena, paths, kernel->launchers.items[0], true, &ignored)
            : NULL;
    return launcher && !ks_run_trials(launcher, arena) ? launcher : NULL;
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
    const char *kernel = ks_args_text(args, "kernel", NULL);
    const char *function = ks_args_text(args, "function", NULL);
    if (kernel && function)
        return ks_fail(err, KS_BAD_INPUT, "give --kernel or --function, not both");
    ks_outline *outline =
        ks_outline_read(arena, &paths, function ? function : kernel, function != NULL, err);
    if (!outline)
        return false;
    const char *failure = ks_run_trials(outline, arena);
    ks_outline *launcher = failure && !kernel ? try_launcher(arena, &paths, outline) : NULL;
    if (launcher) {
        ks_say(stderr, "The kernel %s did not compile apart from its launcher.", outline->name);
        outline = launcher;
    } else if (failure) {
        ks_warn("a trial compile failed, so the job may be incomplete: %s\n%s", failure,
                advice_for(failure));
    }
    ks_outline_finish(outline, arena);
    ks_buf job = {0};
    bool ok = compose(arena, outline, paths, output, &job, err);
    if (ok && strcmp(output, "-") == 0)
        fputs(job.data, stdout);
    else if (ok)
        ok = write_new_file(output, job.data, err);
    if (ok)
        offer_others(outline);
    ks_buf_free(&job);
    return ok;
}

static const ks_option options[] = {
    {"output", 'o', "FILE", "where to write the job; - is standard output (default: KERNEL.yaml)"},
    {"kernel", 0, "NAME", "the kernel to tune, if the source has several"},
    {"function", 0, "NAME", "a host function to tune in place of a kernel, such as its launcher"},
    {"include-dir", 'I', "DIR", "a folder to search for headers; may be repeated"},
    {0},
};

const ks_command ks_init_command = {
    .name = "init",
    .operands = "KERNEL.cu...",
    .summary = "write a starting job from a kernel's signature",
    .options = options,
    .notes =
        "The file may be a whole program, with host code and host headers.\n"
        "Template parameters, and macros that the source leaves undefined, become parameters.\n"
        "Several sources are joined in order, and the last names the job.\n"
        "Sizes are guesses, marked CHECK. No file is ever overwritten.",
    .run = run,
};
