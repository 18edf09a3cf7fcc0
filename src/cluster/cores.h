/* Which cores a rank may use.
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

#include <sched.h>
#include <stdbool.h>
#include <stddef.h>

/* Plain data, so that it can be sent as it is. */
typedef struct {
    char host[72];
    cpu_set_t bound; /* as the rank was started */
    cpu_set_t wide;  /* mpirun's own; the same as `bound` without mpirun */
    bool by_user;
    double quota; /* cores' worth of time that its control group allows, or 0 */
} ks_place;

ks_place ks_place_of_this_rank(void);

/* Sets each rank's `bound` to the cores that it should use, and `shares` to how many of them are
 * its own to keep busy: at least one. */
void ks_cores_divide(ks_place *places, size_t count, size_t *shares);

#endif
