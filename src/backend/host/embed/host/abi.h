/* What a program built for the host and the `host` device know of each other. This is both C and
 * C++, and includes nothing. */
#ifndef KS_HOST_ABI_H
#define KS_HOST_ABI_H

/* The one function that a binary exports: ks_host_module *(void). See also exports.map. */
#define KS_HOST_ENTRY "__ks_describe"

enum {
    /* Few, so that a grid sized by them is quick; but more than one, so that it has seams. */
    KS_HOST_MULTIPROCESSORS = 4,
    KS_HOST_MAX_THREADS = 1024,
    KS_HOST_MAX_SHARED_BYTES = 227 * 1024,
    /* What one multiprocessor holds at once. */
    KS_HOST_RESIDENT_THREADS = 2048,
    KS_HOST_RESIDENT_BLOCKS = 32,
    KS_HOST_RESIDENT_SHARED_BYTES = 228 * 1024,
    KS_HOST_MAX_ITEMS = 256, /* of symbols and of __shared__ variables */
    KS_HOST_MESSAGE_BYTES = 256,
    /* Shared memory starts each block as this byte, which makes a NaN in every float type. */
    KS_HOST_POISON = 0xff,
};

/* How a launch ended. With one of the BAD ones, nothing has run. */
typedef enum {
    KS_HOST_DONE,
    KS_HOST_BAD_SHAPE,
    KS_HOST_BAD_VALUE,
    KS_HOST_BAD_CLUSTER,
    KS_HOST_BAD_COOPERATION,
    KS_HOST_NO_MEMORY,
    KS_HOST_CRASHED,
    KS_HOST_OTHER_CLUSTER, /* the kernel has put its __cluster_dims__ in cluster_size */
} ks_host_outcome;

typedef struct {
    unsigned x, y, z;
} ks_host_xyz;

typedef struct {
    void *address;
    unsigned long bytes;
} ks_host_span;

typedef struct {
    unsigned lanes;                   /* the mask of those that took part */
    const unsigned long long *values; /* what each of them brought, by lane */
} ks_host_meeting;

typedef enum { KS_HOST_SIGNED, KS_HOST_UNSIGNED, KS_HOST_FLOAT } ks_host_channel;
typedef enum { KS_HOST_WRAP, KS_HOST_CLAMP, KS_HOST_MIRROR, KS_HOST_BORDER } ks_host_edge;

/* A texture object or a surface object is the address of one of these. */
typedef struct {
    char *data;
    long shape[3], stride_bytes[3]; /* an axis that it lacks has a size of 1 */
    ks_host_channel channel;
    int channel_bytes, lanes;
    ks_host_edge edges[3];
    float border[4];
    int is_linear, is_normalized, reads_unit;
    int is_buffer; /* it is for tex1Dfetch, and not for tex1D */
} ks_host_image;

typedef struct ks_host_module ks_host_module;

typedef struct {
    ks_host_module *module;
    void (*run)(void); /* runs threads one after another, until all have started */
    void **arguments;
    ks_host_xyz grid, block, cluster; /* the cluster is all 0 for none */
    unsigned long shared_bytes;
    int is_cooperative;
} ks_host_launch;

/* A kernel, which has `run`; or a host function, which has `call`. */
typedef struct {
    ks_host_module *module;
    void (*run)(void);
    ks_host_outcome (*call)(void **arguments, char *message);
} ks_host_entry;

typedef struct {
    /* To the running thread. */
    unsigned (*barrier)(int vote); /* returns the number of votes that were not 0 */
    /* Waits for the lanes in mask that have not exited. A mask of 0 takes whichever lanes come
     * with the same value. The result lasts until the thread waits again. */
    ks_host_meeting (*meet)(unsigned mask, unsigned long long value);
    void (*yield)(void);
    void (*gather)(int whole_grid); /* a barrier for the grid, or else for the cluster */
    /* Where a block of the cluster has this block's `address`; null if that is not shared. */
    void *(*map_shared)(const void *address, unsigned rank);
    /* Ends the launch and never returns. */
    void (*stop)(ks_host_outcome outcome, const char *format, ...);

    /* To host code, in any thread. */
    ks_host_outcome (*launch)(const ks_host_launch *launch, char *message);
    int (*is_in_kernel)(void);
} ks_host_services;

struct ks_host_module {
    /* Set by the binary. */
    const ks_host_entry *entries;
    unsigned entry_count;
    ks_host_xyz *thread_index, *block_index, *block_size, *grid_size;
    unsigned char *dynamic_shared; /* KS_HOST_MAX_SHARED_BYTES, or null when it is never used */
    unsigned symbol_count, shared_count;
    ks_host_span symbols[KS_HOST_MAX_ITEMS]; /* with a null address for a const one */
    ks_host_span shared[KS_HOST_MAX_ITEMS];  /* the __shared__ variables met so far */

    /* Set by the device. */
    void *block; /* on which its launches run */
    ks_host_services services;
    void **arguments;
    const ks_host_xyz *thread_indices; /* for each thread of a block */
    unsigned thread_count;
    int is_cooperative;

    /* Set by both. */
    ks_host_xyz cluster_size;
    unsigned started, running; /* the count of the one, the number of the other */
};

#endif
