#ifndef KS_CLI_SEARCH_OPTIONS_H
#define KS_CLI_SEARCH_OPTIONS_H

#include "cli/command.h"
#include "job/job.h"

#define KS_STRATEGY_HELP                                                                           \
    "auto (the default with a budget), exhaustive, random, genetic, annealing, local, pso or "     \
    "bayes"

#define KS_CONFIDENCE_OPTION                                                                       \
    {                                                                                              \
        "confidence", 0, "P", "stop once this sure, such as 0.9, that more search would not pay"   \
    }

/* Lays --strategy, --budget, --time-limit, --confidence, --seed and --hint over a job's own. */
bool ks_read_search_options(const ks_args *args, ks_search_settings *settings, ks_error *err);

/* Reads --minimize or --maximize. With neither, the text is NULL. */
bool ks_read_objective(const ks_args *args, ks_objective *objective, ks_error *err);

#endif
