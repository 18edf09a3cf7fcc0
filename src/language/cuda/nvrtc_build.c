#include "language/cuda/nvrtc_build.h"

#include "base/library.h"
#include "language/cuda/diagnosis.h"
#include "language/cuda/toolkit.h"
#include "language/ptx_facts.h"

#include <ctype.h>
#include <nvrtc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// clang-format off
#define NVRTC_FUNCTIONS(X)                                                                         \
    X(nvrtcVersion) X(nvrtcGetErrorString) X(nvrtcGetNumSupportedArchs) X(nvrtcGetSupportedArchs)  \
    X(nvrtcCreateProgram) X(nvrtcDestroyProgram) X(nvrtcAddNameExpression) X(nvrtcGetLoweredName)  \
    X(nvrtcCompileProgram) X(nvrtcGetProgramLogSize) X(nvrtcGetProgramLog) X(nvrtcGetPTXSize)      \
    X(nvrtcGetPTX) X(nvrtcGetCUBINSize) X(nvrtcGetCUBIN)
// clang-format on

enum {
    MAX_STATIC_SHARED_BYTES = 48 << 10,
    OWN_OPTIONS = 12,
    FIRST_WITH_PCH = 1208,
    FIRST_WITH_CACHE = 1209,
    FIRST_WITH_FAMILIES = 1209
};

static struct {
    NVRTC_FUNCTIONS(KS_FUNCTION_MEMBER)
    const ks_toolkit *toolkit;
    int version;      /* 1208 for 12.8 */
    char release[24]; /* "12.8.93", once it is known */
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

static size_t list_options(const ks_program *program, const char *scratch, bool reports,
                           ks_arena *arena, const char **options)
{
    size_t count = 0;
    options[count++] = ks_arena_format(arena, "-arch=%s", program->arch);
    if (reports)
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
    for (size_t i = 0; i < ks_entry_count(program); i++) {
        const char *entry = NULL;
        nvrtcResult result =
            nvrtc.nvrtcGetLoweredName(handle, ks_entry_at(program, i).name, &entry);
        if (result != NVRTC_SUCCESS)
            return result;
        ks_buf_printf(&build->entry, "%s%s", i ? "\n" : "", entry);
    }
    nvrtcResult result = fetch(handle, nvrtc.nvrtcGetPTXSize, nvrtc.nvrtcGetPTX, true, &build->ptx);
    if (result != NVRTC_SUCCESS)
        return result;
    return fetch(handle, nvrtc.nvrtcGetCUBINSize, nvrtc.nvrtcGetCUBIN, false, &build->binary);
}

/* Only the head of a PTX text gives the version's third number. */
static void note_release(const ks_buf *ptx)
{
    const char *release = nvrtc.release[0] ? NULL : strstr(ks_buf_text(ptx), ", V");
    if (release)
        snprintf(nvrtc.release, sizeof nvrtc.release, "%.*s", (int)strcspn(release + 3, "\n"),
                 release + 3);
}

static nvrtcResult compile(const ks_program *program, const char *scratch, bool reports,
                           ks_build *build)
{
    ks_arena arena = {0};
    const char **options = ks_arena_alloc(
        &arena, OWN_OPTIONS + program->folder_count + program->option_count, sizeof *options);
    size_t option_count = list_options(program, scratch, reports, &arena, options);
    nvrtcProgram handle = NULL;
    nvrtcResult result = create(program, &arena, &handle);
    for (size_t i = 0; result == NVRTC_SUCCESS && i < ks_entry_count(program); i++)
        result = nvrtc.nvrtcAddNameExpression(handle, ks_entry_at(program, i).name);
    if (result == NVRTC_SUCCESS) {
        result = nvrtc.nvrtcCompileProgram(handle, (int)option_count, options);
        fetch(handle, nvrtc.nvrtcGetProgramLogSize, nvrtc.nvrtcGetProgramLog, true, &build->log);
    }
    if (result == NVRTC_SUCCESS)
        result = collect(handle, program, build);
    note_release(&build->ptx);
    if (handle)
        nvrtc.nvrtcDestroyProgram(&handle);
    ks_arena_free(&arena);
    return result;
}

/* When ptxas makes its report, NVRTC loses its errors about limits. The report shows the commonest,
 * which many variants of a sweep may have. The others take a second compile, with no report. */
static void find_lost_reason(const ks_program *program, const char *scratch, ks_build *build)
{
    ks_arena arena = {0};
    ks_artifact use = ks_artifact_bare(KS_STATUS_COMPILE_ERROR, "");
    ks_ptx_read_report(ks_buf_text(&build->log), NULL, 0, true, &arena, &use);
    bool is_plain_arch = isdigit((unsigned char)program->arch[strlen(program->arch) - 1]);
    if (is_plain_arch && use.static_shared_bytes > MAX_STATIC_SHARED_BYTES) {
        ks_buf_printf(&build->log,
                      "ptxas: error: a kernel uses too much shared data (%lld bytes, %d max)\n",
                      (long long)use.static_shared_bytes, MAX_STATIC_SHARED_BYTES);
    } else {
        ks_build quiet = {0};
        compile(program, scratch, false, &quiet);
        ks_buf_add_text(&build->log, ks_buf_text(&quiet.log));
        ks_build_free(&quiet);
    }
    ks_arena_free(&arena);
}

bool ks_nvrtc_build(const ks_program *program, const char *scratch, ks_build *build)
{
    ks_error err;
    if (!load(&err)) {
        build->transient = true;
        ks_buf_add_text(&build->log, err.message);
        return false;
    }
    nvrtcResult result = compile(program, scratch, true, build);
    if (result == NVRTC_SUCCESS)
        return true;
    build->transient = result != NVRTC_ERROR_COMPILATION;
    if (!build->transient && !ks_log_has_reason(ks_buf_text(&build->log)))
        find_lost_reason(program, scratch, build);
    ks_state_reason(&build->log, nvrtc.nvrtcGetErrorString(result));
    return false;
}

bool ks_nvrtc_lacks_option(const char *option)
{
    ks_error ignored;
    nvrtcProgram handle = NULL;
    if (!load(&ignored) ||
        nvrtc.nvrtcCreateProgram(&handle, "", KS_PROGRAM_FILE, 0, NULL, NULL) != NVRTC_SUCCESS)
        return false;
    /* Options are read in order, so a last one that is surely wrong saves the compile. */
    const char *options[] = {option, "--ksweep-end"};
    nvrtc.nvrtcCompileProgram(handle, KS_COUNT(options), options);
    ks_buf log = {0};
    fetch(handle, nvrtc.nvrtcGetProgramLogSize, nvrtc.nvrtcGetProgramLog, true, &log);
    char *complaint = ks_format("unrecognized option %s ", option);
    bool lacks = strstr(ks_buf_text(&log), complaint);
    free(complaint);
    ks_buf_free(&log);
    nvrtc.nvrtcDestroyProgram(&handle);
    return lacks;
}

bool ks_nvrtc_find_range(ks_nvrtc_range *range, ks_error *err)
{
    if (!load(err))
        return false;
    *range = (ks_nvrtc_range){.major = nvrtc.version / 100, .minor = nvrtc.version % 100};
    int count = 0;
    if (nvrtc.nvrtcGetNumSupportedArchs(&count) == NVRTC_SUCCESS &&
        count <= (int)KS_COUNT(range->archs) &&
        nvrtc.nvrtcGetSupportedArchs(range->archs) == NVRTC_SUCCESS)
        range->arch_count = (size_t)count;
    return true;
}

bool ks_nvrtc_check_arch(const char *arch, ks_error *err)
{
    ks_nvrtc_range range;
    if (!ks_nvrtc_find_range(&range, err))
        return false;
    char *suffix = NULL;
    long number = strncmp(arch, "sm_", 3) == 0 ? strtol(arch + 3, &suffix, 10) : 0;
    bool has_family = number >= 100 && nvrtc.version >= FIRST_WITH_FAMILIES;
    bool well_formed = number > 0 && arch[3] >= '1' && arch[3] <= '9' &&
                       (!suffix[0] || (number >= 90 && strcmp(suffix, "a") == 0) ||
                        (has_family && strcmp(suffix, "f") == 0));
    bool known = false;
    ks_error_set(err, KS_BAD_INPUT, "NVRTC %d.%d cannot compile for '%s'; it knows", range.major,
                 range.minor, arch);
    for (size_t i = 0; i < range.arch_count; i++) {
        known = known || range.archs[i] == number;
        ks_error_append(err, " sm_%d", range.archs[i]);
    }
    ks_error_append(err, ". From sm_90 on they may end in 'a'%s",
                    nvrtc.version >= FIRST_WITH_FAMILIES ? ", and from sm_100 on in 'f'" : "");
    return well_formed && known;
}

bool ks_nvrtc_identify(ks_buf *identity, ks_error *err)
{
    ks_nvrtc_range range;
    if (!ks_nvrtc_find_range(&range, err))
        return false;
    ks_arena arena = {0};
    ks_program probe = {
        .source = "extern \"C\" __global__ void probe() {}",
        .kernel = "probe",
        .arch = ks_arena_format(&arena, "compute_%d", range.archs[range.arch_count / 2])};
    ks_build build = {0};
    bool works = nvrtc.release[0] || ks_nvrtc_build(&probe, NULL, &build);
    if (works && !nvrtc.release[0])
        snprintf(nvrtc.release, sizeof nvrtc.release, "%d.%d", nvrtc.version / 100,
                 nvrtc.version % 100);
    ks_buf_add_text(identity, nvrtc.release);
    if (!works)
        ks_error_set(err, KS_FAILED, "%s does not work: %s", nvrtc.toolkit->path, build.log.data);
    ks_build_free(&build);
    ks_arena_free(&arena);
    return works;
}
