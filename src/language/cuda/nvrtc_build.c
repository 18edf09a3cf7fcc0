#include "language/cuda/nvrtc_build.h"

#include "base/library.h"
#include "language/cuda/toolkit.h"

#include <nvrtc.h>
#include <stdlib.h>
#include <string.h>

// clang-format off
#define NVRTC_FUNCTIONS(X)                                                                         \
    X(nvrtcVersion) X(nvrtcGetErrorString) X(nvrtcGetNumSupportedArchs) X(nvrtcGetSupportedArchs)  \
    X(nvrtcCreateProgram) X(nvrtcDestroyProgram) X(nvrtcAddNameExpression) X(nvrtcGetLoweredName)  \
    X(nvrtcCompileProgram) X(nvrtcGetProgramLogSize) X(nvrtcGetProgramLog) X(nvrtcGetPTXSize)      \
    X(nvrtcGetPTX) X(nvrtcGetCUBINSize) X(nvrtcGetCUBIN)
// clang-format on

enum { OWN_OPTIONS = 12, FIRST_WITH_PCH = 1208, FIRST_WITH_CACHE = 1209 };

static struct {
    NVRTC_FUNCTIONS(KS_FUNCTION_MEMBER)
    const ks_toolkit *toolkit;
    int version; /* 1208 for 12.8 */
} nvrtc;

static bool load(ks_error *err)
{
    if (nvrtc.toolkit)
        return true;
    const ks_toolkit *toolkit = ks_toolkit_load(err);
    if (!toolkit)
        return false;
    const char *missing = NULL;
#define BIND(name) ks_library_bind(toolkit->library, KS_QUOTE(name), &nvrtc.name, &missing);
    NVRTC_FUNCTIONS(BIND)
#undef BIND
    int major = 0;
    int minor = 0;
    if (missing || nvrtc.nvrtcVersion(&major, &minor) != NVRTC_SUCCESS || major < 12)
        return ks_fail(err, KS_FAILED, "%s is not NVRTC 12 or later", toolkit->path);
    nvrtc.version = major * 100 + minor;
    nvrtc.toolkit = toolkit;
    return true;
}

static size_t list_options(const ks_program *program, const char *scratch, ks_arena *arena,
                           const char **options)
{
    size_t count = 0;
    options[count++] = ks_arena_format(arena, "-arch=%s", program->arch);
    options[count++] = "--ptxas-options=-v";
    /* NVRTC's own cache would start the driver in every compiler, and hide what compiling costs. */
    if (nvrtc.version >= FIRST_WITH_CACHE)
        options[count++] = "--no-cache";
    if (nvrtc.version >= FIRST_WITH_PCH && strstr(program->source, KS_HEADER_STOP)) {
        options[count++] = "-pch";
        options[count++] = ks_arena_format(arena, "--pch-dir=%s", scratch);
        options[count++] = "--pch-messages=false";
        options[count++] = "--pch-verbose=false";
        options[count++] = "--diag-suppress=20283"; /* no second PCH is made past a #line */
    }
    for (size_t i = 0; i < program->folder_count; i++)
        options[count++] = ks_arena_format(arena, "-I%s", program->folders[i]);
    for (size_t i = 0; i < nvrtc.toolkit->include_folder_count; i++)
        options[count++] = ks_arena_format(arena, "-I%s", nvrtc.toolkit->include_folders[i]);
    for (size_t i = 0; i < program->option_count; i++)
        options[count++] = program->options[i];
    return count;
}

static nvrtcResult create(const ks_program *program, ks_arena *arena, nvrtcProgram *handle)
{
    const char **names = ks_arena_alloc(arena, program->header_count, sizeof *names);
    const char **texts = ks_arena_alloc(arena, program->header_count, sizeof *texts);
    for (size_t i = 0; i < program->header_count; i++) {
        names[i] = program->headers[i].name;
        texts[i] = program->headers[i].text;
    }
    return nvrtc.nvrtcCreateProgram(handle, program->source, KS_PROGRAM_FILE,
                                    (int)program->header_count, texts, names);
}

static nvrtcResult fetch(nvrtcProgram handle, nvrtcResult (*get_size)(nvrtcProgram, size_t *),
                         nvrtcResult (*get)(nvrtcProgram, char *), bool is_text, ks_buf *out)
{
    size_t size = 0;
    nvrtcResult result = get_size(handle, &size);
    if (result == NVRTC_SUCCESS && size > 0)
        result = get(handle, ks_buf_extend(out, size));
    if (is_text)
        ks_buf_truncate(out, strlen(ks_buf_text(out)));
    return result;
}

static nvrtcResult collect(nvrtcProgram handle, const ks_program *program, ks_build *build)
{
    const char *entry = NULL;
    nvrtcResult result = nvrtc.nvrtcGetLoweredName(handle, program->kernel, &entry);
    if (result != NVRTC_SUCCESS)
        return result;
    ks_buf_add_text(&build->entry, entry);
    result = fetch(handle, nvrtc.nvrtcGetPTXSize, nvrtc.nvrtcGetPTX, true, &build->ptx);
    if (result != NVRTC_SUCCESS)
        return result;
    return fetch(handle, nvrtc.nvrtcGetCUBINSize, nvrtc.nvrtcGetCUBIN, false, &build->binary);
}

/* Puts the log's first error, or else NVRTC's own words, on a line before it. */
static void state_reason(nvrtcResult result, ks_buf *log)
{
    const char *text = ks_buf_text(log);
    const char *start = NULL;
    static const char *const marks[] = {": error", "catastrophic error", "ptxas error",
                                        "ptxas fatal"};
    for (size_t i = 0; i < KS_COUNT(marks); i++) {
        const char *found = strstr(text, marks[i]);
        start = found && (!start || found < start) ? found : start;
    }
    while (start && start > text && start[-1] != '\n')
        start--;
    if (start == text)
        return;
    const char *reason = start ? start : nvrtc.nvrtcGetErrorString(result);
    ks_buf whole = {0};
    ks_buf_printf(&whole, "%.*s\n%s", (int)strcspn(reason, "\n"), reason, text);
    ks_buf_free(log);
    *log = whole;
}

bool ks_nvrtc_build(const ks_program *program, const char *scratch, ks_build *build)
{
    ks_error err;
    if (!load(&err)) {
        build->transient = true;
        ks_buf_add_text(&build->log, err.message);
        return false;
    }
    ks_arena arena = {0};
    const char **options = ks_arena_alloc(
        &arena, OWN_OPTIONS + program->folder_count + program->option_count, sizeof *options);
    size_t option_count = list_options(program, scratch, &arena, options);
    nvrtcProgram handle = NULL;
    nvrtcResult result = create(program, &arena, &handle);
    if (result == NVRTC_SUCCESS)
        result = nvrtc.nvrtcAddNameExpression(handle, program->kernel);
    if (result == NVRTC_SUCCESS) {
        result = nvrtc.nvrtcCompileProgram(handle, (int)option_count, options);
        fetch(handle, nvrtc.nvrtcGetProgramLogSize, nvrtc.nvrtcGetProgramLog, true, &build->log);
    }
    if (result == NVRTC_SUCCESS)
        result = collect(handle, program, build);
    if (result != NVRTC_SUCCESS) {
        build->transient = result != NVRTC_ERROR_COMPILATION;
        state_reason(result, &build->log);
    }
    if (handle)
        nvrtc.nvrtcDestroyProgram(&handle);
    ks_arena_free(&arena);
    return result == NVRTC_SUCCESS;
}

static size_t supported_archs(ks_arena *arena, int **archs)
{
    int count = 0;
    if (nvrtc.nvrtcGetNumSupportedArchs(&count) != NVRTC_SUCCESS)
        count = 0;
    *archs = ks_arena_alloc(arena, (size_t)count + 1, sizeof **archs);
    return nvrtc.nvrtcGetSupportedArchs(*archs) == NVRTC_SUCCESS ? (size_t)count : 0;
}

bool ks_nvrtc_check_arch(const char *arch, ks_error *err)
{
    if (!load(err))
        return false;
    ks_arena arena = {0};
    int *archs = NULL;
    size_t count = supported_archs(&arena, &archs);
    char *suffix = NULL;
    long number = strncmp(arch, "sm_", 3) == 0 ? strtol(arch + 3, &suffix, 10) : 0;
    bool well_formed =
        number > 0 && (!suffix[0] || (number >= 90 && strchr("af", suffix[0]) && !suffix[1]));
    bool known = false;
    ks_error_set(err, KS_BAD_INPUT, "NVRTC %d.%d cannot compile for '%s'; it knows",
                 nvrtc.version / 100, nvrtc.version % 100, arch);
    for (size_t i = 0; i < count; i++) {
        known = known || archs[i] == number;
        ks_error_append(err, " sm_%d", archs[i]);
    }
    ks_arena_free(&arena);
    return well_formed && known;
}

bool ks_nvrtc_identify(ks_buf *identity, ks_error *err)
{
    if (!load(err))
        return false;
    /* Only the head of a PTX text gives the version's third number. */
    ks_arena arena = {0};
    int *archs = NULL;
    size_t count = supported_archs(&arena, &archs);
    ks_program probe = {.source = "extern \"C\" __global__ void probe() {}",
                        .kernel = "probe",
                        .arch = ks_arena_format(&arena, "compute_%d", archs[count / 2])};
    ks_build build = {0};
    bool works = ks_nvrtc_build(&probe, NULL, &build);
    const char *release = works ? strstr(build.ptx.data, ", V") : NULL;
    if (release)
        ks_buf_printf(identity, "%.*s", (int)strcspn(release + 3, "\n"), release + 3);
    else if (works)
        ks_buf_printf(identity, "%d.%d", nvrtc.version / 100, nvrtc.version % 100);
    else
        ks_error_set(err, KS_FAILED, "%s does not work: %s", nvrtc.toolkit->path, build.log.data);
    ks_build_free(&build);
    ks_arena_free(&arena);
    return works;
}
