#include "backend/backend.h"

#include <string.h>

static const ks_device_kind *const kinds[] = {&ks_cuda_device, &ks_host_device};

const ks_device_kind *ks_device_kind_named(const char *name)
{
    for (size_t i = 0; i < KS_COUNT(kinds); i++)
        if (strcmp(kinds[i]->name, name) == 0)
            return kinds[i];
    return NULL;
}
