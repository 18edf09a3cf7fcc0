#include "job_file/starter/source_launch.h"

#include "job_file/reader.h"
#include "job_file/starter/indexing.h"
#include "job_file/starter/lookup.h"

enum { WARP = 32, MOST_THREADS = 1024, LONGEST_TEXT = 160 };

typedef struct {
    const ks_declarations *all;
    const ks_declaration *kernel;
    ks_reach reach;
    ks_knobs *knobs;
    ks_lookup *lookup;
    ks_source_launch launch;
    ks_arena *arena;

    const ks_declaration *launcher; /* these four are of the source's first launch */
    ks_span grid, block, shared;
} reading;

static const char *const usual_names[] = {"block_size_x", "block_size_y", "block_size_z"};
static const char *const usual_sizes[3][3] = {{"32, 64, 128, 256, 512, 1024", "1", "1"},
                                              {"8, 16, 32", "8, 16, 32", "1"},
                                              {"8, 16, 32", "2, 4, 8", "1, 2, 4"}};

static int64_t constant_of(const char *expression)
{
    ks_value value = ks_plain_value(expression ? expression : "");
    return value.kind == KS_INT ? value.i : -1;
}

/* Whether a grid_group synchronizes, or is passed to something that may do so. */
static bool syncs_grid(ks_span code, ks_cursor call)
{
    ks_cursor first = call;
    while (ks_at(first - 1, "::"))
        first -= 2;
    ks_cursor name = ks_at(first - 1, "=") ? first - 2 : NULL;
    for (ks_cursor t = call; t < code.end; t++) {
        if (t != call && !(name && ks_at(t, name->text)))
            continue;
        ks_cursor after = t == call ? t + 3 : t + 1;
        if (ks_at_any(after, ", )") ||
            (ks_at(after, ".") && ks_at_any(after + 1, "sync barrier_arrive")))
            return true;
    }
    return false;
}

static void read_device_code(reading *r)
{
    r->launch.axes = 1;
    for (size_t i = 0; i < r->reach.count; i++) {
        ks_span code = r->reach.items[i]->all;
        for (ks_cursor t = code.first; t < code.end; t++) {
            if (ks_at_any(t, "threadIdx blockIdx") && ks_at_any(t + 2, "y z"))
                r->launch.axes = KS_MAX(r->launch.axes, ks_at(t + 2, "y") ? 2 : 3);
            r->launch.has_dynamic_shared |=
                ks_at(t, "extern") &&
                ks_span_has((ks_span){t, ks_cursor_find(t, "; {")}, "__shared__") &&
                !ks_at(t + 2, "__global__");
            r->launch.is_cooperative |= ks_at(t, "this_grid") && syncs_grid(code, t) &&
                                        ks_reach_has(r->reach, "sync barrier_arrive");
        }
    }
}

static ks_span_list attribute(const reading *r, const char *name)
{
    ks_span head = {r->kernel->all.first, r->kernel->body.first};
    ks_cursor word = ks_span_find(head, name);
    return ks_span_split(word < head.end ? ks_span_inside(word + 1) : (ks_span){0});
}

static void read_attributes(reading *r)
{
    ks_span_list bounds = attribute(r, "__launch_bounds__");
    if (bounds.count > 0)
        r->launch.most_threads = ks_lookup_number(r->lookup, bounds.items[0]);
    ks_span_list cluster = attribute(r, "__cluster_dims__");
    for (size_t axis = 0; axis < KS_MIN(cluster.count, 3); axis++) {
        const char *blocks = ks_lookup_number(r->lookup, cluster.items[axis]);
        if (blocks && constant_of(blocks) != 1) {
            r->launch.cluster[axis] = blocks;
            r->launch.axes = KS_MAX(r->launch.axes, (int)axis + 1);
        }
    }
}

/* The call of cudaLaunchKernel or its like that this use of the kernel stands in, or NULL. */
static ks_cursor runtime_launch(ks_cursor name)
{
    while (name[-1].kind && !ks_at_any(name, "; { }") &&
           !ks_at_any(name, "cudaLaunchKernel cudaLaunchCooperativeKernel"))
        name--;
    return name->kind == KS_TOKEN_NAME && ks_at(name + 1, "(") ? name : NULL;
}

/* In `k<TILE><<<grid, TILE>>>`, the block follows the template's parameter. */
static void bind_template(const reading *r, ks_use use)
{
    ks_span_list given = ks_span_split(use.template_list);
    size_t next = 0;
    for (const ks_knob *knob = r->knobs->items; knob < r->knobs->items + r->knobs->count; knob++) {
        if (!knob->in_template || next == given.count)
            continue;
        ks_span value = given.items[next++];
        if (ks_span_is_name(value) && !knob->fixed)
            ks_lookup_bind(r->lookup, r->launcher, value.first->text, knob->name);
    }
}

static const char *one_line(const reading *r, ks_span span)
{
    ks_buf text = {0};
    for (ks_cursor t = span.first; t < span.end && text.size < LONGEST_TEXT; t++)
        ks_buf_printf(&text, "%s%s", ks_at(t - 1, ",") || (t > span.first && t->spaces) ? " " : "",
                      t->kind == KS_TOKEN_QUOTED ? "\"...\"" : t->text);
    for (size_t i = 0; i < text.size; i++)
        text.data[i] = text.data[i] >= ' ' && text.data[i] <= '~' ? text.data[i] : '?';
    return ks_buf_keep(&text, r->arena);
}

static void find_launch(reading *r)
{
    for (ks_use use = {0}; ks_next_use(r->all, r->kernel, &use);) {
        ks_cursor call = use.launch.first ? NULL : runtime_launch(use.name);
        ks_span_list items = ks_span_split(call ? ks_span_inside(call + 1) : use.launch);
        size_t first = call ? 1 : 0;
        if (items.count < first + 2)
            continue;
        r->launcher = ks_function_around(r->all, use.name);
        r->grid = items.items[first];
        r->block = items.items[first + 1];
        r->shared = items.items[call ? 4 : 2];
        r->launch.is_cooperative |= call && ks_at(call, "cudaLaunchCooperativeKernel");
        r->launch.text = one_line(r, call ? (ks_span){call, ks_cursor_step(call + 1)}
                                          : (ks_span){use.name, ks_cursor_find(use.name, "; }")});
        bind_template(r, use);
        return;
    }
}

static ks_knob *knob_for_axis(const reading *r, int axis)
{
    for (size_t i = 0; i < r->knobs->count; i++)
        if (ks_knob_axis(&r->knobs->items[i]) == axis)
            return &r->knobs->items[i];
    ks_block_stride stride = ks_read_block_stride(r->kernel, r->knobs, axis, r->arena);
    for (size_t i = 0; i < r->knobs->count && stride.is_block && !r->launcher; i++)
        if (strcmp(r->knobs->items[i].name, stride.product) == 0 &&
            r->knobs->items[i].origin == KS_VALUES_GUESSED)
            return &r->knobs->items[i];
    return NULL;
}

/* Nothing in such a kernel can depend on the size of its block. */
static bool takes_any_block(const reading *r)
{
    return ks_reach_has(r->reach, "blockDim") && !r->launch.most_threads &&
           !ks_reach_has(r->reach, "__shared__ warpSize");
}

/* `given` is what the source's launch has on this axis, or NULL. The block has `rank` axes. */
static void choose_block(reading *r, int axis, const char *given, int rank)
{
    ks_source_launch *launch = &r->launch;
    ks_knob *knob = knob_for_axis(r, axis);
    int64_t size = constant_of(given);
    if (knob &&
        (!given || strcmp(given, knob->name) == 0 ||
         ks_name_index(given, knob->offered.items, knob->offered.count) < knob->offered.count)) {
        launch->block[axis] = knob->name;
        bool has_own = knob->origin == KS_VALUES_USED || knob->origin == KS_VALUES_TESTED;
        knob->block_sizes = has_own ? NULL : usual_sizes[rank - 1][axis];
    } else if (knob && size > 0 && knob->origin == KS_VALUES_GUESSED && !knob->in_template) {
        launch->block[axis] = knob->name;
        knob->block_sizes = given;
    } else if (!given) {
        launch->block[axis] = usual_names[axis];
        launch->block_sizes[axis] = usual_sizes[rank - 1][axis];
    } else if (rank == 1 && size >= WARP && !knob && takes_any_block(r)) {
        launch->block[axis] = usual_names[axis];
        int64_t other = size * 2 <= MOST_THREADS ? size * 2 : size / 4;
        launch->block_sizes[axis] = ks_arena_format(r->arena, "%s, %lld, %lld", given,
                                                    (long long)size / 2, (long long)other);
    } else {
        launch->block[axis] = given;
    }
}

static bool same_text(const reading *r, ks_span a, ks_span b)
{
    return strcmp(ks_span_text(a, "", "", r->arena), ks_span_text(b, "", "", r->arena)) == 0;
}

static void read_block(reading *r)
{
    ks_source_launch *launch = &r->launch;
    ks_span_list axes = ks_lookup_axes(r->lookup, r->block);
    const char *given[3] = {0};
    int rank = 0;
    for (int axis = 0; axis < 3 && (size_t)axis < axes.count; axis++) {
        given[axis] = ks_lookup_number(r->lookup, axes.items[axis]);
        given[axis] = constant_of(given[axis]) == 0 ? NULL : given[axis];
        rank = (axis == 0 ? given[0] != NULL : constant_of(given[axis]) != 1) ? axis + 1 : rank;
    }
    int block_axes = ks_count_block_axes(r->reach, launch->axes);
    /* A kernel that never asks for the size of its block, or works out its bound from its
     * parameters, takes the block that it was written for. */
    if (rank == 0 && launch->most_threads && !knob_for_axis(r, 0) && block_axes == 1 &&
        (!ks_reach_has(r->reach, "blockDim") || constant_of(launch->most_threads) < 0))
        given[0] = launch->most_threads;
    rank = rank ? rank : block_axes;
    launch->axes = KS_MAX(launch->axes, rank);
    for (int axis = rank; axis < 3; axis++) {
        ks_knob *idle = knob_for_axis(r, axis);
        if (idle && (idle->origin == KS_VALUES_GUESSED || !r->launcher))
            idle->block_sizes = "1";
    }
    for (int axis = 0; axis < KS_MIN(launch->axes, 3); axis++) {
        if (axis >= rank)
            launch->block[axis] = "1";
        else if (axis > 0 && (size_t)axis < axes.count &&
                 same_text(r, axes.items[0], axes.items[axis]))
            launch->block[axis] = launch->block[0];
        else
            choose_block(r, axis, given[axis], rank);
        if ((size_t)axis < axes.count && ks_span_is_name(axes.items[axis]))
            ks_lookup_bind(r->lookup, r->launcher, axes.items[axis].first->text,
                           strchr(launch->block[axis], '/') ? NULL : launch->block[axis]);
    }
}

static void read_grid(reading *r)
{
    ks_span_list axes = ks_lookup_axes(r->lookup, r->grid);
    for (int axis = 0; axis < r->launch.axes; axis++) {
        const char *divisor = NULL;
        if (!r->launcher)
            divisor = ks_read_block_stride(r->kernel, r->knobs, axis, r->arena).product;
        else if ((size_t)axis < axes.count)
            divisor = ks_lookup_divisor(r->lookup, axes.items[axis]);
        bool follows_block = r->launch.block_sizes[axis] && constant_of(divisor) > 0;
        if (divisor && constant_of(divisor) != 0 && !follows_block &&
            strcmp(divisor, r->launch.block[axis]) != 0)
            r->launch.grid_div[axis] = divisor;
    }
}

ks_source_launch ks_read_source_launch(const ks_declarations *all, ks_reach reach, ks_knobs *knobs,
                                       ks_arena *arena)
{
    reading r = {
        .all = all, .kernel = reach.items[0], .reach = reach, .knobs = knobs, .arena = arena};
    r.lookup = ks_lookup_create(all, knobs, r.kernel, arena);
    for (size_t i = 0; i < knobs->count; i++)
        knobs->items[i].block_sizes = NULL;
    read_device_code(&r);
    read_attributes(&r);
    find_launch(&r);
    read_block(&r);
    read_grid(&r);
    if (r.launch.has_dynamic_shared)
        r.launch.shared_bytes = ks_lookup_number(r.lookup, r.shared);
    return r.launch;
}
