#include "store/contents.h"

#include "base/random.h"

#include <ctype.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

bool ks_same_model(const ks_contents *contents, int32_t a, int32_t b)
{
    if (a == b || a < 0 || b < 0)
        return a == b;
    return strcmp(contents->devices[a].kind, contents->devices[b].kind) == 0 &&
           strcmp(contents->devices[a].name, contents->devices[b].name) == 0;
}

bool ks_param_is_absent(ks_value value)
{
    return value.kind == KS_FLOAT && isnan(value.f);
}

ks_key ks_point_key(int32_t workload, const ks_value *params, size_t count, ks_buf *scratch)
{
    /* A row is the same one after other candidates have added parameters. */
    while (count > 0 && ks_param_is_absent(params[count - 1]))
        count--;
    ks_buf_truncate(scratch, 0);
    ks_put_u32(scratch, (uint32_t)workload);
    for (size_t i = 0; i < count; i++)
        ks_put_value(scratch, params[i]);
    return ks_key_of(scratch->data, scratch->size);
}

ks_key ks_key_on_model(ks_key point, int32_t model)
{
    return (ks_key){point.high, point.low ^ ks_mix((uint64_t)model)};
}

ks_row_arch ks_arch_of_row(const ks_contents *contents, const ks_row *row)
{
    ks_row_arch arch = {KS_MAX(row->arch, 0), 0};
    if (arch.number == 0 || row->run < 0)
        return arch;
    /* A run from before the field `arch` could get such a one as sm_90a only by --arch. */
    const ks_run_info *run = &contents->runs[row->run];
    const char *words = *run->arch ? run->arch : strstr(run->command, "--arch");
    const char *name = words ? strstr(words, "sm_") : NULL;
    char *end = NULL;
    if (name && strtol(name + strlen("sm_"), &end, 10) == arch.number &&
        islower((unsigned char)*end))
        arch.letter = *end;
    return arch;
}

uint32_t ks_arch_code(ks_row_arch arch)
{
    return (uint32_t)arch.number << CHAR_BIT | (unsigned char)arch.letter;
}

ks_column_set ks_arch_columns(void)
{
    return KS_COLUMN(arch) | KS_COLUMN(run);
}

ks_key ks_row_key(ks_key point, int32_t model, ks_row_arch arch)
{
    if (model < 0)
        point.high ^= ks_arch_code(arch);
    return ks_key_on_model(point, model);
}

static int compare_rows(const void *a, const void *b, void *finals)
{
    int64_t x = ((const ks_final *)finals)[*(const size_t *)a].row;
    int64_t y = ((const ks_final *)finals)[*(const size_t *)b].row;
    return (x > y) - (x < y);
}

const size_t *ks_finals_by_row(const ks_contents *contents, ks_arena *arena)
{
    size_t *order = ks_arena_alloc(arena, contents->final_count, sizeof *order);
    for (size_t i = 0; i < contents->final_count; i++)
        order[i] = i;
    qsort_r(order, contents->final_count, sizeof *order, compare_rows, (void *)contents->finals);
    return order;
}

static bool within(int32_t index, int32_t least, size_t count)
{
    return index >= least && index < (int64_t)count;
}

bool ks_contents_are_sound(const ks_contents *contents)
{
    bool sound = contents->manifest.workload_count > 0;
    for (size_t i = 0; i < contents->rank_count; i++)
        sound = sound && within(contents->ranks[i].run, -1, contents->run_count) &&
                within(contents->ranks[i].device, -1, contents->device_count);
    for (size_t i = 0; i < contents->final_count; i++)
        sound = sound && within(contents->finals[i].device, -1, contents->device_count) &&
                within(contents->finals[i].workload, 0, contents->manifest.workload_count);
    return sound;
}

bool ks_contents_admit(const ks_contents *contents, const ks_row *row)
{
    for (size_t i = 0; i < row->param_count; i++)
        if (row->params[i].kind == KS_LIST)
            return false;
    return row->status < KS_STATUS_COUNT &&
           within(row->workload, 0, contents->manifest.workload_count) &&
           within(row->device, -1, contents->device_count) &&
           within(row->run, -1, contents->run_count);
}
