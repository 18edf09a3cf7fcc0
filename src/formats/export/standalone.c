#include "formats/export/standalone.h"

#include "base/file.h"
#include "base/map.h"
#include "base/utf8.h"
#include "cxx/preprocess.h"
#include "cxx/prune.h"
#include "formats/export/ptx_entry.h"
#include "language/cuda/compile.h"
#include "language/cuda/nvrtc_build.h"
#include "process/scratch.h"

#include <stdlib.h>

/* A kernel for the compiler to be asked for, so that it instantiates nothing on the source's
 * behalf. */
#define PROBE "ksweep_probe"
#define KERNEL(name) "\nextern \"C\" __global__ void " name "() {}\n"

struct ks_standalone {
    const ks_manifest *manifest;
    bool check_all;
    size_t variants[2]; /* of NVRTC, and of nvcc */
    ks_map answers;     /* to the conditions that a compiler was asked */
    char *scratch;      /* nvcc's folder, made on first use */
    ks_arena arena;
    ks_program program; /* the compiler, headers, options and architecture of the variant at hand */
};

ks_standalone *ks_standalone_create(const ks_manifest *manifest, bool check_all, ks_error *err)
{
    ks_buf version = {0};
    bool loaded = ks_nvrtc_identify(&version, err);
    ks_buf_free(&version);
    if (!loaded)
        return NULL;
    ks_standalone *standalone = ks_alloc(1, sizeof *standalone);
    *standalone = (ks_standalone){.manifest = manifest, .check_all = check_all};
    return standalone;
}

void ks_standalone_destroy(ks_standalone *standalone)
{
    if (!standalone)
        return;
    if (standalone->scratch)
        ks_remove_tree(standalone->scratch);
    free(standalone->scratch);
    ks_map_free(&standalone->answers);
    ks_arena_free(&standalone->arena);
    free(standalone);
}

const char *const *ks_portable_options(const ks_manifest *manifest, const ks_origin *origin,
                                       ks_arena *arena, size_t *count)
{
    const char **options =
        ks_arena_alloc(arena, manifest->option_count + origin->tuned_option_count, sizeof *options);
    *count = 0;
    for (size_t i = 0; i < manifest->option_count; i++)
        if (strncmp(manifest->options[i], "-I", 2) != 0)
            options[(*count)++] = manifest->options[i];
    for (size_t i = 0; i < origin->tuned_option_count; i++)
        options[(*count)++] = origin->tuned_options[i];
    return options;
}

static bool build_with_nvcc(ks_standalone *s, const ks_program *program, ks_build *build)
{
    ks_error ignored;
    s->scratch = s->scratch ? s->scratch : ks_scratch_make(&ignored);
    return s->scratch && ks_cuda_compile(program, s->scratch, build);
}

/* Gives the PTX, or "" if it does not compile. */
static const char *compile(ks_standalone *s, const char *source, const char *kernel,
                           bool with_headers)
{
    ks_program program = s->program;
    /* A source that asks for a precompiled header would need a folder to keep it in. */
    char *text = ks_arena_format(&s->arena, "%s" KERNEL(PROBE), source);
    for (char *stop = text; (stop = strstr(stop, KS_HEADER_STOP));)
        memset(stop, ' ', strlen(KS_HEADER_STOP) - 1);
    program.source = text;
    program.kernel = kernel ? kernel : PROBE;
    program.header_count = with_headers ? program.header_count : 0;
    ks_build build = {0};
    bool compiled = program.compiler == KS_COMPILER_NVCC ? build_with_nvcc(s, &program, &build)
                                                         : ks_nvrtc_build(&program, NULL, &build);
    const char *ptx = ks_arena_strdup(&s->arena, compiled ? ks_buf_text(&build.ptx) : "");
    ks_build_free(&build);
    return ptx;
}

static bool decide(void *context, const char *preamble, const char *condition, bool *truth)
{
    enum { NO, YES, NO_ANSWER };
    ks_standalone *s = context;
    const char *question =
        ks_arena_format(&s->arena, "%s#if %s" KERNEL("ksweep_holds") "#endif", preamble, condition);
    ks_buf facts = {0};
    ks_put_text(&facts, question);
    ks_put_text(&facts, s->program.arch);
    ks_put_u8(&facts, (uint8_t)s->program.compiler);
    for (size_t i = 0; i < s->program.option_count; i++)
        ks_put_text(&facts, s->program.options[i]);
    ks_key key = ks_key_of(facts.data, facts.size);
    ks_buf_free(&facts);
    uint64_t answer = ks_map_get(&s->answers, key);
    if (answer == KS_ABSENT) {
        const char *ptx = compile(s, question, NULL, true);
        answer = !*ptx ? NO_ANSWER : strstr(ptx, "ksweep_holds") ? YES : NO;
        ks_map_put(&s->answers, key, answer);
    }
    *truth = answer == YES;
    return answer != NO_ANSWER;
}

/* A job gives each header one name, and spells every #include of it that way. */
static const char *find_header(void *context, const char *name)
{
    const ks_manifest *manifest = ((ks_standalone *)context)->manifest;
    for (size_t i = 0; i < manifest->header_count; i++)
        if (strcmp(manifest->headers[i].name, name) == 0)
            return manifest->headers[i].text;
    return NULL;
}

/* The kernel's name expression, with the parameters' values in place of their names. */
static const char *spell_kernel(ks_standalone *s, const ks_value *params)
{
    ks_tokens name = ks_tokens_of(s->manifest->kernel, &s->arena);
    ks_buf value = {0};
    for (size_t at = 0; at < name.count; at++) {
        for (size_t i = 0; i < s->manifest->param_count; i++) {
            if (!ks_tokens_is(name, at, s->manifest->params[i].name))
                continue;
            ks_buf_truncate(&value, 0);
            ks_value_print(&value, params[i].kind == KS_BOOL ? ks_int(params[i].i) : params[i]);
            name.items[at].text = ks_arena_strdup(&s->arena, ks_buf_text(&value));
            break;
        }
    }
    ks_buf_free(&value);
    return ks_tokens_line(name, &s->arena);
}

static ks_preprocessed preprocess(ks_standalone *s, const char *source, const char *kernel,
                                  const ks_compiled_variant *variant)
{
    bool by_nvcc = ks_origin_is_by(variant->origin, "nvcc");
    s->program = (ks_program){
        .compiler = by_nvcc ? KS_COMPILER_NVCC : KS_COMPILER_NVRTC,
        .skips_link = true,
        .headers = s->manifest->headers,
        .header_count = s->manifest->header_count,
        .arch = ks_arena_format(&s->arena, "%s_%s", by_nvcc ? "sm" : "compute",
                                ks_ptx_target(variant->ptx, &s->arena)),
    };
    s->program.options =
        ks_portable_options(s->manifest, variant->origin, &s->arena, &s->program.option_count);
    ks_preprocess_input input = {
        source, kernel, s->program.options, s->program.option_count, find_header, decide, s};
    return ks_preprocess(&input, &s->arena);
}

/* An export is UTF-8, so a literal's other bytes become escapes. True if there were any. */
static bool escape_stray_bytes(ks_standalone *s, const char **code)
{
    ks_buf text = {0};
    const char *copied = *code;
    uint32_t unused;
    for (const char *at = copied; *at;) {
        size_t size = *at & 0x80 ? ks_utf8_decode(at, &unused) : 1;
        if (size == 0) {
            ks_buf_printf(&text, "%.*s\\%o", (int)(at - copied), copied, (uint8_t)*at);
            copied = at + 1;
        }
        at += KS_MAX(size, 1);
    }
    bool any = text.size > 0;
    if (any)
        *code = ks_arena_format(&s->arena, "%s%s", text.data, copied);
    ks_buf_free(&text);
    return any;
}

/* `instance` is a template-id, or NULL. */
static const char *print(ks_standalone *s, ks_tokens code, const char *instance)
{
    ks_buf text = {0};
    ks_tokens_print(&text, code);
    if (instance)
        ks_buf_printf(&text, "\ntemplate __global__ decltype(%s) %s;\n", instance, instance);
    return ks_buf_keep(&text, &s->arena);
}

static const char *check(ks_standalone *s, const ks_compiled_variant *variant, const char *code,
                         const char *instance)
{
    const char *ptx = compile(s, code, NULL, false);
    if (!*ptx)
        return s->program.compiler == KS_COMPILER_NVCC
                   ? "its source does not compile alone, or nvcc is not installed"
                   : "its source does not compile alone";
    if (ks_ptx_same_entry(ptx, variant->ptx, variant->entry))
        return NULL;
    /* The row may be from another version of the compiler: then this one must agree with itself. */
    const char *original = compile(s, variant->source, instance, true);
    if (!ks_ptx_same_entry(original, variant->ptx, variant->entry) &&
        ks_ptx_same_entry(original, ptx, variant->entry))
        return NULL;
    return "alone, its source compiles to other PTX";
}

ks_rewrite ks_standalone_variant(ks_standalone *s, const ks_compiled_variant *variant)
{
    ks_arena_reset(&s->arena);
    ks_preprocessed flat =
        preprocess(s, variant->source, spell_kernel(s, variant->params), variant);
    if (flat.refusal)
        return (ks_rewrite){.refusal = flat.refusal};
    const char *name = ks_tokens_line(flat.kernel, &s->arena);
    const char *instance = strchr(name, '<') ? name : NULL;
    ks_pruned pruned = ks_prune(flat.code, variant->entry, instance != NULL, &s->arena);
    const char *code = print(s, pruned.code, instance);

    size_t number = ++s->variants[s->program.compiler == KS_COMPILER_NVCC];
    bool sampled = (number & (number - 1)) == 0;
    bool doubtful = escape_stray_bytes(s, &code) || flat.doubtful || !pruned.found ||
                    pruned.is_template != (instance != NULL);
    if (!s->check_all && !sampled && !doubtful)
        return (ks_rewrite){.code = code};
    const char *refusal = check(s, variant, code, instance);
    s->check_all = s->check_all || refusal;
    return (ks_rewrite){refusal ? NULL : code, refusal, .checked = true};
}

static const char *bare_name(ks_tokens expression)
{
    const char *name = "";
    for (size_t at = 0; at < expression.count && !ks_tokens_is(expression, at, "<"); at++)
        name = expression.items[at].text;
    return name;
}

ks_rewrite ks_standalone_reference(ks_standalone *s, const ks_compiled_variant *variant)
{
    ks_arena_reset(&s->arena);
    const ks_manifest *manifest = s->manifest;
    const char *first_file = strstr(variant->source, "#line 1 \"");
    const char *source =
        ks_arena_format(&s->arena, "%.*s%s", first_file ? (int)(first_file - variant->source) : 0,
                        variant->source, manifest->reference_source);
    ks_preprocessed flat = preprocess(s, source, manifest->reference_kernel, variant);
    if (flat.refusal)
        return (ks_rewrite){.refusal = flat.refusal};
    const char *name = bare_name(flat.kernel);
    bool shares_file = strstr(variant->source, manifest->reference_source) != NULL;
    ks_pruned pruned = ks_prune(flat.code, name, false, &s->arena);
    if (shares_file &&
        (!pruned.found || strcmp(name, bare_name(ks_tokens_of(manifest->kernel, &s->arena))) == 0))
        return (ks_rewrite){.refusal = "the job has no task, and its reference shows the answer"};
    return (ks_rewrite){.code = print(s, pruned.code, NULL)};
}
