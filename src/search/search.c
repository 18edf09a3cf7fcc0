/* What all strategies share: the budget, the shards, and that no point comes twice. */
#include "search/search.h"

#include "search/outlook.h"
#include "search/patience.h"
#include "search/strategy.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_BITS = 1 << 27, MOST_SKIPS = 1 << 14, HINTS_TRIED_FIRST = 4 };

struct ks_search {
    const ks_space *space;
    const ks_strategy *strategy;
    uint32_t shard_index, shard_count;
    double budget; /* of all shards together; may be infinite */
    double spent;  /* distinct points asked for or told */

    const ks_strategy *order; /* itself or, if it learns, `random` to fall back on */
    void *sequence;
    uint64_t steps, position; /* the candidates, and the valid points, that it has given */
    uint64_t told_ahead;      /* points that were told, and that it has not come to */
    bool ended;

    /* The points spent, for a strategy that does not learn: by rank, else by key. */
    bool remembers_proposals;
    uint64_t *bits;
    ks_map keys;

    ks_trials *trials; /* NULL unless it learns */
    bool started;      /* it has been asked */
    void *state;
    uint32_t *spot;
    double foreign; /* of the points spent, those of other shards */
    size_t next_hint;
    ks_patience patience;
    size_t passed_over, next_passed_over;
    double confidence;
};

static double share_of(const ks_search *search, double whole)
{
    return fmax(ceil((whole - search->shard_index) / search->shard_count), 0);
}

static double budget_of(const ks_search_settings *settings, const ks_space *space)
{
    double budget = settings->budget > 0 ? (double)settings->budget : INFINITY;
    if (settings->fraction <= 0 || settings->fraction >= 1)
        return budget;
    /* 0.07 of 100 is 7, though the product of those doubles is a little more. */
    return fmin(budget, ceil(settings->fraction * ks_space_size(space, NULL) * (1 - 1e-15)));
}

ks_search *ks_search_create(const ks_space *space, const ks_search_options *options, ks_error *err)
{
    const ks_strategy *strategy = ks_strategy_choose(&options->settings, err);
    if (!strategy)
        return NULL;
    /* With room for every point there is nothing to choose, and a sweep shares more compiles. */
    if (strategy == &ks_auto && options->settings.time_limit_s <= 0 &&
        options->settings.confidence <= 0 &&
        budget_of(&options->settings, space) >= ks_space_candidates(space))
        strategy = &ks_exhaustive;
    ks_search *search = ks_alloc(1, sizeof *search);
    *search = (ks_search){.space = space,
                          .strategy = strategy,
                          .shard_index = options->shard_index,
                          .shard_count = KS_MAX(options->shard_count, 1),
                          .budget = budget_of(&options->settings, space),
                          .confidence = options->settings.confidence,
                          .order = strategy->propose ? &ks_random : strategy};
    search->sequence = search->order->start(space, options);
    if (strategy->propose) {
        search->trials = ks_trials_create(space, options, ks_search_total(search));
        search->spot = ks_trials_new_spot(search->trials);
    }
    search->remembers_proposals =
        !options->is_told_first || ks_space_candidates(space) >= KS_MAX_RANK;
    return search;
}

void ks_search_destroy(ks_search *search)
{
    if (!search)
        return;
    search->order->stop(search->sequence);
    ks_trials_destroy(search->trials);
    ks_map_free(&search->keys);
    free(search->bits);
    free(search);
}

/* Spends a point of a strategy that does not learn. False if it was spent before. */
static bool spend_point(ks_search *search, const uint32_t *point, bool remember)
{
    if (remember && !search->bits && ks_space_candidates(search->space) <= MOST_BITS)
        search->bits =
            ks_alloc((size_t)ks_space_candidates(search->space) / 64 + 1, sizeof *search->bits);
    uint64_t rank = search->bits ? ks_space_rank(search->space, point) : UINT64_MAX;
    bool fresh = true;
    if (rank != UINT64_MAX) {
        uint64_t bit = (uint64_t)1 << rank % 64;
        fresh = !(search->bits[rank / 64] & bit);
        search->bits[rank / 64] |= bit;
    } else if (remember || search->keys.count > 0) {
        ks_key key = ks_index_key(point, ks_space_param_count(search->space));
        fresh = (remember ? ks_map_put(&search->keys, key, 0) : ks_map_get(&search->keys, key)) ==
                KS_ABSENT;
    }
    search->spent += fresh;
    return fresh;
}

static size_t spend_spot(ks_search *search)
{
    search->spent++;
    search->foreign += !ks_trials_owns(search->trials, search->spot);
    return ks_trials_add(search->trials, search->spot);
}

/* Shards of a fixed sequence deal out its points in turn. Those of a strategy that learns cannot
 * know each other's proposals, so they split the space itself. */
static bool take(ks_search *search, const uint32_t *point)
{
    if (!search->trials) {
        if (search->position++ % search->shard_count != search->shard_index)
            return false;
        bool fresh = spend_point(search, point, search->remembers_proposals);
        search->told_ahead -= !fresh;
        return fresh;
    }
    ks_trials_to_spot(search->trials, point, search->spot);
    if (!ks_trials_is_new(search->trials, search->spot))
        return false;
    spend_spot(search);
    return true;
}

static ks_ask next_in_sequence(ks_search *search, uint32_t *point, ks_error *err)
{
    for (int skips = 0; skips < MOST_SKIPS; skips++) {
        bool valid = false;
        search->ended =
            (double)search->position >=
                search->budget + (double)(search->patience.withdrawn + search->passed_over) ||
            !search->order->next(search->sequence, point);
        if (search->ended)
            return KS_ASK_DONE;
        search->steps++;
        if (!ks_space_admits(search->space, point, &valid, err))
            return KS_ASK_FAILED;
        if (valid && take(search, point))
            return KS_ASK_READY;
    }
    return KS_ASK_WAIT;
}

/* What was best elsewhere is the best first guess here, whatever the strategy. */
static bool propose_hint(ks_search *search)
{
    const ks_trials *trials = search->trials;
    size_t most = KS_MIN(trials->hint_count, (size_t)HINTS_TRIED_FIRST * search->shard_count);
    while (search->next_hint < most) {
        const ks_trial *hint = &trials->hints[search->next_hint++];
        ks_trials_copy_spot(trials, search->spot, hint->spot);
        if (isfinite(hint->cost) && ks_trials_is_new(trials, search->spot))
            return true;
    }
    return false;
}

static bool propose(ks_search *search)
{
    if (!search->started) {
        search->started = true;
        /* Or a resumed search would draw the same numbers again. */
        search->trials->rng.state += ks_mix(search->trials->count);
        ks_trials_sort_hints(search->trials);
        if (search->strategy->create)
            search->state = search->strategy->create(search->trials);
    }
    return search->trials->axis_count > 0 &&
           (propose_hint(search) ||
            search->strategy->propose(search->trials, search->state, search->spot));
}

static bool has_spent_budget(const ks_search *search)
{
    return search->trials ? search->spent - search->foreign >= share_of(search, search->budget)
                          : search->spent >= search->budget;
}

static ks_ask next_passed_over(ks_search *search, uint32_t *point)
{
    const ks_trials *trials = search->trials;
    for (; trials && search->next_passed_over < trials->count; search->next_passed_over++) {
        ks_trial *trial = &trials->all[search->next_passed_over];
        if (!trial->passed_over)
            continue;
        trial->passed_over = false;
        search->spent++;
        ks_trials_to_point(trials, trial->spot, point);
        return KS_ASK_READY;
    }
    return KS_ASK_DONE;
}

static ks_ask next_new(ks_search *search, uint32_t *point, ks_error *err)
{
    bool exact = false;
    double size = ks_space_size(search->space, &exact);
    if (search->ended || (exact && search->trials && (double)search->trials->count >= size))
        return KS_ASK_DONE;
    if (!search->trials)
        return next_in_sequence(search, point, err);
    if (!propose(search)) {
        ks_ask answer = next_in_sequence(search, point, err);
        search->trials->next_agent = NULL;
        return answer;
    }
    spend_spot(search);
    ks_trials_to_point(search->trials, search->spot, point);
    return KS_ASK_READY;
}

ks_ask ks_search_ask(ks_search *search, uint32_t *point, ks_error *err)
{
    if (has_spent_budget(search))
        return KS_ASK_DONE;
    ks_ask answer = next_new(search, point, err);
    return answer == KS_ASK_DONE ? next_passed_over(search, point) : answer;
}

static void finish(ks_search *search, size_t trial, double cost)
{
    ks_patience *patience = &search->patience;
    patience->most_pending = KS_MAX(patience->most_pending, search->trials->pending_count);
    ks_trials_finish(search->trials, trial, cost);
    if (search->started && search->strategy->learn)
        search->strategy->learn(search->trials, search->state, trial);
}

static size_t find_trial(ks_search *search, const uint32_t *point)
{
    ks_trials_to_spot(search->trials, point, search->spot);
    return ks_trials_find(search->trials, search->spot);
}

void ks_search_tell(ks_search *search, const uint32_t *point, double cost)
{
    if (!search->trials) {
        search->told_ahead += spend_point(search, point, true);
        return;
    }
    size_t trial = find_trial(search, point);
    if (trial == KS_NO_TRIAL)
        trial = spend_spot(search);
    if (search->trials->all[trial].pending)
        finish(search, trial, cost);
}

void ks_search_note_time(ks_search *search, const uint32_t *point, double seconds)
{
    size_t found = search->trials && seconds > 0 ? find_trial(search, point) : KS_NO_TRIAL;
    if (found == KS_NO_TRIAL)
        return;
    ks_trial *trial = &search->trials->all[found];
    /* One that failed early says nothing of how long its neighbours take. */
    if (isinf(trial->cost) && seconds < ks_trials_forecast_s(search->trials, trial->spot))
        return;
    trial->work_s = (float)seconds;
    ks_trials_learn_time(search->trials, point, seconds);
    if (isfinite(trial->cost))
        ks_patience_note_time(&search->patience, seconds);
}

void ks_search_note_demand(ks_search *search, const uint32_t *point, ks_demand demand)
{
    size_t found = search->trials ? find_trial(search, point) : KS_NO_TRIAL;
    if (found != KS_NO_TRIAL)
        search->trials->all[found].demand = demand;
}

void ks_search_note_time_left(ks_search *search, double seconds)
{
    if (search->trials)
        search->trials->left_s = seconds;
}

double ks_search_patience_s(const ks_search *search)
{
    return search->trials && has_spent_budget(search)
               ? ks_patience_s(&search->patience, search->trials)
               : INFINITY;
}

void ks_search_withdraw(ks_search *search, const uint32_t *point, double waited_s)
{
    size_t trial = find_trial(search, point);
    search->trials->all[trial].withdrawn = true;
    search->trials->is_hurried = true;
    search->patience.withdrawn++;
    search->spent--;
    finish(search, trial, NAN);
    ks_search_note_time(search, point, waited_s);
}

bool ks_search_pass_over(ks_search *search, const uint32_t *point, double cost)
{
    size_t trial = search->trials ? find_trial(search, point) : KS_NO_TRIAL;
    if (trial == KS_NO_TRIAL || !search->trials->all[trial].pending ||
        (double)search->passed_over + 1 >= search->spent)
        return false;
    search->trials->all[trial].passed_over = true;
    search->passed_over++;
    search->next_passed_over = KS_MIN(search->next_passed_over, trial);
    search->spent--;
    finish(search, trial, cost);
    return true;
}

double ks_search_chance_of_gain(const ks_search *search)
{
    bool exact = false;
    double size = ks_space_size(search->space, &exact);
    const ks_trials *trials = search->trials;
    if (!trials)
        return 1;
    return exact && (double)(trials->count - trials->pending_count) >= size
               ? 0
               : ks_chance_of_gain(trials);
}

bool ks_search_is_satisfied(const ks_search *search)
{
    return search->confidence > 0 && ks_search_chance_of_gain(search) <= 1 - search->confidence;
}

void ks_search_learn_from(ks_search *search, const ks_search *peer)
{
    ks_trials *trials = search->trials;
    if (trials && peer->trials && !search->started && trials->peer_count < KS_SEARCH_PEERS)
        trials->peers[trials->peer_count++] = peer->trials;
}

void ks_search_hint(ks_search *search, const uint32_t *point, double cost)
{
    if (!search->trials || search->started)
        return;
    ks_trials_to_spot(search->trials, point, search->spot);
    ks_trials_add_hint(search->trials, search->spot, cost);
}

bool ks_search_place_of(const ks_search *search, ks_search_place *place)
{
    *place = (ks_search_place){search->steps, search->position, search->spent};
    return !search->trials && !search->remembers_proposals && search->told_ahead == 0;
}

void ks_search_go_to(ks_search *search, ks_search_place place)
{
    search->order->skip(search->sequence, place.steps);
    search->steps = place.steps;
    search->position = place.position;
    search->spent = place.spent;
}

bool ks_search_learns(const ks_search *search)
{
    return search->trials != NULL;
}

double ks_search_total(const ks_search *search)
{
    double size = ceil(ks_space_size(search->space, NULL));
    double own = share_of(search, fmin(search->budget, size));
    return fmax(fmin(own + search->foreign, size), search->spent);
}
