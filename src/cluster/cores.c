#include "cluster/cores.h"

#include "base/file.h"
#include "base/memory.h"
#include "cluster/launcher.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A container's limit, as in `docker run --cpus`. */
static double read_quota(void)
{
    ks_buf text = {0};
    ks_error no_limit;
    ks_file_read("/sys/fs/cgroup/cpu.max", 256, &text, &no_limit);
    char *rest = NULL;
    double allowed_us = strtod(ks_buf_text(&text), &rest);
    double period_us = strtod(rest, NULL);
    ks_buf_free(&text);
    return allowed_us > 0 && period_us > 0 ? allowed_us / period_us : 0;
}

ks_place ks_place_of_this_rank(void)
{
    ks_place place;
    memset(&place, 0, sizeof place);
    gethostname(place.host, sizeof place.host - 1);
    place.quota = read_quota();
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

/* Each core goes to whichever rank that may use it has the fewest so far. */
static void divide_node(const ks_place *places, const size_t *ranks, size_t count, size_t *shares)
{
    for (int core = 0; core < CPU_SETSIZE; core++) {
        size_t *fewest = NULL;
        for (size_t i = 0; i < count; i++)
            if (CPU_ISSET(core, &places[ranks[i]].bound) && (!fewest || shares[ranks[i]] < *fewest))
                fewest = &shares[ranks[i]];
        if (fewest)
            ++*fewest;
    }
    for (size_t i = 0; i < count; i++) {
        size_t *share = &shares[ranks[i]];
        if (places[ranks[i]].quota > 0)
            *share = KS_MIN(*share, (size_t)ceil(places[ranks[i]].quota / (double)count));
        *share = KS_MAX(*share, 1);
    }
}

void ks_cores_divide(ks_place *places, size_t count, size_t *shares)
{
    bool by_user = false; /* only the ranks beside mpirun can see its options */
    for (size_t i = 0; i < count; i++)
        by_user = by_user || places[i].by_user;
    for (size_t i = 0; i < count; i++) {
        shares[i] = 0;
        places[i].bound = by_user ? places[i].bound : places[i].wide;
    }
    size_t *ranks = ks_alloc(count, sizeof *ranks);
    for (size_t first = 0; first < count; first++) {
        size_t on_node = 0;
        for (size_t i = first; shares[first] == 0 && i < count; i++)
            if (strcmp(places[i].host, places[first].host) == 0)
                ranks[on_node++] = i;
        if (on_node)
            divide_node(places, ranks, on_node, shares);
    }
    free(ranks);
}
