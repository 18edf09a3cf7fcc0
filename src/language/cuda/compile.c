#include "language/cuda/compile.h"

#include "language/cuda/diagnosis.h"
#include "language/cuda/needs.h"
#include "language/cuda/nvcc_build.h"
#include "language/cuda/nvrtc_build.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_WITH_OWN_ARCH = 90 };

typedef bool compiler(const ks_program *program, const char *scratch, ks_build *build);

static void start_again(ks_build *build)
{
    ks_build_free(build);
    *build = (ks_build){0};
}

static bool with_nvrtc(const ks_program *program, const char *scratch, ks_build *build)
{
    bool built = ks_nvrtc_build(program, scratch, build);
    ks_buf version = {0};
    ks_error ignored;
    if (ks_nvrtc_identify(&version, &ignored))
        snprintf(build->compiler, sizeof build->compiler, "nvrtc %s", version.data);
    ks_buf_free(&version);
    build->choice = KS_COMPILER_NVRTC;
    return built;
}

/* Most sources that need an architecture's own instructions are known by their words. Those that
 * get them from the toolkit's headers are known only when ptxas refuses them. */
static bool for_right_arch(compiler *compile, const ks_program *program, const char *scratch,
                           ks_build *build)
{
    size_t length = strlen(program->arch);
    bool has_own = ks_arch_number(program->arch) >= FIRST_WITH_OWN_ARCH &&
                   isdigit((unsigned char)program->arch[length - 1]);
    if (!has_own || !program->wants_own_arch) {
        bool built = compile(program, scratch, build);
        if (built || !has_own || !ks_log_asks_for_own_arch(ks_buf_text(&build->log)))
            return built;
        start_again(build);
    }
    snprintf(build->arch, sizeof build->arch, "%sa", program->arch);
    ks_program own = *program;
    own.arch = build->arch;
    return compile(&own, scratch, build);
}

/* NVRTC's failure stands where nvcc knows no more: the header or the option is simply wrong. */
static bool is_same_mistake(const char *header, const ks_build *second)
{
    const char *log = ks_buf_text(&second->log);
    char *missing = ks_format(" %s: No such file", header ? header : "");
    bool is_same = (header && strstr(log, missing)) || strstr(log, "Unknown option");
    free(missing);
    return is_same;
}

static bool try_nvcc(const ks_program *program, const char *scratch, ks_build *build)
{
    static char unknown_header[256]; /* the next variant need not ask nvcc again */
    char *header = ks_log_missing_header(ks_buf_text(&build->log));
    bool may_be_mistake = (header && !ks_is_system_header(header)) ||
                          strstr(ks_buf_text(&build->log), "unrecognized option");
    bool is_known = header && strcmp(header, unknown_header) == 0;
    ks_build second = {0};
    bool built = !is_known && for_right_arch(ks_nvcc_build, program, scratch, &second);
    bool has_nvcc = is_known || second.stamp;
    if (!has_nvcc && may_be_mistake) {
        ks_buf_printf(&build->log, "\nUnless that is a mistake, %s", ks_buf_text(&second.log));
        build->transient = true;
    } else if (is_known || (!built && is_same_mistake(header, &second))) {
        snprintf(unknown_header, sizeof unknown_header, "%s", header ? header : "");
    } else {
        ks_build first = *build;
        *build = second;
        second = first;
    }
    ks_build_free(&second);
    free(header);
    return built;
}

bool ks_cuda_compile(const ks_program *program, const char *scratch, ks_build *build)
{
    bool has_function = ks_program_has_function(program);
    if (program->compiler == KS_COMPILER_NVRTC && has_function) {
        ks_buf_add_text(&build->log,
                        "NVRTC cannot compile a host function; remove `compiler: nvrtc`");
        return false;
    }
    if (program->compiler == KS_COMPILER_NVCC || has_function)
        return for_right_arch(ks_nvcc_build, program, scratch, build);
    return for_right_arch(with_nvrtc, program, scratch, build) ||
           (program->compiler == KS_COMPILER_AUTO &&
            ks_log_asks_for_nvcc(ks_buf_text(&build->log)) && try_nvcc(program, scratch, build));
}
