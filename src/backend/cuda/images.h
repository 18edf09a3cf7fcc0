/* The textures and surfaces of one module.
 *
 * A texture that is read with tex1Dfetch stands on the array itself, and so does one of two axes
 * whose array is written, if its rows are aligned. Any other stands on a copy in a CUDA array. The
 * views of one array share their copy, so a texture sees what was written through a surface. */
#ifndef KS_BACKEND_CUDA_IMAGES_H
#define KS_BACKEND_CUDA_IMAGES_H

#include "backend/cuda/driver.h"

typedef struct ks_gpu_images ks_gpu_images;

ks_gpu_images *ks_gpu_images_create(void);
void ks_gpu_images_destroy(ks_chain *chain, ks_gpu_images *images); /* waits for their users */

/* Writes a texture or surface object to `value`. */
bool ks_gpu_images_add(ks_chain *chain, ks_gpu_images *images, const ks_view *view,
                       ks_address array, void *value);

/* Refuses a plan in which one step might not see what another has written. */
bool ks_gpu_images_suit(ks_chain *chain, const ks_gpu_images *images, size_t step_count);

bool ks_gpu_images_have_copies(const ks_gpu_images *images);

/* These queue the copies from the arrays, and those back from written surfaces. */
bool ks_gpu_images_fill(ks_chain *chain, const ks_gpu_images *images, CUstream stream);
bool ks_gpu_images_copy_back(ks_chain *chain, const ks_gpu_images *images, CUstream stream);

#endif
