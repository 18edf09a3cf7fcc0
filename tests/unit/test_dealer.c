#include "base/random.h"
#include "sweep/dealer.h"
#include "unit.h"

enum { TEAMS = 4, POINTS = 3000, COMPILERS = 6, DEVICES = 2 };

typedef struct {
    uint32_t tickets[POINTS];
    size_t count;
} hand;

static void collect(ks_dealer *dealer, hand *hands)
{
    ks_dealt dealt;
    for (size_t team = 0; team < TEAMS; team++)
        while (ks_dealer_next_unsent(dealer, team, &hands[team].tickets[hands[team].count], &dealt))
            hands[team].count++;
}

static void every_point_ends_once_while_teams_come_and_go(void)
{
    for (uint64_t seed = 1; seed <= 20; seed++) {
        ks_rng rng = {seed};
        ks_dealer *dealer = ks_dealer_create(TEAMS, 1, 2);
        hand hands[TEAMS] = {0};
        int ends[POINTS] = {0};
        for (size_t team = 0; team < TEAMS; team++)
            ks_dealer_add_team(dealer, team, 0, COMPILERS, DEVICES);
        ks_dealt dealt;
        for (uint32_t next = 0, step = 0; next < POINTS || ks_dealer_held(dealer) > 0; step++) {
            while (ks_dealer_has_room(dealer, 0) && ks_dealer_take_back(dealer, 0, &dealt))
                ks_dealer_deal(dealer, 0, dealt);
            for (; next < POINTS && ks_dealer_has_room(dealer, 0); next++)
                ks_dealer_deal(dealer, 0, (ks_dealt){7, next, (uint32_t[]){next, ~next}});
            collect(dealer, hands);
            size_t team = ks_rng_below(&rng, TEAMS);
            hand *own = &hands[team];
            if (own->count == 0)
                continue;
            size_t which = ks_rng_below(&rng, own->count);
            uint32_t ticket = own->tickets[which];
            CU_ASSERT(!ks_dealer_finish(dealer, (team + 1) % TEAMS, ticket, step, &dealt));
            if (ks_rng_below(&rng, 100) == 0) {
                ks_dealer_remove_team(dealer, team);
                CU_ASSERT(!ks_dealer_finish(dealer, team, ticket, step, &dealt));
                ks_dealer_add_team(dealer, team, 0, COMPILERS, DEVICES);
                own->count = 0;
                continue;
            }
            CU_ASSERT_FATAL(ks_dealer_finish(dealer, team, ticket, step, &dealt));
            CU_ASSERT(dealt.lane == 7 && dealt.point[0] == dealt.number &&
                      dealt.point[1] == ~dealt.point[0]);
            ends[dealt.number]++;
            own->tickets[which] = own->tickets[--own->count];
        }
        for (size_t i = 0; i < POINTS; i++)
            CU_ASSERT_EQUAL(ends[i], 1);
        ks_dealer_destroy(dealer);
    }
}

static void a_team_holds_as_much_as_it_has_lately_got_through(void)
{
    ks_dealer *dealer = ks_dealer_create(TEAMS, 2, 1);
    hand hands[TEAMS] = {0};
    ks_dealer_add_team(dealer, 0, 0, COMPILERS, DEVICES);
    ks_dealer_add_team(dealer, 1, 0, COMPILERS, DEVICES);
    CU_ASSERT(ks_dealer_has_team(dealer, 0) && !ks_dealer_has_team(dealer, 1));
    for (int step = 0; step < 12000; step++) { /* one answers 100 a second, and the other 10 */
        while (ks_dealer_has_room(dealer, 0))
            ks_dealer_deal(dealer, 0, (ks_dealt){.point = (uint32_t[]){0}});
        collect(dealer, hands);
        for (size_t team = 0; team < (step % 10 == 0 ? 2 : 1); team++)
            CU_ASSERT(ks_dealer_finish(dealer, team, hands[team].tickets[--hands[team].count],
                                       step / 100.0, &(ks_dealt){0}));
    }
    CU_ASSERT(hands[0].count > 1900 && hands[0].count < 2100);
    CU_ASSERT(hands[1].count > 200 && hands[1].count < 240);
    ks_dealer_destroy(dealer);
}

const ks_test ks_tests[] = {
    KS_TEST(every_point_ends_once_while_teams_come_and_go),
    KS_TEST(a_team_holds_as_much_as_it_has_lately_got_through),
    {0},
};
