/* What it means that a runner child has died, or overrun its deadline. */
#ifndef KS_RUNNER_LOSS_H
#define KS_RUNNER_LOSS_H

#include "process/child.h"
#include "runner/open_device.h"
#include "runner/report.h"

typedef struct {
    ks_culprit blame;        /* as the child last said */
    double allowed_s;        /* for that work */
    const ks_timing *timing; /* of its plan */
    const ks_child_end *end; /* NULL if it overran */
} ks_loss;

/* The report that stands for its plan's. The reason lives in the arena. */
ks_report ks_loss_report(ks_loss loss, ks_arena *arena);

#endif
