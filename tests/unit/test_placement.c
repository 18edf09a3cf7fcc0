/* Which GPU and which cores each rank gets. */
#include "base/memory.h"
#include "base/random.h"
#include "cluster/binding.h"
#include "cluster/cores.h"
#include "unit.h"

#include <stdio.h>

enum { RANKS = 5, GPUS = 5 };

static int most_seated(const unsigned *visible, size_t rank, unsigned taken)
{
    if (rank == RANKS)
        return 0;
    int most = most_seated(visible, rank + 1, taken);
    for (unsigned gpu = 1; gpu < 1U << GPUS; gpu <<= 1) {
        int with =
            visible[rank] & gpu & ~taken ? 1 + most_seated(visible, rank + 1, taken | gpu) : 0;
        most = KS_MAX(most, with);
    }
    return most;
}

static void as_many_ranks_get_a_gpu_of_their_own_as_brute_force_can_seat(void)
{
    ks_rng rng = {6};
    for (int trial = 0; trial < 1000; trial++) {
        ks_device_info devices[RANKS][GPUS] = {0};
        ks_visible_gpus views[RANKS] = {0};
        unsigned visible[RANKS] = {0};
        for (size_t rank = 0; rank < RANKS; rank++) {
            views[rank].devices = devices[rank];
            for (uint64_t i = 0, first = ks_rng_below(&rng, GPUS); i < GPUS; i++) {
                char gpu = (char)((first + i) % GPUS);
                if (ks_rng_below(&rng, 3) > 0)
                    continue;
                devices[rank][views[rank].count++].uuid[0] = (char)('0' + gpu);
                visible[rank] |= 1U << gpu;
            }
        }
        int choices[RANKS];
        ks_bind_gpus(views, RANKS, choices);
        unsigned taken = 0;
        int seated = 0;
        for (size_t rank = 0; rank < RANKS; rank++) {
            CU_ASSERT(choices[rank] < (int)views[rank].count);
            seated += choices[rank] >= 0;
            taken |= choices[rank] >= 0 ? 1U << (devices[rank][choices[rank]].uuid[0] - '0') : 0;
        }
        CU_ASSERT(seated == __builtin_popcount(taken) && seated == most_seated(visible, 0, 0));
    }
}

static ks_place place_on(const char *host, unsigned bound, unsigned wide)
{
    ks_place place = {0};
    snprintf(place.host, sizeof place.host, "%s", host);
    for (unsigned core = 0; core < 8; core++) {
        if (bound >> core & 1)
            CPU_SET(core, &place.bound);
        if (wide >> core & 1)
            CPU_SET(core, &place.wide);
    }
    return place;
}

static void ranks_share_the_launchers_cores_node_by_node(void)
{
    ks_place places[] = {place_on("a", 1, 0xff), place_on("b", 1, 0x0f), place_on("a", 2, 0xff),
                         place_on("a", 4, 0xff)};
    ks_rank_share shares[4];
    ks_cores_divide(places, 4, shares);
    CU_ASSERT(shares[0].compilers == 3 && shares[1].compilers == 4 && shares[2].compilers == 3 &&
              shares[3].compilers == 2);
    CU_ASSERT_EQUAL(CPU_COUNT(&places[0].bound), 8);
}

static void a_users_binding_and_a_quota_stand_but_each_rank_gets_a_core(void)
{
    ks_place places[] = {place_on("a", 3, 0xff), place_on("b", 1, 0xff), place_on("b", 1, 0xff),
                         place_on("c", 0xff, 0xff)};
    places[0].by_user = true;
    places[3].allowances = (ks_allowances){{{KS_ALLOWS_CORES, 2.5, 1}}, 1};
    ks_rank_share shares[4];
    ks_cores_divide(places, 4, shares);
    CU_ASSERT(shares[0].compilers == 2 && shares[1].compilers == 1 && shares[2].compilers == 1 &&
              shares[3].compilers == 3);
    CU_ASSERT_EQUAL(CPU_COUNT(&places[1].bound), 1);
}

const ks_test ks_tests[] = {
    KS_TEST(as_many_ranks_get_a_gpu_of_their_own_as_brute_force_can_seat),
    KS_TEST(ranks_share_the_launchers_cores_node_by_node),
    KS_TEST(a_users_binding_and_a_quota_stand_but_each_rank_gets_a_core),
    {0},
};
