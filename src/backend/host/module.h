/* A loaded program: its library, the views that it uses, and what its host code leaves behind. */
#ifndef KS_BACKEND_HOST_MODULE_H
#define KS_BACKEND_HOST_MODULE_H

#include "backend/backend.h"
#include "backend/host/block.h"

/* What host code has left in this process, over all modules. Starts as {0}. */
typedef struct {
    int64_t bytes, threads, descriptors;
    bool has_library; /* one that would not unload */
} ks_host_litter;

/* Borrows block and litter. On failure returns NULL. */
ks_module *ks_host_module_load(ks_bytes binary, ks_block *block, ks_host_litter *litter,
                               ks_error *err);
void ks_host_module_unload(ks_module *module);

const ks_host_module *ks_host_module_program(const ks_module *module);

/* Writes the handle of a view of the array, which is read and written where it lies. */
void ks_host_module_view(ks_module *module, const ks_view *view, ks_address array, void *value);

/* Whatever the process gains between these two is litter, until it is given back. */
void ks_host_litter_begin(ks_host_litter *litter);
void ks_host_litter_end(ks_host_litter *litter);
bool ks_host_litter_is_too_much(const ks_host_litter *litter);

#endif
