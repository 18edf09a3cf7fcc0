#include "cli/sweep_options.h"

#include "base/suggest.h"
#include "cli/search_options.h"
#include "job_file/target.h"
#include "language/cuda/nvrtc_build.h"
#include "search/strategies.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static const double DEFAULT_CACHE_GIB = 8;
static const double DEFAULT_SILENCE_S = 30;

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value && value[0] ? value : NULL;
}

static bool read_shard(const ks_args *args, ks_sweep_options *options, ks_error *err)
{
    const char *text = ks_args_text(args, "shard", NULL);
    if (!text)
        return true;
    char *end = NULL;
    unsigned long long index = strtoull(text, &end, 10);
    unsigned long long count =
        *end == '/' && isdigit((unsigned char)end[1]) ? strtoull(end + 1, &end, 10) : 0;
    if (!isdigit((unsigned char)text[0]) || *end || index >= count || count > INT32_MAX)
        return ks_fail(err, KS_BAD_INPUT, "--shard takes I/N, with I from 0 to N - 1, not '%s'",
                       text);
    options->shard_index = (uint32_t)index;
    options->shard_count = (uint32_t)count;
    return true;
}

static bool add_retry(const char *name, uint32_t *retry, ks_error *err)
{
    enum { FAILURES = KS_STATUS_COUNT - KS_STATUS_INVALID_LAUNCH };
    uint32_t named = 0;
    for (unsigned status = KS_STATUS_INVALID_LAUNCH; status < KS_STATUS_COUNT; status++)
        if (strcmp(name, ks_status_names[status]) == 0 || strcmp(name, "failed") == 0)
            named |= 1U << status;
    *retry |= named;
    if (named)
        return true;
    ks_error_set(err, KS_BAD_INPUT, "--retry takes 'failed' or the status of a failure, not '%s'",
                 name);
    ks_error_suggest(err, name, ks_status_names + KS_STATUS_INVALID_LAUNCH, FAILURES);
    return false;
}

static bool read_retry(const ks_args *args, uint32_t *retry, ks_error *err)
{
    size_t count = 0;
    const char *const *lists = ks_args_all(args, "retry", &count);
    for (size_t i = 0; i < count; i++) {
        char *rest = ks_arena_strdup(args->arena, lists[i]);
        for (const char *name; (name = strsep(&rest, ","));)
            if (!add_retry(name, retry, err))
                return false;
    }
    return true;
}

static bool read_cache(const ks_args *args, ks_sweep_options *options, ks_error *err)
{
    if (ks_args_has(args, "no-cache"))
        return !ks_args_has(args, "cache") ||
               ks_fail(err, KS_BAD_INPUT, "give --cache or --no-cache, not both");
    const char *folder = ks_args_text(args, "cache", variable("KSWEEP_CACHE"));
    if (!folder && variable("XDG_CACHE_HOME"))
        folder = ks_arena_format(args->arena, "%s/ksweep", variable("XDG_CACHE_HOME"));
    if (!folder && variable("HOME"))
        folder = ks_arena_format(args->arena, "%s/.cache/ksweep", variable("HOME"));
    const char *setting = variable("KSWEEP_CACHE_LIMIT");
    char *end = NULL;
    double limit_gib = setting ? strtod(setting, &end) : DEFAULT_CACHE_GIB;
    if (setting && (*end || !(limit_gib > 0 && limit_gib <= 1e9)))
        return ks_fail(err, KS_BAD_INPUT, "KSWEEP_CACHE_LIMIT must be a number of GiB, not '%s'",
                       setting);
    if (!ks_args_number(args, "cache-limit", 1e-6, 1e9, &limit_gib, err))
        return false;
    options->cache_folder = folder;
    options->cache_limit_bytes = (uint64_t)(limit_gib * (1 << 30));
    return true;
}

bool ks_choose_arch(const ks_args *args, const ks_job *job, const char **arch, ks_error *err)
{
    *arch = ks_args_text(args, "arch", job->arch);
    if (!job->arch || ks_args_has(args, "arch") || ks_nvrtc_check_arch(job->arch, err))
        return true;
    ks_error_prefix(err, "%s", job->target->arch_where);
    return false;
}

/* A pattern that matches only one job must still find the folder, so one job may name it too. */
static bool read_output(const ks_args *args, const ks_job *job, ks_sweep_options *options,
                        ks_error *err)
{
    const char *given = ks_args_text(args, "output", "output/");
    size_t length = strlen(given);
    struct stat status;
    bool exists = stat(given, &status) == 0;
    bool has_slash = length > 0 && given[length - 1] == '/';
    options->output = given;
    if (!has_slash && !(exists && S_ISDIR(status.st_mode))) {
        if (!options->is_one_of_many)
            return true;
        if (exists || length == 0 || (length > 3 && strcmp(given + length - 3, ".h5") == 0))
            return ks_fail(err, KS_BAD_INPUT,
                           "each job has a file of its own, so with several -o takes a folder, not "
                           "'%s'",
                           given);
    }
    const char *shard = options->shard_count > 1
                            ? ks_arena_format(args->arena, ".shard-%u-of-%u", options->shard_index,
                                              options->shard_count)
                            : "";
    options->output =
        ks_arena_format(args->arena, "%s%s%s%s.h5", given, has_slash ? "" : "/", job->name, shard);
    return true;
}

bool ks_read_sweep_options(const ks_args *args, const ks_job *job, bool compile_only,
                           ks_sweep_options *options, ks_error *err)
{
    uint64_t team_size = 0;
    *options = (ks_sweep_options){
        .command = args->line,
        .compile_only = compile_only,
        .overwrite = ks_args_has(args, "overwrite"),
        .is_one_of_many = args->operands.count > 1,
        .search = job->is_served ? (ks_search_settings){.where = job->path} : job->search,
        .silence_s = DEFAULT_SILENCE_S};
    if (compile_only) /* it gives no times to be sure of */
        options->search.confidence = 0;
    if (!ks_read_search_options(args, &options->search, err) || !read_shard(args, options, err) ||
        !read_retry(args, &options->retry, err) || !read_cache(args, options, err) ||
        !ks_args_number(args, "rank-timeout", 1, 1e6, &options->silence_s, err) ||
        !ks_args_integer(args, "team-size", 1, INT32_MAX, &team_size, err))
        return false;
    options->team_size = (uint32_t)team_size;
    /* Compiling gives no times to learn from, so a budget is spent on a sample. */
    if (compile_only && !options->search.strategy &&
        strcmp(ks_search_strategy(&options->search, err), "auto") == 0) {
        options->search.strategy = "random";
        ks_warn("compiling a random sample; pass --strategy random to the run, so that it measures "
                "the same one");
    }
    return read_output(args, job, options, err);
}
