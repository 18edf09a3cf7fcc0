/* The log of what launches are given. An address is logged as the four bytes that lie there, so a
 * test tells arrays and offsets apart by their contents. */
#include "driver.h"

#include <stdio.h>
#include <string.h>

enum { AXES_BYTES = 64 };
static const uint64_t LEAST_ADDRESS = UINT64_C(1) << 40, MOST_ADDRESS = UINT64_C(1) << 48;

static unsigned word_at(const void *address)
{
    uint32_t word = 0;
    memcpy(&word, address, sizeof word);
    return word;
}

static const char *axes_text(char *text, const uint32_t *axes, unsigned count)
{
    size_t size = 0;
    text[0] = '\0';
    for (unsigned i = 0; i < count; i++)
        size += (size_t)snprintf(text + size, AXES_BYTES - size, "%s%u", i ? "x" : "", axes[i]);
    return text;
}

static void log_map(const fake_tensor_map *map)
{
    char shape[AXES_BYTES], strides[AXES_BYTES], box[AXES_BYTES];
    fake_log(fake.gpu, "param @%08x,type=%u,shape=%s,strides=%s,box=%s,swizzle=%u,l2=%u,fill=%u",
             word_at(map->address), map->type, axes_text(shape, map->shape, map->rank),
             axes_text(strides, map->stride_bytes, map->rank - 1),
             axes_text(box, map->box, map->rank), map->swizzle, map->promotion, map->fill);
}

static void log_param(const void *value, unsigned bytes)
{
    uint64_t bits = 0;
    memcpy(&bits, value, bytes < sizeof bits ? bytes : sizeof bits);
    if (bytes == sizeof(CUtensorMap))
        log_map(value);
    else if (bits >= LEAST_ADDRESS && bits < MOST_ADDRESS)
        fake_log(fake.gpu, "param @%08x", word_at((const void *)bits));
    else
        fake_log(fake.gpu, "param %0*llx", 2 * (int)bytes, (unsigned long long)bits);
}

void fake_log_call(CUfunction kernel, const CUlaunchConfig *config, void **arguments)
{
    if (fake_number("FAKE_GPU_CALLS") == 0)
        return;
    uint32_t cluster[3] = {1, 1, 1};
    int policy = CU_CLUSTER_SCHEDULING_POLICY_DEFAULT;
    for (unsigned i = 0; i < config->numAttrs; i++) {
        const CUlaunchAttribute *given = &config->attrs[i];
        if (given->id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION)
            memcpy(cluster, &given->value.clusterDim, sizeof cluster);
        if (given->id == CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE)
            policy = (int)given->value.clusterSchedulingPolicyPreference;
    }
    fake_log(fake.gpu, "call grid=%ux%ux%u,threads=%u,shared=%u,cluster=%ux%ux%u,policy=%d",
             config->gridDimX, config->gridDimY, config->gridDimZ, config->blockDimX,
             config->sharedMemBytes, cluster[0], cluster[1], cluster[2], policy);
    for (unsigned i = 0; i < kernel->param_count; i++)
        log_param(arguments[i], kernel->param_bytes[i]);
}
