/* The limits on memory, CPU time and processes that this process is under. */
#ifndef KS_CLUSTER_ALLOWANCES_H
#define KS_CLUSTER_ALLOWANCES_H

#include <stddef.h>
#include <stdint.h>

enum { KS_MAX_ALLOWANCES = 16 };

typedef enum { KS_ALLOWS_CORES, KS_ALLOWS_MEMORY_MB, KS_ALLOWS_PROCESSES } ks_allowance_kind;

typedef struct {
    ks_allowance_kind kind;
    double amount;
    uint64_t group; /* the same for all of a node's processes that share this amount */
} ks_allowance;

/* Plain data, so that it can be sent as it is. */
typedef struct {
    ks_allowance items[KS_MAX_ALLOWANCES];
    size_t count;
} ks_allowances;

/* Adds those of the groups that `list`, such as /proc/self/cgroup, names under the folder `mounts`,
 * in either version of control groups, and those of all their ancestors. */
void ks_allowances_of_groups(const char *list, const char *mounts, ks_allowances *found);

/* Adds the memory that Slurm has granted on this node, and `ulimit -u`. */
void ks_allowances_of_node(ks_allowances *found);

#endif
