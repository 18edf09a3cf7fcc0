/* What kind of build a program needs on the host. */
#ifndef KS_BACKEND_HOST_RECIPE_H
#define KS_BACKEND_HOST_RECIPE_H

#include <stdbool.h>

typedef struct {
    /* It was written for nvcc, so it gets the system's headers and the toolkit's. Otherwise it gets
     * only what NVRTC has, which is several times faster to compile. */
    bool is_whole;
    bool calls_host_code; /* one of its entries is a host function */
} ks_host_recipe;

#endif
