#ifndef KS_BACKEND_INFO_H
#define KS_BACKEND_INFO_H

#include <stdbool.h>
#include <stdint.h>

/* What a device is. Plain data, so that it can be sent as it is. Devices with the same kind and
 * name are one model, and only their times may be compared. Unknown numbers are 0. */
typedef struct {
    char kind[16]; /* "cuda", "host" or "recorded" */
    char name[128];
    char uuid[48]; /* GPU-xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx */
    char host[72];
    char driver[48];
    int64_t arch; /* 90 for sm_90 */
    int64_t multiprocessors, memory_bytes, l2_bytes;
    int64_t max_threads_per_block, max_block[3], max_grid[3];
    int64_t max_shared_bytes; /* for one block, when it opts in */

    /* Files do not keep these. */
    int driver_major, driver_minor; /* the version of CUDA that it is for */
    bool has_cupti;                 /* its node has that library */
    bool is_reserved;               /* it serves one process at a time */
} ks_device_info;

#endif
