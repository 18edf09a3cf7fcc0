/* Memory that several processes reach. The functions are backend.h's. */
#ifndef KS_BACKEND_HOST_SHARING_H
#define KS_BACKEND_HOST_SHARING_H

#include "backend/backend.h"

ks_fault ks_host_share(ks_device *device, size_t bytes, ks_shared_memory *memory,
                       ks_address *address, ks_error *err);
ks_fault ks_host_attach(ks_device *device, const ks_shared_memory *memory, ks_address *address,
                        ks_error *err);
ks_fault ks_host_detach(ks_device *device, ks_address address, bool is_owner, ks_error *err);

#endif
