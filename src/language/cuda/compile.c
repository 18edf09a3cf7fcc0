#include "language/cuda/compile.h"

#include "language/cuda/diagnosis.h"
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

bool ks_cuda_compile(const ks_program *program, const char *scratch, ks_build *build)
{
    return for_right_arch(with_nvrtc, program, scratch, build);
}
