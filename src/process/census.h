/* What a process holds: to keep it within limits, and to tell what a user's code has left in it. */
#ifndef KS_PROCESS_CENSUS_H
#define KS_PROCESS_CENSUS_H

#include <stdint.h>

int64_t ks_census_bytes(void); /* resident memory, less the pages of files such as libraries */

typedef enum {
    KS_ALL_PAGES,
    KS_ANONYMOUS_PAGES, /* which the kernel cannot drop, as it can those of files */
    KS_SHARE_OF_PAGES,  /* each divided among those who map it; a millisecond or more a process */
} ks_pages;

/* The resident memory of a process and all that it has started, such as nvcc's cicc. */
double ks_census_tree_mb(long pid, ks_pages which);

/* Both give INT32_MAX when there is not even a descriptor left to count with. */
int64_t ks_census_descriptors(void);
int64_t ks_census_threads(const char *except); /* but those whose names start so; may be NULL */

#endif
