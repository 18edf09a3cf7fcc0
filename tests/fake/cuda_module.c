/* Modules. Their kernels and variables, and the needs of each, are read from the real cubin. */
#include "driver.h"

#include <elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_FUNCTIONS = 16, REGISTER_FILE = 65536, WARP = 32, NEW_ABI = 8 };
enum { INFO_SIZED = 4, INFO_REGISTERS = 0x2f, INFO_CLUSTER = 0x3d }; /* in .nv.info sections */
enum { INFO_PARAM = 0x17, INFO_WIDE_PARAM = 0x45 };

struct CUmod_st {
    char *image; /* NULL for PTX, which is taken on trust */
    struct CUfunc_st functions[MAX_FUNCTIONS];
    int function_count;
    void **variables; /* for each symbol */
    size_t symbol_count;
};

static const Elf64_Shdr *sections_of(const char *image)
{
    return (const Elf64_Shdr *)(image + ((const Elf64_Ehdr *)image)->e_shoff);
}

static const Elf64_Shdr *find_section(const char *image, const char *prefix, const char *name)
{
    const Elf64_Ehdr *head = (const Elf64_Ehdr *)image;
    const Elf64_Shdr *sections = sections_of(image);
    for (size_t i = 0; i < head->e_shnum; i++) {
        const char *own = image + sections[head->e_shstrndx].sh_offset + sections[i].sh_name;
        if (!strncmp(own, prefix, strlen(prefix)) && !strcmp(own + strlen(prefix), name))
            return &sections[i];
    }
    return NULL;
}

/* Returns its number, or 0. */
static size_t find_symbol(CUmodule module, const char *name, size_t *bytes)
{
    const Elf64_Shdr *table = module->image ? find_section(module->image, ".symtab", "") : NULL;
    for (size_t i = 1; table && i < module->symbol_count; i++) {
        const Elf64_Sym *symbol = (const Elf64_Sym *)(module->image + table->sh_offset) + i;
        size_t offset = sections_of(module->image)[table->sh_link].sh_offset + symbol->st_name;
        *bytes = symbol->st_size;
        if (strcmp(module->image + offset, name) == 0)
            return i;
    }
    return 0;
}

static int registers_of(const char *image, size_t symbol)
{
    const Elf64_Shdr *info = find_section(image, ".nv.info", "");
    for (size_t at = 0; info && at + 3 * sizeof(uint32_t) <= info->sh_size;) {
        uint32_t words[3];
        memcpy(words, image + info->sh_offset + at, sizeof words);
        if ((words[0] >> 8 & 0xff) == INFO_REGISTERS && words[1] == symbol)
            return (int)words[2];
        at += sizeof *words + ((words[0] & 0xff) == INFO_SIZED ? words[0] >> 16 : 0);
    }
    return WARP;
}

static void read_param(const char *record, bool is_wide, CUfunction function)
{
    uint32_t words[3];
    memcpy(words, record, sizeof words);
    unsigned place = words[1] & 0xffff;
    if (place >= FAKE_MAX_PARAMS)
        return;
    function->param_bytes[place] = is_wide ? words[2] & 0xffff : words[2] >> 18;
    function->param_count++;
}

static void read_info(const char *image, CUfunction function)
{
    const Elf64_Shdr *info = find_section(image, ".nv.info.", function->name);
    for (size_t at = 0; info && at < info->sh_size;) {
        uint32_t head = 0;
        memcpy(&head, image + info->sh_offset + at, sizeof head);
        at += sizeof head;
        uint32_t kind = head >> 8 & 0xff;
        if (kind == INFO_CLUSTER)
            memcpy(function->cluster, image + info->sh_offset + at, sizeof function->cluster);
        if (kind == INFO_PARAM || kind == INFO_WIDE_PARAM)
            read_param(image + info->sh_offset + at, kind == INFO_WIDE_PARAM, function);
        at += (head & 0xff) == INFO_SIZED ? head >> 16 : 0;
    }
}

static CUresult load(CUmodule *module, const char *image)
{
    const Elf64_Ehdr *head = (const Elf64_Ehdr *)image;
    bool is_cubin = strncmp(image, ELFMAG, SELFMAG) == 0;
    int shift = is_cubin && head->e_ident[EI_ABIVERSION] >= NEW_ABI ? 8 : 0;
    if (is_cubin && (int)(head->e_flags >> shift & 0xff) != fake_model_of(fake.gpu)->arch)
        return CUDA_ERROR_NO_BINARY_FOR_GPU;
    CUmodule loaded = *module = calloc(1, sizeof *loaded);
    if (is_cubin) {
        size_t bytes = head->e_shoff + head->e_shnum * sizeof(Elf64_Shdr);
        loaded->image = memcpy(malloc(bytes), image, bytes);
        loaded->symbol_count = find_section(image, ".symtab", "")->sh_size / sizeof(Elf64_Sym);
        loaded->variables = calloc(loaded->symbol_count, sizeof(void *));
    }
    fake.any_call_failed = false;
    fake.scripted_ms = 0;
    return CUDA_SUCCESS;
}

// NOLINTNEXTLINE(readability-non-const-parameter): as in cuda.h
CUresult cuModuleLoadDataEx(CUmodule *module, const void *image, unsigned numOptions,
                            CUjit_option *options, void **optionValues)
{
    (void)numOptions, (void)options, (void)optionValues;
    return FAKE_CALL(load(module, image));
}

static void unload(CUmodule module)
{
    if (fake.scripted_ms > 0 && !fake.any_call_failed)
        fake_log(fake.gpu, "ran %g", fake.scripted_ms);
    for (size_t i = 0; i < module->symbol_count; i++)
        free(module->variables[i]);
    free(module->variables);
    free(module->image);
    free(module);
}

CUresult cuModuleUnload(CUmodule hmod)
{
    return FAKE_DO(unload(hmod));
}

static CUresult find_function(CUmodule module, const char *name, CUfunction *function)
{
    size_t bytes = 0;
    size_t symbol = find_symbol(module, name, &bytes);
    if ((module->image && !symbol) || module->function_count == MAX_FUNCTIONS)
        return CUDA_ERROR_NOT_FOUND;
    CUfunction found = *function = &module->functions[module->function_count++];
    snprintf(found->name, sizeof found->name, "%s", name);
    const Elf64_Shdr *shared = symbol ? find_section(module->image, ".nv.shared.", name) : NULL;
    found->static_shared_bytes = shared ? (int)shared->sh_size : 0;
    found->max_dynamic_shared_bytes = FAKE_PLAIN_SHARED_BYTES - found->static_shared_bytes;
    found->registers = symbol ? registers_of(module->image, symbol) : WARP;
    if (symbol)
        read_info(module->image, found);
    int fitting = REGISTER_FILE / ((found->registers + 7) / 8 * 8) / WARP * WARP;
    found->max_threads = fitting < 1024 ? fitting : 1024;
    return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *hfunc, CUmodule hmod, const char *name)
{
    return FAKE_CALL(find_function(hmod, name, hfunc));
}

static CUresult find_variable(CUmodule module, const char *name, CUdeviceptr *at, size_t *bytes)
{
    size_t symbol = find_symbol(module, name, bytes);
    if (!symbol)
        return CUDA_ERROR_NOT_FOUND;
    if (!module->variables[symbol])
        module->variables[symbol] = calloc(1, *bytes);
    *at = (CUdeviceptr)module->variables[symbol];
    return CUDA_SUCCESS;
}

CUresult cuModuleGetGlobal(CUdeviceptr *dptr, size_t *bytes, CUmodule hmod, const char *name)
{
    return FAKE_CALL(find_variable(hmod, name, dptr, bytes));
}

static int attribute_of(CUfunction function, CUfunction_attribute attribute)
{
    switch (attribute) {
    case CU_FUNC_ATTRIBUTE_NUM_REGS:
        return function->registers;
    case CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES:
        return function->static_shared_bytes;
    case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
        return function->max_threads;
    case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES:
        return function->max_dynamic_shared_bytes;
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH:
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT:
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH:
        return function->cluster[attribute - CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH];
    default:
        return 0;
    }
}

CUresult cuFuncGetAttribute(int *pi, CUfunction_attribute attrib, CUfunction hfunc)
{
    return FAKE_DO(*pi = attribute_of(hfunc, attrib));
}

CUresult cuFuncSetAttribute(CUfunction hfunc, CUfunction_attribute attrib, int value)
{
    if (attrib == CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED)
        return FAKE_DO(hfunc->allows_large_clusters = value);
    if (attrib != CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES ||
        value + hfunc->static_shared_bytes > fake_model_of(fake.gpu)->max_shared_bytes)
        return CUDA_ERROR_INVALID_VALUE;
    return FAKE_DO(hfunc->max_dynamic_shared_bytes = value);
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int *numBlocks, CUfunction func, int blockSize,
                                                     size_t dynamicSMemSize)
{
    (void)dynamicSMemSize;
    return FAKE_DO(*numBlocks = func->max_threads / ((blockSize + WARP - 1) / WARP * WARP));
}
