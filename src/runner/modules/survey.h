/* What is found out about a problem once, for all of its solutions. */
#ifndef KS_RUNNER_MODULES_SURVEY_H
#define KS_RUNNER_MODULES_SURVEY_H

#include "runner/modules/exchange.h"
#include "runner/modules/problems.h"
#include "runner/sampler.h"

/* An answer that is a statistic of its inputs, such as a mean, hardly differs between draws. Draw 0
 * is the problem's own, and timed calls get those from 2 on. */
#define KS_NARROW_EXAMPLE ((ks_example_kind){.draw = 1, .change = KS_NARROWED})
enum { KS_FIRST_TIMED_DRAW = 2 };

typedef struct {
    ks_judging *judging;
    ks_problems *problems;
    ks_exchange *exchange;
    ks_sampler *sampler;
    ks_problem_facts *facts;
    const ks_example *own;
} ks_survey;

bool ks_survey_flaws(const ks_survey *survey);
bool ks_survey_times(const ks_survey *survey); /* of eager PyTorch, and of torch.compile if asked */

/* Whether its model still gives the answer that it gave, as it does on a sound device. */
bool ks_survey_again(const ks_survey *survey, bool *agrees);

/* A line for each, or "". */
char *ks_flaws_text(int32_t flaws, ks_arena *arena);

#endif
