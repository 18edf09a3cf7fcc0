#include "cli/search_options.h"

#include "search/strategies.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static bool read_budget(const char *text, ks_search_settings *settings, ks_error *err)
{
    char *end = NULL;
    double number = strtod(text, &end);
    bool is_percent = strcmp(end, "%") == 0;
    number /= is_percent ? 100 : 1;
    bool is_share = is_percent || number < 1;
    if ((*end && !is_percent) || !(number > 0) ||
        (is_share ? number > 1 : number != floor(number) || number > 1e18))
        return ks_fail(err, KS_BAD_INPUT,
                       "--budget takes a number of variants, or a share of the space such as "
                       "10%% or 0.1, not '%s'",
                       text);
    settings->budget = is_share ? 0 : (uint64_t)number;
    settings->fraction = is_share ? number : 0;
    return true;
}

bool ks_read_search_options(const ks_args *args, ks_search_settings *settings, ks_error *err)
{
    const char *budget = ks_args_text(args, "budget", NULL);
    if (ks_args_has(args, "strategy")) {
        settings->strategy = ks_args_text(args, "strategy", NULL);
        settings->where = "--strategy";
    }
    settings->hint = ks_args_text(args, "hint", settings->hint);
    return (!budget || read_budget(budget, settings, err)) &&
           ks_args_number(args, "time-limit", 1e-3, 1e9, &settings->time_limit_s, err) &&
           ks_args_number(args, "confidence", 0, KS_MOST_CONFIDENCE, &settings->confidence, err) &&
           ks_args_integer(args, "seed", 0, INT64_MAX, &settings->seed, err) &&
           ks_search_strategy(settings, err);
}

bool ks_read_objective(const ks_args *args, ks_objective *objective, ks_error *err)
{
    bool maximize = ks_args_has(args, "maximize");
    if (maximize && ks_args_has(args, "minimize"))
        return ks_fail(err, KS_BAD_INPUT, "give --minimize or --maximize, not both");
    *objective =
        (ks_objective){ks_args_text(args, maximize ? "maximize" : "minimize", NULL), maximize, ""};
    return true;
}
