#include "language/cuda/needs.h"

#include "base/file.h"
#include "cxx/tokens.h"
#include "language/cuda/options.h"
#include "language/cuda/plain_code.h"

#include <stdlib.h>

/* None of these has a stand-in. */
static const char system_headers[] =
    "any atomic bitset cctype cerrno chrono complex condition_variable csignal cstdarg ctime deque "
    "exception filesystem format fstream functional future iomanip ios iosfwd iostream istream "
    "iterator list map memory mutex new numeric optional ostream queue random regex set span "
    "sstream stack stdexcept string string_view thread tuple typeinfo unordered_map unordered_set "
    "valarray variant vector ctype.h dlfcn.h errno.h error.h fcntl.h features.h getopt.h malloc.h "
    "memory.h omp.h pthread.h sched.h search.h signal.h stdarg.h strings.h time.h unistd.h "
    "sys/stat.h sys/time.h sys/types.h";

static const char host_libraries[] =
    "cublas_v2.h cublasLt.h cudnn.h cufft.h cusparse.h cusolverDn.h cub/cub.cuh "
    "thrust/device_vector.h thrust/host_vector.h thrust/sort.h thrust/reduce.h thrust/scan.h";

typedef struct {
    const ks_job *job;
    ks_arena *arena;
    bool all_is_device; /* an option makes functions with no annotation __device__ */
    int nesting, brackets;
    int plain_words; /* so far in this declaration; -1 once it has any other token */
    const char *reason;
} search;

bool ks_is_system_header(const char *name)
{
    return ks_word_among(name, system_headers);
}

static bool is_for_host(const ks_job *job, const char *name)
{
    bool is = ks_is_system_header(name) || ks_word_among(name, host_libraries) ||
              strncmp(name, "cub/device/device_", strlen("cub/device/device_")) == 0;
    for (size_t i = 0; is && i < job->open_folder_count; i++) {
        char *path = ks_path_join(job->open_folders[i], name);
        is = !ks_file_exists(path);
        free(path);
    }
    return is;
}

static bool is_plain_word(const ks_token *token)
{
    static const char *const words[] = {"void",   "int",    "float",    "double", "bool", "char",
                                        "static", "inline", "unsigned", "long",   "*"};
    for (size_t i = 0; i < KS_COUNT(words); i++)
        if (ks_token_spells(token, words[i]))
            return true;
    return false;
}

/* A head like `static void f(int n) {`, in which no macro can stand for __device__. */
static bool starts_host_function(const search *s, const ks_token *name)
{
    if (s->all_is_device || s->nesting != 0 || s->plain_words < 1 || name->kind != KS_TOKEN_NAME)
        return false;
    ks_token t = ks_scan(name->end);
    if (!ks_token_spells(&t, "("))
        return false;
    while (ks_scan_next(&t) && !ks_token_spells(&t, "(") && !ks_token_spells(&t, ")"))
        continue;
    return ks_token_spells(&t, ")") && ks_scan_next(&t) && ks_token_spells(&t, "{");
}

static bool finds_host_code(void *context, const ks_plain_item *item)
{
    search *s = context;
    const ks_token *t = &item->token;
    if (item->header) {
        if (is_for_host(s->job, item->header))
            s->reason = ks_arena_format(s->arena, "%s includes <%s>", item->file, item->header);
        return s->reason;
    }
    s->plain_words = item->follows_gap ? -1 : s->plain_words;
    if (starts_host_function(s, t))
        s->reason = ks_arena_format(s->arena, "%s has the host function %.*s", item->file,
                                    (int)(t->end - t->at), t->at);
    /* Between brackets it may be a macro's argument, and be dropped. */
    if (ks_token_spells(t, "<<<") && !ks_token_spells(&item->previous, "operator") && !s->brackets)
        s->reason = ks_arena_format(s->arena, "%s launches a kernel", item->file);
    char mark = t->kind == KS_TOKEN_MARK ? *t->at : ' ';
    s->brackets += (mark == '(') - (mark == ')');
    s->nesting += (mark == '(' || mark == '{') - (mark == ')' || mark == '}');
    if (mark == ';' || mark == '}')
        s->plain_words = 0;
    else if (s->plain_words >= 0)
        s->plain_words = s->nesting == 0 && is_plain_word(t) ? s->plain_words + 1 : -1;
    return s->reason;
}

const char *ks_reason_for_nvcc(const ks_job *job, const ks_kernel *kernel, ks_arena *arena)
{
    if (job->compiler != KS_COMPILER_AUTO)
        return job->compiler == KS_COMPILER_NVCC ? "the job says `compiler: nvcc`" : NULL;
    bool has_function = kernel->is_function;
    for (size_t i = 0; i < kernel->step_count; i++)
        has_function = has_function || kernel->steps[i].is_function;
    if (has_function)
        return "the job calls a host function";
    search s = {.job = job, .arena = arena};
    for (size_t i = 0; i < job->option_count + job->tuned_option_count; i++) {
        const char *option = i < job->option_count ? job->options[i]
                                                   : job->tuned_options[i - job->option_count].name;
        if (ks_option_is_nvccs(option))
            return ks_arena_format(arena, "the job has the option %s", option);
        s.all_is_device =
            s.all_is_device ||
            ks_option_among(option, "-default-device --device-as-default-execution-space");
    }
    ks_plain_code_find(job, kernel, finds_host_code, &s);
    return s.reason;
}

static bool has_own_arch_word(const char *text, size_t length)
{
    static const char *const parts[] = {"wgmma",
                                        "setmaxnreg",
                                        "tcgen05",
                                        "f8f6f4",
                                        "__CUDA_ARCH_FEAT_",
                                        "__CUDA_ARCH_HAS_FEATURE__",
                                        "__CUDA_ARCH_SPECIFIC__",
                                        "__CUDA_ARCH_FAMILY_SPECIFIC__",
                                        "__CUDA_HAS_ARCH_"};
    for (size_t i = 0; i < KS_COUNT(parts); i++)
        if (memmem(text, length, parts[i], strlen(parts[i])))
            return true;
    return false;
}

static bool mentions(const ks_file *file)
{
    if (file->standard || !has_own_arch_word(file->text, strlen(file->text)))
        return false;
    for (ks_token t = {.end = file->text}; ks_scan_next(&t);)
        if (has_own_arch_word(t.at, (size_t)(t.end - t.at)))
            return true;
    return false;
}

bool ks_mentions_own_arch(const ks_job *job, const ks_kernel *kernel)
{
    bool found = false;
    for (size_t i = 0; !found && i < kernel->source_count; i++)
        found = mentions(&kernel->sources[i]);
    for (size_t i = 0; !found && i < job->header_count; i++)
        found = !ks_file_is_python(&job->headers[i]) && mentions(&job->headers[i]);
    return found;
}
