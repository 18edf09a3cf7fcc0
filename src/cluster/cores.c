#include "cluster/cores.h"

#include "base/memory.h"
#include "cluster/launcher.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A rank with its runner and a CUDA context, and a compiler at work on a kernel of some size. The
 * pool copes with those that turn out larger. */
static const double RANK_MB = 512;
static const double COMPILER_MB = 384;
static const double RANK_PROCESSES = 16; /* threads count too */
static const double COMPILER_PROCESSES = 8;

ks_place ks_place_of_this_rank(void)
{
    ks_place place;
    memset(&place, 0, sizeof place);
    gethostname(place.host, sizeof place.host - 1);
    ks_allowances_of_node(&place.allowances);
    ks_allowances_of_groups("/proc/self/cgroup", "/sys/fs/cgroup", &place.allowances);
    sched_getaffinity(0, sizeof place.bound, &place.bound);
    place.wide = place.bound;
    pid_t child = 0;
    pid_t launcher = ks_launcher_find(&child);
    if (launcher && sched_getaffinity(launcher, sizeof place.wide, &place.wide) == 0) {
        /* A wrapper script that runs us under taskset or numactl has chosen too. */
        cpu_set_t given = place.bound;
        sched_getaffinity(child, sizeof given, &given);
        place.by_user = ks_launcher_was_told_to_bind(launcher) || !CPU_EQUAL(&given, &place.bound);
    }
    return place;
}

static bool is_under(const ks_place *place, const ks_allowance *limit)
{
    const ks_allowances *own = &place->allowances;
    for (size_t i = 0; i < own->count; i++)
        if (own->items[i].kind == limit->kind && own->items[i].group == limit->group)
            return true;
    return false;
}

/* The least part that a rank has of its limits of one kind, among its node's `ranks`. */
static double least_part(const ks_place *place, ks_allowance_kind kind, const ks_place *places,
                         const size_t *ranks, size_t count)
{
    double least = INFINITY;
    for (size_t k = 0; k < place->allowances.count; k++) {
        const ks_allowance *limit = &place->allowances.items[k];
        size_t sharers = 0;
        for (size_t i = 0; limit->kind == kind && i < count; i++)
            sharers += is_under(&places[ranks[i]], limit);
        if (sharers)
            least = KS_MIN(least, limit->amount / (double)sharers);
    }
    return least;
}

/* Each core goes to whichever rank that may use it has the fewest so far. */
static void divide_node(const ks_place *places, const size_t *ranks, size_t count,
                        ks_rank_share *shares)
{
    for (int core = 0; core < CPU_SETSIZE; core++) {
        size_t *fewest = NULL;
        for (size_t i = 0; i < count; i++)
            if (CPU_ISSET(core, &places[ranks[i]].bound) &&
                (!fewest || shares[ranks[i]].cores < *fewest))
                fewest = &shares[ranks[i]].cores;
        if (fewest)
            ++*fewest;
    }
    for (size_t i = 0; i < count; i++) {
        const ks_place *place = &places[ranks[i]];
        ks_rank_share *share = &shares[ranks[i]];
        double quota = least_part(place, KS_ALLOWS_CORES, places, ranks, count);
        double memory_mb = least_part(place, KS_ALLOWS_MEMORY_MB, places, ranks, count);
        double processes = least_part(place, KS_ALLOWS_PROCESSES, places, ranks, count);
        double by_memory = (memory_mb - RANK_MB) / COMPILER_MB;
        double by_processes = (processes - RANK_PROCESSES) / COMPILER_PROCESSES;
        share->cores = (size_t)fmax(1, fmin((double)share->cores, ceil(quota)));
        share->compilers =
            (size_t)fmax(1, fmin((double)share->cores, fmin(by_memory, by_processes)));
        share->memory_mb = isinf(memory_mb) ? 0 : memory_mb;
        share->lacks_processes = by_processes < by_memory;
    }
}

void ks_cores_divide(ks_place *places, size_t count, ks_rank_share *shares)
{
    bool by_user = false; /* only the ranks beside mpirun can see its options */
    for (size_t i = 0; i < count; i++)
        by_user = by_user || places[i].by_user;
    for (size_t i = 0; i < count; i++) {
        shares[i] = (ks_rank_share){0};
        places[i].bound = by_user ? places[i].bound : places[i].wide;
    }
    size_t *ranks = ks_alloc(count, sizeof *ranks);
    for (size_t first = 0; first < count; first++) {
        size_t on_node = 0;
        for (size_t i = first; shares[first].cores == 0 && i < count; i++)
            if (strcmp(places[i].host, places[first].host) == 0)
                ranks[on_node++] = i;
        if (on_node)
            divide_node(places, ranks, on_node, shares);
    }
    free(ranks);
}
