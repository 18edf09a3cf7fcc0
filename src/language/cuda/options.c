#include "language/cuda/options.h"

#include <ctype.h>
#include <string.h>

bool ks_option_among(const char *option, const char *names)
{
    size_t length = strcspn(option, "= ");
    for (const char *at = names; *at; at += strspn(at, " ")) {
        size_t size = strcspn(at, " ");
        if (size == length && strncmp(at, option, size) == 0)
            return true;
        at += size;
    }
    return false;
}

bool ks_option_is_nvccs(const char *option)
{
    return (strncmp(option, "-O", 2) == 0 && (!option[2] || isdigit((unsigned char)option[2]))) ||
           ks_option_among(option, "--optimize -g --debug -Xcompiler --compiler-options -Xlinker "
                                   "--linker-options -ccbin --compiler-bindir "
                                   "--expt-relaxed-constexpr -expt-relaxed-constexpr "
                                   "--expt-extended-lambda -expt-extended-lambda --extended-lambda "
                                   "-extended-lambda --default-stream -default-stream "
                                   "--forward-unknown-to-host-compiler");
}

bool ks_option_is_nvrtcs(const char *option)
{
    return ks_option_among(option, "-default-device --device-as-default-execution-space "
                                   "--device-int128 -device-int128 --device-float128 "
                                   "-device-float128 --minimal -minimal --pch -pch --no-cache "
                                   "-no-cache --no-source-include -no-source-include "
                                   "--builtin-move-forward -builtin-move-forward "
                                   "--builtin-initializer-list -builtin-initializer-list");
}

bool ks_takes_tuned_option(const ks_source_template *text, const ks_define *option)
{
    const ks_job *job = text->job;
    if (!job->reference || text->kernel != &job->reference->kernel ||
        strncmp(option->name, "-D", 2) == 0)
        return true;
    for (size_t p = 0; p < job->param_count; p++)
        if (ks_expr_uses(option->value.expr, p) && !job->reference->params[p].expr)
            return false;
    return true;
}

static bool add_option(const ks_define *option, ks_value value, ks_buf *out, ks_error *err)
{
    const char *name = option->name;
    bool is_switch = ks_option_among(name, "--use_fast_math -use_fast_math --restrict -restrict "
                                           "--extra-device-vectorization "
                                           "-extra-device-vectorization -lineinfo "
                                           "--generate-line-info -G --device-debug");
    bool takes_truth = ks_option_among(name, "--fmad -fmad --ftz -ftz --prec-div -prec-div "
                                             "--prec-sqrt -prec-sqrt");
    bool is_truth = value.kind == KS_BOOL || (value.kind == KS_INT && (is_switch || takes_truth));
    if (value.kind == KS_LIST || (value.kind == KS_STRING && strchr(value.s, '\n')) ||
        (is_switch && !is_truth))
        return ks_fail(err, KS_BAD_INPUT, "%s: the tuned option %s needs %s", option->value.where,
                       name, is_switch ? "true or false" : "a number, a boolean or a line of text");
    if ((is_truth && !takes_truth && !value.i) || (value.kind == KS_STRING && !value.s[0]))
        return true;
    ks_buf_printf(out, "%s%s", out->size ? "\n" : "", name);
    if (is_truth) {
        ks_buf_add_text(out, !takes_truth ? "" : value.i ? "=true" : "=false");
        return true;
    }
    /* -O3 and -Xptxas=-O3 run straight into their values. */
    const char *end = name + strlen(name);
    ks_buf_add_text(out, strcmp(end - 2, "-O") == 0 || end[-1] == '=' ? "" : "=");
    ks_value_print(out, value);
    return true;
}

bool ks_tuned_options(const ks_source_template *text, const ks_value *slots, ks_arena *arena,
                      const char **options, ks_error *err)
{
    const ks_job *job = text->job;
    ks_buf lines = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < job->tuned_option_count; i++) {
        const ks_define *option = &job->tuned_options[i];
        ks_value value;
        ok = !ks_takes_tuned_option(text, option) ||
             (ks_rule_eval(option->value, slots, arena, &value, err) &&
              add_option(option, value, &lines, err));
    }
    *options = lines.size ? ks_buf_keep(&lines, arena) : NULL;
    return ok;
}
