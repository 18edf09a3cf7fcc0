/* What a kernel built for the host and the `host` device know of each other. This is both C and
 * C++, and includes nothing. */
#ifndef KS_HOST_ABI_H
#define KS_HOST_ABI_H

/* The one function that a binary exports: ks_host_module *(void). See also exports.map. */
#define KS_HOST_ENTRY "__ks_describe"

enum {
    KS_HOST_MAX_THREADS = 1024,
    KS_HOST_MAX_SHARED_BYTES = 227 * 1024,
    KS_HOST_MAX_ITEMS = 256, /* of symbols and of __shared__ variables */
    /* Shared memory starts each block as this byte, which makes a NaN in every float type. */
    KS_HOST_POISON = 0xff,
};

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

/* The device's services to the running thread. */
typedef struct {
    unsigned (*barrier)(int vote); /* returns the number of votes that were not 0 */
    /* Waits for the lanes in mask that have not exited. A mask of 0 takes whichever lanes come
     * with the same value. The result lasts until the thread waits again. */
    ks_host_meeting (*meet)(unsigned mask, unsigned long long value);
    void (*yield)(void);
    /* Ends the launch and never returns. `refused` means that nothing has run yet. */
    void (*stop)(int refused, const char *format, ...);
} ks_host_services;

typedef struct ks_host_module ks_host_module;

typedef struct {
    ks_host_module *module;
    void (*run)(void); /* runs threads one after another, until all have started */
} ks_host_entry;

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
    ks_host_services services;
    void **arguments;
    const ks_host_xyz *thread_indices; /* for each thread of a block */
    unsigned thread_count;

    /* Set by both. */
    unsigned started, running; /* the count of the one, the number of the other */
};

#endif
