/* The keys that give a launch its shape. */
#include "cxx/scanner.h"
#include "job_file/reader.h"

#include <string.h>

/* The items of "(x, y)" or "[x, y]" as a list; any other node as it is. */
static const ks_node *split_axes(ks_job_reader *r, const ks_node *node)
{
    if (!ks_node_is_string(node) || (node->text[0] != '(' && node->text[0] != '['))
        return node;
    ks_node *list = ks_node_new(r->scratch, KS_NODE_LIST, node);
    const char *start = node->text + 1;
    int depth = 1;
    for (const char *at = start; *at;
         at = *at == '"' || *at == '\'' ? ks_skip_quoted(at) : at + 1) {
        depth += (*at == '(' || *at == '[') - (*at == ')' || *at == ']');
        if (depth > 1 || (depth == 1 && *at != ','))
            continue;
        const char *item = ks_arena_copy(r->scratch, start, (size_t)(at - start));
        if (item[strspn(item, " ")])
            ks_node_add(r->scratch, list, NULL, ks_node_string(r->scratch, item, node));
        if (depth == 0)
            return at[1] ? node : list;
        start = at + 1;
    }
    return node;
}

static bool read_axes(ks_job_reader *r, const ks_node *map, const char *key, ks_rule axes[3])
{
    const ks_node *node = split_axes(r, ks_node_get(map, key));
    size_t count = ks_node_length(node);
    if (node && (count < 1 || count > 3))
        return ks_fail_at(r->err, node, "%s has %zu axes; give 1 to 3, as [x, y, z]", key, count);
    for (size_t axis = 0; node && axis < 3; axis++) {
        axes[axis] = (ks_rule){0};
        if (axis < count && !ks_field_product(r, ks_node_item(node, axis), &axes[axis]))
            return false;
    }
    return true;
}

bool ks_read_plain_launch(ks_job_reader *r, const ks_node *map, ks_launch_rule *launch)
{
    const ks_node *grid_div = ks_node_get(map, "grid_div");
    if (grid_div && ks_node_get(map, "grid"))
        return ks_fail_at(r->err, grid_div,
                          "`grid` leaves nothing for `grid_div` to do; remove one");
    bool own_block = ks_node_get(map, "block");
    if (own_block)
        memset(launch->grid_div, 0, sizeof launch->grid_div);
    if (grid_div || ks_node_get(map, "problem_size") || (own_block && launch->problem_size[0].expr))
        memset(launch->grid, 0, sizeof launch->grid);
    if (ks_node_get(map, "grid")) { /* or they would still decide the axes that it leaves out */
        memset(launch->problem_size, 0, sizeof launch->problem_size);
        memset(launch->grid_div, 0, sizeof launch->grid_div);
    }
    return read_axes(r, map, "block", launch->block) && read_axes(r, map, "grid", launch->grid) &&
           read_axes(r, map, "problem_size", launch->problem_size) &&
           read_axes(r, map, "grid_div", launch->grid_div) &&
           ks_field_rule(r, ks_node_get(map, "shared_bytes"), r->variant_scope,
                         &launch->shared_bytes);
}

bool ks_has_block(const ks_launch_rule *launch)
{
    return launch->block[0].expr || launch->block[1].expr || launch->block[2].expr;
}

bool ks_has_grid(const ks_launch_rule *launch)
{
    return launch->grid[0].expr || launch->problem_size[0].expr;
}

bool ks_read_launch(ks_job_reader *r, const ks_node *map, ks_launch_rule *launch)
{
    return ks_read_plain_launch(r, map, launch) && read_axes(r, map, "cluster", launch->cluster) &&
           ks_field_condition(r, ks_node_get(map, "cooperative"), &launch->cooperative);
}

bool ks_read_default_block(ks_job_reader *r, ks_launch_rule *launch)
{
    static const char *const names[] = {"block_size_x", "block_size_y", "block_size_z"};
    const ks_node *params = ks_node_get(r->root, "params");
    for (size_t axis = 0; params && axis < 3; axis++)
        for (size_t i = 0; i < params->count; i++)
            if (strcmp(params->keys[i]->text, names[axis]) == 0 &&
                !ks_rule_from_text(r, names[axis], params->keys[i], r->variant_scope,
                                   &launch->block[axis]))
                return false;
    return true;
}
