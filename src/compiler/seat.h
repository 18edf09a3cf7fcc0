/* One place in the pool: a compiler child, and the scratch folder that it has to itself. */
#ifndef KS_COMPILER_SEAT_H
#define KS_COMPILER_SEAT_H

#include "process/child.h"

/* Starts as {0}, which is vacant. */
typedef struct {
    ks_child *child;
    char *scratch;
    size_t programs; /* that this child was given */
} ks_seat;

bool ks_seat_occupy(ks_seat *seat, double memory_limit_mb, ks_error *err);

/* As ks_child_stop. Accepts a vacant seat. */
void ks_seat_vacate(ks_seat *seat, double grace_s, ks_child_end *end);

double ks_seat_memory_mb(const ks_seat *seat); /* of its child and the tools that it runs */

#endif
