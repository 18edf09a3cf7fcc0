/* How a source itself launches the kernel that is tuned. */
#ifndef KS_JOB_FILE_STARTER_SOURCE_LAUNCH_H
#define KS_JOB_FILE_STARTER_SOURCE_LAUNCH_H

#include "job_file/starter/knobs.h"

/* Its texts are a job's expressions, or NULL where the source does not say. */
typedef struct {
    int axes;                   /* 1 to 3: how many of x, y and z the kernel reads */
    const char *block[3];       /* there is one for each axis */
    const char *block_sizes[3]; /* where the block is a new parameter: its values */
    const char *grid_div[3], *cluster[3];
    const char *shared_bytes, *most_threads;
    const char *text; /* the launch that these come from, as the source spells it */
    bool has_dynamic_shared, is_cooperative;
} ks_source_launch;

/* Also sets block_sizes in the knobs that turn out to be the block's. */
ks_source_launch ks_read_source_launch(const ks_declarations *all, ks_reach reach, ks_knobs *knobs,
                                       ks_arena *arena);

#endif
