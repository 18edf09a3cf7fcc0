/* What a variant runs: `kernel`, `function` or `launches`, and the arguments that each is given. */
#include "job_file/reader.h"
#include "language/language.h"

#include <math.h>
#include <string.h>

enum { MAX_STEP_RULES = 256 };

static const char *const job_arguments[] = {KS_JOB_ARGUMENTS};

typedef struct {
    ks_job_reader *r;
    ks_step_rule *steps;
    size_t step_count, step_capacity;
    ks_argument *arguments;
    size_t argument_count, argument_capacity;
} step_reader;

static bool read_name(ks_job_reader *r, const ks_node *node, const char *key, const char **name)
{
    return ks_field_text(r, node, key, name) &&
           (!node || (node->text[0] && !strchr(node->text, '\n')) ||
            ks_fail_at(r->err, node, "%s must be a function's name, on one line", key));
}

/* Reads what one call runs and its launch, over those that it inherits. */
static bool read_target(ks_job_reader *r, const ks_node *map, ks_step_rule *step)
{
    const ks_node *kernel = ks_node_get(map, "kernel");
    const ks_node *function = ks_node_get(map, "function");
    if (function && !ks_refuse_keys(r, map, "kernel launches",
                                    "give only one of `kernel`, `function` and `launches`"))
        return false;
    if (kernel &&
        !ks_refuse_keys(r, map, "launches", "give only one of `kernel`, `function` and `launches`"))
        return false;
    step->is_function = function || (step->is_function && !kernel && !ks_node_get(map, "launches"));
    step->where = ks_node_where(r->arena, function ? function : kernel ? kernel : map);
    if (function && !r->job->timing.has_functions)
        r->job->timing.has_functions = true;
    return read_name(r, kernel, "kernel", &step->name) &&
           read_name(r, function, "function", &step->name) &&
           (step->is_function
                ? ks_refuse_keys(r, map, KS_LAUNCH_KEYS, "a host function makes its own launches")
                : ks_read_launch(r, map, &step->launch));
}

static bool declare(step_reader *s, const ks_node *map, const char **name)
{
    ks_job_reader *r = s->r;
    if (s->argument_count == KS_MAX_ARGUMENTS)
        return ks_fail_at(r->err, map, "the limit is %d arguments", KS_MAX_ARGUMENTS);
    ks_argument argument = {.name = ks_arena_format(r->arena, "unnamed%zu", s->argument_count),
                            .rtol = NAN,
                            .atol = NAN};
    if (!ks_read_argument(r, map, false, &argument))
        return false;
    if (ks_access_is_output(argument.access))
        return ks_fail_at(r->err, map,
                          "only the job's `arguments` can be outputs; pass one of those by its "
                          "name alone, or give this `access: scratch`");
    s->arguments = ks_arena_grow(r->arena, s->arguments, &s->argument_capacity,
                                 s->argument_count + 1, sizeof argument);
    s->arguments[s->argument_count++] = argument;
    *name = argument.name;
    return true;
}

/* Each item is a name, or declares an argument. A list that only declares numbers could reach no
 * output, so where it `may_add` it follows the job's arguments. */
static bool read_passed(step_reader *s, const ks_node *list, bool may_add, ks_step_rule *step)
{
    ks_job_reader *r = s->r;
    if (!list || !ks_field_list(r, list, "arguments", KS_MAX_ARGUMENTS))
        return !list;
    size_t count = ks_node_length(list);
    const char **names = ks_arena_alloc(r->arena, count + 1, sizeof *names);
    bool adds = may_add && count > 0;
    names[0] = KS_JOB_ARGUMENTS;
    for (size_t i = 0; i < count; i++) {
        const ks_node *item = ks_node_item(list, i);
        if (item->count == 1 && ks_node_get(item, "name"))
            item = ks_node_get(item, "name");
        if (item->kind != KS_NODE_MAP && (!ks_node_is_string(item) || !item->text[0]))
            return ks_fail_at(r->err, item,
                              "an argument here is the name of one of the job's, or a map such as "
                              "{type: int32, value: 4}");
        adds = adds && item->kind == KS_NODE_MAP && !ks_is_composite(item);
        if (!(item->kind == KS_NODE_MAP ? declare(s, item, &names[i + 1])
                                        : ks_field_text(r, item, "a name", &names[i + 1])))
            return false;
    }
    step->arguments = names + !adds;
    step->argument_count = count + adds;
    return true;
}

static bool read_steps(step_reader *s, const ks_node *list, const ks_step_rule *outer);

static bool check_geometry(ks_job_reader *r, const ks_node *map, ks_step_rule *step)
{
    if (!ks_has_block(&step->launch) && !ks_read_default_block(r, &step->launch))
        return false;
    return (ks_has_block(&step->launch) && ks_has_grid(&step->launch)) ||
           ks_fail_at(r->err, map, "the launch of '%.200s' needs %s", step->name,
                      ks_has_block(&step->launch) ? "a `grid` or a `problem_size`" : "a `block`");
}

static bool read_step(step_reader *s, const ks_node *map, const ks_step_rule *outer)
{
    ks_job_reader *r = s->r;
    ks_step_rule step = {.launch = outer->launch,
                         .arguments = outer->arguments,
                         .argument_count = outer->argument_count};
    const ks_node *inner = ks_node_get(map, "launches");
    if (!ks_field_keys(r, map, "a launch", "repeat when " KS_CALL_KEYS) ||
        !ks_field_filled(r, map) || !read_target(r, map, &step) ||
        !read_passed(s, ks_node_get(map, "arguments"), false, &step) ||
        !ks_field_rule(r, ks_node_get(map, "repeat"), r->variant_scope, &step.repeat) ||
        !ks_field_condition(r, ks_node_get(map, "when"), &step.when))
        return false;
    if (!step.name && !inner)
        return ks_fail_at(r->err, map,
                          "a launch needs a `kernel`, a `function` or `launches` of its own");
    if (step.name && !step.is_function && !check_geometry(r, map, &step))
        return false;
    if (s->step_count == MAX_STEP_RULES)
        return ks_fail_at(r->err, map, "the limit is %d launches; use `repeat`", MAX_STEP_RULES);
    size_t index = s->step_count++;
    s->steps = ks_arena_grow(r->arena, s->steps, &s->step_capacity, s->step_count, sizeof step);
    s->steps[index] = step;
    if (inner && !read_steps(s, inner, &step))
        return false;
    s->steps[index].inner_count = s->step_count - index - 1;
    return true;
}

static bool read_steps(step_reader *s, const ks_node *list, const ks_step_rule *outer)
{
    if (ks_node_length(list) == 0)
        return ks_fail_at(s->r->err, list, "launches is empty; list at least one");
    for (size_t i = 0; i < ks_node_length(list); i++)
        if (!read_step(s, ks_node_item(list, i), outer))
            return false;
    return true;
}

/* Inside `launches`, expressions may use `i`, whose slot follows the others. */
static bool read_counted_steps(step_reader *s, const ks_node *list, const ks_step_rule *outer)
{
    ks_scope plain = s->r->variant_scope;
    const char **names = ks_arena_alloc(s->r->scratch, plain.count + 1, sizeof *names);
    for (size_t i = 0; i < plain.count; i++)
        names[i] = plain.names[i];
    names[plain.count] = "i";
    s->r->variant_scope = (ks_scope){names, plain.count + 1};
    bool ok = read_steps(s, list, outer);
    s->r->variant_scope = plain;
    return ok;
}

/* Steps have taken in the launch that they inherit, so it is too late to change it. */
static bool keep_steps(ks_job_reader *r, const ks_node *map, const char *keys)
{
    return ks_refuse_keys(
        r, map, keys,
        "it cannot apply to the job's `launches`; name a `kernel` here, or give `launches`");
}

bool ks_read_plain_call(ks_job_reader *r, const ks_node *map, ks_kernel *kernel)
{
    const ks_node *node = ks_node_get(map, "kernel");
    kernel->where = ks_node_where(r->arena, node ? node : map);
    if (node) {
        kernel->is_function = false;
        kernel->step_count = kernel->argument_count = 0;
    }
    return (!kernel->step_count ||
            keep_steps(r, map, "block grid grid_div problem_size shared_bytes")) &&
           read_name(r, node, "kernel", &kernel->name) &&
           ks_read_plain_launch(r, map, &kernel->launch);
}

bool ks_read_call(ks_job_reader *r, const ks_node *map, ks_kernel *kernel)
{
    const ks_node *launches = ks_node_get(map, "launches");
    const ks_node *passed = map == r->root ? NULL : ks_node_get(map, "arguments");
    if (kernel->step_count && !launches && !ks_node_get(map, "kernel") &&
        !ks_node_get(map, "function"))
        return keep_steps(r, map, "arguments " KS_LAUNCH_KEYS);
    step_reader s = {.r = r};
    ks_step_rule call = {.name = kernel->name,
                         .is_function = kernel->is_function,
                         .launch = kernel->launch,
                         .arguments = job_arguments,
                         .argument_count = 1};
    if (!read_target(r, map, &call) || !read_passed(&s, passed, true, &call) ||
        (launches && !read_counted_steps(&s, launches, &call)))
        return false;
    if (passed && !launches) {
        s.steps = ks_arena_copy(r->arena, &call, sizeof call);
        s.step_count = 1;
    }
    const ks_step_rule *first = s.steps ? s.steps : &call;
    while (!first->name)
        first++;
    kernel->name = first->name;
    kernel->is_function = first->is_function;
    kernel->launch = call.launch;
    kernel->where = launches ? ks_node_where(r->arena, launches) : call.where;
    kernel->steps = s.steps;
    kernel->step_count = s.step_count;
    kernel->arguments = s.arguments;
    kernel->argument_count = s.argument_count;
    return true;
}

bool ks_check_call(ks_job_reader *r, const ks_node *map, const ks_kernel *kernel, const char *what)
{
    const ks_launch_rule *launch =
        kernel->step_count == 1 ? &kernel->steps[0].launch : &kernel->launch;
    bool is_whole = kernel->is_function || kernel->step_count > 1;
    const char *missing = !kernel->name[0]        ? "a `kernel`, the name of its function"
                          : is_whole              ? NULL
                          : !ks_has_block(launch) ? "a `block`"
                          : !ks_has_grid(launch)  ? "a `grid` or a `problem_size`"
                                                  : NULL;
    if (missing)
        return ks_fail_at(r->err, map, "%s needs %s, and the job has none to lend it", what,
                          missing);
    bool has_function = kernel->is_function;
    for (size_t i = 0; i < kernel->step_count; i++)
        has_function = has_function || kernel->steps[i].is_function;
    if (kernel->language->is_cxx ||
        !(has_function || (kernel->step_count && kernel->language->chooses_block)))
        return true;
    return ks_fail(r->err, KS_BAD_INPUT, "%s: a %s source cannot have %s; name one `kernel`",
                   kernel->where, kernel->language->title,
                   has_function ? "a `function`" : "`launches`");
}
