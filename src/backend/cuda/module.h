/* A loaded program, whether a cubin, PTX or a library, with the textures and surfaces made for it.
 */
#ifndef KS_BACKEND_CUDA_MODULE_H
#define KS_BACKEND_CUDA_MODULE_H

#include "backend/cuda/images.h"
#include "backend/cuda/litter.h"

/* As in backend.h. The module borrows litter. */
ks_fault ks_gpu_module_load(ks_bytes binary, ks_litter *litter, ks_module **module, ks_error *err);
ks_fault ks_gpu_module_entry(ks_module *module, size_t index, const char *name, void **entry,
                             ks_kernel_facts *facts, ks_error *err);
ks_fault ks_gpu_module_symbol(ks_module *module, const char *mangled, ks_address *address,
                              size_t *bytes, ks_error *err);
ks_fault ks_gpu_module_unload(ks_module *module, ks_error *err);

ks_gpu_images *ks_gpu_module_images(ks_module *module);

/* These go round whatever may run a module's host code, and note what it leaves behind. That code
 * can upset the driver in any way, so `leave` turns a fault of the device into one of the variant.
 */
void ks_gpu_module_enter(ks_module *module);
ks_fault ks_gpu_module_leave(ks_module *module, ks_fault fault);

ks_module *ks_gpu_module_of_nothing(void); /* for a step that is in no program */

#endif
