#include "backend/backends.h"

#include <string.h>

extern const ks_backend ks_cuda_backend, ks_host_backend;

const ks_backend *const ks_backends[] = {&ks_cuda_backend, &ks_host_backend, NULL};

static const ks_time_labels recorded = {
    .times = "recorded by another run or tuner",
    .caveat = "recorded times",
    .caution = "Recorded times were imported or replayed, not measured here.",
    .name_prefix = "",
};

const ks_backend *ks_backend_named(const char *name)
{
    for (size_t i = 0; ks_backends[i]; i++)
        if (strcmp(ks_backends[i]->name, name) == 0)
            return ks_backends[i];
    return NULL;
}

const ks_time_labels *ks_time_labels_of(const char *kind)
{
    const ks_backend *backend = ks_backend_named(kind);
    return backend ? &backend->labels : &recorded;
}
