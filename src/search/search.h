/* Strategies behind one ask/tell interface. They do no I/O, take results in any order, and never
 * propose a point twice, or one that they have been told about, unless it was passed over. */
#ifndef KS_SEARCH_SEARCH_H
#define KS_SEARCH_SEARCH_H

#include "search/demand.h"
#include "search/options.h"
#include "search/strategies.h"
#include "space/space.h"

typedef struct ks_search ks_search;

typedef enum {
    KS_ASK_READY,
    KS_ASK_WAIT, /* nothing now: ask again later. Also ends a long run of skipped points. */
    KS_ASK_DONE,
    KS_ASK_FAILED,
} ks_ask;

/* Borrows space. */
ks_search *ks_search_create(const ks_space *space, const ks_search_options *options, ks_error *err);
void ks_search_destroy(ks_search *search); /* accepts NULL */

ks_ask ks_search_ask(ks_search *search, uint32_t *point, ks_error *err);

/* A lower cost is better, and may be negative; NaN is a failure. A point that was never asked for,
 * such as a row of a resumed file, is learnt from and spends budget like any other. */
void ks_search_tell(ks_search *search, const uint32_t *point, double cost);

/* A cost from another GPU or problem size: guidance that spends no budget. Before the first ask. */
void ks_search_hint(ks_search *search, const uint32_t *point, double cost);

/* Lets `auto` and `bayes` learn from another search of the same parameters, as that one goes. It
 * must last as long as this one is asked. Before the first ask; past KS_SEARCH_PEERS, ignored. */
void ks_search_learn_from(ks_search *search, const ks_search *peer);

/* What a point that has been told took to compile and measure. With a time limit, `auto` and
 * `bayes` weigh that against a point's promise, and avoid what would not end in the time left. */
void ks_search_note_time(ks_search *search, const uint32_t *point, double seconds);
void ks_search_note_time_left(ks_search *search, double seconds);

/* What a point that has been told asks of the GPU. From that, `auto` and `bayes` learn which points
 * will ask for too much. */
void ks_search_note_demand(ks_search *search, const uint32_t *point, ks_demand demand);

/* A pending point that has been compiling for longer than this holds up the end, and should be
 * withdrawn. Always infinite unless the search learns and has proposed its whole budget. */
double ks_search_patience_s(const ks_search *search);

/* The point will not be told, nor proposed again. Its budget goes to one that should be quick. */
void ks_search_withdraw(ks_search *search, const uint32_t *point, double waited_s);

/* Tells a pending point's cost, which is known without trying it, and so spends no budget. If the
 * space runs out before the budget, it is proposed again. False, and nothing is told, if it should
 * be tried after all: when it has come again, or as many have been passed over as tried. */
bool ks_search_pass_over(ks_search *search, const uint32_t *point, double cost);

/* Of `auto` and `bayes`: the chance that as many results again would beat the best so far by more
 * than KS_WORTHY_GAIN. Once that is as low as the settings' confidence asks, the search is
 * satisfied, and the caller should end it. */
double ks_search_chance_of_gain(const ks_search *search);
bool ks_search_is_satisfied(const ks_search *search);

/* How far a search that does not learn has come. */
typedef struct {
    uint64_t steps, position;
    double spent;
} ks_search_place;

/* False unless the place says all there is: it was told of no point that it has not passed. */
bool ks_search_place_of(const ks_search *search, ks_search_place *place);

/* For a new search like that one, but perhaps with a larger budget. */
void ks_search_go_to(ks_search *search, ks_search_place place);

bool ks_search_learns(const ks_search *search);  /* its proposals depend on the costs */
double ks_search_total(const ks_search *search); /* points it will have been told by the end */

#endif
