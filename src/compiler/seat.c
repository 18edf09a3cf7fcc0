#include "compiler/seat.h"

#include "base/file.h"
#include "compiler/child.h"
#include "process/census.h"
#include "process/fork_server.h"
#include "process/scratch.h"

#include <stdlib.h>

bool ks_seat_occupy(ks_seat *seat, double memory_limit_mb, ks_error *err)
{
    if (!(seat->scratch = ks_scratch_make(err)))
        return false;
    char *limit = ks_format("%.0f", memory_limit_mb);
    const char *argv[] = {"ksweep", KS_COMPILER_ROLE, seat->scratch, limit, NULL};
    /* Huge pages for the heap: NVRTC chases pointers through hundreds of megabytes. */
    const char *environment[] = {"GLIBC_TUNABLES=glibc.malloc.hugetlb=1", NULL};
    seat->child = ks_child_start(&(ks_child_options){.argv = argv,
                                                     .is_self = true,
                                                     .environment = environment,
                                                     .own_group = true,
                                                     .door = ks_fork_server_door()},
                                 err);
    free(limit);
    if (!seat->child)
        ks_seat_vacate(seat, 0, NULL);
    return seat->child != NULL;
}

void ks_seat_vacate(ks_seat *seat, double grace_s, ks_child_end *end)
{
    ks_child_stop(seat->child, grace_s, end);
    if (seat->scratch)
        ks_remove_tree(seat->scratch);
    free(seat->scratch);
    *seat = (ks_seat){0};
}

double ks_seat_memory_mb(const ks_seat *seat)
{
    return seat->child ? ks_census_tree_mb(ks_child_pid(seat->child), KS_ANONYMOUS_PAGES) : 0;
}
