/* T1, the job format that Kernel Tuner, KTT and BAT share. A T1 tree is rewritten as one of ours,
 * whose nodes keep their lines, and is then read like any other. */
#include "base/file.h"
#include "job_file/t1_converter.h"

#include <stdlib.h>
#include <string.h>

static const ks_node *pair(converter *c, const char *key, const ks_node *item)
{
    ks_node *map = new_map(c, item);
    put(c, map, key, item);
    return map;
}

static bool convert_space(converter *c, const ks_node *space)
{
    const ks_node *list = ks_node_get(space, "TuningParameters");
    c->params = new_map(c, space);
    for (size_t i = 0; i < ks_node_length(list); i++) {
        const ks_node *name = NULL;
        const ks_node *values = NULL;
        if (!require(c, ks_node_item(list, i), "Name", &name) ||
            !require(c, ks_node_item(list, i), "Values", &values))
            return false;
        ks_node_add(c->r->scratch, c->params, name, values);
    }
    put(c, c->job, "params", c->params);
    list = ks_node_get(space, "Conditions");
    ks_node *restrictions = new_list(c, space);
    for (size_t i = 0; i < ks_node_length(list); i++) {
        const ks_node *condition = ks_node_item(list, i);
        if (condition->kind == KS_NODE_MAP && !require(c, condition, "Expression", &condition))
            return false;
        append(c, restrictions, condition);
    }
    put(c, c->job, "restrictions", restrictions);
    note_unused(c, space, "TuningParameters Conditions");
    return ks_field_map(c->r, c->params, "TuningParameters", KS_MAX_NAMES) &&
           ks_node_check_distinct(c->params->keys, c->params->count, "parameter", c->r->err);
}

/* BAT's files keep limits and sizes here, for their conditions and for their kernels' macros. */
static void convert_config(converter *c)
{
    const ks_node *config = ks_node_get(c->t1, "BenchmarkConfig");
    ks_node *constants = new_map(c, c->t1);
    ks_node *defines = new_map(c, c->t1);
    for (size_t i = 0; config && config->kind == KS_NODE_MAP && i < config->count; i++) {
        const char *name = config->keys[i]->text;
        const ks_node *value = config->items[i];
        if (value->kind != KS_NODE_SCALAR || !ks_is_identifier(name) ||
            ks_node_get(c->params, name))
            continue;
        put(c, constants, name,
            ks_node_is_string(value) ? word(c, ks_quoted(c->r->scratch, value->text), value)
                                     : value);
        if (!strpbrk(name, "abcdefghijklmnopqrstuvwxyz"))
            put(c, defines, name, word(c, name, value));
    }
    put(c, c->job, "constants", constants);
    put(c, c->job, "defines", defines);
}

static bool convert_launch(converter *c)
{
    static const char *const divisors[] = {"GridDivX", "GridDivY", "GridDivZ"};
    const ks_node *problem = ks_node_get(c->kernel, "ProblemSize");
    const ks_node *global = ks_node_get(c->kernel, "GlobalSize");
    const ks_node *block = NULL;
    if (!require(c, c->kernel, "LocalSize", &block) ||
        (!problem && !require(c, c->kernel, "GlobalSize", &global)))
        return false;
    block = axes(c, block);
    put(c, c->job, "block", block);
    put(c, c->job, "shared_bytes", ks_node_get(c->kernel, "SharedMemory"));
    if (!problem) {
        put(c, c->job, says(c->kernel, "GlobalSizeType", "OpenCL") ? "problem_size" : "grid",
            axes(c, global));
        return true;
    }
    if (global)
        ks_reader_warn(c->r, global, "GlobalSize is not used: the grid follows from ProblemSize");
    ks_node *grid_div = new_list(c, problem);
    for (size_t i = 0; i < KS_COUNT(divisors); i++) {
        const ks_node *given = ks_node_get(c->kernel, divisors[i]);
        append(c, grid_div,
               ks_node_length(given)       ? given
               : i < ks_node_length(block) ? ks_node_item(block, i)
                                           : word(c, "1", problem));
    }
    put(c, c->job, "problem_size", axes(c, problem));
    put(c, c->job, "grid_div", grid_div);
    return true;
}

/* Files in the wild also name the kernel from the folder above the job's, or the working one. */
static const ks_node *find_source(converter *c, const ks_node *file)
{
    ks_arena *scratch = c->r->scratch;
    const char *const folders[] = {c->r->folder, ks_folder_of(scratch, c->r->folder), "."};
    for (size_t i = 0; ks_node_is_string(file) && i < KS_COUNT(folders); i++) {
        const char *path = ks_path_in(scratch, folders[i], file->text);
        char *absolute = i > 0 ? realpath(path, NULL) : NULL;
        path = absolute ? ks_arena_strdup(scratch, absolute) : path;
        free(absolute);
        if (ks_file_exists(path))
            return ks_node_string(scratch, path, file);
    }
    return file;
}

static bool convert_kernel(converter *c)
{
    const ks_node *name = NULL;
    const ks_node *file = NULL;
    if (!require(c, c->t1, "KernelSpecification", &c->kernel))
        return false;
    if (ks_node_get(c->kernel, "Language") && !says(c->kernel, "Language", "CUDA"))
        return refuse(c, c->kernel, "Language", "ksweep tunes CUDA kernels");
    if (is_set(c->kernel, "Profiling"))
        return refuse(c, c->kernel, "Profiling", "ksweep reads no hardware counters");
    if (ks_node_get(c->kernel, "SimulationInput"))
        return refuse(c, c->kernel, "SimulationInput", "use `ksweep import` and `ksweep replay`");
    if (!require(c, c->kernel, "KernelName", &name) || !require(c, c->kernel, "KernelFile", &file))
        return false;
    put(c, c->job, "kernel", name);
    put(c, c->job, "source", find_source(c, file));
    put(c, c->job, "compiler_options", ks_node_get(c->kernel, "CompilerOptions"));
    note_unused(c, c->kernel,
                "Language Profiling KernelName KernelFile CompilerOptions GlobalSize "
                "GlobalSizeType LocalSize ProblemSize GridDivX GridDivY GridDivZ SharedMemory "
                "Arguments ReferenceArguments BenchmarkName");
    return convert_launch(c) && ks_t1_convert_arguments(c);
}

static bool convert_search(converter *c)
{
    static const char *const budgets[] = {"ConfigurationCount", "ConfigurationFraction",
                                          "TuningDuration"};
    static const char *const limits[] = {"budget", "fraction", "time_limit"};
    const ks_node *given = ks_node_get(c->t1, "Search");
    ks_node *search = new_map(c, given ? given : c->t1);
    /* search/ knows other tuners' names for its strategies, and refuses the rest. */
    put(c, search, "strategy", ks_node_get(given, "Name"));
    note_unused(c, given, "Name");
    const ks_node *list = ks_node_get(c->t1, "Budget");
    for (size_t i = 0; i < ks_node_length(list); i++) {
        const ks_node *type = NULL;
        const ks_node *value = NULL;
        size_t kind = 0;
        if (!require(c, ks_node_item(list, i), "Type", &type) ||
            !require(c, ks_node_item(list, i), "BudgetValue", &value) ||
            !ks_field_choice(c->r, type, "a Budget's Type", budgets, KS_COUNT(budgets), &kind))
            return false;
        put(c, search, limits[kind], value);
    }
    put(c, c->job, "search", search);
    return ks_node_check_distinct(search->keys, search->count, "limit", c->r->err);
}

/* T1 has no way to say how an objective is worked out. A rate ranks as the time does. */
static bool convert_objective(converter *c)
{
    const ks_node *general = ks_node_get(c->t1, "General");
    const ks_node *objective = ks_node_get(general, "Objective");
    note_unused(
        c, general,
        "FormatVersion BenchmarkName LoggingLevel TimeUnit OutputFormat Objective Minimize");
    if (!objective || says(general, "Objective", "time")) {
        if (says(general, "Minimize", "false"))
            put(c, c->job, "objective", pair(c, "maximize", word(c, "time_ms", general)));
        return true;
    }
    if (is_set(general, "Minimize") ||
        !(strcasestr(objective->text, "flop") || ks_has_suffix(objective->text, "/s")))
        return refuse(c, general, "Objective",
                      "a job in ksweep's own form can define it as a metric");
    ks_reader_warn(c->r, objective,
                   "the file gives no formula for the Objective %s; minimizing the time",
                   objective->text);
    return true;
}

bool ks_read_t1(ks_job_reader *r, bool space_only)
{
    converter c = {.r = r, .t1 = r->root};
    const ks_node *space = ks_node_get(c.t1, "ConfigurationSpace");
    if (!space && !ks_node_get(c.t1, "KernelSpecification"))
        return true;
    r->is_t1 = true;
    r->root = c.job = new_map(&c, c.t1);
    note_unused(
        &c, c.t1,
        "$schema General ConfigurationSpace KernelSpecification Search Budget BenchmarkConfig");
    bool ok = require(&c, c.t1, "ConfigurationSpace", &space) && convert_space(&c, space);
    if (ok)
        convert_config(&c);
    if (ok && !space_only) {
        ok = convert_kernel(&c) && convert_search(&c) && convert_objective(&c);
        if (c.unused.size > 0)
            ks_reader_warn(r, c.t1, "these T1 keys have no effect in ksweep: %s", c.unused.data);
    }
    ks_buf_free(&c.unused);
    return ok;
}
