/* A job: everything that a job file says, checked, with its sources and headers read in.
 * It never changes after loading. docs/job-file.md gives the meaning of each key. */
#ifndef KS_JOB_JOB_H
#define KS_JOB_JOB_H

#include "base/hash.h"
#include "expr/expr.h"
#include "job/element_type.h"
#include "job/timer.h"

/* An expression and its place. Its slots are the parameters, then the constants, then `i`. */
typedef struct {
    const ks_expr *expr; /* NULL when the job does not give it */
    const char *where;   /* "file:line" */
} ks_rule;

typedef struct {
    const char *name;
    bool define; /* becomes a macro */
    const char *where;
} ks_param;

typedef struct {
    const char *name;
    bool binding; /* it reaches a macro, a launch, an argument or the verification */
} ks_constant;

typedef struct {
    const char *name;          /* "default" when the job lists no workloads */
    const ks_value *constants; /* one for each of the job's constants */
    const ks_value *values;    /* for each parameter, a KS_LIST of distinct scalars, never empty */
    const char *task;          /* the job's task unless it has its own; may be "" */
} ks_workload;

typedef struct {
    const char *name;
    ks_rule value;
} ks_define;

typedef struct {
    const char *name; /* of a source, its file name; of a header, the name to give NVRTC */
    const char *text; /* bytes of any encoding; no BOM, LF line ends */
    bool standard;    /* our stand-in for a C or C++ standard header, which NVRTC lacks */
} ks_file;

/* Whether one of a job's headers is a Python module: of a Triton source, or of a generator. */
bool ks_file_is_python(const ks_file *file);

/* On each axis the grid is `grid` if given, else problem_size / grid_div rounded up, where
 * grid_div defaults to block. Any other rule that is not given is 1; shared_bytes is 0. */
typedef struct {
    ks_rule block[3], grid[3], problem_size[3], grid_div[3];
    ks_rule shared_bytes;
    ks_rule cluster[3], cooperative; /* neither, unless given */
} ks_launch_rule;

#define KS_JOB_ARGUMENTS "" /* in place of a name: all the job's arguments, in order */

/* One item of `launches`: a kernel, a host function, or a group of the items that follow it. In its
 * rules, `i` counts the repeats of the item, or else of the nearest group that repeats. */
typedef struct {
    const char *name; /* NULL for a group */
    bool is_function;
    size_t inner_count; /* of a group: the items in it, at any depth */
    ks_launch_rule launch;
    const char *const *arguments; /* names, of which the first may be KS_JOB_ARGUMENTS */
    size_t argument_count;
    ks_rule repeat, when;
    const char *where;
} ks_step_rule;

typedef struct ks_argument ks_argument;

typedef struct ks_language ks_language; /* see language/language.h */

/* What a variant runs: a kernel, a host function, or a list of steps. */
typedef struct {
    const ks_language *language;
    const char *name; /* a C++ name or template-id, a PTX entry, or a Triton function */
    const ks_file *sources;
    size_t source_count;
    ks_launch_rule launch;
    bool is_function; /* `name` is a host function, which needs no launch */
    /* With no steps, `name` and `launch` are the only one, and it takes the job's arguments. With
     * steps, `name` and `is_function` are the first one's, and `launch` is what they all inherit.
     */
    const ks_step_rule *steps;
    size_t step_count;
    const ks_argument *arguments; /* those that it declares for itself, beside the job's */
    size_t argument_count;
    const char *where;
} ks_kernel;

typedef enum {
    KS_FILL_NONE,   /* zeros; an `out` array is poisoned instead */
    KS_FILL_RULE,   /* a number, or an expression in i */
    KS_FILL_RANDOM, /* uniform: floats in [0, scale), integers from 0 to 99 */
    KS_FILL_NORMAL, /* mean 0, deviation scale */
    KS_FILL_FILE,
    KS_FILL_UNIFORM, /* floats in [low, high), integers from low to high */
} ks_fill_kind;

typedef struct {
    ks_fill_kind kind;
    ks_rule rule;
    double scale; /* 1 unless given */
    double low, high;
    uint64_t seed;    /* of a random fill: from the job's seed and the argument's name */
    const char *path; /* absolute */
    bool raw;         /* the file holds bare scalars of the argument's type, not .npy */
    size_t count;     /* scalars in the file */
    ks_digest digest; /* of the file */
} ks_fill;

static inline bool ks_fill_is_random(const ks_fill *fill)
{
    return fill->kind == KS_FILL_RANDOM || fill->kind == KS_FILL_NORMAL ||
           fill->kind == KS_FILL_UNIFORM;
}

/* A scratch array is written, but never compared. A runner takes an `auto` array for an input
 * until it has seen it change, and then for scratch. */
typedef enum {
    KS_ACCESS_IN,
    KS_ACCESS_OUT,
    KS_ACCESS_INOUT,
    KS_ACCESS_SCRATCH,
    KS_ACCESS_AUTO
} ks_access;

static inline bool ks_access_is_output(ks_access access)
{
    return access == KS_ACCESS_OUT || access == KS_ACCESS_INOUT;
}

typedef enum {
    KS_FORM_NUMBERS, /* a scalar or an array */
    KS_FORM_ALIAS,   /* what the argument `target` passes: of an array, its address plus `offset` */
    KS_FORM_STRUCT,
    KS_FORM_TENSOR_MAP, /* these three are views of the array `target` */
    KS_FORM_TEXTURE,
    KS_FORM_SURFACE,
    KS_FORM_NONE, /* Python's None; to C++, a null pointer */
} ks_form;

/* A view's settings. Each is a word of its row in ks_view_choices (variant/view_rules.h). */
typedef enum {
    KS_CHOICE_SWIZZLE,
    KS_CHOICE_L2_PROMOTION,
    KS_CHOICE_OUTSIDE,
    KS_CHOICE_FILTER,
    KS_CHOICE_ADDRESS,
    KS_CHOICE_COORDINATES,
    KS_CHOICE_READ,
    KS_CHOICE_LOOKUP,
    KS_CHOICE_COUNT,
} ks_view_choice;

/* The first three give lists, with the contiguous axis first. */
typedef struct {
    ks_rule shape, strides, box;
    ks_rule choices[KS_CHOICE_COUNT];
} ks_view_rule;

/* An argument of the kernel, a field of one, or a __constant__ or __device__ symbol. */
struct ks_argument {
    const char *name;
    const char *where;
    ks_rule type; /* gives a name for ks_type_parse */
    bool is_array;
    ks_rule size;  /* in elements; not given when the file decides */
    ks_rule value; /* of a scalar: a number, or a list with one for each lane */
    ks_access access;
    bool is_on_host;
    ks_fill fill;
    ks_fill expect;    /* KS_FILL_NONE, KS_FILL_RULE or KS_FILL_FILE */
    ks_rule compare;   /* how many elements, from the first, are the answer; default: all */
    bool by_sum;       /* only the sum of its elements is the answer */
    double rtol, atol; /* its own, else the job's, else NaN for the type's default */

    ks_form form;
    const char *target;
    ks_rule offset; /* in elements of the target */
    const ks_argument *fields;
    size_t field_count;
    uint64_t alignment; /* of a field or a struct, where it is more than C would give; else 0 */
    const ks_view_rule *view;
};

/* The reference kernel. Its sources and launch are the job's, where it gives none of its own. */
typedef struct {
    ks_kernel kernel;
    const ks_rule *params; /* for each of the job's parameters, the value it is pinned to, if any */
    const ks_define *defines; /* names in verify.params that are not the job's parameters */
    size_t define_count;
} ks_reference;

/* Metrics and objectives may use the results' columns, so the store parses them (store/scorer.h).
 */
typedef struct {
    const char *name;
    const char *text; /* "" for one whose values are given: by a counter, a client or an import */
    const char *where;
} ks_metric;

typedef struct {
    const char *text; /* a metric, a column, or an expression of them */
    bool maximize;
    const char *where;
} ks_objective;

typedef struct {
    const char *strategy; /* NULL when not given; search/ checks the name */
    uint64_t budget;      /* variants for each workload; 0 for no limit */
    double fraction;      /* the budget as a share of the space; 0 for no limit */
    double time_limit_s;  /* for each workload; 0 for no limit */
    uint64_t seed;
    const char *hint; /* the path of a results file to learn from, or NULL */
    const char *where;
    double confidence; /* it stops once it is so sure that more would not pay; 0 for never */
} ks_search_settings;

#define KS_MOST_CONFIDENCE 0.99

enum { KS_MAX_SAMPLES = 100000 }; /* also of finalists */

#define KS_SANITIZER_TOOLS "memcheck", "racecheck", "synccheck", "initcheck"

/* How the solutions of PyTorch problems are judged. All zeros in any other job. */
typedef struct {
    bool is_on;
    bool is_kernelbench; /* its tolerances apply */
    bool times_compiled; /* torch.compile is a second baseline */
    double rtol, atol;   /* or NaN */
} ks_module_judging;

/* Plain numbers only: it is sent to the runner as it is. */
typedef struct {
    uint32_t samples;         /* a fixed count, or 0 to adapt within the next four */
    uint32_t min_samples;     /* 7 */
    uint32_t max_samples;     /* 100 */
    double precision;         /* 0.01: half-width of the median's interval, over the median */
    double max_time_s;        /* 0.25: past min_samples, kernel time to spend on one variant */
    bool flush_l2;            /* l2: warm | flush */
    double timeout_s;         /* 10, for one launch */
    double compile_timeout_s; /* 300 */
    double compile_memory_mb; /* 8192, for one compiler */
    double give_up;           /* 0 (off): one sample is enough at this many times the best */
    uint32_t finalists;       /* 16 leading variants are measured again; 0 for none */
    bool energy;              /* also set when a metric or objective uses energy_j or power_w */
    double energy_time_s;     /* 1 */
    bool has_functions;       /* host functions run, and may use several streams at once */
    ks_timer timer;
    double coverage;   /* 0.9: what `verified` needs */
    uint32_t sanitize; /* a bit for each of KS_SANITIZER_TOOLS */
    bool sanitize_all; /* and not just the finalists */
    ks_module_judging modules;
} ks_timing;

/* One part of what rows mean. A resume or merge that finds it changed is refused by this name. */
typedef struct {
    const char *name; /* "source", "header tile.h", "compiler_options", "arguments", "timing"... */
    ks_digest digest;
} ks_facet;

typedef enum { KS_COMPILER_AUTO, KS_COMPILER_NVRTC, KS_COMPILER_NVCC } ks_compiler_choice;

typedef struct ks_candidates ks_candidates;

/* A Python file that writes a candidate for each value of `id`. */
typedef struct {
    const char *file; /* its name among the job's headers, as are the modules that it imports */
    const char *folder;
    uint64_t seed;
    const char *where;
} ks_generator;

typedef struct {
    const char *path;    /* as given */
    const char *text;    /* the job file */
    const char *name;    /* the `name` key, else the file's stem */
    const char *licence; /* may be "" */

    ks_kernel kernel;
    const ks_file *headers; /* all that the kernel and the reference include, but the toolkit's */
    size_t header_count;
    /* Absolute folders to search for what `headers` cannot hold, because a macro names the file
     * (#include NAME) or candidates do. Empty for most jobs. */
    const char *const *open_folders;
    size_t open_folder_count;
    const char *const *options; /* for NVRTC: none empty, and no -I, which `headers` has served */
    size_t option_count;
    const ks_define *tuned_options; /* each name is an option, such as --maxrregcount */
    size_t tuned_option_count;
    const char *const *libraries; /* linked with host functions */
    size_t library_count;
    ks_compiler_choice compiler;
    const char *arch;                   /* such as "sm_90a", or NULL for each GPU's own */
    const struct ks_job_target *target; /* see job_file/target.h */

    const ks_param *params;
    size_t param_count;
    const ks_constant *constants;
    size_t constant_count;
    ks_scope scope; /* the names of all slots; `i` is the last */
    const ks_workload *workloads;
    size_t workload_count; /* at least 1 */
    const ks_rule *restrictions;
    size_t restriction_count;
    const ks_define *defines;
    size_t define_count;

    uint64_t seed; /* of its random fills */
    const ks_argument *arguments;
    size_t argument_count;
    const ks_argument *symbols;
    size_t symbol_count;
    const ks_reference *reference; /* or NULL */

    /* Set when the variants are outside kernels (job_file/candidates.h). The only parameter is then
     * `id`, and `kernel` holds the name and launch for those that give none. */
    const ks_candidates *candidates;
    /* Its variants come as lines (job_file/submission.h). If they are candidates, it has only a
     * stand-in for one, and spare slots for their parameters. */
    bool is_served;
    /* Or they are generated (job_file/generator.h), and `id` counts from 0. Else NULL. */
    const ks_generator *generator;

    const ks_metric *metrics; /* the hardware counters come first */
    size_t metric_count, counter_count;
    const ks_objective *objectives;
    size_t objective_count; /* at least 1; the first guides the search */
    ks_search_settings search;
    ks_timing timing;

    const ks_facet *facets;
    size_t facet_count;
    const char *const *warnings; /* for the command to print */
    size_t warning_count;
} ks_job;

/* Its workloads are PyTorch problems, each with its source as `task`, and with solutions of its own
 * as candidates. */
static inline bool ks_job_has_problems(const ks_job *job)
{
    return job->timing.modules.is_on;
}

/* Fills job->scope.count slots. point holds an index into each parameter's values, or is NULL to
 * leave the parameters' slots alone. */
void ks_job_bind(const ks_job *job, size_t workload, const uint32_t *point, ks_value *slots);

/* Evaluates a rule that is given. An error starts with the rule's place. */
bool ks_rule_eval(ks_rule rule, const ks_value *slots, ks_arena *scratch, ks_value *result,
                  ks_error *err);

/* The same for a whole number, which may be spelt as a float (1e7, n / 2). A rule that is not
 * given leaves *result alone. */
bool ks_rule_integer(ks_rule rule, const ks_value *slots, ks_arena *scratch, int64_t *result,
                     ks_error *err);

/* The same for a condition. */
bool ks_rule_holds(ks_rule rule, const ks_value *slots, ks_arena *scratch, bool *result,
                   ks_error *err);

/* `used` has a flag for each constant. The first sets those that an expression uses. The second is
 * equal for workloads that agree on all that are set. */
void ks_job_mark_constants(const ks_job *job, const ks_expr *expr, bool *used);
ks_key ks_job_constants_key(const ks_job *job, size_t workload, const bool *used);

#endif
