/* The problems that a runner has met. The last few keep their processes, and their examples stay on
 * the device while there is room, so that each is made once for all of a problem's solutions. */
#ifndef KS_RUNNER_MODULES_PROBLEMS_H
#define KS_RUNNER_MODULES_PROBLEMS_H

#include "runner/modules/example.h"

typedef struct ks_problems ks_problems;

/* What has been found out about a problem. It is kept for good. Starts as zeros. */
typedef struct {
    bool is_surveyed;
    int32_t flaws;      /* a sum of ks_problem_flaw */
    bool is_stateful;   /* its answer depends on the calls that went before */
    ks_tolerance least; /* what its own rounding calls for */
    ks_timer timer;     /* of the next two; unknown until they are measured */
    double eager_ms, compiled_ms;
    uint32_t failed_changes; /* a bit for each ks_change on which it does not run */
    char *failure;           /* why it does not run at all, or NULL */
} ks_problem_facts;

ks_problems *ks_problems_create(ks_judging *judging); /* borrows it */
void ks_problems_destroy(ks_problems *problems);

/* Makes a problem the one at hand, which the rest are about. Its process uses this timer. */
ks_problem_facts *ks_problems_choose(ks_problems *problems, const ks_module_binary *module,
                                     ks_timer timer);
bool ks_problems_have_one_at_hand(const ks_problems *problems); /* with its process and answers */

/* These give NULL on failure. The problem's own example comes first, and lasts until another
 * problem is chosen. Any other lasts at least until the next is asked for. */
ks_process *ks_problem_process(ks_problems *problems);
const ks_example *ks_problem_own_example(ks_problems *problems);
const ks_example *ks_problem_example(ks_problems *problems, ks_example_kind kind);
const ks_example *ks_problem_fresh_example(ks_problems *problems, ks_example_kind kind);

/* If the own example is too large to keep, only its description stays. */
void ks_problem_shed_own_example(ks_problems *problems);

void ks_problem_end_process(ks_problems *problems); /* the next has a model that is new */

/* Gives back all memory, and keeps no example to spare until another problem is chosen. */
void ks_problems_make_room(ks_problems *problems);

#endif
