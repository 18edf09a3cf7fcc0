#include "backend/cuda/library.h"

#include "base/file.h"
#include "variant/function_library.h"

#include <dlfcn.h>
#include <elf.h>
#include <errno.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

struct ks_gpu_library {
    int fd;
    char path[40];
    void *handle;
    ks_library_entry entry;
    ks_library_symbol symbol;
    ks_library_close close;
};

/* A context that is reset keeps its handle, but not its number. */
typedef struct {
    CUcontext handle;
    unsigned long long id;
    CUresult result; /* of asking for the two */
} context_mark;

static context_mark mark_context(void)
{
    context_mark mark = {0};
    mark.result = ks_cu.cuCtxGetCurrent(&mark.handle);
    if (mark.result == CUDA_SUCCESS && mark.handle)
        mark.result = ks_cu.cuCtxGetId(mark.handle, &mark.id);
    return mark;
}

static bool context_stands(ks_chain *chain, context_mark before)
{
    context_mark now = mark_context();
    /* A kernel that has crashed may be the reason why there is no answer. */
    if (now.result != CUDA_ERROR_CONTEXT_IS_DESTROYED && now.result != CUDA_ERROR_INVALID_CONTEXT &&
        !ks_driver_check(chain, now.result ? now.result : before.result, "cuCtxGetId", false))
        return false;
    return (now.result == CUDA_SUCCESS && now.handle == before.handle && now.id == before.id) ||
           ks_chain_fail(
               chain, KS_FAULT_KERNEL,
               "the host code reset the GPU or changed the current context, which holds "
               "its arguments; it must not call cudaDeviceReset, or choose another device");
}

/* Takes the result and the message of one of the library's exports. */
static bool succeeded(ks_chain *chain, int result, const char *opening, const char *message)
{
    return result == 0 || ks_chain_fail(chain, KS_FAULT_REFUSED, "%s%.*s", opening,
                                        KS_LIBRARY_MESSAGE_BYTES, message);
}

bool ks_is_gpu_library(ks_bytes binary)
{
    Elf64_Ehdr head;
    if (binary.size < sizeof head)
        return false;
    memcpy(&head, binary.data, sizeof head);
    return memcmp(head.e_ident, ELFMAG, SELFMAG) == 0 && head.e_type == ET_DYN &&
           head.e_machine != EM_CUDA;
}

/* The loader lists libraries in the order of their loading, so these came with this one. */
static void keep_dependencies(void *handle)
{
    struct link_map *map = NULL;
    if (dlinfo(handle, RTLD_DI_LINKMAP, &map) == 0)
        while ((map = map->l_next))
            dlopen(map->l_name, RTLD_LAZY | RTLD_NOLOAD);
}

static bool open_library(ks_chain *chain, ks_gpu_library *self, ks_bytes binary)
{
    self->fd = memfd_create("variant", MFD_CLOEXEC);
    if (self->fd < 0 || !ks_write_all(self->fd, binary.data, binary.size))
        return ks_chain_fail(chain, KS_FAULT_KERNEL, "cannot hold the host code in memory: %s",
                             strerror(errno));
    snprintf(self->path, sizeof self->path, "/proc/self/fd/%d", self->fd);
    context_mark before = mark_context();
    self->handle = dlopen(self->path, RTLD_NOW | RTLD_LOCAL);
    if (!self->handle)
        return ks_chain_fail(chain, KS_FAULT_REFUSED, "cannot load the host code: %s", dlerror());
    keep_dependencies(self->handle);
    const char *missing = NULL;
    ks_library_bind(self->handle, KS_LIBRARY_ENTRY, &self->entry, &missing);
    ks_library_bind(self->handle, KS_LIBRARY_SYMBOL, &self->symbol, &missing);
    ks_library_bind(self->handle, KS_LIBRARY_CLOSE, &self->close, &missing);
    if (missing)
        return ks_chain_fail(chain, KS_FAULT_KERNEL, "the host code has no %s", missing);
    return context_stands(chain, before);
}

ks_gpu_library *ks_gpu_library_load(ks_chain *chain, ks_bytes binary)
{
    ks_gpu_library library = {0};
    if (open_library(chain, &library, binary))
        return ks_copy(&library, sizeof library);
    /* One that did load has failed with a fault that ends this process. */
    if (!library.handle && library.fd >= 0)
        close(library.fd);
    return NULL;
}

bool ks_gpu_library_unload(ks_chain *chain, ks_gpu_library *self, bool keep_code)
{
    context_mark before = mark_context();
    self->close();
    if (!keep_code)
        dlclose(self->handle);
    /* The loader would give a library that stays to the next one of the same path, so its
     * descriptor's number must remain taken. */
    bool has_left = !dlopen(self->path, RTLD_LAZY | RTLD_NOLOAD);
    if (has_left)
        close(self->fd);
    free(self);
    /* Its CUDA runtime has ended, and need not have left any context current. */
    if (KS_CU(chain, cuCtxSetCurrent, before.handle))
        context_stands(chain, before);
    return has_left;
}

bool ks_gpu_library_entry(ks_chain *chain, const ks_gpu_library *self, size_t index, void **entry,
                          bool *is_function)
{
    char message[KS_LIBRARY_MESSAGE_BYTES] = "";
    if (!succeeded(chain, self->entry(index, entry, message), "cannot load the kernel: ", message))
        return false;
    /* A CUfunction points into the driver's heap. */
    Dl_info place;
    *is_function = dladdr(*entry, &place) && strcmp(place.dli_fname, self->path) == 0;
    return true;
}

bool ks_gpu_library_symbol(ks_chain *chain, const ks_gpu_library *self, const char *mangled,
                           ks_address *address, size_t *bytes)
{
    char message[KS_LIBRARY_MESSAGE_BYTES] = "";
    void *pointer = NULL;
    int result = self->symbol(mangled, &pointer, bytes, message);
    *address = (ks_address)pointer;
    return succeeded(chain, result, "cannot find the symbol: ", message);
}

bool ks_gpu_function_call(ks_chain *chain, const ks_device_step *step, CUstream stream)
{
    char message[KS_LIBRARY_MESSAGE_BYTES] = "";
    context_mark before = mark_context();
    int result = ((ks_library_function)step->kernel)(step->arguments, stream, message);
    ks_step_note_returned(step, message);
    return context_stands(chain, before) && succeeded(chain, result, "", message);
}
