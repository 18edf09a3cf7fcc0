#include "store/tables.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// clang-format off
#define NAMED(name, owner, member, type, unit, meaning) \
    {name, KS_FIELD_##type, offsetof(owner, member), sizeof(((owner *)0)->member), unit, meaning}
#define FIELD(owner, member, type, unit, meaning) NAMED(#member, owner, member, type, unit, meaning)
#define LIST(name, group, fields, type, items, count) \
    {name, group, fields, sizeof(type), offsetof(ks_contents, items), offsetof(ks_contents, count)}
// clang-format on

static const ks_field job[] = {
    FIELD(ks_manifest, name, TEXT, "", "the job's name"),
    FIELD(ks_manifest, kernel, TEXT, "", "the kernel's name, as the job gives it"),
    FIELD(ks_manifest, language, TEXT, "", "cuda, ptx or triton"),
    FIELD(ks_manifest, licence, TEXT, "", "the licence that the job states"),
    NAMED("path", ks_manifest, job_path, TEXT, "", "the job file's path, as given"),
    NAMED("text", ks_manifest, job_text, TEXT, "", "the job file, as last run"),
    FIELD(ks_manifest, reference_kernel, TEXT, "", "the kernel that gives the right answer"),
    FIELD(ks_manifest, reference_source, TEXT, "", "the source of the reference kernel"),
    NAMED("problem_size_x", ks_manifest, problem_size[0], TEXT, "", "an expression, or empty"),
    NAMED("problem_size_y", ks_manifest, problem_size[1], TEXT, "", "an expression, or empty"),
    NAMED("problem_size_z", ks_manifest, problem_size[2], TEXT, "", "an expression, or empty"),
    FIELD(ks_manifest, is_function, FLAG, "", "1 if `kernel` is a host function"),
    FIELD(ks_manifest, reference_differs, FLAG, "",
          "1 if the reference is a host function, or has steps or arguments of its own"),
    {0},
};

static const ks_field timing[] = {
    FIELD(ks_timing, samples, UINT32, "", "a fixed number of samples, or 0 to adapt"),
    FIELD(ks_timing, min_samples, UINT32, "", "fewest samples when adapting"),
    FIELD(ks_timing, max_samples, UINT32, "", "most samples when adapting"),
    FIELD(ks_timing, precision, DOUBLE, "", "wanted half-width of the median's interval, over it"),
    FIELD(ks_timing, max_time_s, DOUBLE, "s", "kernel time to spend on one variant"),
    FIELD(ks_timing, flush_l2, FLAG, "", "1 if L2 was flushed before each sample"),
    FIELD(ks_timing, timeout_s, DOUBLE, "s", "limit for one launch"),
    FIELD(ks_timing, compile_timeout_s, DOUBLE, "s", "limit for one compile"),
    FIELD(ks_timing, compile_memory_mb, DOUBLE, "MB", "limit for one compiler"),
    FIELD(ks_timing, give_up, DOUBLE, "", "one sample is enough at this many times the best; or 0"),
    FIELD(ks_timing, finalists, UINT32, "", "leading variants to measure again"),
    FIELD(ks_timing, energy, FLAG, "", "1 if energy was measured"),
    FIELD(ks_timing, energy_time_s, DOUBLE, "s", "length of an energy measurement"),
    FIELD(ks_timing, coverage, DOUBLE, "", "the coverage that `verified` needs"),
    FIELD(ks_timing, sanitize, UINT32, "",
          "compute-sanitizer's tools: 1 memcheck, 2 racecheck, 4 synccheck and 8 initcheck, added"),
    FIELD(ks_timing, sanitize_all, FLAG, "", "1 if they ran on all variants, not just finalists"),
    {0},
};

static const ks_field options[] = {
    {"options", KS_FIELD_TEXT, 0, sizeof(char *), "", "compiler options of every variant"},
    {0},
};

static const ks_field tuned_options[] = {
    FIELD(ks_tuned_option, name, TEXT, "", "a compiler option that is tuned"),
    FIELD(ks_tuned_option, expression, TEXT, "", "its value; a boolean adds or omits it"),
    {0},
};

static const ks_field libraries[] = {
    {"libraries", KS_FIELD_TEXT, 0, sizeof(char *), "", "libraries linked with host functions"},
    {0},
};

static const ks_field headers[] = {
    FIELD(ks_file, name, TEXT, "", "the name that it is included by"),
    FIELD(ks_file, text, TEXT, "", "the header"),
    FIELD(ks_file, standard, FLAG, "", "1 for ksweep's stand-in for a standard header"),
    {0},
};

static const ks_field params[] = {
    FIELD(ks_param, name, TEXT, "", "the parameter's name"),
    FIELD(ks_param, define, FLAG, "", "1 if it becomes a macro"),
    {0},
};

static const ks_field constants[] = {
    FIELD(ks_constant, name, TEXT, "", "the constant's name"),
    FIELD(ks_constant, binding, FLAG, "", "1 if it may not change in a resume"),
    {0},
};

static const ks_field metrics[] = {
    FIELD(ks_metric, name, TEXT, "", "the metric's name"),
    NAMED("expression", ks_metric, text, TEXT, "",
          "how it is worked out; empty for a counter, and if imported"),
    {0},
};

static const ks_field objectives[] = {
    NAMED("expression", ks_objective, text, TEXT, "", "a metric, a column, or an expression"),
    FIELD(ks_objective, maximize, FLAG, "", "1 if higher is better"),
    {0},
};

static const ks_field facets[] = {
    FIELD(ks_facet, name, TEXT, "", "a part of the job that may not change in a resume"),
    NAMED("sha256", ks_facet, digest, DIGEST, "", "its hash"),
    {0},
};

static const ks_field workloads[] = {
    FIELD(ks_workload, name, TEXT, "", "the workload's name"),
    FIELD(ks_workload, task, TEXT, "", "what the kernel is to do, in the job's words"),
    {0},
};

static const ks_field devices[] = {
    FIELD(ks_device_info, kind, CHARS, "", "cuda; host, for CPU times; or recorded"),
    FIELD(ks_device_info, name, CHARS, "", "the model"),
    FIELD(ks_device_info, uuid, CHARS, "", "the GPU's UUID"),
    FIELD(ks_device_info, host, CHARS, "", "the node that it is in"),
    FIELD(ks_device_info, driver, CHARS, "", "the driver's version"),
    FIELD(ks_device_info, arch, INT64, "", "architecture: 90 for sm_90"),
    FIELD(ks_device_info, multiprocessors, INT64, "", "number of multiprocessors"),
    FIELD(ks_device_info, memory_bytes, INT64, "bytes", "device memory"),
    FIELD(ks_device_info, l2_bytes, INT64, "bytes", "L2 cache"),
    FIELD(ks_device_info, max_threads_per_block, INT64, "threads", "largest block"),
    NAMED("max_block_x", ks_device_info, max_block[0], INT64, "threads", "largest block in x"),
    NAMED("max_block_y", ks_device_info, max_block[1], INT64, "threads", "largest block in y"),
    NAMED("max_block_z", ks_device_info, max_block[2], INT64, "threads", "largest block in z"),
    NAMED("max_grid_x", ks_device_info, max_grid[0], INT64, "blocks", "largest grid in x"),
    NAMED("max_grid_y", ks_device_info, max_grid[1], INT64, "blocks", "largest grid in y"),
    NAMED("max_grid_z", ks_device_info, max_grid[2], INT64, "blocks", "largest grid in z"),
    FIELD(ks_device_info, max_shared_bytes, INT64, "bytes", "most shared memory for one block"),
    {0},
};

static const ks_field runs[] = {
    FIELD(ks_run_info, command, TEXT, "", "the command line"),
    FIELD(ks_run_info, strategy, TEXT, "", "the search strategy"),
    FIELD(ks_run_info, ksweep_version, TEXT, "", "version of ksweep"),
    FIELD(ks_run_info, nvrtc_version, TEXT, "", "version of NVRTC"),
    FIELD(ks_run_info, nvcc_version, TEXT, "", "version of nvcc, if the job surely needs it"),
    FIELD(ks_run_info, triton_version, TEXT, "", "version of Triton, if the job uses it"),
    FIELD(ks_run_info, arch, TEXT, "", "the architecture asked for; empty for each GPU's own"),
    FIELD(ks_run_info, compiler, TEXT, "", "the compiler asked for; empty for `auto`"),
    FIELD(ks_run_info, mpi_version, TEXT, "", "version of the MPI library"),
    FIELD(ks_run_info, slurm_job, TEXT, "", "Slurm's job id, if any"),
    FIELD(ks_run_info, host, TEXT, "", "the node of rank 0"),
    FIELD(ks_run_info, ranks, INT64, "", "number of MPI ranks"),
    FIELD(ks_run_info, seed, INT64, "", "the search's seed"),
    FIELD(ks_run_info, shard_index, INT64, "", "I of --shard I/N"),
    FIELD(ks_run_info, shard_count, INT64, "", "N of --shard I/N"),
    FIELD(ks_run_info, start_s, DOUBLE, "s", "when it started, since 1970 UTC"),
    FIELD(ks_run_info, end_s, DOUBLE, "s", "when it last wrote, since 1970 UTC"),
    {0},
};

static const ks_field ranks[] = {
    FIELD(ks_rank_info, run, INT32, "", "row of /runs"),
    FIELD(ks_rank_info, rank, INT32, "", "MPI rank"),
    FIELD(ks_rank_info, device, INT32, "", "row of /devices, or -1 if it only compiled"),
    FIELD(ks_rank_info, host, TEXT, "", "its node"),
    FIELD(ks_rank_info, compilers, INT64, "", "number of compiler processes"),
    FIELD(ks_rank_info, programs, INT64, "", "programs that it compiled"),
    FIELD(ks_rank_info, variants, INT64, "", "variants that it handled"),
    FIELD(ks_rank_info, wall_s, DOUBLE, "s", "wall time"),
    FIELD(ks_rank_info, compile_s, DOUBLE, "s", "time compiling, summed over its compilers"),
    FIELD(ks_rank_info, runner_s, DOUBLE, "s", "time its device was loading, checking or timing"),
    FIELD(ks_rank_info, kernel_s, DOUBLE, "s", "time its device was in the job's kernels"),
    {0},
};

static const ks_field finals[] = {
    FIELD(ks_final, workload, INT32, "", "row of /workloads"),
    FIELD(ks_final, device, INT32, "", "row of /devices"),
    FIELD(ks_final, row, INT64, "", "row of /variants"),
    FIELD(ks_final, winner, FLAG, "", "1 for the best of its workload and device model"),
    FIELD(ks_final, tied, FLAG, "", "1 for the winner and those that cannot be told from it"),
    FIELD(ks_final, time_ms, DOUBLE, "ms", "median of the rounds"),
    FIELD(ks_final, time_low_ms, DOUBLE, "ms", "low end of the median's 95% interval"),
    FIELD(ks_final, time_high_ms, DOUBLE, "ms", "high end of the median's 95% interval"),
    FIELD(ks_final, score, DOUBLE, "", "the first objective over the rounds"),
    FIELD(ks_final, score_low, DOUBLE, "", "low end of its 95% interval"),
    FIELD(ks_final, score_high, DOUBLE, "", "high end of its 95% interval"),
    {0},
};

const ks_table ks_tables[KS_TABLE_COUNT] = {
    {"job", "/job", job, 0, offsetof(ks_contents, manifest), 0},
    {"timing", "/job/timing", timing, 0, offsetof(ks_contents, manifest.timing), 0},
    LIST("options", "/job", options, char *, manifest.options, manifest.option_count),
    LIST("tuned_options", "/job/tuned_options", tuned_options, ks_tuned_option,
         manifest.tuned_options, manifest.tuned_option_count),
    LIST("libraries", "/job", libraries, char *, manifest.libraries, manifest.library_count),
    LIST("headers", "/job/headers", headers, ks_file, manifest.headers, manifest.header_count),
    LIST("params", "/job/params", params, ks_param, manifest.params, manifest.param_count),
    LIST("constants", "/job/constants", constants, ks_constant, manifest.constants,
         manifest.constant_count),
    LIST("metrics", "/job/metrics", metrics, ks_metric, manifest.metrics, manifest.metric_count),
    LIST("objectives", "/job/objectives", objectives, ks_objective, manifest.objectives,
         manifest.objective_count),
    LIST("facets", "/job/facets", facets, ks_facet, manifest.facets, manifest.facet_count),
    LIST("workloads", "/workloads", workloads, ks_workload, manifest.workloads,
         manifest.workload_count),
    LIST("devices", "/devices", devices, ks_device_info, devices, device_count),
    LIST("runs", "/runs", runs, ks_run_info, runs, run_count),
    LIST("ranks", "/ranks", ranks, ks_rank_info, ranks, rank_count),
    LIST("finals", "/finals", finals, ks_final, finals, final_count),
};

size_t ks_table_count(ks_table_id table, const ks_contents *contents)
{
    size_t count = 1;
    if (ks_tables[table].item_bytes > 0)
        memcpy(&count, (const char *)contents + ks_tables[table].count_offset, sizeof count);
    return count;
}

const void *ks_table_item(ks_table_id table, const ks_contents *contents, size_t index)
{
    const void *place = (const char *)contents + ks_tables[table].offset;
    const char *items = place;
    if (ks_tables[table].item_bytes > 0)
        memcpy((void *)&items, place, sizeof(void *));
    return items + index * ks_tables[table].item_bytes;
}

ks_kind ks_field_kind(const ks_field *field)
{
    if (field->type <= KS_FIELD_DIGEST)
        return KS_STRING;
    return field->type == KS_FIELD_FLAG     ? KS_BOOL
           : field->type == KS_FIELD_DOUBLE ? KS_FLOAT
                                            : KS_INT;
}

ks_value ks_field_get(const ks_field *field, const void *item, ks_arena *arena)
{
    const void *at = (const char *)item + field->offset;
    switch (field->type) {
    case KS_FIELD_TEXT:
        return ks_string(*(const char *const *)at ? *(const char *const *)at : "");
    case KS_FIELD_CHARS:
        return ks_string(ks_arena_copy(arena, at, strnlen(at, field->size - 1)));
    case KS_FIELD_DIGEST: {
        ks_hex hex = ks_digest_hex(at);
        return ks_string(ks_arena_strdup(arena, hex.text));
    }
    case KS_FIELD_FLAG:
        return ks_bool(*(const uint8_t *)at);
    case KS_FIELD_INT32:
        return ks_int(*(const int32_t *)at);
    case KS_FIELD_UINT32:
        return ks_int(*(const uint32_t *)at);
    case KS_FIELD_INT64:
        return ks_int(*(const int64_t *)at);
    default:
        return ks_float(*(const double *)at);
    }
}

static void set_digest(ks_digest *digest, const char *hex)
{
    for (size_t i = 0; i < sizeof digest->bytes && hex[2 * i] && hex[2 * i + 1]; i++)
        digest->bytes[i] = (uint8_t)strtoul((char[]){hex[2 * i], hex[2 * i + 1], 0}, NULL, 16);
}

void ks_field_set(const ks_field *field, void *item, ks_value value, ks_arena *arena)
{
    void *at = (char *)item + field->offset;
    if (field->type == KS_FIELD_TEXT)
        *(const char **)at = ks_arena_strdup(arena, value.s);
    else if (field->type == KS_FIELD_CHARS)
        snprintf(at, field->size, "%s", value.s);
    else if (field->type == KS_FIELD_DIGEST)
        set_digest(at, value.s);
    else if (field->type == KS_FIELD_FLAG)
        *(uint8_t *)at = value.i != 0;
    else
        memcpy(at, &value.i, field->size); /* the low bytes come first */
}
