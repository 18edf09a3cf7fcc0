#include "formats/export/standalone.h"

#include "backend/backends.h"
#include "base/file.h"
#include "base/map.h"
#include "base/utf8.h"
#include "compiler/entry_types.h"
#include "cxx/preprocess.h"
#include "cxx/prune.h"
#include "formats/export/ptx_entry.h"
#include "language/cuda/compile.h"
#include "language/cuda/nvrtc_build.h"
#include "process/scratch.h"

#include <stdlib.h>

#define HAS_FILE "__has_include(<"
#define PROBE "ksweep_probe"
#define KERNEL(name) "\nextern \"C\" __global__ void " name "() {}\n"

struct ks_standalone {
    const ks_manifest *manifest;
    ks_map answers; /* to the conditions that a compiler was asked */
    ks_map entries; /* likewise for names, in lasting_arena */
    char *scratch;  /* nvcc's folder, made on first use */
    ks_arena arena, lasting_arena;
    ks_program program; /* of the variant in hand */
    ks_preprocessed flat;
};

ks_standalone *ks_standalone_create(const ks_manifest *manifest, ks_error *err)
{
    ks_buf version = {0};
    bool loaded = ks_nvrtc_identify(&version, err);
    ks_buf_free(&version);
    if (!loaded)
        return NULL;
    ks_standalone *standalone = ks_alloc(1, sizeof *standalone);
    *standalone = (ks_standalone){.manifest = manifest};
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
    ks_map_free(&standalone->entries);
    ks_arena_free(&standalone->lasting_arena);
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

ks_program ks_program_of_variant(const ks_manifest *manifest, const ks_compiled_variant *variant,
                                 ks_arena *arena)
{
    const char *target = ks_ptx_target(variant->ptx, arena);
    ks_program program = {
        .language = manifest->language,
        .backend = ks_backends[0]->name,
        .source = variant->source,
        .compiler = ks_origin_is_by(variant->origin, "nvcc") ? KS_COMPILER_NVCC : KS_COMPILER_NVRTC,
        .headers = manifest->headers,
        .header_count = manifest->header_count,
        .arch = *target ? ks_arena_format(arena, "sm_%s", target) : variant->origin->arch,
    };
    program.options = ks_portable_options(manifest, variant->origin, arena, &program.option_count);
    return program;
}

ks_program ks_program_to_recompile(ks_program program, ks_arena *arena)
{
    /* nvcc assembles only the kernels that it is asked for, unless that is a host function. */
    static const ks_entry function = {.name = PROBE, .is_function = true};
    bool by_nvcc = program.compiler == KS_COMPILER_NVCC;
    bool names_function = by_nvcc && program.wants_cubin && !program.kernel;
    char *text = ks_arena_format(arena, "%s%s", program.source,
                                 names_function ? "\nvoid " PROBE "() {}\n" : KERNEL(PROBE));
    /* A source that asks for a precompiled header would need a folder to keep it in. */
    for (char *stop = text; (stop = strstr(stop, KS_HEADER_STOP));)
        memset(stop, ' ', strlen(KS_HEADER_STOP) - 1);
    program.source = text;
    program.kernel = program.kernel ? program.kernel : PROBE;
    program.entries = &function;
    program.entry_count = names_function;
    program.skips_link = !program.wants_cubin;
    if (!by_nvcc && !program.wants_cubin)
        program.arch =
            ks_arena_format(arena, "compute%s", program.arch + strcspn(program.arch, "_"));
    return program;
}

static bool build_with_nvcc(ks_standalone *s, const ks_program *program, ks_build *build)
{
    ks_error ignored;
    s->scratch = s->scratch ? s->scratch : ks_scratch_make(&ignored);
    return s->scratch && ks_cuda_compile(program, s->scratch, build);
}

static bool compile(ks_standalone *s, const char *source, const char *kernel, ks_build *build)
{
    ks_program program = s->program;
    program.source = source;
    program.kernel = kernel;
    program = ks_program_to_recompile(program, &s->arena);
    return program.compiler == KS_COMPILER_NVCC ? build_with_nvcc(s, &program, build)
                                                : ks_nvrtc_build(&program, NULL, build);
}

static bool decide(void *context, const char *preamble, const char *condition, bool *truth)
{
    enum { NO, YES, NO_ANSWER };
    ks_standalone *s = context;
    /* No macro changes which files there are, and without the preamble the answer serves all rows.
     */
    bool asks_for_file = strncmp(condition, HAS_FILE, strlen(HAS_FILE)) == 0 &&
                         strchr(condition, ')') == condition + strlen(condition) - 1;
    preamble = asks_for_file ? "" : preamble;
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
        ks_build build = {0};
        answer = !compile(s, question, NULL, &build)               ? NO_ANSWER
                 : strstr(ks_buf_text(&build.ptx), "ksweep_holds") ? YES
                                                                   : NO;
        ks_build_free(&build);
        ks_map_put(&s->answers, key, answer);
    }
    *truth = answer == YES;
    return answer != NO_ANSWER;
}

/* A job gives each header one name, and spells every #include of it that way. nvcc has the real
 * standard headers, with which ksweep's stand-ins would clash. */
static const char *find_header(void *context, const char *name)
{
    const ks_program *program = &((ks_standalone *)context)->program;
    bool by_nvcc = program->compiler == KS_COMPILER_NVCC;
    for (size_t i = 0; i < program->header_count; i++)
        if (strcmp(program->headers[i].name, name) == 0)
            return by_nvcc && program->headers[i].standard ? NULL : program->headers[i].text;
    return NULL;
}

static ks_preprocessed preprocess(ks_standalone *s, const char *source, const char *kernel,
                                  const ks_compiled_variant *variant)
{
    s->program = ks_program_of_variant(s->manifest, variant, &s->arena);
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

const char *ks_standalone_take(ks_standalone *s, const ks_compiled_variant *variant,
                               const char **names, size_t name_count)
{
    ks_arena_reset(&s->arena);
    ks_buf list = {0};
    for (size_t i = 0; i < name_count; i++)
        ks_buf_printf(&list, "%s\n;", names[i]);
    s->flat = preprocess(s, variant->source, ks_buf_keep(&list, &s->arena), variant);
    ks_tokens expanded = s->flat.kernel;
    for (size_t at = 0, start = 0, i = 0; at < expanded.count && i < name_count; at++) {
        if (!ks_tokens_is(expanded, at, ";"))
            continue;
        names[i++] = ks_tokens_line(ks_tokens_slice(expanded, start, at), &s->arena);
        start = at + 1;
    }
    return s->flat.refusal;
}

const char *ks_standalone_entry_of(ks_standalone *s, const char *name, ks_key circumstances)
{
    ks_key key = ks_key_of(name, strlen(name));
    key.low += circumstances.low;
    char *entry = ks_map_get_pointer(&s->entries, key);
    if (entry)
        return entry;
    ks_build build = {0};
    bool compiled = compile(s, s->program.source, name, &build);
    entry = ks_arena_strdup(&s->lasting_arena, compiled ? ks_buf_text(&build.entry) : "");
    ks_build_free(&build);
    ks_map_put_pointer(&s->entries, key, entry);
    return entry;
}

/* `void a::k<float, 2>(float *)` gives `a::k<float, 2>`. NULL if it is no template's instance. */
static const char *instance_of_entry(const char *entry, ks_arena *arena)
{
    static const char unnamed[] = "(anonymous namespace)::";
    char *plain = strncmp(entry, "_Z", 2) == 0 ? ks_demangle(entry) : NULL;
    for (char *at; plain && (at = strstr(plain, unnamed));)
        memmove(at, at + strlen(unnamed), strlen(at + strlen(unnamed)) + 1);
    ks_tokens words = ks_tokens_of(plain ? plain : "", arena);
    free(plain);
    size_t end = words.count;
    for (int depth = 0; end > 0 && (depth += ks_token_nesting(&words.items[--end])) != 0;)
        continue;
    /* Only a template's mangled name has the type of its result. */
    return ks_tokens_is(words, 0, "void") ? ks_tokens_line(ks_tokens_slice(words, 1, end), arena)
                                          : NULL;
}

static const char *bare_name(ks_tokens expression)
{
    const char *name = "";
    for (size_t at = 0; at < expression.count && !ks_tokens_is(expression, at, "<"); at++)
        name = expression.items[at].text;
    return name;
}

ks_rewrite ks_standalone_kernel(ks_standalone *s, const char *entry, const char *name)
{
    if (s->flat.refusal)
        return (ks_rewrite){.refusal = s->flat.refusal};
    bool names_instance = strchr(name, '<') != NULL;
    const char *instance = names_instance ? name : instance_of_entry(entry, &s->arena);
    ks_pruned pruned =
        ks_prune(s->flat.code, *entry ? entry : bare_name(ks_tokens_of(name, &s->arena)),
                 instance != NULL, &s->arena);
    ks_rewrite rewrite = {
        .code = print(s, pruned.code, instance), .instance = instance, .is_found = pruned.found};
    rewrite.is_doubtful = escape_stray_bytes(s, &rewrite.code) || s->flat.doubtful ||
                          !pruned.found || pruned.is_template != names_instance;
    return rewrite;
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
