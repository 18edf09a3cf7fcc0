/* The solution that is being judged: its calls, and the checks of each. */
#ifndef KS_RUNNER_MODULES_SOLUTION_H
#define KS_RUNNER_MODULES_SOLUTION_H

#include "runner/modules/survey.h"

/* Starts as zeros, but for the first three. */
typedef struct {
    const ks_survey *survey;
    const ks_method *method;
    ks_row *row;
    ks_process *process;
    bool is_problems_fault; /* the judging's trouble */
    double kernel_ms;
    uint32_t timed_calls;
    ks_sighting sighting; /* of the last call */
} ks_solution;

/* Has a process load it, and does not wait for that. */
bool ks_solution_start(ks_solution *solution, const ks_module_binary *module);

/* Fills the row, or leaves a trouble. The survey must have its flaws. */
void ks_solution_judge(ks_solution *solution);

const char *ks_solution_end(ks_solution *solution); /* gives what it printed */

#endif
