#include "store/plain_launch.h"

#include "language/kernel_name.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

ks_column_set ks_plain_launch_columns(void)
{
    return KS_COLUMN(grid) | KS_COLUMN(block) | KS_COLUMN(dynamic_shared_bytes) |
           KS_COLUMN(time_ms) | KS_COLUMN(candidate_key);
}

static ks_row_launch launch_of(const ks_row *row)
{
    ks_row_launch launch = {
        .count = 1, .shared_bytes = row->dynamic_shared_bytes, .time_ms = row->time_ms, .own = -1};
    memcpy(launch.grid, row->grid, sizeof launch.grid);
    memcpy(launch.block, row->block, sizeof launch.block);
    return launch;
}

/* _Z3sumPf is `sum`, and _ZN2ns3sumEPf is `ns::sum`. Any other name stays as it is. */
static const char *unmangled(const char *entry, ks_arena *arena)
{
    if (strncmp(entry, "_Z", 2) != 0)
        return entry;
    ks_buf name = {0};
    const char *at = entry + 2 + strspn(entry + 2, "NL");
    while (isdigit((unsigned char)*at) && (name.size == 0 || entry[2] == 'N')) {
        char *part = NULL;
        size_t length = strtoul(at, &part, 10);
        length = strnlen(part, length);
        ks_buf_printf(&name, "%s%.*s", name.size ? "::" : "", (int)length, part);
        at = part + length;
    }
    const char *kept = ks_buf_keep(&name, arena);
    return *kept ? kept : entry;
}

void ks_add_plain_launch(const ks_manifest *manifest, const char *entry, ks_arena *arena,
                         ks_row *row)
{
    if (row->grid[0] < 0)
        return;
    const ks_job job = {.params = manifest->params, .param_count = manifest->param_count};
    ks_row_launch launch = launch_of(row);
    launch.kernel = entry ? unmangled(entry, arena)
                          : ks_entry_name(&(ks_source_template){.job = &job}, manifest->kernel,
                                          row->params, arena);
    row->launches = ks_arena_copy(arena, &launch, sizeof launch);
    row->launch_count = 1;
}

bool ks_has_plain_launch(const ks_row *row)
{
    if (row->launch_count != 1 || row->grid[0] < 0)
        return row->launch_count == 0;
    const ks_row_launch plain = launch_of(row);
    for (size_t i = 0; i < KS_LAUNCH_COLUMN_COUNT; i++) {
        const ks_column *column = &ks_launch_columns[i];
        if (memcmp((const char *)&plain + column->offset,
                   (const char *)row->launches + column->offset, ks_column_bytes(column)) != 0)
            return false;
    }
    return true;
}
