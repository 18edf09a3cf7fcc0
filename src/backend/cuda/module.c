#include "backend/cuda/module.h"

#include "backend/cuda/library.h"

#include <stdlib.h>

struct ks_module {
    CUmodule kernels; /* it has one of these two */
    ks_gpu_library *library;
    ks_litter *litter; /* NULL without host code */
    ks_gpu_images *images;
};

void ks_gpu_module_enter(ks_module *module)
{
    if (module->litter)
        ks_litter_begin(module->litter);
}

ks_fault ks_gpu_module_leave(ks_module *module, ks_fault fault)
{
    if (!module->litter)
        return fault;
    if (fault >= KS_FAULT_KERNEL)
        return KS_FAULT_KERNEL;
    ks_litter_end(module->litter);
    return fault;
}

static void load_kernels(ks_chain *chain, ks_bytes binary, CUmodule *kernels)
{
    char log[1024] = ""; /* from assembling PTX */
    CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    void *values[] = {log, (void *)(sizeof log - 1)};
    void *image = ks_copy(binary.data, binary.size); /* aligned */
    if (!KS_CU_TRY(chain, cuModuleLoadDataEx, kernels, image, KS_COUNT(options), options, values) &&
        log[0])
        ks_error_append(chain->err, "\n%s", log);
    free(image);
}

ks_module *ks_gpu_module_of_nothing(void)
{
    static ks_module nothing;
    nothing.images = nothing.images ? nothing.images : ks_gpu_images_create();
    return &nothing;
}

ks_fault ks_gpu_module_load(ks_bytes binary, ks_litter *litter, ks_module **module, ks_error *err)
{
    ks_chain chain = {.err = err};
    ks_module loaded = {.litter = ks_is_gpu_library(binary) ? litter : NULL};
    ks_gpu_module_enter(&loaded);
    if (loaded.litter)
        loaded.library = ks_gpu_library_load(&chain, binary);
    else
        load_kernels(&chain, binary, &loaded.kernels);
    if (!chain.fault) {
        loaded.images = ks_gpu_images_create();
        *module = ks_copy(&loaded, sizeof loaded);
    }
    return ks_gpu_module_leave(&loaded, chain.fault);
}

static void read_facts(ks_chain *chain, CUfunction kernel, ks_kernel_facts *facts)
{
    int registers = 0;
    int shared_bytes = 0;
    int local_bytes = 0;
    if (KS_CU(chain, cuFuncGetAttribute, &registers, CU_FUNC_ATTRIBUTE_NUM_REGS, kernel) &&
        KS_CU(chain, cuFuncGetAttribute, &shared_bytes, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES,
              kernel) &&
        KS_CU(chain, cuFuncGetAttribute, &local_bytes, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, kernel))
        *facts = (ks_kernel_facts){registers, shared_bytes, local_bytes};
}

ks_fault ks_gpu_module_entry(ks_module *module, size_t index, const char *name, void **entry,
                             ks_kernel_facts *facts, ks_error *err)
{
    ks_chain chain = {.err = err};
    ks_gpu_module_enter(module);
    CUfunction kernel = NULL;
    void *found = NULL;
    bool is_function = false;
    if (module->library)
        ks_gpu_library_entry(&chain, module->library, index, &found, &is_function);
    else if (KS_CU_TRY(&chain, cuModuleGetFunction, &kernel, module->kernels, name))
        found = kernel;
    if (is_function)
        *facts = (ks_kernel_facts){.registers = -1, .static_shared_bytes = -1, .local_bytes = -1};
    else if (!chain.fault)
        read_facts(&chain, found, facts);
    if (!chain.fault)
        *entry = found;
    return ks_gpu_module_leave(module, chain.fault);
}

ks_fault ks_gpu_module_symbol(ks_module *module, const char *mangled, ks_address *address,
                              size_t *bytes, ks_error *err)
{
    ks_chain chain = {.err = err};
    ks_gpu_module_enter(module);
    CUdeviceptr pointer = 0;
    if (module->library)
        ks_gpu_library_symbol(&chain, module->library, mangled, address, bytes);
    else if (KS_CU_TRY(&chain, cuModuleGetGlobal, &pointer, bytes, module->kernels, mangled))
        *address = pointer;
    return ks_gpu_module_leave(module, chain.fault);
}

ks_fault ks_gpu_module_unload(ks_module *module, ks_error *err)
{
    ks_chain chain = {.err = err};
    ks_gpu_images_destroy(&chain, module->images);
    ks_gpu_module_enter(module);
    if (!module->library) {
        KS_CU(&chain, cuModuleUnload, module->kernels);
    } else {
        bool keep_code = !ks_driver_wait(&chain) || ks_litter_has_threads(module->litter);
        if (!ks_gpu_library_unload(&chain, module->library, keep_code))
            ks_litter_add_library(module->litter);
    }
    ks_fault fault = ks_gpu_module_leave(module, chain.fault);
    free(module);
    return fault;
}

ks_gpu_images *ks_gpu_module_images(ks_module *module)
{
    return module->images;
}
