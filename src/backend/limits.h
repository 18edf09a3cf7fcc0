#ifndef KS_BACKEND_LIMITS_H
#define KS_BACKEND_LIMITS_H

#include "backend/info.h"
#include "variant/launch.h"

/* The launch limits of an architecture (90 for sm_90), for when there is no GPU to ask. */
ks_device_info ks_limits_of_arch(int64_t arch);

/* Says why a device cannot take a launch. static_shared_bytes is 0 until it is known. */
bool ks_launch_fits(const ks_launch *launch, int64_t static_shared_bytes,
                    const ks_device_info *device, ks_error *why);

#endif
