#include "search/strategies.h"

#include "base/suggest.h"
#include "search/strategy.h"

#include <strings.h>

static const ks_strategy *const strategies[] = {
    &ks_exhaustive, &ks_random, &ks_genetic, &ks_annealing, &ks_local, &ks_pso, &ks_bayes, &ks_auto,
};

const char *ks_search_strategy_at(size_t index)
{
    return index < KS_COUNT(strategies) ? strategies[index]->name : NULL;
}

static bool answers_to(const ks_strategy *strategy, const char *name)
{
    for (const char *const *alias = strategy->aliases; alias && *alias; alias++)
        if (strcasecmp(*alias, name) == 0)
            return true;
    return strcasecmp(strategy->name, name) == 0;
}

static const ks_strategy *find(const ks_search_settings *settings, ks_error *err)
{
    if (!settings->strategy) {
        bool limited = settings->budget > 0 || settings->fraction > 0 ||
                       settings->time_limit_s > 0 || settings->confidence > 0;
        return limited ? &ks_auto : &ks_exhaustive;
    }
    const char *names[KS_COUNT(strategies)];
    for (size_t i = 0; i < KS_COUNT(strategies); i++) {
        if (answers_to(strategies[i], settings->strategy))
            return strategies[i];
        names[i] = strategies[i]->name;
    }
    ks_error_set(err, KS_BAD_INPUT, "unknown strategy '%.200s'", settings->strategy);
    ks_error_suggest(err, settings->strategy, names, KS_COUNT(names));
    return NULL;
}

const ks_strategy *ks_strategy_choose(const ks_search_settings *settings, ks_error *err)
{
    const ks_strategy *strategy = find(settings, err);
    if (strategy && settings->confidence > 0 && strategy != &ks_auto && strategy != &ks_bayes) {
        ks_error_set(err, KS_BAD_INPUT,
                     "the strategy '%s' cannot tell when to stop; use auto or bayes, or set the "
                     "confidence to 0",
                     strategy->name);
        strategy = NULL;
    }
    if (!strategy && settings->where && settings->where[0])
        ks_error_prefix(err, "%s", settings->where);
    return strategy;
}

const char *ks_search_strategy(const ks_search_settings *settings, ks_error *err)
{
    const ks_strategy *strategy = ks_strategy_choose(settings, err);
    return strategy ? strategy->name : NULL;
}
