/* The ranks of a run, and what each has to work with. It never changes once they are set up. */
#ifndef KS_CLUSTER_MEMBERS_H
#define KS_CLUSTER_MEMBERS_H

#include "backend/backend.h"
#include "cluster/world.h"

#define KS_DEFAULT_ARCH "sm_90" /* for PTX, where there is no GPU to ask */

/* Plain data, so that it can be sent as it is. */
typedef struct {
    char host[72];
    int64_t cores; /* that it may run on, perhaps with other ranks */
    int64_t compilers;
    int64_t idle_cores;   /* of its own, which have no compiler for want of memory */
    bool lacks_processes; /* or rather of those */
    double memory_mb;     /* for it and its children; 0 where there is no limit */
    int64_t visible_gpus;
    char no_gpu[160]; /* why it sees none */
    bool has_device;
    ks_device_info device;
    char arch[16];
} ks_member;

typedef struct {
    ks_world *world;
    const ks_backend *backend;
    const ks_member *members; /* for each rank */
    size_t size;
    const char *arch;      /* the one that was asked for, or NULL */
    const char *compilers; /* their versions, a line each, NVRTC's first */
    const char *no_gpu;    /* why this rank sees none, in full */
} ks_cluster;

#endif
