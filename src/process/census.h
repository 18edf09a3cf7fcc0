/* What this process holds, for telling what a user's code has left behind in it. */
#ifndef KS_PROCESS_CENSUS_H
#define KS_PROCESS_CENSUS_H

#include <stdint.h>

int64_t ks_census_bytes(void); /* resident memory, less the pages of files such as libraries */

/* Both give INT32_MAX when there is not even a descriptor left to count with. */
int64_t ks_census_descriptors(void);
int64_t ks_census_threads(const char *except); /* but those whose names start so; may be NULL */

#endif
