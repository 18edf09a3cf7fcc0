#include "cli/init_trials.h"

#include "backend/backends.h"
#include "cli/sweep_command.h"
#include "compiler/pool.h"
#include "job_file/reader.h"
#include "job_file/starter/indexing.h"
#include "language/cuda/needs.h"
#include "language/languages.h"

#include <fnmatch.h>

enum { MOST_TRIALS = 16, MOST_DOUBLINGS = 5 };

/* A trial ends in an error of our own, so that only the compiler's front end runs. With made-up
 * values the optimizer can unroll for many minutes. */
#define OWN_ERROR "ksweep_trial"

typedef struct {
    ks_outline *outline;
    ks_pool *pool;
    bool has_host_code; /* so the job will get nvcc unasked */
    bool has_probed, has_asked_nvcc;
    ks_arena *arena;
} trials;

static const ks_timing limits = {.compile_timeout_s = 300, .compile_memory_mb = 8192};

/* The first trial leaves the tested macros undefined, and asks whether the toolkit has them. */
static const char *trial_source(const trials *t)
{
    const ks_outline *outline = t->outline;
    ks_buf source = {0};
    for (size_t i = 0; i < outline->missing_headers.count; i++)
        ks_buf_printf(&source, "#include <%s>\n", outline->missing_headers.items[i]);
    ks_buf_add_text(&source, ks_outline_settings(outline, t->has_probed, t->arena));
    for (size_t i = 0; i < outline->source_count; i++) {
        const char *name = outline->sources[i].name;
        ks_buf_printf(&source, "#line 1 \"%.*s\"\n%s\n\n", (int)strcspn(name, "\"\\\n"), name,
                      outline->sources[i].text);
    }
    for (size_t i = 0; i < outline->knobs.count && !t->has_probed; i++) {
        const ks_knob *knob = &outline->knobs.items[i];
        if (knob->is_tested)
            ks_buf_printf(&source,
                          "#ifdef %s\nstatic_assert(false, \"" OWN_ERROR " has %s.\");\n#endif\n",
                          knob->name, knob->name);
    }
    ks_buf_add_text(&source, "static_assert(false, \"" OWN_ERROR " ends\");\n");
    return ks_buf_keep(&source, t->arena);
}

/* Gives the log. */
static const char *compile(const trials *t)
{
    const ks_outline *outline = t->outline;
    ks_entry entry = {.name = ks_outline_instance(outline, t->arena),
                      .is_function = outline->is_function};
    ks_program program = {.language = ks_languages[0]->name,
                          .source = trial_source(t),
                          .kernel = entry.name,
                          .entries = &entry,
                          .entry_count = 1,
                          .options = outline->options.items,
                          .option_count = outline->options.count,
                          .headers = outline->headers,
                          .header_count = outline->header_count,
                          .arch = KS_DEFAULT_ARCH,
                          .backend = ks_backends[0]->name,
                          .compiler = outline->needs_nvcc || t->has_host_code ? KS_COMPILER_NVCC
                                                                              : KS_COMPILER_AUTO};
    ks_buf encoded = {0};
    ks_program_encode(&encoded, &program);
    ks_pool_submit(t->pool, 0, ks_buf_bytes(&encoded));
    ks_buf_free(&encoded);
    ks_error err = {0};
    ks_pool_result result;
    ks_artifact artifact;
    bool has_log = ks_pool_await(t->pool, &result, &err) &&
                   ks_artifact_decode(result.artifact, t->arena, &artifact);
    return ks_arena_strdup(t->arena, has_log ? artifact.log : err.message);
}

/* The first error that is not our own, or NULL. A template's errors come after ours. */
static const char *failure_in(const trials *t, const char *log)
{
    for (const char *line = log; *line; line += strcspn(line, "\n"), line += *line != '\0') {
        const char *text = ks_arena_copy(t->arena, line, strcspn(line, "\n"));
        if ((line == log || strstr(text, "): error")) && !strstr(text, OWN_ERROR))
            return text;
    }
    return NULL;
}

/* Compilers tell which names are undefined only in their logs. */
static ks_texts undefined_in(const trials *t, const char *log)
{
    static const char opening[] = "error: identifier \"";
    static const char closing[] = "\" is undefined";
    ks_texts names = {0};
    while ((log = strstr(log, opening))) {
        log += strlen(opening);
        size_t length = ks_word_length(log);
        if (strncmp(log + length, closing, strlen(closing)) == 0 &&
            strncmp(log + length + strlen(closing), " in device", strlen(" in device")) != 0)
            ks_texts_add(t->arena, &names, ks_arena_copy(t->arena, log, length));
    }
    return names;
}

static bool add_new(const trials *t, ks_texts *texts, const char *text)
{
    bool is_new = ks_name_index(text, texts->items, texts->count) == texts->count;
    if (is_new)
        ks_texts_add(t->arena, texts, text);
    return is_new;
}

static bool matches_any(const char *name, const char *const *patterns)
{
    while (*patterns && fnmatch(*patterns, name, 0) != 0)
        patterns++;
    return *patterns != NULL;
}

/* CUDA 13 dropped cudaThreadSynchronize and its kin, which old programs are full of. */
static const char *renaming_option(const trials *t, const char *name)
{
    static const char prefix[] = "cudaThread";
    if (strncmp(name, prefix, strlen(prefix)) != 0)
        return NULL;
    const char *verb = name + strlen(prefix);
    if (!ks_word_among(verb, "Synchronize Exit GetLimit SetLimit GetCacheConfig SetCacheConfig"))
        return NULL;
    return ks_arena_format(t->arena, "-D%s=cudaDevice%s", name,
                           strcmp(verb, "Exit") == 0 ? "Reset" : verb);
}

/* Takes up a header that the source forgot, or an option that the compiler needs. */
static bool add_remedies(const trials *t, const char *log, ks_texts undefined)
{
    static const struct {
        const char *header, *names[5];
    } homes[] = {{"cuda_fp16.h", {"half", "half2", "__half", "__half2"}},
                 {"cuda_bf16.h", {"*nv_bfloat16", "*nv_bfloat162"}},
                 {"cuda_fp8.h", {"__nv_fp8*"}},
                 {"cuda.h", {"CUtensorMap"}},
                 {"stdint.h", {"int[1368]*_t", "uint[1368]*_t", "intptr_t", "uintptr_t"}}};
    static const char *const options[] = {"--extended-lambda", "--expt-relaxed-constexpr"};
    bool added = false;
    for (size_t i = 0; i < undefined.count; i++)
        for (size_t k = 0; k < KS_COUNT(homes); k++)
            if (matches_any(undefined.items[i], homes[k].names))
                added |= add_new(t, &t->outline->missing_headers, homes[k].header);
    for (size_t i = 0; i < undefined.count; i++) {
        const char *option = renaming_option(t, undefined.items[i]);
        added |= option && add_new(t, &t->outline->options, option);
    }
    for (size_t i = 0; i < KS_COUNT(options); i++)
        if (strstr(log, options[i]))
            added |= add_new(t, &t->outline->options, options[i]);
    return added;
}

/* nvcc includes the C library unasked, so `uint` or M_PI may be no fault and no parameter. */
static bool turn_to_nvcc(trials *t, ks_texts undefined)
{
    static const char *const patterns[] = {"*_t",      "M_*",        "INFINITY", "NAN", "HUGE_VAL*",
                                           "RAND_MAX", "cuda[A-Z]*", "CU[a-z]*", NULL};
    ks_texts suspects = {0};
    for (size_t i = 0; i < undefined.count; i++) {
        const char *name = undefined.items[i];
        if (matches_any(name, patterns) || ks_is_type_name(name) || ks_is_system_macro(name))
            ks_texts_add(t->arena, &suspects, name);
    }
    if (t->has_host_code || t->has_asked_nvcc || suspects.count == 0)
        return false;
    t->has_asked_nvcc = t->outline->needs_nvcc = true;
    const char *log = compile(t);
    ks_texts still = undefined_in(t, log);
    bool helps = false;
    for (size_t i = 0; i < suspects.count && strstr(log, OWN_ERROR); i++)
        helps |= ks_name_index(suspects.items[i], still.items, still.count) == still.count;
    return t->outline->needs_nvcc = helps;
}

/* Says whether there were macros to leave undefined. */
static bool end_probe(trials *t, const char *log)
{
    ks_knobs *knobs = &t->outline->knobs;
    bool left_out = false;
    for (size_t i = knobs->count; i-- > 0 && !t->has_probed;) {
        const char *name = knobs->items[i].name;
        if (strstr(log, ks_arena_format(t->arena, OWN_ERROR " has %s.", name)))
            ks_knobs_drop(knobs, name);
        else
            left_out |= knobs->items[i].is_tested && knobs->items[i].kind != KS_KNOB_FLAG;
    }
    t->has_probed = true;
    return left_out;
}

static bool add_knobs(const trials *t, ks_texts undefined)
{
    ks_knobs *knobs = &t->outline->knobs;
    const ks_declarations *all = &t->outline->declarations;
    bool added = false;
    for (size_t i = 0; i < undefined.count; i++)
        added |= ks_knobs_add_deciding(knobs, all, undefined.items[i], t->arena);
    /* The other names may be undefined only because that macro was. */
    if (added)
        return true;
    for (size_t i = 0; i < undefined.count; i++)
        added |= ks_knobs_add_undefined(knobs, all, undefined.items[i]);
    return added;
}

/* One error can hide others, so this compiles until nothing new turns up. */
static const char *compile_until_settled(trials *t)
{
    const char *log = "";
    bool again = true;
    for (int trial = 0; again && trial < MOST_TRIALS; trial++) {
        log = compile(t);
        ks_texts undefined = undefined_in(t, log);
        again = add_remedies(t, log, undefined) || turn_to_nvcc(t, undefined);
        if (!again)
            again = end_probe(t, log) || add_knobs(t, undefined);
        ks_outline_update(t->outline, t->arena);
    }
    return failure_in(t, log);
}

static bool has_guess(const ks_knobs *knobs, ks_knob_kind kind)
{
    for (const ks_knob *knob = knobs->items; knob < knobs->items + knobs->count; knob++)
        if (knob->kind == kind && knob->origin == KS_VALUES_GUESSED && !knob->fixed &&
            !knob->block_sizes && !ks_knob_is_extent(knob))
            return true;
    return false;
}

static bool compiles_when_doubled(trials *t)
{
    ks_knobs *knobs = &t->outline->knobs;
    while (knobs->doublings++ < MOST_DOUBLINGS)
        if (!compile_until_settled(t))
            return true;
    knobs->doublings = 0;
    for (size_t i = 0; i < knobs->count; i++)
        knobs->items[i].stays_small = false;
    return false;
}

/* Code that a switch turns on has macros of its own, and small numbers may not compile. */
static const char *find_guesses(trials *t)
{
    ks_knobs *knobs = &t->outline->knobs;
    const char *failure = compile_until_settled(t);
    if (has_guess(knobs, KS_KNOB_SWITCH)) {
        knobs->switches_on = true;
        bool only_on_works = !compile_until_settled(t) && failure;
        knobs->switches_on = only_on_works;
        failure = only_on_works ? NULL : failure;
    }
    if (!failure || !strstr(failure, "): error") || !has_guess(knobs, KS_KNOB_NUMBER))
        return failure;
    if (ks_mark_divisors(t->outline->reach, knobs) && compiles_when_doubled(t))
        return NULL;
    return compiles_when_doubled(t) ? NULL : failure;
}

const char *ks_run_trials(ks_outline *outline, ks_arena *arena)
{
    trials t = {.outline = outline, .pool = ks_pool_create(1), .arena = arena};
    ks_job job = {.headers = outline->headers, .header_count = outline->header_count};
    ks_kernel kernel = {.language = ks_languages[0],
                        .sources = outline->sources,
                        .source_count = outline->source_count,
                        .is_function = outline->is_function};
    t.has_host_code = ks_reason_for_nvcc(&job, &kernel, arena) != NULL;
    ks_buf identity = {0};
    ks_error err;
    ks_pool_introduce(t.pool, ks_languages[0]->name, ks_backends[0]->name, &limits);
    const char *failure = ks_pool_identity(t.pool, &identity, &err)
                              ? find_guesses(&t)
                              : ks_arena_strdup(arena, err.message);
    ks_buf_free(&identity);
    ks_pool_destroy(t.pool);
    return failure;
}
