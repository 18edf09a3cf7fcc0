/* Which cores, and how much memory, a rank may use.
 *
 * Unless told otherwise, mpirun binds each rank to a core or a socket, which suits a program that
 * computes in its ranks. Ours compiles in children, so it takes back the cores that mpirun itself
 * was given. A binding that the user asked for stands, and so does srun's, which is the allocation.
 *
 * hwloc would replace only the calls of sched_getaffinity: it reads neither a control group's quota
 * nor a launcher's options. Loading even a bare topology takes 5 ms, against 0.04 ms for those
 * calls.
 */
#ifndef KS_CLUSTER_CORES_H
#define KS_CLUSTER_CORES_H

#include "cluster/allowances.h"

#include <sched.h>
#include <stdbool.h>
#include <stddef.h>

/* Plain data, so that it can be sent as it is. */
typedef struct {
    char host[72];
    cpu_set_t bound; /* as the rank was started */
    cpu_set_t wide;  /* mpirun's own; the same as `bound` without mpirun */
    bool by_user;
    ks_allowances allowances;
} ks_place;

ks_place ks_place_of_this_rank(void);

typedef struct {
    size_t cores;         /* its own to keep busy: at least one */
    double memory_mb;     /* for it and all its children; 0 where there is no limit */
    size_t compilers;     /* one for each of those cores, as far as the limits go; at least one */
    bool lacks_processes; /* the limit on them is tighter than that on memory */
} ks_rank_share;

/* Sets each rank's `bound` to the cores that it should use, and finds its share. Ranks that are
 * under one limit get equal parts of it. */
void ks_cores_divide(ks_place *places, size_t count, ks_rank_share *shares);

#endif
