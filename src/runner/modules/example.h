/* One set of a problem's inputs, with the right answers. They lie in the runner's memory, which the
 * problem's process fills, and which no solution's process is given. */
#ifndef KS_RUNNER_MODULES_EXAMPLE_H
#define KS_RUNNER_MODULES_EXAMPLE_H

#include "runner/modules/processes.h"
#include "runner/tolerance.h"
#include "runner/verifier.h"

/* Which one it is. All zeros is the problem's own. */
typedef struct {
    uint32_t draw;
    ks_change change;
    enum {
        KS_AS_USUAL,
        KS_OTHER_DICE,
        KS_WITHOUT_TF32,
        KS_IN_DOUBLE
    } way; /* of running the model */
} ks_example_kind;

typedef struct {
    ks_example_kind kind;
    ks_shared_memory memory;
    ks_address address;   /* of its inputs, which guard zones part; its answers follow */
    uint64_t input_bytes; /* with those zones */
    uint64_t input_checksum;
    const char *layout; /* tells Python how to make tensors of them */
    const char *shapes; /* as in a sighting */
    ks_block **answers;
    size_t answer_count;
    ks_scalar coarsest;  /* the least precise type among the floats of its inputs and weights */
    bool is_varied;      /* its `change` has changed something */
    bool changes_inputs; /* the problem's model does */
    ks_arena arena;
} ks_example;

/* NULL on failure. It takes over the memory of `spent`, if that is given and suits it: the driver
 * wipes what is given back, which slows whatever is timed meanwhile. */
ks_example *ks_example_make(ks_judging *judging, ks_process *problem, ks_example_kind kind,
                            ks_example *spent);
void ks_example_release(ks_judging *judging, ks_example *example); /* only its address becomes 0 */
void ks_example_destroy(ks_judging *judging, ks_example *example); /* accepts NULL */

/* A verifier of outputs that lie from `found` on, as the answers do. It lives in the judging's
 * arena. `own` is the problem's own example, and the least tolerance is for where the job gives
 * none. */
ks_verifier *ks_example_verifier(ks_judging *judging, const ks_example *example,
                                 const ks_example *own, ks_tolerance least, ks_address found);

double ks_kernelbench_tolerance(const ks_example *example);

bool ks_checksum(ks_judging *judging, ks_region region, uint64_t *checksum);

#endif
