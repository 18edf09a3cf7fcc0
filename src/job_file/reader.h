/* What the steps of loading a job share. Private to job_file/. */
#ifndef KS_JOB_FILE_READER_H
#define KS_JOB_FILE_READER_H

#include "job/job.h"
#include "job_file/document.h"
#include "job_file/text_file.h"
#include "job_file/words.h"

enum {
    KS_MAX_NAMES = 256, /* of parameters; also of constants, defines, metrics and so on */
    KS_MAX_ARGUMENTS = 1024,
    KS_MAX_SOURCE_BYTES = 16 << 20,
};

#define KS_LAUNCH_KEYS "block grid grid_div problem_size shared_bytes cluster cooperative"
#define KS_CALL_KEYS "kernel function launches arguments " KS_LAUNCH_KEYS
#define KS_FORM_KEYS "array argument offset fields align tensor_map texture surface"

typedef struct {
    ks_job *job;
    ks_arena *arena;   /* lives as long as the job */
    ks_arena *scratch; /* lives until loading ends, as the tree does */
    const ks_node *root;
    const char *folder; /* of the job file, absolute */
    ks_error *err;
    ks_texts warnings;
    int64_t multiprocessors; /* these four are the caller's options */
    uint32_t samples;
    bool skips_sources, skips_arrays;
    bool skips_answers; /* an `expect` file is opened only where it gives a type or a size */

    /* What one step leaves for later ones. */
    ks_scope variant_scope;  /* job->scope without `i` */
    ks_scope constant_scope; /* the same with the parameters hidden */
    ks_constant *constants;  /* these two are the job's, still to be completed */
    ks_workload *workloads;
    const char *candidate_folder;
    bool has_corpus;
    bool keeps_compiled; /* what torch.compile writes is a solution of each problem */
    struct ks_header_set *headers;
    struct ks_known_faults *known_faults; /* NULL for a submitted line */
} ks_job_reader;

#define KS_VERDICT_KEYS                                                                            \
    "rtol atol tolerance coverage sanitize sanitize_on" /* need no reference                       \
                                                         */

/* The steps, in the order they run. The first puts our own form in the place of a T1 root. */
bool ks_read_t1(ks_job_reader *r, bool space_only);
bool ks_read_constants(ks_job_reader *r, const char *const *sets, size_t set_count);
bool ks_read_params(ks_job_reader *r);
bool ks_read_compiler_options(ks_job_reader *r);
bool ks_read_kernel(ks_job_reader *r);
bool ks_read_arguments(ks_job_reader *r);
bool ks_read_reference(ks_job_reader *r);
bool ks_read_settings(ks_job_reader *r);
bool ks_check_rules(ks_job_reader *r);
bool ks_make_facets(ks_job_reader *r);

/* Reads the `candidates` key, with the settings that each brings, and gives the ids as a list. */
bool ks_read_candidates(ks_job_reader *r, ks_value *ids);

/* Reads the keys kernel, block, grid, problem_size, grid_div and shared_bytes. What map leaves out
 * stays as it is in kernel, except for a grid that went with another block. */
bool ks_read_plain_call(ks_job_reader *r, const ks_node *map, ks_kernel *kernel);

/* The same for all of KS_CALL_KEYS, but the job's own `arguments`. Arguments are held by name. */
bool ks_read_call(ks_job_reader *r, const ks_node *map, ks_kernel *kernel);

/* The parts of those: KS_LAUNCH_KEYS, and the parameters block_size_x, y and z as a block. */
bool ks_read_launch(ks_job_reader *r, const ks_node *map, ks_launch_rule *launch);
bool ks_read_plain_launch(ks_job_reader *r, const ks_node *map, ks_launch_rule *launch);
bool ks_read_default_block(ks_job_reader *r, ks_launch_rule *launch);
bool ks_has_block(const ks_launch_rule *launch);
bool ks_has_grid(const ks_launch_rule *launch);

/* Once the job's arguments are read: refuses a name that stands for none, or for the wrong kind. */
bool ks_check_steps(const ks_job *job, const ks_kernel *kernel, ks_error *err);

/* Adds, for hashing, all that ks_read_plain_call does not read. That is nothing for most kernels.
 */
void ks_steps_describe(ks_buf *out, const ks_kernel *kernel);

/* Reads an argument or a symbol that has a default name. A composite has a key such as `fields`. */
bool ks_read_argument(ks_job_reader *r, const ks_node *map, bool is_symbol, ks_argument *argument);
bool ks_is_composite(const ks_node *map);
bool ks_read_value(ks_job_reader *r, const ks_node *map,
                   ks_rule *value); /* of one that has a type */
bool ks_read_composite(ks_job_reader *r, const ks_node *map, ks_argument *argument);

/* For a kernel that is not the job's own: refuses one without a name, a block or a grid. */
bool ks_check_call(ks_job_reader *r, const ks_node *map, const ks_kernel *kernel, const char *what);

/* Fields. `what` names the node in messages. A NULL node is fine, and leaves the result alone. */
bool ks_field_map(ks_job_reader *r, const ks_node *node, const char *what, size_t most);
bool ks_field_list(ks_job_reader *r, const ks_node *node, const char *what, size_t most);
bool ks_field_filled(ks_job_reader *r, const ks_node *map); /* refuses a key with no value */
bool ks_field_text(ks_job_reader *r, const ks_node *node, const char *what, const char **text);
bool ks_field_path(ks_job_reader *r, const ks_node *node, const char *what, const char **path);
bool ks_field_number(ks_job_reader *r, const ks_node *node, const char *what, double least,
                     double most, double *number);
bool ks_field_name(ks_job_reader *r, const ks_node *node, const char *what); /* an identifier */

/* The allowed `keys` and `choices` are like "warm flush". *choice is a place among them. */
bool ks_field_keys(ks_job_reader *r, const ks_node *node, const char *what, const char *keys);
bool ks_refuse_keys(ks_job_reader *r, const ks_node *map, const char *keys, const char *why);
bool ks_field_choice(ks_job_reader *r, const ks_node *node, const char *what, const char *choices,
                     size_t *choice);

/* These read map[key]. */
bool ks_key_flag(ks_job_reader *r, const ks_node *map, const char *key, bool *flag);
bool ks_key_number(ks_job_reader *r, const ks_node *map, const char *key, double least, double most,
                   double *number);
bool ks_key_count(ks_job_reader *r, const ks_node *map, const char *key, int64_t least,
                  int64_t most, uint64_t *count);

/* A scalar, or a list of them, as the text of an expression. NULL on failure. */
const char *ks_expression_text(ks_job_reader *r, const ks_node *node);
const char *ks_quoted(ks_arena *arena, const char *text); /* as a string in an expression */
bool ks_field_rule(ks_job_reader *r, const ks_node *node, ks_scope scope, ks_rule *rule);
bool ks_field_condition(ks_job_reader *r, const ks_node *node, ks_rule *rule); /* or yes or no */
bool ks_field_product(ks_job_reader *r, const ks_node *node, ks_rule *rule); /* of a list's items */
bool ks_rule_from_text(ks_job_reader *r, const char *text, const ks_node *place, ks_scope scope,
                       ks_rule *rule);
bool ks_field_type(ks_job_reader *r, const ks_node *node, ks_rule *rule);
bool ks_is_type_name(const char *text);
bool ks_scope_has(ks_scope scope, const char *name);
bool ks_uses_any(const ks_expr *expr, size_t first_slot, size_t count);

const char *ks_path_in(ks_arena *arena, const char *folder, const char *path);
const char *ks_folder_of(ks_arena *arena, const char *path);
const char *ks_stem_of(ks_arena *arena, const char *path);   /* its name, less its suffix */
const char *ks_real_path(ks_arena *arena, const char *path); /* as it is, if there is none */
void ks_reader_warn(ks_job_reader *r, const ks_node *node, const char *format, ...) KS_PRINTF(3);

#endif
