#include "cli/row_steps.h"

#include "cli/display.h"

#include <inttypes.h>
#include <math.h>

bool ks_is_function_step(const ks_row_launch *step)
{
    return step->grid[0] < 0;
}

bool ks_steps_need_telling(const ks_row *row)
{
    const ks_row_launch *first = row->launches;
    return row->launch_count > 1 ||
           (row->launch_count == 1 && (ks_is_function_step(first) || first->count != 1 ||
                                       first->cluster[0] > 0 || first->cooperative));
}

static void add_shape(ks_buf *line, const char *name, const int64_t *size)
{
    ks_buf_printf(line, "%s %" PRId64, name, size[0]);
    for (int axis = 1; axis < (size[2] != 1 ? 3 : size[1] != 1 ? 2 : 1); axis++)
        ks_buf_printf(line, " x %" PRId64, size[axis]);
}

static void add_geometry(ks_buf *line, const ks_row_launch *step)
{
    add_shape(line, "grid", step->grid);
    if (step->block[0] >= 0) /* Triton's interpreter has none */
        add_shape(line, ", block", step->block);
    if (step->cluster[0] > 0)
        add_shape(line, ", cluster", step->cluster);
    if (step->shared_bytes > 0)
        ks_buf_printf(line, ", %" PRId64 " bytes of shared memory", step->shared_bytes);
    ks_buf_add_text(line, step->cooperative ? ", cooperative" : "");
}

void ks_print_steps(FILE *out, const ks_row *row, bool with_times, ks_arena *arena)
{
    for (size_t i = 0; i < row->launch_count; i++) {
        const ks_row_launch *step = &row->launches[i];
        ks_buf line = {0};
        if (ks_is_function_step(step))
            ks_buf_add_text(&line, "a host function");
        else
            add_geometry(&line, step);
        if (!isnan(row->own_share) && step->own == 0)
            ks_buf_add_text(&line, ", a library's");
        if (step->count != 1)
            ks_buf_printf(&line, ", %" PRId64 " times", step->count);
        if (with_times && !isnan(step->time_ms))
            ks_buf_printf(&line, "; %s ms%s", ks_brief(arena, step->time_ms),
                          step->count > 1 ? " in all" : "");
        ks_say(out, "  Step %d, %s: %s", step->step, step->kernel, line.data);
        ks_buf_free(&line);
    }
}

const char *ks_toolchain_options(const ks_row_toolchain *toolchain, bool with_arch, ks_arena *arena)
{
    ks_buf text = {0};
    if (with_arch && toolchain->arch[0])
        ks_buf_printf(&text, "-arch=%s", toolchain->arch);
    for (size_t i = 0; i < toolchain->tuned_options.count; i++)
        ks_buf_printf(&text, "%s%s", text.size ? " " : "", toolchain->tuned_options.items[i]);
    return ks_buf_keep(&text, arena);
}

bool ks_is_absent(ks_value param)
{
    return param.kind == KS_FLOAT && isnan(param.f);
}
