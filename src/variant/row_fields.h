/* What is known about one variant: one row of the results file. */
#ifndef KS_VARIANT_ROW_FIELDS_H
#define KS_VARIANT_ROW_FIELDS_H

#include "base/value.h"
#include "job/timer.h"
#include "variant/text.h"

/* These numbers are written to files. */
typedef enum {
    KS_STATUS_OK,
    KS_STATUS_COMPILED,
    KS_STATUS_INVALID_LAUNCH,
    KS_STATUS_COMPILE_ERROR,
    KS_STATUS_COMPILE_TIMEOUT,
    KS_STATUS_LAUNCH_ERROR,
    KS_STATUS_RUNTIME_ERROR,
    KS_STATUS_TIMEOUT,
    KS_STATUS_WRONG_RESULT,
    KS_STATUS_COUNT,
} ks_status;

typedef enum {
    KS_TEXT_SOURCE,
    KS_TEXT_PTX,
    KS_TEXT_LOG,      /* for a failure its first line is the reason; then the compiler's messages */
    KS_TEXT_ENTRY,    /* the kernel's name in the PTX, mangled */
    KS_TEXT_META,     /* an outside candidate's metadata, as JSON */
    KS_TEXT_COMPILER, /* the compiler and its version, such as "nvcc 13.0.88" */
    KS_TEXT_OPTIONS,  /* its -arch option, then the tuned ones: one on each line */
    KS_TEXT_GENERATED, /* what a generator returned, as JSON */
    KS_TEXT_COUNT,
} ks_text_kind;

/* What makes the verdicts on a PyTorch problem's solutions worth less. */
typedef enum {
    KS_FLAW_RANDOM = 1,
    KS_FLAW_CONSTANT = 2,
    KS_FLAW_TINY = 4,
    KS_FLAW_FIXED_INPUTS = 8,
    KS_FLAW_FAILS = 16, /* it does not run, so the solution was not judged */
} ks_problem_flaw;

/* One kernel or host function of a variant, as its job lists it. */
typedef struct {
    const char *kernel; /* its name, with the parameters' values put in */
    int32_t step;       /* its place among those that the job lists, from 0 */
    int64_t count;      /* how many times it runs in one launch of the variant */
    int64_t grid[3], block[3], cluster[3], shared_bytes; /* the first time; -1 for a function */
    uint8_t cooperative;
    double time_ms; /* of all `count` together, or NaN */
    int32_t own;    /* of a PyTorch solution: 1 for a kernel of its own, 0 for a library's */
} ks_row_launch;

/* What is not known is NaN in a double, -1 in a signed integer, and 0 in a flag. */
typedef struct {
    uint8_t status;   /* a ks_status */
    uint8_t verified; /* enough of the output was compared with a right answer */
    int32_t workload, device, run, rank;
    int64_t proposal; /* its place in the order that the search proposed, from 0 */
    int64_t grid[3], block[3];

    double time_ms, time_min_ms, time_mean_ms, time_std_ms;
    uint8_t gave_up;     /* timed once only, being far slower than the best */
    double reference_ms; /* the reference kernel, on the same device */

    int32_t arch; /* 90 for sm_90 */
    int32_t registers;
    int64_t static_shared_bytes, dynamic_shared_bytes, local_bytes;
    int64_t spill_store_bytes, spill_load_bytes;
    double occupancy; /* theoretical, 0 to 1 */

    double compile_ms; /* what its program took to compile, whenever that was */
    uint8_t reused;    /* the program came from the cache or from another variant */
    double run_ms;     /* wall time to load, check and time it */

    double max_abs_error;  /* over all compared elements */
    double relative_error; /* |found - expected| / |expected| in the 2-norm, of the worst output */

    double sm_clock_mhz, memory_clock_mhz, temperature_c;
    int64_t throttle_reasons; /* NVML's bit mask */
    uint8_t throttled;        /* the GPU slowed itself down during the samples that were kept */
    double power_w, energy_j; /* energy of one launch */

    double timestamp_s;    /* when it was recorded, since 1970 */
    double elapsed_s;      /* time spent on its workload's search so far, over all runs */
    int64_t candidate_key; /* 63 bits of an outside candidate's key */

    uint8_t timer;   /* a ks_timer */
    double coverage; /* the share of the elements that it wrote which were compared */
    int32_t robust;  /* 1 or 0: it is right on inputs of other signs and scales, or not */

    double speedup; /* reference_ms / time_ms */
    double own_share, torch_compile_ms, torch_compile_speedup;
    int32_t problem_flaws; /* a sum of ks_problem_flaw */

    /* All borrowed. */
    const ks_value *params; /* in the manifest's order */
    size_t param_count;
    const double *samples_ms;
    size_t sample_count;
    const double *metrics; /* in the manifest's order; NULL where they have not been worked out */
    size_t metric_count;
    const ks_row_launch *launches; /* none where the numbers above say it all: one plain kernel */
    size_t launch_count;
    ks_text texts[KS_TEXT_COUNT];

    /* Neither is encoded. They only spare the store a search through its older rows. */
    bool is_new;   /* it is known to replace none */
    int64_t index; /* where it probably is among them */
} ks_row;

#endif
