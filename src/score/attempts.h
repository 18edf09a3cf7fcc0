/* Turns the rows of results files into attempts: each is one candidate at one problem on one device
 * model, with its verdict. */
#ifndef KS_SCORE_ATTEMPTS_H
#define KS_SCORE_ATTEMPTS_H

#include "store/results.h"

#define KS_PROBLEM_KEY "problem" /* as a key to group by, it is no metadata */

typedef struct {
    const char *const *keys;       /* of the metadata to group by */
    const char *const *conditions; /* that a row must meet to be correct */
    size_t key_count, condition_count;
    bool against_compiled; /* the baseline is torch.compile, not the reference */
} ks_attempt_rules;

/* An attempt has the last of these that any of its variants has. */
typedef enum { KS_MARK_FAILED, KS_MARK_UNVERIFIED, KS_MARK_REFUSED, KS_MARK_CORRECT } ks_mark;

typedef struct {
    size_t model, problem;  /* places in the lists below */
    const ks_value *labels; /* one for each key; NaN where its metadata lacks it */
    const char *group;      /* equal for equal labels, and sorts as they should */
    ks_mark mark;
    double speedup; /* of its best correct variant; NaN without one, or without a baseline */
    int32_t flaws;  /* of its problem: a sum of ks_problem_flaw */
} ks_attempt;

/* Why a row is no attempt. */
typedef enum {
    KS_OMIT_COMPILED,
    KS_OMIT_PROBLEM_FAILS,
    KS_OMIT_TORCH_COMPILE,
    KS_OMIT_REPEATED,
    KS_OMISSION_COUNT,
} ks_omission;

typedef struct {
    const ks_attempt *items;
    const char *const *problems; /* their names, which all differ */
    const ks_device_info *models;
    size_t count, problem_count, model_count;
    size_t omitted_rows[KS_OMISSION_COUNT];
    const char *const *known_keys; /* some of those that the metadata has, to suggest */
    size_t known_key_count;
    const bool *has_key; /* for each of the rules' keys: some attempt has it */
    bool has_modules, has_kernels, is_incomplete;
} ks_attempts;

typedef struct ks_attempt_reader ks_attempt_reader;

ks_attempt_reader *ks_attempt_reader_create(const ks_attempt_rules *rules); /* borrows rules */
void ks_attempt_reader_destroy(ks_attempt_reader *reader);

/* Keeps nothing of the file. One whose rows are no candidates is KS_BAD_INPUT. */
bool ks_attempt_reader_add(ks_attempt_reader *reader, ks_results *results, const char *path,
                           ks_error *err);

/* Call it once, after the last file. The result lives as long as the reader. */
const ks_attempts *ks_attempt_reader_finish(ks_attempt_reader *reader);

#endif
