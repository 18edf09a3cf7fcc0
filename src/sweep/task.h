/* One variant on its way to being a row, or to being timed in one round of the finals. */
#ifndef KS_SWEEP_TASK_H
#define KS_SWEEP_TASK_H

#include "sweep/lanes.h"

/* A failure that another device has been asked to confirm. Starts as zeros. */
typedef struct {
    int rank;
    ks_status status;
    int count;
} ks_appeal;

/* One finalist's part in one round. */
typedef struct {
    uint32_t samples; /* 0 for a task that is not in the finals */
    size_t finalist;
    int rank;
    bool is_first; /* of this finalist */
    double rest_s;
} ks_final_turn;

/* Of a variant that a client has submitted; else zeros. */
typedef struct {
    struct ks_submitted *line;
    const struct ks_source *source;
    bool compiles_only, wants_review;
    const char *outputs; /* the folder to save them in, or NULL */
    ks_bytes report;     /* while it is being reviewed */
} ks_task_origin;

/* Of a variant that rank 0 has dealt to a team; else zeros. */
typedef struct {
    uint32_t ticket;
    double best_ms; /* of its lane in all teams, or NaN */
} ks_task_deal;

typedef struct {
    const ks_lane *lane;
    ks_variant variant;
    int64_t proposal; /* its place in the order that its lane's search proposed */
    ks_final_turn turn;
    ks_task_origin origin;
    ks_task_deal deal;
    bool has_reached_device;
    bool is_missing;    /* its generator cannot be loaded, so it gets no row */
    bool may_have_twin; /* then the planner fills in the key */
    ks_key twin;
    ks_appeal appeal;
} ks_task;

/* How the names of its saved outputs start. */
static inline const char *ks_task_outputs(const ks_task *task, ks_arena *arena)
{
    return task->origin.outputs ? ks_arena_format(arena, "%s/%zu-%lld-", task->origin.outputs,
                                                  task->lane->index, (long long)task->proposal)
                                : "";
}

static inline bool ks_task_is_final(const ks_task *task)
{
    return task->turn.samples > 0;
}

#endif
