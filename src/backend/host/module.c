#include "backend/host/module.h"

#include "backend/host/grid.h"
#include "base/file.h"
#include "base/memory.h"
#include "process/census.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { ALLOWED_BYTES = 256 << 20, ALLOWED_DESCRIPTORS = 64 };

struct ks_module {
    int fd; /* its number is in the library's name, which must be unique while that is loaded */
    const char *path;
    void *library;
    ks_host_module *program;
    ks_host_litter *litter;
    ks_arena arena;
};

static void count_litter(ks_host_litter *litter, int sign)
{
    litter->bytes += sign * ks_census_bytes();
    litter->threads += sign * ks_census_threads(NULL);
    litter->descriptors += sign * ks_census_descriptors();
}

void ks_host_litter_begin(ks_host_litter *litter)
{
    count_litter(litter, -1);
}

void ks_host_litter_end(ks_host_litter *litter)
{
    count_litter(litter, 1);
    litter->bytes = KS_MAX(litter->bytes, 0);
    litter->threads = KS_MAX(litter->threads, 0);
    litter->descriptors = KS_MAX(litter->descriptors, 0);
}

bool ks_host_litter_is_too_much(const ks_host_litter *litter)
{
    return litter->has_library || litter->threads > 0 || litter->bytes > ALLOWED_BYTES ||
           litter->descriptors > ALLOWED_DESCRIPTORS;
}

static bool open_library(ks_module *module, ks_bytes binary, ks_error *err)
{
    module->fd = memfd_create("kernel", MFD_CLOEXEC);
    if (module->fd < 0 || !ks_write_all(module->fd, binary.data, binary.size))
        return ks_fail(err, KS_FAILED, "cannot hold the kernel in memory: %s", strerror(errno));
    /* A debugger opens this name too, and is another `self`. */
    char self[PATH_MAX];
    module->path = ks_arena_format(&module->arena, "%s/fd/%d",
                                   realpath("/proc/self", self) ? self : "/proc/self", module->fd);
    module->library = dlopen(module->path, RTLD_NOW | RTLD_LOCAL);
    void *entry = module->library ? dlsym(module->library, KS_HOST_ENTRY) : NULL;
    if (!entry)
        return ks_fail(err, KS_FAILED, "cannot load the kernel: %s", dlerror());
    module->program = ((ks_host_module * (*)(void)) entry)();
    return true;
}

ks_module *ks_host_module_load(ks_bytes binary, ks_block *block, ks_host_litter *litter,
                               ks_error *err)
{
    ks_module *module = ks_alloc(1, sizeof *module);
    module->litter = litter;
    ks_host_litter_begin(litter);
    bool is_open = open_library(module, binary, err);
    ks_host_litter_end(litter);
    if (!is_open) {
        ks_host_module_unload(module);
        return NULL;
    }
    ks_grid_serve(module->program, block);
    return module;
}

/* A thread that is left may still be running the library's code. */
static void close_library(ks_module *module)
{
    ks_host_litter *litter = module->litter;
    if (litter->threads == 0) {
        ks_host_litter_begin(litter);
        dlclose(module->library);
        ks_host_litter_end(litter);
    }
    /* The loader would give a library that stays to the next one of the same name. */
    if (dlopen(module->path, RTLD_LAZY | RTLD_NOLOAD)) {
        litter->has_library = true;
        module->fd = -1;
    }
}

void ks_host_module_unload(ks_module *module)
{
    if (module->library)
        close_library(module);
    if (module->fd >= 0)
        close(module->fd);
    ks_arena_free(&module->arena);
    free(module);
}

const ks_host_module *ks_host_module_program(const ks_module *module)
{
    return module->program;
}

static ks_host_channel channel_of(ks_scalar scalar)
{
    if (ks_scalar_is_float(scalar))
        return KS_HOST_FLOAT;
    bool is_signed = scalar == KS_TYPE_INT8 || scalar == KS_TYPE_INT16 || scalar == KS_TYPE_INT32;
    return is_signed ? KS_HOST_SIGNED : KS_HOST_UNSIGNED;
}

/* Only inline PTX can use a tensor map, so a kernel that builds here never looks into one. */
void ks_host_module_view(ks_module *module, const ks_view *view, ks_address array, void *value)
{
    static const ks_host_edge edges[] = {[KS_EDGE_CLAMP] = KS_HOST_CLAMP,
                                         [KS_EDGE_BORDER] = KS_HOST_BORDER,
                                         [KS_EDGE_WRAP] = KS_HOST_WRAP,
                                         [KS_EDGE_MIRROR] = KS_HOST_MIRROR};
    memset(value, 0, ks_view_bytes(view));
    if (view->kind == KS_VIEW_TENSOR_MAP)
        return;
    ks_host_image image = {.data = (char *)array,
                           .channel = channel_of(view->type.scalar),
                           .channel_bytes = (int)ks_scalar_bytes(view->type.scalar),
                           .lanes = (int)view->type.lanes,
                           .is_linear = view->is_linear,
                           .is_normalized = view->is_normalized,
                           .reads_unit = view->reads_unit,
                           .is_buffer = view->rank == 1 && !view->is_sampled};
    for (uint32_t axis = 0; axis < KS_COUNT(image.shape); axis++) {
        image.shape[axis] = axis < view->rank ? (long)view->shape[axis] : 1;
        image.stride_bytes[axis] = axis < view->rank ? (long)view->stride_bytes[axis] : 0;
        image.edges[axis] = edges[view->edge];
    }
    uint64_t handle = (uintptr_t)ks_arena_copy(&module->arena, &image, sizeof image);
    memcpy(value, &handle, sizeof handle);
}
