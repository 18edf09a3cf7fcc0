#include "variant/columns.h"

#include <math.h>
#include <string.h>

// clang-format off
#define COLUMN(field, type, unit, meaning) \
    {#field, KS_COLUMN_##type, offsetof(ks_row, field), 1, unit, meaning}
#define TRIPLE(field, unit, meaning) \
    {#field, KS_COLUMN_INT64, offsetof(ks_row, field), 3, unit, meaning}
#define OF_LAUNCH(field, type, lanes, unit, meaning) \
    {#field, KS_COLUMN_##type, offsetof(ks_row_launch, field), lanes, unit, meaning}
// clang-format on

const ks_column ks_columns[] = {
    COLUMN(status, STATUS, "", "how the variant ended"),
    COLUMN(verified, FLAG, "", "1 where enough of the output was compared with a right answer"),
    COLUMN(workload, INDEX, "", "row of /workloads"),
    COLUMN(device, INDEX, "", "row of /devices, or -1"),
    COLUMN(run, INDEX, "", "row of /runs, or -1"),
    COLUMN(rank, INDEX, "", "MPI rank that handled it, or -1"),
    COLUMN(proposal, INT64, "", "place in the order that the search proposed, from 0"),
    TRIPLE(grid, "blocks", "grid size in x, y and z"),
    TRIPLE(block, "threads", "block size in x, y and z"),
    COLUMN(time_ms, DOUBLE, "ms", "median of the samples; NaN unless ok"),
    COLUMN(time_min_ms, DOUBLE, "ms", "shortest sample"),
    COLUMN(time_mean_ms, DOUBLE, "ms", "mean of the samples"),
    COLUMN(time_std_ms, DOUBLE, "ms", "standard deviation of the samples"),
    COLUMN(gave_up, FLAG, "", "1 where it was timed once only, being far slower than the best"),
    COLUMN(reference_ms, DOUBLE, "ms", "time of the reference kernel on the same device"),
    COLUMN(arch, INT32, "", "architecture compiled for: 90 for sm_90"),
    COLUMN(registers, INT32, "registers", "registers of one thread"),
    COLUMN(static_shared_bytes, INT64, "bytes", "shared memory that the kernel declares"),
    COLUMN(dynamic_shared_bytes, INT64, "bytes", "shared memory given at the launch"),
    COLUMN(local_bytes, INT64, "bytes", "local memory of one thread"),
    COLUMN(spill_store_bytes, INT64, "bytes", "register spill stores"),
    COLUMN(spill_load_bytes, INT64, "bytes", "register spill loads"),
    COLUMN(occupancy, DOUBLE, "", "theoretical occupancy, from 0 to 1"),
    COLUMN(compile_ms, DOUBLE, "ms", "what its program took to compile, whenever that was"),
    COLUMN(reused, FLAG, "", "1 where the program came from the cache or from another variant"),
    COLUMN(run_ms, DOUBLE, "ms", "wall time to load, check and time it"),
    COLUMN(max_abs_error, DOUBLE, "", "largest |found - expected| over the compared elements"),
    COLUMN(relative_error, DOUBLE, "",
           "|found - expected| / |expected| in the 2-norm, of the worst output"),
    COLUMN(sm_clock_mhz, DOUBLE, "MHz", "multiprocessor clock while it was timed"),
    COLUMN(memory_clock_mhz, DOUBLE, "MHz", "memory clock while it was timed"),
    COLUMN(temperature_c, DOUBLE, "degC", "GPU temperature while it was timed"),
    COLUMN(throttle_reasons, INT64, "", "NVML's bit mask of reasons for a lowered clock"),
    COLUMN(throttled, FLAG, "", "1 where the GPU slowed itself down during the kept samples"),
    COLUMN(power_w, DOUBLE, "W", "mean power while it ran"),
    COLUMN(energy_j, DOUBLE, "J", "energy of one launch"),
    COLUMN(timestamp_s, DOUBLE, "s", "when it was recorded, since 1970 UTC"),
    COLUMN(elapsed_s, DOUBLE, "s", "time spent on its workload's search so far, over all runs"),
    COLUMN(candidate_key, INT64, "", "63 bits of the hash of an outside candidate, or -1"),
    COLUMN(timer, TIMER, "", "what measured time_ms"),
    COLUMN(coverage, DOUBLE, "", "the share of the elements that it wrote which were compared"),
    COLUMN(robust, INT32, "",
           "1 where a candidate is also right on inputs of other signs and scales, 0 where it is "
           "not, and -1 where that was not tried"),
    COLUMN(speedup, DOUBLE, "", "reference_ms / time_ms"),
    COLUMN(own_share, DOUBLE, "", "the share of a solution's GPU time that is in its own kernels"),
    COLUMN(torch_compile_ms, DOUBLE, "ms", "time of its problem under torch.compile"),
    COLUMN(torch_compile_speedup, DOUBLE, "", "torch_compile_ms / time_ms"),
    COLUMN(problem_flaws, INT32, "",
           "of a solution's problem, a sum of: 1 it is random, 2 its output is constant, 4 its "
           "output is tiny, 8 its inputs never change, 16 it fails"),
};

const ks_column ks_launch_columns[] = {
    OF_LAUNCH(step, INT32, 1, "", "its place among the steps that the job lists, from 0"),
    OF_LAUNCH(count, INT64, 1, "", "how many times it runs in one launch of the variant"),
    OF_LAUNCH(grid, INT64, 3, "blocks", "grid size the first time; -1 for a host function"),
    OF_LAUNCH(block, INT64, 3, "threads", "block size the first time; -1 for a host function"),
    OF_LAUNCH(cluster, INT64, 3, "blocks", "cluster size; 0 for none, -1 for a host function"),
    OF_LAUNCH(shared_bytes, INT64, 1, "bytes", "shared memory given at the launch"),
    OF_LAUNCH(cooperative, FLAG, 1, "", "1 for a cooperative launch"),
    OF_LAUNCH(time_ms, DOUBLE, 1, "ms", "time of all `count` together"),
    OF_LAUNCH(own, INT32, 1, "", "of a PyTorch solution: 1 for its own kernel, 0 for a library's"),
};

const char *const ks_status_names[KS_STATUS_COUNT] = {
    "ok",           "compiled",      "invalid_launch", "compile_error", "compile_timeout",
    "launch_error", "runtime_error", "timeout",        "wrong_result",
};

const char *const ks_timer_names[KS_TIMER_COUNT] = {"unknown", "events", "cupti", "cpu",
                                                    "returned"};

const char *const ks_text_names[KS_TEXT_COUNT] = {"source", "ptx",      "log",     "entry",
                                                  "meta",   "compiler", "options", "generated"};

const char *const ks_text_meanings[KS_TEXT_COUNT] = {
    "the exact source, macros included",
    "the PTX",
    "the reason for a failure on the first line, then the compiler's messages",
    "the kernel's mangled name",
    "an outside candidate's metadata, as JSON",
    "the compiler and its version",
    "the -arch option that it was compiled with, then the tuned options: one on each line",
    "what the job's generator returned for it, as JSON",
};

ks_column_set ks_column_at(size_t offset)
{
    for (size_t i = 0; i < KS_COLUMN_COUNT; i++)
        if (ks_columns[i].offset == offset)
            return (ks_column_set)1 << i % KS_COLUMN_SET_BITS;
    return 0;
}

size_t ks_column_bytes(const ks_column *column)
{
    static const size_t lane_bytes[] = {
        [KS_COLUMN_STATUS] = 1, [KS_COLUMN_TIMER] = 1, [KS_COLUMN_FLAG] = 1,
        [KS_COLUMN_INDEX] = 4,  [KS_COLUMN_INT32] = 4, [KS_COLUMN_INT64] = 8,
        [KS_COLUMN_DOUBLE] = 8,
    };
    return lane_bytes[column->type] * column->lanes;
}

static ks_value known(int64_t number)
{
    return number == -1 ? ks_float(NAN) : ks_int(number);
}

ks_value ks_column_value(const ks_column *column, size_t lane, const void *row)
{
    const void *field = (const char *)row + column->offset;
    switch (column->type) {
    case KS_COLUMN_STATUS:
        return ks_string(ks_status_names[*(const uint8_t *)field]);
    case KS_COLUMN_TIMER: {
        uint8_t timer = *(const uint8_t *)field;
        return timer && timer < KS_TIMER_COUNT ? ks_string(ks_timer_names[timer]) : ks_float(NAN);
    }
    case KS_COLUMN_FLAG:
        return ks_int(*(const uint8_t *)field);
    case KS_COLUMN_INDEX:
        return ks_int(*(const int32_t *)field);
    case KS_COLUMN_INT32:
        return known(*(const int32_t *)field);
    case KS_COLUMN_INT64:
        return known(((const int64_t *)field)[lane]);
    default:
        return ks_float(*(const double *)field);
    }
}

const char *ks_column_lane_name(const ks_column *column, size_t lane, ks_arena *arena)
{
    if (column->lanes == 1)
        return column->name;
    return ks_arena_format(arena, "%s_%c", column->name, "xyz"[lane]);
}
